"""Cutting one agent's episodes into chunks of about equal cost.

Cells can differ a thousandfold in cost, and nobody knows which beforehand. So a chunk is not one cell's
episodes but a cross-section of all cells: every chunk then costs about the same per episode, and the
first few predict the rest.
"""

import math
import time
from dataclasses import dataclass

import numpy as np

from balance.agents.agent import Agent
from balance.builtin.game import Game
from balance.evaluation import compiled, general
from balance.params import Values

_FIRST_SIZE = 12
_MAX_SIZE = 100_000
_GROWTH = 8  # a chunk is at most this many times all that has been timed
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.5, 2.0


@dataclass(frozen=True)
class Setup:
    """All that decides an episode, but for its parameter values and seed."""

    game: Game
    agent: Agent
    max_steps: int
    path: str


def play(
    setup: Setup, cells: list[Values], cell_of: np.ndarray, seeds: np.ndarray
) -> tuple[np.ndarray, float]:
    """The episodes' records, and the seconds that they took."""
    evaluate = compiled.play if setup.path == "compiled" else general.play
    evaluate(setup.game, setup.agent, cells[:1], cell_of[:0], seeds[:0], 1)  # loads the kernels, untimed
    started = time.perf_counter()
    records = evaluate(setup.game, setup.agent, cells, cell_of, seeds, setup.max_steps)
    return records, time.perf_counter() - started


class Series:
    """One agent's records, by cell and episode, and the order in which the missing ones get played."""

    def __init__(self, setup: Setup, records: np.ndarray, known: np.ndarray) -> None:
        self.setup, self.records = setup, records
        cells, episodes = records.shape
        order = (np.arange(episodes)[:, None] + _spread_out(cells) * episodes).ravel()
        self._waiting = order[~known.ravel()[order]]
        self.missing = len(self._waiting)
        self._timed, self._seconds = 0, 0.0

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def seconds_left(self) -> float | None:
        """On one core. Unknown until a chunk has been timed."""
        if self.missing == 0:
            return 0.0
        return self.missing * self._seconds / self._timed if self._timed else None

    def take(self, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """The cell and episode numbers of a chunk that should last about that long."""
        size = _FIRST_SIZE
        if self._timed:
            fitting = min(max(seconds, _SHORTEST_SECONDS), _LONGEST_SECONDS) * self._timed / self._seconds
            size = max(_FIRST_SIZE, min(int(fitting), _GROWTH * self._timed, _MAX_SIZE))
        chunk, self._waiting = self._waiting[:size], self._waiting[size:]
        return np.divmod(chunk, self.records.shape[1])

    def finish(self, cell: np.ndarray, episode: np.ndarray, records: np.ndarray, seconds: float) -> None:
        self.records[cell, episode] = records
        self.missing -= len(records)
        self._timed += len(records)
        self._seconds += max(seconds, 1e-6)


def _spread_out(count: int) -> np.ndarray:
    """0 to count - 1, ordered so that any run of them covers the whole range evenly."""
    stride = max(round(count * 0.618), 1)
    while math.gcd(stride, count) != 1:
        stride += 1
    return np.arange(count) * stride % count
