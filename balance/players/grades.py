"""The grades of skill that a population of players is spread over."""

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
    """Return the table of grades for a game, with only the limits that affect this agent."""
    tables = files.read_toml(Path(__file__).with_name("grades.toml"))
    if agent.kind == "solver":
        return tables["puzzles"]
    unheeded = set[str]() if agent.search else {skill.BUDGET}
    if not (agent.code and agent.code.takes_limits):
        unheeded |= planning.for_bot({}).keys() - ({"look_ahead_ms"} if agent.search else set())
    table = tables["reflexes" if game.is_timed and not game.is_turn_based else "turns"]
    return {name: values for name, values in table.items() if name not in unheeded}


def count(grades: Grades) -> int:
    """Return how many grades there are."""
    return len(next(iter(grades.values())))


def at(grades: Grades, grade: float) -> dict[str, float]:
    """Return a grade's limits, as `player.NAME`. A fractional grade is interpolated geometrically."""
    places = np.arange(count(grades))
    values = {name: float(np.exp(np.interp(grade, places, np.log(row)))) for name, row in grades.items()}
    return {
        limits.PREFIX + name: round(value) if name in _WHOLE else float(f"{value:.3g}")
        for name, value in values.items()
    }
