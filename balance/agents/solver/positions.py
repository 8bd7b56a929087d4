"""A puzzle's positions and the moves between them, and the difficulty measures that follow from those."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

OPEN, LOST, WON = range(3)
_DISCOUNT, _WALK_STEPS = 0.98, 300


@dataclass(frozen=True, eq=False)
class Positions:
    """A puzzle as a graph, whose nodes are positions and whose edges are moves.

    Position 0 is the start. The moves from position i are numbered from `first[i]` up to `first[i + 1]`.
    """

    keys: np.ndarray  # of each position, to recognise it in play
    status: np.ndarray
    first: np.ndarray
    action: np.ndarray  # of each move, from 0
    target: np.ndarray
    gain: np.ndarray  # its reward, in units of the usual one
    is_whole: bool  # False if there were too many positions to visit

    @cached_property
    def source(self) -> np.ndarray:
        """For each move, the index of the position that it starts from."""
        return np.repeat(np.arange(len(self.status)), np.diff(self.first))

    def _matrix(self, weights: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((weights, self.target, self.first), shape=(len(self.status),) * 2)

    def _cost_to_win(self, costs: np.ndarray) -> np.ndarray:
        if not len(wins := np.flatnonzero(self.status == WON)):
            return np.full(len(self.status), math.inf)
        return csgraph.dijkstra(self._matrix(costs).T, indices=wins, min_only=True)

    @cached_property
    def moves_to_win(self) -> np.ndarray:
        """The fewest moves to a win from each position; infinite at a dead end."""
        return self._cost_to_win(np.ones(len(self.target)))

    @property
    def is_solved(self) -> bool:
        """Whether a way to win was found."""
        return math.isfinite(self.moves_to_win[0])

    def shortest(self) -> list[int]:
        """Return the moves of a shortest win. On a tie, it prefers an action that has just become legal."""
        line, here, before = list[int](), 0, set[int]()
        while self.status[here] != WON:
            moves = range(self.first[here], self.first[here + 1])
            nearer = [at for at in moves if self.moves_to_win[self.target[at]] < self.moves_to_win[here]]
            line.append(min(nearer, key=lambda move: self.action[move] in before))
            here, before = self.target[line[-1]], set(self.action[moves].tolist())
        return line

    def measures(self) -> dict[str, float]:
        """Return the difficulty measures of a solvable puzzle, which docs/people.md describes."""
        is_live = np.isfinite(self.moves_to_win)
        every, playable, sound = (
            np.bincount(self.source, counted, len(is_live))[self.source]
            for counted in (None, self.status[self.target] != LOST, is_live[self.target])
        )

        def least_risk(choices: np.ndarray) -> float:
            # A move of no cost would be no move at all in a sparse matrix.
            return float(self._cost_to_win(np.log(choices.clip(1) / sound.clip(1)) + 1e-9)[0])

        return {
            "positions": len(is_live),
            "live_positions": int(is_live.sum()),
            "hidden_dead_ends": int((~is_live & (self.status == OPEN)).sum()),
            "hidden_risk": least_risk(playable),
            "risk": least_risk(every),
            "luck_needed": -math.log(max(self._chance_without_thought(), 1e-300)),
        }

    def _chance_without_thought(self) -> float:
        """Return the win probability of a player who favours rewards and avoids losses, but never plans."""
        appeal = np.exp(self.gain.clip(-20, 20)) * (self.status[self.target] != LOST)
        totals = np.bincount(self.source, appeal, len(self.status))[self.source]
        step, is_won = self._matrix(_DISCOUNT * appeal / totals.clip(1e-300)), self.status == WON
        chance = is_won.astype(float)
        for _ in range(max(_WALK_STEPS, 2 * int(self.moves_to_win[0]))):
            chance = step @ chance + is_won
        return float(chance[0])
