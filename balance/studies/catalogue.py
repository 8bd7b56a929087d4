"""Describing games: their parameters, presets, agents and reward recipes."""

import os
from typing import Any, TypedDict

from balance import builtin, files, kinds
from balance.agents.agent import ALGORITHMS, SEARCH
from balance.caveats.wording import warn
from balance.envs import recipes
from balance.errors import OpenQuestion
from balance.game.protocol import Game, OwnProcess
from balance.isolation import child
from balance.params import Values
from balance.training import lookup

_OF_A_PARAM = ("name", "default", "low", "high", "unit", "help", "kind")


class Description(TypedDict):
    """The description of one game, as `balance.games` returns it."""

    name: str
    summary: str
    score: str
    max_steps: int
    params: list[dict[str, Any]]
    presets: dict[str, Values]
    agents: list[str]
    recipes: list[str]
    terms: list[str]
    actions: list[str]
    causes: list[str]
    checks: list[str]  # for a program, the checks of the protocol that it passed
    questions: list[OpenQuestion]  # that must be answered before it can be played


@child.closing()
def games(game: files.PathLike | None) -> list[Description]:
    """Return a description of the named game, or of every built-in game if none is named."""
    return [_describe(*_load(os.fspath(name))) for name in ([game] if game else builtin.names())]


def _load(reference: str) -> tuple[Game, list[OpenQuestion]]:
    """Return a game and the open questions about it, which do not stop its numbers from being listed."""
    if (host := kinds.host_of(reference)) is None:
        return kinds.load(reference), []
    from balance.unedited import load, questions

    game, guesses = load.examine(host)
    warn(*game.notes)
    return game, questions.listed(guesses)


def _describe(game: Game, questions: list[OpenQuestion]) -> Description:
    agents = [name for name in ALGORITHMS if lookup.shipped_folder(game, name).is_dir()] + ["random"]
    if game.has_scripted_player:
        agents.append("scripted")
    if game.is_turn_based and not game.actions.are_purchases:
        agents.append(SEARCH)
    return {
        "name": game.name,
        "summary": game.summary,
        "score": game.score.unit or game.score.key,
        "max_steps": game.max_steps,
        "params": [
            {name: getattr(param, name) for name in _OF_A_PARAM} | {"choices": list(param.choices)}
            for param in game.listed_params
        ],
        "presets": {name: dict(values) for name, values in game.presets.items()},
        "agents": agents,
        "recipes": recipes.names(game),
        "terms": list(game.terms),
        "actions": list(game.actions.names),
        "causes": list(game.endings.causes),
        "checks": game.check() if isinstance(game, OwnProcess) else [],
        "questions": questions,
    }
