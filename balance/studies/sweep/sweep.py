"""Playing a sweep and saving its result."""

import hashlib
import itertools
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from balance import files, progress, results
from balance.builtin import levels
from balance.errors import InputError
from balance.evaluation.scheduler import Episodes, Query
from balance.isolation import child
from balance.params import show_all
from balance.planning import agent_checks
from balance.planning.plan import Plan, open_scenario, prepare
from balance.players import limits
from balance.players.player import load_all
from balance.schema import CAPPED
from balance.studies import level_maps
from balance.studies.sweep import dataset
from balance.studies.sweep.grid import Grid
from balance.studies.sweep.request import SweepRequest

_MOST_CASUAL_VALUES, _MOST_CASUAL_EPISODES = 200, 100


@child.closing()
def sweep(request: SweepRequest, meanwhile: Callable[[], object] = tuple) -> xr.Dataset:
    """Play the sweep, save its result, and return it.

    `meanwhile` is other work, such as a slow import, that may be done while waiting for the episodes.
    """
    _require_output(Path(request.out) if request.out else files.RUNS / "result.nc")
    scenario = open_scenario(request)
    grid = Grid.of(scenario, request)
    plan, started = prepare(scenario, grid.distinct_values), time.monotonic()
    cells = [[{**player.limits, **cell} for cell in grid.cells] for player in plan.players]
    with plan.warn_and_evaluate() as evaluator:
        evaluator.meanwhile.append(meanwhile)
        queries = [Query(setup, row, grid.seeds, plan.path) for setup in plan.setups for row in cells]
        played = evaluator.play(queries)
        reused, play_seconds = evaluator.reused_episodes, evaluator.play_seconds  # before the casual player
        casual = _play_as_casual(plan, grid) if _needs_casual(plan, grid, played[0]) else None
        wall_seconds = round(time.monotonic() - started, 2)
    result = dataset.build(plan, grid, played).assign_attrs(
        reused_episodes=reused,
        engine="ray" if evaluator.ray_workers else "in-process",
        workers=evaluator.ray_workers or 1,
        wall_seconds=wall_seconds,
        play_seconds=round(play_seconds, 2),
    )
    result.attrs["maps"] = json.dumps(_maps(plan, grid, played, result))
    if casual is not None:
        result = results.with_casual(result, casual)
    results.save(result, Path(request.out) if request.out else _default_path(plan, grid, result))
    return result


def _require_output(path: Path) -> None:
    if path.suffix.lower() != ".nc":
        raise InputError(
            f"The result is a NetCDF file, so '{path}' should end in .nc. Its report goes beside it."
        )
    files.require_writable(path)
    files.require_writable(path.with_suffix(".html"))


def _needs_casual(plan: Plan, grid: Grid, played: Episodes) -> bool:
    """Return whether to add the casual player to a one-parameter sweep, as perfect play shows too little.

    That is so if the user chose no player, and most episodes reach the step limit at two or more values.
    """
    is_line = len(grid.axes) == 1 and not grid.sampler and levels.NAME not in grid.axes
    is_profile = is_line and 1 < len(grid.cells) <= _MOST_CASUAL_VALUES
    chose_player = "players" in plan.request.model_fields_set or limits.NAMES & {*grid.axes, *plan.fixed}
    needs_reflexes = plan.game.is_timed and not plan.game.is_turn_based
    if chose_player or not (is_profile and needs_reflexes) or plan.setup.agent.is_trivial or plan.doubts():
        return False
    return ((played.by_cell["cause"] == CAPPED).mean(axis=1) > 0.5).sum() >= 2


def _play_as_casual(plan: Plan, grid: Grid) -> xr.Dataset | None:
    """Repeat the sweep for the first agent with casual reflexes. Warns and returns None if the game fails."""
    (who,), fewer = load_all([results.CASUAL]), replace(grid, seeds=grid.seeds[:_MOST_CASUAL_EPISODES])
    setup = replace(plan.setup, agent=plan.agent_finder().with_aim(plan.setup.agent))
    caveats = agent_checks.too_limited([setup], [who], plan.fixed, plan.baselines)
    query = Query(setup, [{**who.limits, **cell} for cell in grid.cells], fewer.seeds, plan.path)
    as_casual = replace(plan, setups=[setup], players=[who], caveats=caveats)
    casual = dataset.build(as_casual, fewer, plan.evaluator.play([query]))
    if casual["failed"].any():
        progress.listener().warn(
            "The game failed when the casual player was tried too. Add --player casual to see why."
        )
        return None
    return casual.isel(agent=0, player=0)


def _maps(plan: Plan, grid: Grid, played: list[Episodes], result: xr.Dataset) -> list[level_maps.LevelMap]:
    """Return maps of where episodes went and failed on the sweep's hardest levels.

    Other swept parameters are at their values nearest Normal. Only the last few agents and players get maps.
    """
    if grid.sampler:
        return []
    others = {name: values for name, values in grid.axes.items() if name != levels.NAME}
    usual = {name: _nearest(values, limits.param(plan.game, name).default) for name, values in others.items()}
    places, maps = [at for at, cell in enumerate(grid.cells) if usual.items() <= cell.items()], []
    drawn = list(zip(played, itertools.cycle(plan.players), strict=False))[-level_maps.MAX_MAPS :]
    for episodes, player in drawn:
        setup, cells = episodes.query.setup, [episodes.query.cells[at] for at in places]
        who = results.series_name(result, setup.agent.name, player.name if player.limits else None)
        if usual:
            who += f", at {show_all(usual)},"
        most = level_maps.MAX_MAPS // len(drawn)
        maps += level_maps.hardest(setup, who, cells, episodes.by_cell[places], grid.seeds, most)
    return maps


def _nearest(values: Sequence[Any], normal: Any) -> Any:
    is_number = isinstance(normal, int | float) and not isinstance(values[0], str)
    return min(values, key=lambda value: abs(value - normal) if is_number else value != normal)


def _default_path(plan: Plan, grid: Grid, result: xr.Dataset) -> Path:
    """Return a file name that includes a hash of the result, so that no other result is overwritten."""
    facts = [result.attrs["command"], result.attrs["rules_digest"], result["agent_digest"].values]
    digest = hashlib.sha256(repr(facts).encode())
    for name in ("score", "steps"):
        digest.update(result[name].values.tobytes())
    stem = files.safe_name("-".join([plan.game.name, *grid.axes]))
    return files.RUNS / f"{stem}-{digest.hexdigest()[:6]}.nc"
