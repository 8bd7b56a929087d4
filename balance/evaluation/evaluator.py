"""Getting many episodes played: reusing those stored on disk, and playing the rest here or on Ray."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, TypeVar

from balance import progress
from balance.cluster import pool, remote
from balance.errors import BalanceError, InputError
from balance.evaluation import general, paths, shipping
from balance.evaluation.scheduler import Chunk, ChunkScheduler, Episodes, Query
from balance.evaluation.setup import Played
from balance.evaluation.store import Store, code_digest
from balance.evaluation.workers import Call, Dispatcher, LocalPool, NextCall, Pool
from balance.game.protocol import Compiled, Game
from balance.isolation import child
from balance.workspace import Workspace

_RAY_START_SECONDS = 5.0
_TIMED_SECONDS = 0.25  # of play, which is enough to predict the rest
_STARTS_TO_LEAVE_THREADS = 5  # what is left must take this many times as long as Ray's start
_SHORTEST_LOCAL_CHUNK, _SHORTEST_RAY_CHUNK = 0.2, 0.5  # seconds; each chunk has more overhead on Ray
_SECONDS_FOR_MEANWHILE = 2.0  # before the end; threads need the GIL most at first, while their tables fill
Task = TypeVar("Task")
Answer = TypeVar("Answer")
_Results = Generator[tuple[Chunk, shipping.Outcome], None, None]


def most_workers(workers: int | None, ray_address: str | None = None) -> int:
    """Return how many workers may be used. Raises InputError for a bad number or an absent cluster."""
    limit = 100_000 if ray_address else pool.most_local_workers()
    if workers is not None and not 1 <= workers <= limit:
        raise InputError(f"workers must be from 1 to {limit}, not {workers}.")
    if ray_address:
        remote.require_reachable(ray_address)
    return workers or pool.cores()


class Evaluator(ExitStack):
    """Plays episodes, in this process while that is quickest and otherwise on Ray.

    Use it in a `with` block. Once Ray has started, it stays up until the block ends. `task` names the
    progress bar. With `fresh`, episodes stored by earlier runs are discarded and played again.
    """

    def __init__(
        self, task: str, workers: int | None = None, ray_address: str | None = None, fresh: bool = False
    ) -> None:
        super().__init__()
        self.most_workers = most_workers(workers, ray_address)
        self.ray_workers = 0  # when Ray started; a cluster may lose some later
        self.play_seconds, self.steps, self.reused_episodes = 0.0, 0, 0
        self.expected_seconds = 0.0  # that later calls of `play` will take on one core, if the caller knows
        self.meanwhile: list[Callable[[], object]] = []  # optional work for this thread while others play
        self.task, self._workers, self._address, self._fresh = task, workers, ray_address, fresh
        self._ray: pool.RayPool | None = None
        self._discarded: set[object] = set()
        self._shipments: dict[Workspace | None, shipping.Shipment] = {}

    @property
    def step_seconds(self) -> float:
        """The mean time that one core has taken to compute a step so far."""
        return self.play_seconds / max(self.steps, 1)

    def play(self, queries: Sequence[Query], store: bool = True) -> list[Episodes]:
        """Play and return the episodes that each query asks for. With `store`, they are cached on disk."""
        answers = list(map(Episodes, queries))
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
        with closing(self._play_chunks(scheduler)) as chunks:  # which stops its threads
            for (owner, numbers), outcome in chunks:
                played = self._accepted(owner, outcome)
                if store:
                    stores[owner].keep(numbers, played)
                scheduler.finish(owner, numbers, played)
                self.play_seconds += played.seconds
                self.steps += int(played.records["steps"].sum())
                self._show_progress(scheduler)
        return answers

    def run_tasks(
        self,
        function: Callable[[Task, Callable[..., None]], Answer],
        tasks: Iterable[Task],
        follow: Callable[..., None],
        games: Iterable[Game],
    ) -> Iterator[tuple[Task, Answer]]:
        """Run `function(task, report)` for each task, and yield the task with its result as it finishes.

        `follow` receives progress. With one worker, calling `report(...)` calls `follow(task, ...)`. On Ray,
        `report` does nothing, and `follow(task)` is called periodically instead.

        `tasks` is read lazily, as workers become free. `games` lists the games that the tasks play, so that
        they can be compiled in advance.
        """
        if self.most_workers == 1:
            return ((task, function(task, partial(follow, task))) for task in tasks)
        return self._run_on_ray((Call(task, function, (task, _ignore)) for task in tasks), games, follow)

    def map(
        self, function: Callable[[Task], Answer], tasks: Sequence[Task], games: Iterable[Game], unit: str
    ) -> list[Answer]:
        """Return `function(task)` for each task, in order. Ray is started if enough work is left to repay it.

        `unit` is the progress bar's word for the tasks. `games` are those that the tasks play, which are
        compiled before Ray starts.
        """
        answers, times = dict[int, Answer](), [time.perf_counter()]

        def keep(number: int, answer: Answer) -> float:
            """Store an answer, and return an estimate of the seconds left."""
            answers[number] = answer
            times.append(time.perf_counter())
            pace = (times[-1] - times[1]) / max(len(answers) - 1, 1)  # the first task may have compiled
            left = pace * (len(tasks) - len(answers))
            progress.listener().update(self.task, len(answers), len(tasks), left or None, unit)
            return left

        for number, task in enumerate(() if self._is_ray_asked_for else tasks):
            if keep(number, function(task)) * (1 - 1 / self.most_workers) > 2 * _RAY_START_SECONDS:
                break
        if rest := [Call(number, function, (tasks[number],)) for number in range(len(answers), len(tasks))]:
            for number, answer in self._run_on_ray(iter(rest), games):
                keep(number, answer)
        return [answers[number] for number in range(len(tasks))]

    def _run_on_ray(
        self, calls: Iterator[Call], games: Iterable[Game], follow: Callable[..., None] | None = None
    ) -> Iterator[tuple[Any, Any]]:
        for game in games:
            if isinstance(game, Compiled):
                game.compile()
        yield from Dispatcher().run(self._start_ray(), lambda: next(calls, None), follow=follow)

    def _play_chunks(self, scheduler: ChunkScheduler) -> _Results:
        """Yield each batch of episodes with its results. Play here while that is quickest, then on Ray."""
        dispatcher, count, reserved = Dispatcher(), self.most_workers, list[Chunk | None]()
        is_local = scheduler.missing and not (self._ray or self._address)
        with ExitStack() as stack:
            if is_local and count > 1 and all(answer.path == "compiled" for answer in scheduler.answers):
                for query in (answer.query for answer in scheduler.answers):
                    paths.load_kernels(query.setup, query.cells)  # in this thread, which Ctrl-C can stop
                if self._is_ray_asked_for:  # or the threads could finish before it has started
                    reserved = [scheduler.take(count, _SHORTEST_RAY_CHUNK) for _ in range(count)]
                yield from self._play_on_threads(scheduler, dispatcher, stack.enter_context(LocalPool(count)))
            elif is_local and not self._is_ray_asked_for:
                yield from self._play_in_this_thread(scheduler)
            if scheduler.missing:
                ray = self._start_ray()
                if self._address:
                    self._ship_files(scheduler, ray)
                next_call = self._chunk_calls(scheduler, ray, _SHORTEST_RAY_CHUNK, reserved)
                yield from dispatcher.run(ray, next_call, spare=int(ray.uses_all_cores))

    @property
    def _is_ray_asked_for(self) -> bool:
        return (self._workers or 1) > 1

    @property
    def _later_seconds(self) -> float:
        """An estimate of the core-seconds that future requests for episodes will take."""
        return max(self.expected_seconds, self.play_seconds)

    def _play_in_this_thread(self, scheduler: ChunkScheduler) -> _Results:
        """Play on one core, until Ray would save more time than it takes to start."""
        later = self._later_seconds
        while chunk := scheduler.take(1, _SHORTEST_LOCAL_CHUNK):
            yield chunk, shipping.play(chunk.owner.query.setup, chunk.owner.arguments(chunk.numbers))
            saving = ((scheduler.seconds_left or 0.0) + later) * (1 - 1 / self.most_workers)
            if self.play_seconds > _TIMED_SECONDS and saving > _RAY_START_SECONDS:
                return

    def _play_on_threads(self, scheduler: ChunkScheduler, dispatcher: Dispatcher, threads: Pool) -> _Results:
        """Play on every core, until the job proves long enough for Ray. Threads go on while Ray starts."""
        later, next_call = self._later_seconds, self._chunk_calls(scheduler, threads, _SHORTEST_LOCAL_CHUNK)
        for result in dispatcher.run(threads, next_call, in_background=True):
            yield result
            left = (scheduler.seconds_left or 0.0) / threads.workers
            while self.meanwhile and _SHORTEST_LOCAL_CHUNK < left < _SECONDS_FOR_MEANWHILE:
                self.meanwhile.pop()()
            is_long = left + later / threads.workers > _STARTS_TO_LEAVE_THREADS * _RAY_START_SECONDS
            if self._is_ray_asked_for or (is_long and self.play_seconds > _RAY_START_SECONDS):
                return

    def _chunk_calls(
        self, scheduler: ChunkScheduler, workers: Pool, shortest: float, reserved: Iterable[Chunk | None] = ()
    ) -> NextCall:
        """Return a function that creates the next job for a worker, which plays one batch of episodes.

        The batches in `reserved` come first, and then the scheduler's.
        """
        setups = {id(answer.query.setup): answer.query.setup for answer in scheduler.answers}
        shared, first = {key: workers.share(setup) for key, setup in setups.items()}, filter(None, reserved)
        version = code_digest() if self._address else None

        def next_call() -> Call | None:
            if (chunk := next(first, None) or scheduler.take(workers.workers, shortest)) is None:
                return None
            setup, episodes = chunk.owner.query.setup, chunk.owner.arguments(chunk.numbers)
            parcels = shipment.references if (shipment := self._shipments.get(setup.workspace)) else []
            return Call(chunk, shipping.play, (shared[id(setup)], episodes, version, *parcels))

        return next_call

    def _ship_files(self, scheduler: ChunkScheduler, ray: Pool) -> None:
        """Send the user's files to the cluster, whose machines share no disk with this one."""
        setups = {id(answer.query.setup): answer.query.setup for answer in scheduler.answers}.values()
        for setup in setups:
            if setup.workspace:  # loading the game and its agents puts their files in the workspace
                list(general.stream(setup, lambda _: iter(())))
        for setup in setups:
            if setup.workspace and setup.workspace not in self._shipments:
                self._shipments[setup.workspace] = shipping.Shipment(setup.workspace, ray.share)

    def _accepted(self, owner: Episodes, outcome: shipping.Outcome) -> Played:
        """Return the episodes that a worker played, or raise its error.

        If the worker lacked one of the user's files, none are returned, so that they are played again.
        """
        shipment = self._shipments.get(owner.query.setup.workspace)
        if shipment and not shipment.was_complete(outcome):
            return Played(owner.records[:0])  # so the whole chunk is played again
        if isinstance(outcome.played, BalanceError):
            raise outcome.played
        return outcome.played

    def _start_ray(self) -> pool.RayPool:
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
