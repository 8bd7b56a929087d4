"""The puzzle solver as a policy. It plans a whole attempt first, and then plays its moves."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from balance.agents.policy import Policy, Seat
from balance.agents.solver.attempts import attempt
from balance.agents.solver.positions import WON, Positions

USUAL_BUDGET, PATIENCE_IN_LOOKS = 2, 20
_MEASURED_SEEDS, _MOST_EFFORT = range(200), 10_000


class OffCourse(ValueError):
    """A move led to a different position than it did when the puzzle was explored."""


class SolverPolicy(Policy):
    """Plays a puzzle's shortest solution, or a simulated person's attempt if any human limit is given.

    The limits are `budget` (positions considered per move), `slip_rate` (the chance of a random move) and
    `patience` (positions considered before giving up).
    """

    def __init__(
        self,
        explore: Callable[[Seat], Positions],
        key_of: Callable[[Any], int],
        budget: int | None,
        slip_rate: float,
        patience: int,
    ) -> None:
        self._explore, self._key_of, self._limits = explore, key_of, (budget, slip_rate, patience)

    def begin(self, seat: Seat) -> None:
        self.positions = positions = self._explore(seat)
        budget, slip_rate, patience = self._limits
        if any(self._limits):
            budget = budget or USUAL_BUDGET
            patience = patience or (PATIENCE_IN_LOOKS * budget if self._limits[0] else _MOST_EFFORT)
            line = attempt(positions, budget, slip_rate, patience, seat.seed)[0]
        else:
            line = positions.shortest() if positions.is_solved else []
        self._seat, self._here, self._moves_left = seat, 0, (line or [0])[::-1]

    def act(self, observation: Any) -> int:
        positions = self.positions
        if self._key_of(observation) != positions.keys[self._here]:
            raise OffCourse(
                "the same moves led to another observation, so the game has chance or hidden state; "
                "use --agent search"
            )
        move = self._moves_left.pop()
        self._here = positions.target[move]
        if not self._moves_left and positions.status[self._here] != WON:
            self._seat.state().episode.give_up()
        return int(self._seat.env.action_space.start) + int(positions.action[move])

    def measures(self) -> dict[str, float]:
        """Return the level's difficulty measures, including the typical effort that a solution takes."""
        return _measures(self.positions)


@lru_cache(maxsize=1)
def _measures(positions: Positions) -> dict[str, float]:
    if not positions.is_solved:
        return {"positions": len(positions.status), "unsolvable": positions.is_whole}
    efforts = [attempt(positions, USUAL_BUDGET, 0.0, _MOST_EFFORT, seed)[1] for seed in _MEASURED_SEEDS]
    return positions.measures() | {"effort": float(np.exp(np.log(efforts).mean())), "unsolvable": False}
