"""Requests for episodes, and the scheduler that cuts them into batches (chunks) of about equal cost.

Each combination of parameter values is called a cell. Cells can differ a thousandfold in cost, and nobody
knows which beforehand. So a chunk is not one cell's episodes but a cross-section of all cells: every chunk
then costs about the same per episode, and the first few predict the rest.
"""

import itertools
import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from balance.evaluation.setup import Played, Setup, failure_record
from balance.params import Values

_FIRST_SIZE, _MAX_SIZE = 12, 100_000
_GROWTH = 8  # a chunk is at most this many times all that has been timed
LONGEST_SECONDS = 2.0  # of a chunk
# With this many cells, each one's episodes go in runs, so that its values are packed less often.
_MANY_CELLS, _RUN = 1000, 16
_MOST_HANGS = 8
ChunkArguments = tuple[str, list[Values], np.ndarray, np.ndarray]


class Query(NamedTuple):
    """A request for episodes: one for every seed at every combination of parameter values in `cells`."""

    setup: Setup
    cells: Sequence[Values]  # changes to Normal, and a player's limits
    seeds: np.ndarray  # one row that all cells share; or, if the episodes are not stored, a row for each
    path: str | None = None  # if not the fastest


class Episodes:
    """The results of one request for episodes, filled in as they are played.

    Episodes are ordered by combination of parameter values, and then by seed.
    """

    def __init__(self, query: Query) -> None:
        self.query, self.path = query, query.path or query.setup.fastest_path
        self.per_cell = query.seeds.shape[-1]
        self.records = np.zeros(len(query.cells) * self.per_cell, query.setup.game.episode_dtype)
        self.fell = np.zeros(len(self.records), bool)  # whether the score ever went down
        self.known = np.zeros(len(self.records), bool)
        self.errors: dict[int, str] = {}
        self.opponent_errors: dict[int, str] = {}
        self.game_errors: set[int] = set()

    @property
    def by_cell(self) -> np.ndarray:
        """The episode records, with a row for each combination of parameter values and a column per seed."""
        return self.records.reshape(len(self.query.cells), self.per_cell)

    def arguments(self, chunk: np.ndarray) -> ChunkArguments:
        """Return the arguments with which `paths.play` plays the episodes whose numbers are in `chunk`.

        They are "compiled" or "general", the distinct sets of parameter values, each episode's index into
        those sets, and each episode's seed.
        """
        cell, episode = np.divmod(chunk, self.per_cell)
        used, cell_of = np.unique(cell, return_inverse=True)
        seeds = np.broadcast_to(self.query.seeds, self.by_cell.shape)[cell, episode]
        return self.path, [self.query.cells[index] for index in used], cell_of, seeds


class Chunk(NamedTuple):
    """A batch of episodes from one request, for one worker to play together."""

    owner: Episodes
    numbers: np.ndarray


class ChunkScheduler:
    """Hands out the unplayed episodes in batches, which are sized from the time that earlier ones took."""

    def __init__(self, answers: Sequence[Episodes]) -> None:
        self.answers, self.total = answers, sum(len(episodes.known) for episodes in answers)
        self._queues = {episodes: _Queue(episodes) for episodes in answers}
        self._turns, self._lock = itertools.cycle(self._queues.values()), threading.Lock()

    @property
    def missing(self) -> int:
        """How many episodes have no record yet."""
        return sum(queue.missing for queue in self._queues.values())

    @property
    def seconds_left(self) -> float | None:
        """The estimated time to play the remaining episodes on one core; None until it can be estimated."""
        queues = [queue for queue in self._queues.values() if queue.missing]
        is_timed = all(queue.timed for queue in queues)
        return sum(queue.missing * queue.seconds / queue.timed for queue in queues) if is_timed else None

    def take(self, workers: int, shortest: float) -> Chunk | None:
        """Return the next batch of episodes to play, or None if none is waiting. Any thread may call this.

        Requests take turns, so that all are timed early. Near the end, batches shrink towards `shortest`
        seconds, so that the workers finish together.
        """
        with self._lock:
            turns = itertools.islice(self._turns, len(self._queues))
            if (queue := next((queue for queue in turns if len(queue.waiting)), None)) is None:
                return None
            seconds = (self.seconds_left or 0.0) / (4 * workers) if workers > 1 else LONGEST_SECONDS
            size = _FIRST_SIZE
            if queue.timed:
                fitting = min(max(seconds, shortest), LONGEST_SECONDS) * queue.timed / queue.seconds
                size = max(1, min(math.ceil(fitting), _GROWTH * queue.timed, _MAX_SIZE))
            numbers, queue.waiting = np.split(queue.waiting, [size])
            return Chunk(queue.episodes, numbers)

    def finish(self, owner: Episodes, chunk: np.ndarray, played: Played) -> None:
        """Store the results of a batch of episodes, and put any unplayed ones back at the queue's front."""
        queue, (done, rest) = self._queues[owner], np.split(chunk, [len(played.records)])
        with self._lock:
            queue.timed += len(done)
            queue.seconds += max(played.seconds, 1e-6)
            if len(rest):
                queue.waiting = np.concatenate([rest[~owner.known[rest]], queue.waiting])
        new = ~owner.known[done]
        owner.records[done[new]], owner.known[done] = played.records[new], True
        owner.fell[done[new]] = np.array(played.fell)[new] if played.fell else False
        queue.missing -= int(new.sum())
        owner.errors |= {int(done[at]): error for at, error in played.errors.items() if new[at]}
        owner.opponent_errors |= {int(done[at]): error for at, error in played.opponent_errors.items()}
        owner.game_errors |= {int(done[at]) for at in played.game_errors}
        for cell in {int(done[at]) // owner.per_cell for at in played.errors}:
            queue.skip_if_always_hung(cell)


class _Queue:
    def __init__(self, episodes: Episodes) -> None:
        cells, per_cell = episodes.by_cell.shape
        run = per_cell if episodes.query.setup.game.starts_slowly else _RUN if cells > _MANY_CELLS else 1
        in_cell = np.arange(-(-per_cell // run) * run).reshape(-1, 1, run)
        order = _spread_out(cells)[:, None] * per_cell + in_cell
        order = order[np.broadcast_to(in_cell < per_cell, order.shape)]
        self.episodes, self.waiting = episodes, order[~episodes.known[order]]
        self.missing, self.timed, self.seconds = len(self.waiting), 0, 0.0

    def skip_if_always_hung(self, cell: int) -> None:
        """Skip the remaining episodes of one combination of parameter values if its first few all hung."""
        episodes, game = self.episodes, self.episodes.query.setup.game
        first, rest = np.split(cell * episodes.per_cell + np.arange(episodes.per_cell), [_MOST_HANGS])
        hung = episodes.records["cause"][first] == game.endings.names.index("hung")
        if len(rest) and episodes.known[first].all() and hung.all():
            self.missing -= int((~episodes.known[rest]).sum())
            episodes.records[rest], episodes.known[rest] = failure_record(game, "skipped"), True
            episodes.errors |= dict.fromkeys(rest.tolist(), f"not played, after the first {_MOST_HANGS} hung")
            self.waiting = self.waiting[~episodes.known[self.waiting]]


def _spread_out(count: int) -> np.ndarray:
    """Return 0 to count - 1, ordered so that any consecutive few cover the whole range evenly."""
    stride = max(round(count * 0.618), 1)
    while math.gcd(stride, count) != 1:
        stride += 1
    return np.arange(count) * stride % count
