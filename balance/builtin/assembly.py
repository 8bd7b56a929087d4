"""Building a game's `Definition` from its modules, by the names that every game gives to its parts."""

from types import ModuleType
from typing import Any

from balance.builtin.definition import Definition


def assemble(rules: ModuleType, task: ModuleType, bot: ModuleType, **description: Any) -> Definition:
    """Return the game that these modules hold. `description` gives the other fields of `Definition`."""
    return Definition(
        params=rules.PARAMS,
        conflict=rules.conflict,
        causes=rules.CAUSES,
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
