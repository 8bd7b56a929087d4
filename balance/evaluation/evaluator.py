"""The one way to get many episodes played: from stored work, in this process, or on Ray."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

import numpy as np

from balance import progress
from balance.cluster import pool, remote
from balance.errors import InputError
from balance.evaluation import bundle, paths, provenance
from balance.evaluation.scheduler import LONGEST_SECONDS, ChunkScheduler, Episodes, Query
from balance.evaluation.setup import Played, Setup
from balance.evaluation.store import Store
from balance.game.protocol import Compiled, Game
from balance.isolation import child

_RAY_START_SECONDS = 5.0
_TIMED_SECONDS = 0.25  # enough play to judge the rest by
Task = TypeVar("Task")
Answer = TypeVar("Answer")


def most_workers(workers: int | None, ray_address: str | None = None) -> int:
    """How many workers may be used. Raises InputError for a wrong number, or a cluster that is not there."""
    limit = 100_000 if ray_address else pool.most_local_workers()
    if workers is not None and not 1 <= workers <= limit:
        raise InputError(f"workers must be from 1 to {limit}, not {workers}.")
    if ray_address:
        remote.require_reachable(ray_address)
    return workers or pool.cores()


class Evaluator(ExitStack):
    """Plays in this process while that is quickest, then starts Ray, which stays up until the block ends."""

    def __init__(
        self, task: str, workers: int | None = None, ray_address: str | None = None, fresh: bool = False
    ) -> None:
        """`task` names the progress bar. With `fresh`, stored episodes are discarded and played again."""
        super().__init__()
        self.most_workers = most_workers(workers, ray_address)
        self.ray_workers = 0  # when Ray started; a cluster may lose some later
        self.play_seconds, self.steps, self.reused_episodes = 0.0, 0, 0
        self.expected_seconds = 0.0  # of later rounds, on one core, which may repay starting Ray early
        self.task, self._workers, self._address, self._fresh = task, workers, ray_address, fresh
        self._ray: pool.Pool | None = None
        self._discarded: set[object] = set()

    @property
    def step_seconds(self) -> float:
        """How long a step has taken to compute so far, on one core."""
        return self.play_seconds / max(self.steps, 1)

    def play(self, queries: Sequence[Query], store: bool = True) -> list[Episodes]:
        """The episodes of each query. Turn `store` off for those that no later run would ask for."""
        answers, setups = list(map(Episodes, queries)), [query.setup for query in queries]
        for setup in setups:
            for code in filter(None, (agent.code for agent in setup.agents)):
                provenance.seen(setup).update(code.reads)
        stores = {answer: Store(answer) for answer in answers} if store else {}
        for stored in stores.values():
            if self._fresh and stored.folder not in self._discarded:
                self._discarded.add(stored.folder)
                stored.discard()
            stored.fill()
        scheduler = ChunkScheduler(answers)
        self._show_progress(scheduler)
        reused = scheduler.total - scheduler.missing
        self.reused_episodes += reused
        if reused and not self.play_seconds:
            progress.listener().say(
                f"{reused:,} of {scheduler.total:,} episodes were already played; --fresh plays them again."
            )
        for (owner, chunk), played in self._play_chunks(scheduler):
            provenance.seen(owner.query.setup).update(played.reads)
            if store:
                stores[owner].keep(chunk, played)
            scheduler.finish(owner, chunk, played)
            self.play_seconds += played.seconds
            self.steps += int(played.records["steps"].sum())
            self._show_progress(scheduler)
        provenance.require_unedited(setups)
        return answers

    def run_tasks(
        self,
        function: Callable[[Task, Callable[..., None]], Answer],
        tasks: Iterable[Task],
        follow: Callable[..., None],
        games: Iterable[Game],
    ) -> Iterator[tuple[Task, Answer]]:
        """Each task with its `function(task, report)`, side by side unless there is one worker.

        A task is drawn only once a worker is free. In this process `report(...)` calls `follow(task, ...)`;
        on Ray it does nothing, and `follow(task)` is called now and then. `games` are those that the tasks
        play: any that can be is compiled first, once for all workers.
        """
        if self.most_workers == 1:
            yield from ((task, function(task, partial(follow, task))) for task in tasks)
            return
        for game in games:
            if isinstance(game, Compiled):
                game.compile()
        waiting = ((task, function, task, _ignore) for task in tasks)
        yield from self._start_ray().answers(lambda: next(waiting, None), follow)

    def _play_chunks(self, scheduler: ChunkScheduler) -> Iterator[tuple[tuple[Episodes, np.ndarray], Played]]:
        on_ray = self._ray is not None or self._address is not None or (self._workers or 1) > 1
        # A job of many rounds is likely to go on for as long as it has run.
        later = max(self.expected_seconds, self.play_seconds)
        while scheduler.missing and not on_ray:
            owner, chunk = scheduler.take(workers=1)
            yield (owner, chunk), _play_chunk(owner.query.setup, *owner.arguments(chunk))
            saving = ((scheduler.seconds_left or 0.0) + later) * (1 - 1 / self.most_workers)
            on_ray = self.play_seconds > _TIMED_SECONDS and saving > _RAY_START_SECONDS
        if not scheduler.missing:
            return
        setups = {id(answer.query.setup): answer.query.setup for answer in scheduler.answers}
        code = bundle.pack(list(setups.values())) if self._address else None
        ray = self._start_ray()
        shared = {key: ray.share(setup) for key, setup in setups.items()}
        function = (_play_chunk_remotely, ray.share(code)) if code else (_play_chunk,)

        def next_call() -> tuple[Any, ...] | None:
            # A change may yet prove to be the game's own doing, in a chunk that is under way.
            if not scheduler.waiting or any(provenance.seen(one).edited() for one in setups.values()):
                return None
            owner, chunk = scheduler.take(ray.workers)
            return (owner, chunk), *function, shared[id(owner.query.setup)], *owner.arguments(chunk)

        yield from ray.answers(next_call, _ignore, queue_ahead=True)

    def _start_ray(self) -> pool.Pool:
        if self._ray is None:
            child.close()
            starting = f"Starting Ray with {self.most_workers} workers."
            progress.listener().say(f"Joining Ray at {self._address}." if self._address else starting)
            workers = self._workers if self._address else self.most_workers
            self._ray = self.enter_context(pool.ray_pool(workers, self._address))
            self.ray_workers = self._ray.workers
        return self._ray

    def _show_progress(self, scheduler: ChunkScheduler) -> None:
        left = scheduler.seconds_left
        left = left and left / (self._ray.workers if self._ray else 1)
        done = scheduler.total - scheduler.missing
        progress.listener().update(self.task, done, scheduler.total, left, "episodes")


def _ignore(*_: object) -> None:
    pass


def _play_chunk(setup: Setup, *chunk: Any) -> Played:
    path, cells, cell_of, seeds = chunk
    played = paths.play(setup, path, cells, cell_of, seeds, 2 * LONGEST_SECONDS)
    played.reads.update(provenance.seen(setup))
    return played


def _play_chunk_remotely(code: bundle.CodeBundle, setup: Setup, *chunk: Any) -> Played:
    played = _play_chunk(bundle.unpack(code, setup), *chunk)
    played.reads = bundle.as_at_home(code, played.reads)
    return played
