"""Converting a sweep's episodes to an xarray Dataset, in the format that docs/results.md describes."""

import json
import platform
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from balance import files, results
from balance.agents.agent import BASELINES, PANEL, SEARCH, SOLVER
from balance.analysis import support
from balance.builtin.levels import LevelParam
from balance.caveats import Caveat
from balance.caveats.wording import sentence
from balance.evaluation import provenance
from balance.evaluation.scheduler import Episodes
from balance.planning.plan import Plan
from balance.players import limits
from balance.schema import CAPPED, Score
from balance.studies.sweep.grid import Grid
from balance.version import __version__
from balance.workspace import listing

_SECONDS = {"long_name": "length of the episode at the game's true speed", "units": "s"}


def build(plan: Plan, grid: Grid, played: Sequence[Episodes]) -> xr.Dataset:
    """Return a sweep's episodes as a Dataset. `played` has one item per (agent, player), ordered by agent."""
    game, sizes = plan.game, {name: len(values) for name, values in grid.axes.items()}
    cells = {results.SAMPLE: len(grid.cells)} if grid.sampler else sizes
    dims = (*results.SERIES, *cells, "episode")
    shape = (len(plan.setups), len(plan.players), *cells.values(), len(grid.seeds))

    def column(field: str) -> np.ndarray:
        return np.stack([episodes.records[field] for episodes in played]).reshape(shape)

    failed, cause = np.isnan(column("score")), column("cause")
    endings = game.endings.names
    causes = {"flag_values": np.arange(len(endings), dtype="i1"), "flag_meanings": " ".join(endings)}
    variables: dict[str, tuple[np.ndarray, Any]] = {
        "score": (np.where(failed, np.nan, column(plan.score)), _score_attributes(plan, grid, played)),
        "steps": (column("steps"), {"long_name": "steps played"}),
        "seconds": (column("seconds"), _SECONDS),
        "cause": (cause, {"long_name": "why the episode ended", **causes}),
        **{name: (column(name), {"long_name": meaning}) for name, meaning in game.metrics.items()},
        "capped": (cause == CAPPED, {"long_name": "stopped by a step limit, so its score is not final"}),
        "failed": (failed, {"long_name": "the game raised, hung or gave NaN, so it has no score"}),
    }
    if game.endings.wins:
        variables["won"] = game.endings.won(cause), {"long_name": "ended in a win"}
    if failed.any():
        errors = np.full((len(played), len(played[0].records)), "", object)
        for row, episodes in zip(errors, played, strict=True):
            row[list(episodes.errors)] = list(episodes.errors.values())
        variables["error"] = errors.reshape(shape), {"long_name": "why it failed"}
    result = xr.Dataset({name: (dims, *parts) for name, parts in variables.items()}, _coordinates(plan, grid))
    caveats = [caveat for caveat in plan.caveats if _still_holds(caveat, plan, grid, result)]
    return result.assign_attrs(_attributes(plan, grid, caveats))


def _still_holds(caveat: Caveat, plan: Plan, grid: Grid, result: xr.Dataset) -> bool:
    """Return whether a warning from before the sweep still applies, given the sweep's result.

    Only a warning that episodes are all identical can be disproved.
    """
    played = result[["score", "steps"]].fillna(0)
    if caveat.kind == "one_episode":
        agents = [setup.agent for setup in plan.setups]
        steady = [not (each.sampled or each.kind == "random" or each.copies_game) for each in agents]
        perfect = [not who.limits and not limits.NAMES & {*grid.axes, *plan.fixed} for who in plan.players]
        return _is_constant(played.isel(agent=np.array(steady), player=np.array(perfect)), "episode")
    if "alike" not in caveat.facts or grid.sampler:
        return True
    name = caveat.facts["name"]
    places = [grid.axes[name].index(value) for value in caveat.facts["alike"]]
    return _is_constant(played.isel({name: places}), name)


def _is_constant(played: xr.Dataset, along: str) -> bool:
    return bool((played == played.isel({along: 0}, drop=True)).to_dataarray().all())


def _doubts(plan: Plan, caveats: list[Caveat]) -> list[dict[str, Any]]:
    """Return the reasons to answer "cannot tell", as dicts to store in the sweep's result.

    Each has its text, a command that may fix it, and the agent, player or values that it applies to.
    """
    agents, rows = [setup.agent.name for setup in plan.setups], []
    for doubt in support.at_any_value(caveats):
        keys = ["player", "span", "agent"] if doubt.facts.get("agent") in agents else ["player", "span"]
        scope = {key: fact for key, fact in doubt.facts.items() if key in keys}
        rows.append({"text": sentence(doubt), "command": plan.cure(doubt), **scope})
    return rows


def _score_attributes(plan: Plan, grid: Grid, played: Sequence[Episodes]) -> dict[str, str | float]:
    score = plan.game.score if plan.score == "score" else Score(plan.score)
    if score.limit:
        most = float(max(grid.axes.get(score.limit) or [plan.game.complete(plan.fixed)[score.limit]]))
        score = replace(score, low=-most, high=most)
    key, rises = plan.game.score.key or plan.score, int(plan.only_rises(played))
    attributes: dict[str, Any] = {"units": score.unit, "key": key, "low": score.low, "high": score.high}
    facts = {"lower_is_better": score.lower_is_better, "counts_failures": plan.game.endings.setbacks}
    attributes |= {name: 1 for name, holds in facts.items() if holds} | {"only_rises": rises}
    return attributes | files.without_none({"win_score": plan.game.endings.score})


def _coordinates(plan: Plan, grid: Grid) -> dict[str, object]:
    agents, players = [setup.agent for setup in plan.setups], plan.players
    limits_change = bool(limits.NAMES & {*grid.axes, *plan.fixed})
    coordinates: dict[str, object] = {
        "agent": [agent.name for agent in agents],
        "algorithm": ("agent", [agent.algorithm for agent in agents]),
        "training_seed": ("agent", [agent.training_seed for agent in agents]),
        "agent_actions": ("agent", ["sampled" if agent.sampled else "deterministic" for agent in agents]),
        "agent_source": ("agent", [agent.source for agent in agents]),
        "agent_origin": ("agent", [agent.origin for agent in agents]),
        "agent_digest": ("agent", [provenance.agent_digest(setup, setup.agent) for setup in plan.setups]),
        "player": [player.name for player in players],
        "player_source": ("player", [player.source for player in players]),
        "player_limits": ("player", [json.dumps(player.limits) for player in players]),
        "player_calibration": ("player", [sentence(plan.calibration(who, limits_change)) for who in players]),
        "episode": np.arange(len(grid.seeds)),
        "seed": ("episode", grid.seeds),
    }
    if grid.sampler:
        coordinates[results.SAMPLE] = np.arange(len(grid.cells))
    for name, values in grid.axes.items():
        param = limits.param(plan.game, name)
        marks = {"normal": None if name in limits.NAMES else param.default}
        marks |= {preset: row[name] for preset, row in plan.game.presets.items() if name in row}
        for caveat in plan.caveats:
            if caveat.kind == "easier_for_random" and caveat.facts["name"] == name:
                marks[caveat.kind] = caveat.facts["value"]
        attrs = {key: int(at) if isinstance(at, bool) else at for key, at in marks.items() if at is not None}
        along = results.SAMPLE if grid.sampler else name
        labels = [str(value) if isinstance(value, str) else value for value in values]
        coordinates[name] = (along, labels, {"units": param.unit, "long_name": param.help, **attrs})
        if isinstance(param, LevelParam):
            levels = [param.check(value).each[0] for value in values]
            coordinates["level_group"] = (along, [level.group for level in levels])
            coordinates["level_patterns"] = (along, [json.dumps(level.patterns) for level in levels])
    return coordinates


def _panel(plan: Plan) -> list[str]:
    """Return the names of the agents whose scores may be averaged together.

    Each training run contributes one agent at most. Agents that play badly are left out, as are baselines,
    tree search and the solver.
    """
    doubted = {caveat.facts.get("agent") for caveat in plan.doubts() if "player" not in caveat.facts}
    agents = [setup.agent for setup in plan.setups if setup.agent.name not in doubted]
    agents = [agent for agent in agents if agent.algorithm not in (*BASELINES, SEARCH, SOLVER)]
    return list({agent.training or agent.name: agent.name for agent in agents}.values())


def _attributes(plan: Plan, grid: Grid, caveats: list[Caveat]) -> dict[str, object]:
    game = plan.game
    held = {name: value for name, value in game.complete(plan.fixed).items() if name not in grid.axes}
    changed = {name for name in held if held[name] != limits.param(game, name).default} | limits.NAMES
    versions = {"balance": __version__} | {name: version(name) for name in ("numba", "numpy", "gymnasium")}
    opponent = plan.setup.opponent
    read = {f"agent {setup.agent.name}": provenance.of_agent(setup, setup.agent) for setup in plan.setups}
    read["game"], optional = provenance.of_game(game), {}
    if opponent:
        for fact in ("name", "source", "origin", "algorithm"):
            optional[f"opponent_{fact}"] = getattr(opponent, fact)
        optional["opponent_digest"] = provenance.agent_digest(plan.setup, opponent)
        read["opponent"] = provenance.of_agent(plan.setup, opponent)
    if len(panel := _panel(plan)) > 1:
        optional[PANEL] = json.dumps(panel)
    return optional | {
        "format_version": results.FORMAT_VERSION,
        "game": game.name,
        "game_title": game.title,
        "game_source": game.arguments["game"],
        "rules_version": game.version,
        "rules_digest": listing.extended(game.fingerprint, read["game"]),
        "files": json.dumps({reader: entries for reader, entries in read.items() if entries}),
        "swept": json.dumps(list(grid.axes)),
        "sampler": grid.sampler or "grid",
        "parameters": json.dumps(held),
        "fixed": json.dumps(plan.fixed),
        "changed": json.dumps({name: value for name, value in held.items() if name in changed}),
        "presets": json.dumps(game.presets),
        "max_steps": plan.setup.max_steps,
        "sweep_seed": plan.request.seed,
        "evaluation_path": plan.path,
        "command": plan.request.command_line(),
        "warnings": json.dumps(list(map(sentence, caveats))),
        "doubts": json.dumps(_doubts(plan, caveats)),
        "traces": json.dumps(plan.traces),
        "one_episode": int(any(caveat.kind == "one_episode" for caveat in caveats)),
        "versions": json.dumps(versions | {"python": platform.python_version()}),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }
