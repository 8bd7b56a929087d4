"""What there is to know about a game before sweeping it."""

from dataclasses import asdict
from typing import Any

from balance.agents.agent import ALGORITHMS, BASELINES
from balance.builtin.game import Game
from balance.envs import recipes
from balance.training import roster


def describe(game: Game) -> dict[str, Any]:
    shipped = [name for name in ALGORITHMS if roster.shipped_folder(game, name).is_dir()]
    return {
        "name": game.name,
        "summary": game.summary,
        "score": game.score.unit,
        "max_steps": game.max_steps,
        "params": [asdict(param) | {"type": type(param.default).__name__} for param in game.params],
        "presets": {name: dict(values) for name, values in game.presets.items()},
        "agents": [*shipped, *BASELINES],
        "recipes": recipes.names(game),
        "terms": list(game.terms),
        "causes": list(game.causes),
    }
