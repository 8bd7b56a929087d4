"""Skill grades: a ladder of simulated players, each with its own limits, such as reaction time."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from balance import files
from balance.agents.agent import Agent
from balance.players import limits, planning, skill
from balance.schema import GameInfo

Grades = Mapping[str, Sequence[float]]  # each limit's value in each grade, by its short name
_WHOLE = (skill.BUDGET, "patience", "attention")


def of_agent(game: GameInfo, agent: Agent) -> Grades:
    """Return each human limit's value at each skill grade, for the limits that affect this game and agent."""
    tables = files.read_toml(Path(__file__).with_name("grades.toml"))
    if agent.kind == "solver":
        return tables["puzzles"]
    unheeded = set[str]() if agent.search else {skill.BUDGET}
    if not (agent.code and agent.code.takes_limits):
        unheeded |= planning.for_bot({}).keys() - ({"look_ahead_ms"} if agent.search else set())
    table = tables["reflexes" if game.is_timed and not game.is_turn_based else "turns"]
    return {name: values for name, values in table.items() if name not in unheeded}


def count(grades: Grades) -> int:
    """Return the number of skill grades in a table of each limit's value at each grade."""
    return len(next(iter(grades.values())))


def at(grades: Grades, grade: float) -> dict[str, float]:
    """Return the human limits at a skill grade, keyed like `player.reaction_ms`.

    A fractional grade is interpolated geometrically.
    """
    places = np.arange(count(grades))
    values = {name: float(np.exp(np.interp(grade, places, np.log(row)))) for name, row in grades.items()}
    return {
        limits.PREFIX + name: round(value) if name in _WHOLE else float(f"{value:.3g}")
        for name, value in values.items()
    }
