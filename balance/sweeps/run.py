"""Playing a plan: in this process while that is quickest, then on Ray."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from balance import progress
from balance.cluster import pool
from balance.sweeps import checks, chunks, dataset
from balance.sweeps.chunks import Series, Setup
from balance.sweeps.plan import Plan

_RAY_START_SECONDS = 5.0


def run(plan: Plan) -> xr.Dataset:
    started = time.monotonic()
    listener = progress.listener()
    for agent in plan.agents:
        listener.say(f"Agent {agent.name}: {agent.origin}.")
    warnings = checks.before_sweep(plan)
    for warning in warnings:
        listener.warn(warning)

    work = _Work(plan)
    workers = plan.spec.workers or pool.cores()
    on_ray = workers > 1 and plan.spec.workers is not None
    while work.missing and not on_ray:
        chunk = work.take(1)
        work.finish(chunk, *chunks.play(chunk.series.setup, *work.arguments(chunk)), workers=1)
        saving = (work.seconds_left or 0.0) * (1 - 1 / workers)
        on_ray = saving > _RAY_START_SECONDS
    on_ray = on_ray and work.missing > 0
    if on_ray:
        listener.say(f"Starting Ray with {workers} workers.")
        with pool.ray_pool(workers) as ray:
            _play_on_ray(work, ray)

    facts: dict[str, Any] = {"engine": "ray" if on_ray else "in-process", "workers": workers if on_ray else 1}
    facts["wall_seconds"] = round(time.monotonic() - started, 2)
    facts["play_seconds"] = round(work.play_seconds, 2)
    return dataset.build(plan, [series.records for series in work.series], warnings, facts)


@dataclass(frozen=True)
class _Chunk:
    series: Series
    cell: np.ndarray
    episode: np.ndarray


class _Work:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        shape = (len(plan.cells), len(plan.seeds))
        setups = [Setup(plan.game, agent, plan.max_steps, plan.path) for agent in plan.agents]
        self.series = [
            Series(s, np.zeros(shape, plan.game.episode_dtype), np.zeros(shape, bool)) for s in setups
        ]
        self._total = len(setups) * shape[0] * shape[1]
        self._turn = 0
        self.play_seconds = 0.0
        self._report(1)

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

    def take(self, workers: int) -> _Chunk:
        """Agents take turns, so that all are timed early. Chunks shrink, so that workers finish together."""
        while not self.series[self._turn].waiting:
            self._turn = (self._turn + 1) % len(self.series)
        series, self._turn = self.series[self._turn], (self._turn + 1) % len(self.series)
        return _Chunk(series, *series.take((self.seconds_left or 0.0) / (4 * workers)))

    def arguments(self, chunk: _Chunk) -> tuple[Any, np.ndarray, np.ndarray]:
        used, cell_of = np.unique(chunk.cell, return_inverse=True)
        return [self._plan.cells[cell] for cell in used], cell_of, self._plan.seeds[chunk.episode]

    def finish(self, chunk: _Chunk, records: np.ndarray, seconds: float, workers: int) -> None:
        chunk.series.finish(chunk.cell, chunk.episode, records, seconds)
        self.play_seconds += seconds
        self._report(workers)

    def _report(self, workers: int) -> None:
        left = self.seconds_left
        done = self._total - self.missing
        progress.listener().update("sweep", done, self._total, left and left / workers, "episodes")


def _play_on_ray(work: _Work, ray: pool.Pool) -> None:
    setups = {series: ray.share(series.setup) for series in work.series}
    while work.missing:
        # One task more than there are workers, so that none waits for the driver.
        while work.waiting and len(ray) <= ray.workers:
            chunk = work.take(ray.workers)
            ray.submit(chunk, chunks.play, setups[chunk.series], *work.arguments(chunk))
        for chunk, (records, seconds) in ray.finished(timeout=0.5):
            work.finish(chunk, records, seconds, ray.workers)
