"""What there is to know about a game before sweeping it."""

from typing import Any

from balance.agents.agent import ALGORITHMS, BASELINES
from balance.builtin.definition import Definition
from balance.envs import recipes
from balance.evaluation.games import AnyGame
from balance.training import lookup

_OF_A_PARAM = ("name", "default", "low", "high", "unit", "help", "kind")


def describe(game: AnyGame) -> dict[str, Any]:
    shipped = [name for name in ALGORITHMS if lookup.shipped_folder(game, name).is_dir()]
    return {
        "name": game.name,
        "summary": game.summary,
        "score": game.score.unit or getattr(game, "score_key", ""),
        "max_steps": game.max_steps,
        "params": [
            {name: getattr(param, name) for name in _OF_A_PARAM} | {"choices": list(param.choices)}
            for param in game.params
        ],
        "presets": {name: dict(values) for name, values in game.presets.items()},
        "agents": [
            *shipped,
            *(BASELINES if isinstance(game, Definition) or game.source.spec.scripted else ["random"]),
        ],
        "recipes": recipes.names(game),
        "terms": list(game.terms),
        "actions": list(game.actions) if isinstance(game, Definition) else [],
        "causes": list(game.causes),
    }
