"""Building a built-in game's `Definition` from its rules, task and bot modules, which use standard names."""

from types import ModuleType
from typing import Any

from balance.builtin.definition import Definition
from balance.schema import Actions, Endings, Seating


def assemble(
    rules: ModuleType,
    task: ModuleType,
    bot: ModuleType,
    *,
    actions: tuple[str, ...],
    controls: str,
    wins: tuple[str, ...] = (),
    setbacks: str = "",
    place: tuple[str, ...] = (),
    players: int = 1,
    **description: Any,
) -> Definition:
    """Build a game's `Definition` from its `rules`, `task` and `bot` modules.

    `task` defines the observations and rewards. Further keyword arguments are passed on to `Definition`.
    """
    return Definition(
        params=rules.PARAMS,
        conflict=rules.conflict,
        actions=Actions(actions, controls),
        endings=Endings(rules.CAUSES, wins, setbacks=setbacks, place=place),
        seating=Seating(players),
        state=rules.STATE,
        events=rules.EVENTS,
        reset=rules.reset,
        step=rules.step,
        observation_size=task.OBSERVATION_SIZE,
        observe=task.observe,
        perceive=task.perceive,
        terms=task.TERMS,
        measure_terms=task.measure_terms,
        bot=bot.act,
        **description,
    )
