"""The one way to get many episodes played: from stored work, in this process, or on Ray."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, TypeVar

from balance import progress
from balance.cluster import pool, remote
from balance.errors import BalanceError, InputError
from balance.evaluation import general, paths, shipping
from balance.evaluation.scheduler import LONGEST_SECONDS, Chunk, ChunkScheduler, Episodes, Query
from balance.evaluation.setup import Played, Setup
from balance.evaluation.store import Store, code_digest
from balance.evaluation.threads import Threads
from balance.game.protocol import Compiled, Game
from balance.isolation import child
from balance.workspace import Workspace

_RAY_START_SECONDS = 5.0
_TIMED_SECONDS = 0.25  # enough play to judge the rest by
_STARTS_TO_LEAVE_THREADS = 5  # what is left must take this many times as long as Ray's start
_SHORTEST_HERE = 0.2  # seconds; a chunk costs less here than on Ray
_SECONDS_FOR_MEANWHILE = 2.0  # before the end; threads need the GIL most at first, while their tables fill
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
        self.meanwhile: list[Callable[[], object]] = []  # optional work, done once if other threads play
        self.task, self._workers, self._address, self._fresh = task, workers, ray_address, fresh
        self._ray: pool.Pool | None = None
        self._discarded: set[object] = set()
        self._shipments: dict[Workspace | None, shipping.Shipment | None] = {}

    @property
    def step_seconds(self) -> float:
        """How long a step has taken to compute so far, on one core."""
        return self.play_seconds / max(self.steps, 1)

    def play(self, queries: Sequence[Query], store: bool = True) -> list[Episodes]:
        """The episodes of each query. Turn `store` off for those that no later run would ask for."""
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
            for (owner, numbers), played in chunks:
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

    def map(
        self, function: Callable[[Task], Answer], tasks: Sequence[Task], games: Iterable[Game], unit: str
    ) -> list[Answer]:
        """`function` of each task: here while that is quickest, then on Ray. `unit` is what a task is."""
        answers, times = dict[int, Answer](), [time.perf_counter()]

        def keep(number: int, answer: Answer) -> float:
            """Returns the seconds left, judged without the first task, which may have compiled."""
            answers[number] = answer
            times.append(time.perf_counter())
            left = (times[-1] - times[1]) / max(len(answers) - 1, 1) * (len(tasks) - len(answers))
            progress.listener().update(self.task, len(answers), len(tasks), left or None, unit)
            return left

        for number, task in enumerate(() if self._is_ray_asked_for else tasks):
            if keep(number, function(task)) * (1 - 1 / self.most_workers) > 2 * _RAY_START_SECONDS:
                break
        if rest := list(enumerate(tasks))[len(answers) :]:
            for (number, _), answer in self.run_tasks(partial(_of_numbered, function), rest, _ignore, games):
                keep(number, answer)
        return [answers[number] for number in range(len(tasks))]

    def _play_chunks(self, scheduler: ChunkScheduler) -> Generator[tuple[Chunk, Played], None, None]:
        is_local = not (self._ray or self._address)
        is_compiled = all(answer.path == "compiled" for answer in scheduler.answers)
        if is_local and is_compiled and self.most_workers > 1 and scheduler.missing:
            yield from self._play_on_threads(scheduler)
            return
        later = self._later_seconds
        while is_local and not self._is_ray_asked_for and (answer := _play_next(scheduler, 1)):
            yield answer
            saving = ((scheduler.seconds_left or 0.0) + later) * (1 - 1 / self.most_workers)
            if self.play_seconds > _TIMED_SECONDS and saving > _RAY_START_SECONDS:
                break
        if scheduler.missing:
            yield from self._play_on_ray(scheduler)

    @property
    def _is_ray_asked_for(self) -> bool:
        return (self._workers or 1) > 1

    @property
    def _later_seconds(self) -> float:
        """A job of many rounds is likely to go on for as long as it has run."""
        return max(self.expected_seconds, self.play_seconds)

    def _play_on_threads(self, scheduler: ChunkScheduler) -> Iterator[tuple[Chunk, Played]]:
        """Every core plays from the start, and goes on while Ray comes up, if the job is long enough."""
        count, later = self.most_workers, self._later_seconds
        for episodes in scheduler.answers:
            paths.load_kernels(episodes.query.setup, episodes.query.cells)  # here, where Ctrl-C can stop it
        left_for_ray = [scheduler.take(count) for _ in range(count * self._is_ray_asked_for)]
        with Threads(count, partial(_play_next, scheduler, count)) as threads:
            for answer in threads.answers():
                yield answer
                left = (scheduler.seconds_left or 0.0) / count
                while self.meanwhile and _SHORTEST_HERE < left < _SECONDS_FOR_MEANWHILE:
                    self.meanwhile.pop()()
                is_long = left + later / count > _STARTS_TO_LEAVE_THREADS * _RAY_START_SECONDS
                if self._is_ray_asked_for or (is_long and self.play_seconds > _RAY_START_SECONDS):
                    break
            if scheduler.missing:
                self._start_ray()
                threads.wind_down()
                for answer in self._play_on_ray(scheduler, left_for_ray):
                    yield from threads.answers(wait=False)
                    yield answer
            yield from threads.answers()

    def _play_on_ray(
        self, scheduler: ChunkScheduler, taken: Iterable[Chunk | None] = ()
    ) -> Iterator[tuple[Chunk, Played]]:
        setups = {id(answer.query.setup): answer.query.setup for answer in scheduler.answers}
        if self._address:
            return self._play_on_cluster(scheduler, setups)
        ray, first = self._start_ray(), filter(None, taken)
        shared = {key: ray.share(setup) for key, setup in setups.items()}

        def next_call() -> tuple[Any, ...] | None:
            if chunk := next(first, None) or scheduler.take(ray.workers):
                owner, numbers = chunk
                return chunk, _play_chunk, shared[id(owner.query.setup)], *owner.arguments(numbers)
            return None

        return ray.answers(next_call, _ignore, queue_ahead=True)

    def _play_on_cluster(
        self, scheduler: ChunkScheduler, setups: dict[int, Setup]
    ) -> Iterator[tuple[Chunk, Played]]:
        for setup in setups.values():
            if setup.workspace:  # which takes the files of the game and its agents, if nothing has yet
                list(general.stream(setup, lambda _: iter(())))
        ray = self._start_ray()
        shared = {key: ray.share(setup) for key, setup in setups.items()}
        for workspace in {setup.workspace for setup in setups.values()} - self._shipments.keys():
            self._shipments[workspace] = shipping.Shipment(workspace, ray.share) if workspace else None

        def next_call() -> tuple[Any, ...] | None:
            if (chunk := scheduler.take(ray.workers)) is None:
                return None
            setup, arguments = chunk.owner.query.setup, chunk.owner.arguments(chunk.numbers)
            parcels = shipment.references if (shipment := self._shipments[setup.workspace]) else []
            play = partial(_play_with, arguments)
            return chunk, shipping.play_there, play, shared[id(setup)], code_digest(), *parcels

        for chunk, (played, answers, parcels) in ray.answers(next_call, _ignore, queue_ahead=True):
            shipment = self._shipments[chunk.owner.query.setup.workspace]
            if shipment and not shipment.was_whole(answers, parcels):
                played = Played(chunk.owner.records[:0])  # so all of the chunk is played again
            if isinstance(played, BalanceError):
                raise played
            yield chunk, played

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


def _of_numbered(function: Callable[[Task], Answer], numbered: tuple[int, Task], _: object) -> Answer:
    return function(numbered[1])


def _play_next(scheduler: ChunkScheduler, workers: int) -> tuple[Chunk, Played] | None:
    if (chunk := scheduler.take(workers, _SHORTEST_HERE)) is None:
        return None
    return chunk, _play_chunk(chunk.owner.query.setup, *chunk.owner.arguments(chunk.numbers))


def _play_chunk(setup: Setup, *chunk: Any) -> Played:
    path, cells, cell_of, seeds = chunk
    return paths.play(setup, path, cells, cell_of, seeds, 2 * LONGEST_SECONDS)


def _play_with(chunk: Sequence[Any], setup: Setup) -> Played:
    return _play_chunk(setup, *chunk)
