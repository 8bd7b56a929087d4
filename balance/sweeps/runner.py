"""Playing episodes: in this process while that is quickest, then on Ray, which stays up for more rounds."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from balance import progress
from balance.cluster import pool
from balance.evaluation import child, paths
from balance.evaluation.general import Played, Setup
from balance.params import Values
from balance.sweeps import luggage
from balance.sweeps.series import LONGEST_SECONDS, Series
from balance.sweeps.store import Store

_RAY_START_SECONDS = 5.0
_TIMED_SECONDS = 0.25  # enough play to judge the rest by


class Runner(ExitStack):
    """`task` names the progress bar."""

    def __init__(
        self, workers: int | None = None, ray_address: str | None = None, task: str = "sweep"
    ) -> None:
        super().__init__()
        self.task, self.play_seconds, self.steps = task, 0.0, 0
        self._asked, self._address = workers, ray_address
        self._ray: pool.Pool | None = None
        self._luggage: Any = None  # only a sweep joins a cluster, and it plays one round
        self.first_workers = 1  # a cluster may lose some later
        self._expected_seconds = 0.0
        self._forgotten: set[object] = set()

    @property
    def workers(self) -> int:
        return self._ray.workers if self._ray is not None else 1

    @property
    def engine(self) -> str:
        return "in-process" if self._ray is None else "ray"

    def expect(self, seconds: float) -> None:
        """Say that later rounds will take about this long on one core, which may repay starting Ray now."""
        self._expected_seconds = seconds

    def records(self, setup: Setup, path: str, cells: Sequence[Values], seeds: np.ndarray) -> Series:
        """Episodes that no later run would ask for again, and so are not stored."""
        series = Series(setup, path, cells, seeds)
        self.play([series])
        return series

    def play(self, all_series: Sequence[Series]) -> None:
        for series in all_series:
            series.queue_missing()
        self._play(_Work(all_series, {}, self))

    def complete(self, all_series: Sequence[Series], fresh: bool = False) -> int:
        """Play what the store lacks, and keep it there. Returns how many episodes it had."""
        stores = {series: Store(series) for series in all_series}
        for series, store in stores.items():
            if fresh and store.folder not in self._forgotten:
                self._forgotten.add(store.folder)
                store.forget()
            store.fill()
            series.queue_missing()
        work = _Work(all_series, stores, self)
        reused = work.total - work.missing
        if reused and not self.play_seconds:
            progress.listener().say(
                f"{reused:,} of {work.total:,} episodes were already played; --fresh plays them again."
            )
        self._play(work)
        return reused

    def _play(self, work: "_Work") -> None:
        workers = self._asked or pool.cores()
        on_ray = self._ray is not None or self._address is not None or (self._asked or 1) > 1
        # A job of many rounds is likely to go on for as long as it has run.
        later = max(self._expected_seconds, self.play_seconds)
        while work.missing and not on_ray:
            series, chunk = work.take()
            work.finish(series, chunk, _play(series.setup, series.path, *series.arguments(chunk)))
            saving = ((work.seconds_left or 0.0) + later) * (1 - 1 / workers)
            on_ray = self.play_seconds > _TIMED_SECONDS and saving > _RAY_START_SECONDS
        if work.missing:
            self._play_on_ray(work, workers)

    def _play_on_ray(self, work: "_Work", workers: int) -> None:
        setups = [series.setup for series in work.series]
        packed = luggage.pack(setups) if self._address and not self._luggage else None
        if self._ray is None:
            child.close()
            progress.listener().say(
                f"Joining Ray at {self._address}."
                if self._address
                else f"Starting Ray with {workers} workers."
            )
            self._ray = self.enter_context(pool.ray_pool(self._asked if packed else workers, self._address))
            self.first_workers = self._ray.workers
        ray = self._ray
        if packed:
            self._luggage = ray.share(packed)
        shared = {id(setup): ray.share(setup) for setup in {id(one): one for one in setups}.values()}
        task: tuple[Any, ...] = (_play_far_away, self._luggage) if self._address else (_play,)
        while work.missing or len(ray):
            # One task more than there are workers, where it can queue, so that none waits for the driver.
            while work.waiting and len(ray) < ray.workers + ray.may_queue:
                series, chunk = work.take()
                ray.submit(
                    (series, chunk), *task, shared[id(series.setup)], series.path, *series.arguments(chunk)
                )
            for (series, chunk), played in ray.finished(timeout=0.5):
                work.finish(series, chunk, played)


class _Work:
    """One round."""

    def __init__(self, series: Sequence[Series], stores: dict[Series, Store], runner: Runner) -> None:
        self.series, self._stores, self._runner = series, stores, runner
        self.total = sum(len(one.known) for one in series)
        self._turn = 0
        self._report()

    @property
    def missing(self) -> int:
        return sum(series.missing for series in self.series)

    @property
    def waiting(self) -> int:
        return sum(series.waiting for series in self.series)

    @property
    def seconds_left(self) -> float | None:
        """On one core."""
        estimates = [series.seconds_left for series in self.series]
        return None if None in estimates else sum(estimate or 0.0 for estimate in estimates)

    def take(self) -> tuple[Series, np.ndarray]:
        """Series take turns, so that all are timed early. Chunks shrink, so that workers finish together."""
        while not self.series[self._turn].waiting:
            self._turn = (self._turn + 1) % len(self.series)
        series, self._turn = self.series[self._turn], (self._turn + 1) % len(self.series)
        workers = self._runner.workers
        return series, series.take(
            (self.seconds_left or 0.0) / (4 * workers) if workers > 1 else LONGEST_SECONDS
        )

    def finish(self, series: Series, chunk: np.ndarray, played: Played) -> None:
        if series in self._stores:
            self._stores[series].keep(chunk, played)
        series.finish(chunk, played)
        self._runner.play_seconds += played.seconds
        self._runner.steps += int(played.records["steps"].sum())
        self._report()

    def _report(self) -> None:
        left, runner = self.seconds_left, self._runner
        progress.listener().update(
            runner.task, self.total - self.missing, self.total, left and left / runner.workers, "episodes"
        )


def _play(setup: Setup, path: str, *episodes: Any) -> Played:
    cells, cell_of, seeds = episodes
    return paths.play(setup, path, cells, cell_of, seeds, 2 * LONGEST_SECONDS)


def _play_far_away(packed: luggage.Luggage, setup: Setup, path: str, *episodes: Any) -> Played:
    setup, sender_paths = luggage.unpack(packed, setup)
    played = _play(setup, path, *episodes)
    played.files = {
        sender_paths[name]: digest for name, digest in played.files.items() if name in sender_paths
    }
    return played
