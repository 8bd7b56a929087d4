"""The episodes of one agent and player, cut into chunks of about equal cost.

Cells can differ a thousandfold in cost, and nobody knows which beforehand. So a chunk is not one cell's
episodes but a cross-section of all cells: every chunk then costs about the same per episode, and the
first few predict the rest.
"""

import math
from collections.abc import Sequence

import numpy as np

from balance.evaluation import general
from balance.evaluation.general import Played, Setup
from balance.params import Values

_FIRST_SIZE = 12
_MAX_SIZE = 100_000
_GROWTH = 8  # a chunk is at most this many times all that has been timed
SHORTEST_SECONDS, LONGEST_SECONDS = 0.5, 2.0
_MANY_CELLS, _RUN = (
    1000,
    16,
)  # with that many, a cell's episodes go in runs, so its values are packed less often
_HANGS_BORNE = 8


class Series:
    """Episodes are numbered cell by cell: `cell * episodes + episode`.

    `seeds` is one row that all cells share, or a row for each.
    """

    def __init__(self, setup: Setup, path: str, cells: Sequence[Values], seeds: np.ndarray) -> None:
        self.setup, self.path, self.cells, self.seeds = setup, path, cells, seeds
        self.episodes = seeds.shape[-1]
        self.records = np.zeros(len(cells) * self.episodes, setup.game.episode_dtype)
        self.fell = np.zeros(len(self.records), bool)
        self.known = np.zeros(len(self.records), bool)
        self.errors: dict[int, str] = {}
        self.missing = len(self.known)
        self._waiting = np.zeros(0, np.int64)
        self._timed, self._seconds = 0, 0.0

    def queue_missing(self) -> None:
        cells = len(self.cells)
        run = self.episodes if self.setup.game.starts_slowly else _RUN if cells > _MANY_CELLS else 1
        episode = np.arange(-(-self.episodes // run) * run).reshape(-1, 1, run)
        order = _spread_out(cells)[:, None] * self.episodes + episode
        order = order[np.broadcast_to(episode < self.episodes, order.shape)]
        self._waiting = order[~self.known[order]]
        self.missing = len(self._waiting)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def seconds_left(self) -> float | None:
        """On one core. Unknown until a chunk has been timed."""
        if self.missing == 0:
            return 0.0
        return self.missing * self._seconds / self._timed if self._timed else None

    def take(self, seconds: float) -> np.ndarray:
        """The numbers of a chunk that should last about that long."""
        size = _FIRST_SIZE
        if self._timed:
            fitting = min(max(seconds, SHORTEST_SECONDS), LONGEST_SECONDS) * self._timed / self._seconds
            size = max(1, min(math.ceil(fitting), _GROWTH * self._timed, _MAX_SIZE))
        chunk, self._waiting = self._waiting[:size], self._waiting[size:]
        return chunk

    def arguments(self, chunk: np.ndarray) -> tuple[list[Values], np.ndarray, np.ndarray]:
        """The cells of a chunk, and each episode's cell and seed."""
        cell, episode = np.divmod(chunk, self.episodes)
        used, cell_of = np.unique(cell, return_inverse=True)
        seeds = np.broadcast_to(self.seeds, (len(self.cells), self.episodes))[cell, episode]
        return [self.cells[index] for index in used], cell_of, seeds

    @property
    def by_cell(self) -> np.ndarray:
        return self.records.reshape(len(self.cells), self.episodes)

    def finish(self, chunk: np.ndarray, played: Played) -> None:
        """What was not reached goes back to the front."""
        done, rest = np.split(chunk, [len(played.records)])
        self._timed += len(done)
        self._seconds += max(played.seconds, 1e-6)
        self._waiting = (
            np.concatenate([rest[~self.known[rest]], self._waiting]) if len(rest) else self._waiting
        )
        new = ~self.known[done]
        self.records[done[new]], self.known[done] = played.records[new], True
        self.fell[done[new]] = np.array(played.fell)[new] if played.fell else False
        self.missing -= int(new.sum())
        self.errors |= {int(done[at]): error for at, error in played.errors.items() if new[at]}
        for cell in {int(done[at]) // self.episodes for at in played.errors}:
            self._give_up_if_hopeless(cell)

    def _give_up_if_hopeless(self, cell: int) -> None:
        """Each hang costs seconds. Only a cell's first episodes decide, so order cannot sway it."""
        numbers = np.arange(cell * self.episodes, (cell + 1) * self.episodes)
        first, rest = np.split(numbers, [_HANGS_BORNE])
        hung = self.setup.game.cause_names.index("hung")
        if len(rest) and self.known[first].all() and (self.records["cause"][first] == hung).all():
            self.missing -= int((~self.known[rest]).sum())
            self.records[rest], self.known[rest] = general.failure(self.setup.game, "skipped"), True
            self.errors |= dict.fromkeys(rest.tolist(), f"not played, after the first {_HANGS_BORNE} hung")
            self._waiting = self._waiting[~self.known[self._waiting]]


def _spread_out(count: int) -> np.ndarray:
    """0 to count - 1, ordered so that any run of them covers the whole range evenly."""
    stride = max(round(count * 0.618), 1)
    while math.gcd(stride, count) != 1:
        stride += 1
    return np.arange(count) * stride % count
