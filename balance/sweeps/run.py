"""From a plan to its result."""

import hashlib
import itertools
import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from balance import files, progress, results
from balance.builtin import levels
from balance.params import show_all
from balance.players import limits
from balance.sweeps import dataset, trails
from balance.sweeps.plan import Plan
from balance.sweeps.runner import Runner
from balance.sweeps.series import Series


def run(plan: Plan) -> xr.Dataset:
    """The result, which is also written to its file."""
    for suspicion in plan.stage.suspicions:
        if not suspicion.is_told:
            progress.listener().warn(suspicion.text)
    started, stage = time.monotonic(), plan.stage
    cells = [[{**player.limits, **cell} for cell in plan.cells] for player in stage.players]
    series = [Series(setup, stage.path, own, plan.seeds) for setup in stage.setups for own in cells]
    with Runner(plan.spec.workers, plan.spec.ray_address) as runner:
        facts = {
            "reused_episodes": runner.complete(series, plan.spec.fresh),
            "engine": runner.engine,
            "workers": runner.first_workers,
            "wall_seconds": round(time.monotonic() - started, 2),
            "play_seconds": round(runner.play_seconds, 2),
        }
    result = dataset.build(plan, series, facts | {"maps": json.dumps(_maps(plan, series))})
    results.save(result, Path(plan.spec.out) if plan.spec.out else _default_path(plan, result))
    return result


def _maps(plan: Plan, series: list[Series]) -> list[dict[str, Any]]:
    """In a game with levels, for the last agents and players, with all else at its nearest to Normal."""
    stage, maps = plan.stage, []
    usual = {
        name: _nearest(values, limits.param(stage.game, name).default)
        for name, values in plan.axes.items()
        if name != levels.NAME
    }
    places = [at for at, cell in enumerate(plan.cells) if usual.items() <= cell.items()]
    drawn = list(zip(series, itertools.cycle(stage.players), strict=False))[-trails.MAX_MAPS :]
    for one, player in drawn if not plan.spec.samples else ():
        who = one.setup.agent.name + f" ({player.name})" * bool(player.limits)
        who += f", at {show_all(usual)}," * bool(usual)
        cells, most = [one.cells[at] for at in places], trails.MAX_MAPS // len(drawn)
        maps += trails.hardest(one.setup, who, cells, one.by_cell[places], plan.seeds, most)
    return maps


def _nearest(values: Sequence[Any], normal: Any) -> Any:
    is_number = isinstance(normal, int | float) and not isinstance(values[0], str)
    return min(values, key=lambda value: abs(value - normal) if is_number else value != normal)


def _default_path(plan: Plan, result: xr.Dataset) -> Path:
    """Named after its content, so that no other result is ever overwritten."""
    digest = hashlib.sha256(
        repr(
            [result.attrs["command"], plan.stage.game.behaviour_digest, result["agent_digest"].values]
        ).encode()
    )
    for name in ("score", "steps"):
        digest.update(result[name].values.tobytes())
    return (
        files.RUNS
        / f"{files.safe_name('-'.join([plan.stage.game.name, *plan.axes]))}-{digest.hexdigest()[:6]}.nc"
    )
