"""Episode records as the labelled Dataset that docs/results.md describes."""

import json
import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from balance import results
from balance.schema import CAPPED
from balance.sweeps.plan import Plan


def build(plan: Plan, series: list[np.ndarray], warnings: list[str], run: Mapping[str, Any]) -> xr.Dataset:
    """`series` holds records by (cell, episode), for each agent and, within that, each player."""
    dims = (*results.SERIES, *plan.axes, "episode")
    shape = (len(plan.agents), len(plan.players), *map(len, plan.axes.values()), len(plan.seeds))
    variables = {
        name: (dims, np.stack([records[name] for records in series]).reshape(shape), attrs)
        for name, attrs in _variable_attributes(plan).items()
    }
    capped = variables["cause"][1] == CAPPED
    variables["capped"] = (dims, capped, {"long_name": "stopped at max_steps, so its score is not final"})
    return xr.Dataset(variables, _coordinates(plan), _attributes(plan, warnings) | dict(run))


def _variable_attributes(plan: Plan) -> dict[str, dict[str, Any]]:
    game, score = plan.game, plan.game.score
    causes = {
        "flag_values": np.arange(len(game.cause_names), dtype="i1"),
        "flag_meanings": " ".join(game.cause_names),
    }
    return {
        "score": {
            "units": score.unit,
            "low": score.low,
            "high": score.high,
            "only_rises": int(score.only_rises),
        },
        "steps": {"long_name": "steps played"},
        "seconds": {"long_name": "length of the episode at the game's true speed", "units": "s"},
        "cause": {"long_name": "why the episode ended", **causes},
        **{name: {"long_name": description} for name, description in game.metrics.items()},
    }


def _coordinates(plan: Plan) -> dict[str, Any]:
    agents = plan.agents
    coordinates: dict[str, Any] = {
        "agent": [agent.name for agent in agents],
        "algorithm": ("agent", [agent.algorithm for agent in agents]),
        "training_seed": ("agent", [agent.training_seed for agent in agents]),
        "agent_actions": ("agent", ["sampled" if agent.sampled else "deterministic" for agent in agents]),
        "agent_source": ("agent", [agent.source for agent in agents]),
        "agent_origin": ("agent", [agent.origin for agent in agents]),
        "agent_digest": ("agent", [agent.digest for agent in agents]),
        "player": plan.players,
        "episode": np.arange(len(plan.seeds)),
        "seed": ("episode", plan.seeds),
    }
    for name, values in plan.axes.items():
        param = plan.game.param(name)
        presets = {preset: changes[name] for preset, changes in plan.game.presets.items() if name in changes}
        marks = {"normal": param.default} | presets
        attrs = {key: int(value) if isinstance(value, bool) else value for key, value in marks.items()}
        coordinates[name] = (name, list(values), {"units": param.unit, "long_name": param.help, **attrs})
    return coordinates


def _attributes(plan: Plan, warnings: list[str]) -> dict[str, Any]:
    game = plan.game
    held = {name: value for name, value in (game.normal | dict(plan.fixed)).items() if name not in plan.axes}
    versions = {name: version(name) for name in ("balance", "numba", "numpy", "gymnasium")}
    return {
        "format_version": results.FORMAT_VERSION,
        "game": game.name,
        "game_title": game.title,
        "rules_version": game.version,
        "rules_digest": game.behaviour_digest,
        "parameters": json.dumps(held),
        "changed": json.dumps({name: value for name, value in held.items() if value != game.normal[name]}),
        "presets": json.dumps(game.presets),
        "max_steps": plan.max_steps,
        "sweep_seed": plan.spec.seed,
        "evaluation_path": plan.path,
        "command": plan.spec.command,
        "warnings": json.dumps(warnings),
        "versions": json.dumps(versions | {"python": platform.python_version()}),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }
