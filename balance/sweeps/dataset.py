"""Episode records as the labelled Dataset that docs/results.md describes."""

import json
import platform
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from balance import results
from balance.builtin.definition import Definition
from balance.builtin.levels import LevelParam
from balance.players import limits
from balance.schema import CAPPED, Score
from balance.sweeps.plan import Plan
from balance.sweeps.series import Series
from balance.sweeps.suspicion import Suspicion


def build(plan: Plan, series: Sequence[Series], run: Mapping[str, Any]) -> xr.Dataset:
    """`series` has one for each agent and, within that, each player."""
    cells = (
        {results.SAMPLE: len(plan.cells)} if plan.spec.samples else {n: len(v) for n, v in plan.axes.items()}
    )
    dims = (*results.SERIES, *cells, "episode")
    shape = (len(plan.stage.setups), len(plan.stage.players), *cells.values(), len(plan.seeds))

    def column(field: str) -> np.ndarray:
        return np.stack([one.records[field] for one in series]).reshape(shape)

    failed = np.isnan(column("score"))
    variables = {name: (dims, column(name), attrs) for name, attrs in _descriptions(plan).items()}
    variables = {
        "score": (dims, np.where(failed, np.nan, column(plan.stage.score)), _score_attributes(plan, series)),
        **variables,
        "capped": (
            dims,
            variables["cause"][1] == CAPPED,
            {"long_name": "stopped by a step limit, so its score is not final"},
        ),
        "failed": (dims, failed, {"long_name": "the game raised, hung or gave NaN, so it has no score"}),
    }
    if plan.stage.game.wins:
        variables["won"] = (dims, plan.stage.game.won(column("cause")), {"long_name": "ended in a win"})
    if failed.any():
        errors = np.full((len(series), len(series[0].records)), "", object)
        for row, one in zip(errors, series, strict=True):
            row[list(one.errors)] = list(one.errors.values())
        variables["error"] = (dims, errors.reshape(shape), {"long_name": "why it failed"})
    result = xr.Dataset(variables, _coordinates(plan))
    warnings = [suspicion.text for suspicion in plan.stage.suspicions if _stands(suspicion, plan, result)]
    return result.assign_attrs(_attributes(plan, warnings) | dict(run))


def _stands(suspicion: Suspicion, plan: Plan, result: xr.Dataset) -> bool:
    if not suspicion.alike or plan.spec.samples:
        return True
    places = [plan.axes[suspicion.parameter].index(value) for value in suspicion.alike]
    alike = result[["score", "steps"]].isel({suspicion.parameter: places}).fillna(0)
    return bool((alike == alike.isel({suspicion.parameter: 0}, drop=True)).to_dataarray().all())


def _score_attributes(plan: Plan, series: Sequence[Series]) -> dict[str, Any]:
    game = plan.stage.game
    score = game.score if plan.stage.score == "score" else Score(plan.stage.score)
    key = plan.stage.score if isinstance(game, Definition) else game.score_key
    if score.limit:
        most = float(max(plan.axes.get(score.limit) or [game.complete(plan.stage.fixed)[score.limit]]))
        score = replace(score, low=-most, high=most)
    return {
        "units": score.unit,
        "key": key,
        "low": score.low,
        "high": score.high,
        "only_rises": int(plan.stage.only_rises(series)),
    }


def _descriptions(plan: Plan) -> dict[str, dict[str, Any]]:
    names = plan.stage.game.cause_names
    causes = {"flag_values": np.arange(len(names), dtype="i1"), "flag_meanings": " ".join(names)}
    return {
        "steps": {"long_name": "steps played"},
        "seconds": {"long_name": "length of the episode at the game's true speed", "units": "s"},
        "cause": {"long_name": "why the episode ended", **causes},
        **{name: {"long_name": description} for name, description in plan.stage.game.metrics.items()},
    }


def _coordinates(plan: Plan) -> dict[str, Any]:
    agents, players = [setup.agent for setup in plan.stage.setups], plan.stage.players
    limits_change = bool(limits.PERFECT.keys() & {*plan.axes, *plan.stage.fixed})
    coordinates: dict[str, Any] = {
        "agent": [agent.name for agent in agents],
        "algorithm": ("agent", [agent.algorithm for agent in agents]),
        "training_seed": ("agent", [agent.training_seed for agent in agents]),
        "agent_actions": ("agent", ["sampled" if agent.sampled else "deterministic" for agent in agents]),
        "agent_source": ("agent", [agent.source for agent in agents]),
        "agent_origin": ("agent", [agent.origin for agent in agents]),
        "agent_digest": ("agent", [agent.digest for agent in agents]),
        "player": [player.name for player in players],
        "player_source": ("player", [player.source for player in players]),
        "player_limits": ("player", [json.dumps(player.limits) for player in players]),
        "player_calibration": ("player", [plan.stage.standing(player, limits_change) for player in players]),
        "episode": np.arange(len(plan.seeds)),
        "seed": ("episode", plan.seeds),
    }
    if plan.spec.samples:
        coordinates[results.SAMPLE] = np.arange(len(plan.cells))
    for name, values in plan.axes.items():
        param = limits.param(plan.stage.game, name)
        marks = {"normal": None if name in limits.PERFECT else param.default} | {
            preset: row[name] for preset, row in plan.stage.game.presets.items() if name in row
        }
        for suspicion in plan.stage.suspicions:
            if suspicion.easier_at and suspicion.easier_at[0] == name:
                marks["easier_for_random"] = suspicion.easier_at[1]
        attrs = {
            key: int(value) if isinstance(value, bool) else value
            for key, value in marks.items()
            if value is not None
        }
        along = results.SAMPLE if plan.spec.samples else name
        labels = [str(value) if isinstance(value, str) else value for value in values]
        coordinates[name] = (along, labels, {"units": param.unit, "long_name": param.help, **attrs})
        if isinstance(param, LevelParam):
            levels = [param.check(value).each[0] for value in values]
            coordinates["level_group"] = (along, [level.group for level in levels])
            coordinates["level_patterns"] = (along, [json.dumps(level.patterns) for level in levels])
    return coordinates


def _attributes(plan: Plan, warnings: list[str]) -> dict[str, Any]:
    game = plan.stage.game
    held = {name: value for name, value in game.complete(plan.stage.fixed).items() if name not in plan.axes}
    versions = {name: version(name) for name in ("balance", "numba", "numpy", "gymnasium")}
    opponent = plan.stage.setups[0].opponent
    against = ("name", "source", "origin", "algorithm", "digest") if opponent else ()
    return {f"opponent_{fact}": getattr(opponent, fact) for fact in against} | {
        "format_version": results.FORMAT_VERSION,
        "game": game.name,
        "game_title": game.title,
        "game_source": game.flags[1],
        "rules_version": game.version,
        "rules_digest": game.behaviour_digest,
        "swept": json.dumps(list(plan.axes)),
        "sampler": plan.spec.method if plan.spec.samples else "grid",
        "parameters": json.dumps(held),
        "fixed": json.dumps(plan.stage.fixed),
        "changed": json.dumps(
            {
                name: value
                for name, value in held.items()
                if value != limits.param(game, name).default or name in limits.PERFECT
            }
        ),
        "presets": json.dumps(game.presets),
        "max_steps": plan.stage.setups[0].max_steps,
        "sweep_seed": plan.spec.seed,
        "evaluation_path": plan.stage.path,
        "command": plan.spec.command,
        "warnings": json.dumps(warnings),
        "versions": json.dumps(versions | {"python": platform.python_version()}),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }
