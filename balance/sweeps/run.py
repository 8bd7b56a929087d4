"""Playing what a plan lacks: in this process while that is quickest, then on Ray."""

import hashlib
import time
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from balance import files, progress, results
from balance.cluster import pool
from balance.evaluation import child, paths
from balance.evaluation.general import Played, Setup
from balance.params import Values
from balance.sweeps import dataset, luggage, store
from balance.sweeps.plan import Plan
from balance.sweeps.series import LONGEST_SECONDS, Series

_RAY_START_SECONDS = 5.0


def run(plan: Plan) -> xr.Dataset:
    """The result, which is also written to its file."""
    started, listener, spec = time.monotonic(), progress.listener(), plan.spec
    for suspicion in plan.suspicions:
        listener.warn(suspicion.text)
    work = _Work(plan)
    reused = work.total - work.missing
    if reused:
        listener.say(f"{reused:,} of {work.total:,} episodes were already played; --fresh plays them again.")

    workers = spec.workers or pool.cores()
    on_ray = spec.ray_address is not None or (spec.workers or 1) > 1
    while work.missing and not on_ray:
        series, chunk = work.take(1)
        work.finish(series, chunk, _play(series.setup, plan.path, *work.arguments(chunk)), workers=1)
        on_ray = work.is_timed and (work.seconds_left or 0.0) * (1 - 1 / workers) > _RAY_START_SECONDS
    on_ray = on_ray and work.missing > 0
    if on_ray:
        packed = luggage.pack(plan.setups) if spec.ray_address else None
        child.close()
        listener.say(
            f"Joining Ray at {spec.ray_address}." if packed else f"Starting Ray with {workers} workers."
        )
        with pool.ray_pool(spec.workers if packed else workers, spec.ray_address) as ray:
            workers = ray.workers
            _play_on_ray(work, ray, plan.path, packed)

    facts = {
        "engine": "ray" if on_ray else "in-process",
        "workers": workers if on_ray else 1,
        "reused_episodes": reused,
        "wall_seconds": round(time.monotonic() - started, 2),
        "play_seconds": round(work.play_seconds, 2),
    }
    result = dataset.build(plan, work.series, facts)
    results.save(result, Path(spec.out) if spec.out else _default_path(plan, result))
    return result


def _default_path(plan: Plan, result: xr.Dataset) -> Path:
    """Named after its content, so that no other result is ever overwritten."""
    digest = hashlib.sha256(
        repr([result.attrs["command"], plan.game.behaviour_digest, result["agent_digest"].values]).encode()
    )
    for name in ("score", "steps"):
        digest.update(result[name].values.tobytes())
    return (
        files.RUNS / f"{files.safe_name('-'.join([plan.game.name, *plan.axes]))}-{digest.hexdigest()[:6]}.nc"
    )


class _Work:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.series = [Series(setup, len(plan.cells), len(plan.seeds)) for setup in plan.setups]
        keys = store.cell_keys(plan.game, plan.cells)
        self._stores = {
            series: store.Store(series.setup, plan.path, keys, plan.seeds) for series in self.series
        }
        for series, stored in self._stores.items():
            if plan.spec.fresh:
                stored.forget()
            else:
                stored.fill(series)
            series.queue_missing()
        self.total = len(self.series) * len(plan.cells) * len(plan.seeds)
        self.play_seconds = 0.0
        self._turn = 0
        self._report(1)

    @property
    def missing(self) -> int:
        return sum(series.missing for series in self.series)

    @property
    def waiting(self) -> int:
        return sum(series.waiting for series in self.series)

    @property
    def is_timed(self) -> bool:
        """Whether enough has been played to judge the rest by."""
        return self.play_seconds > 0.25

    @property
    def seconds_left(self) -> float | None:
        """On one core."""
        estimates = [series.seconds_left for series in self.series]
        return None if None in estimates else sum(estimate or 0.0 for estimate in estimates)

    def take(self, workers: int) -> tuple[Series, np.ndarray]:
        """Agents take turns, so that all are timed early. Chunks shrink, so that workers finish together."""
        while not self.series[self._turn].waiting:
            self._turn = (self._turn + 1) % len(self.series)
        series, self._turn = self.series[self._turn], (self._turn + 1) % len(self.series)
        return series, series.take(
            (self.seconds_left or 0.0) / (4 * workers) if workers > 1 else LONGEST_SECONDS
        )

    def arguments(self, chunk: np.ndarray) -> tuple[list[Values], np.ndarray, np.ndarray]:
        cell, episode = np.divmod(chunk, len(self._plan.seeds))
        used, cell_of = np.unique(cell, return_inverse=True)
        return [self._plan.cells[index] for index in used], cell_of, self._plan.seeds[episode]

    def finish(self, series: Series, chunk: np.ndarray, played: Played, workers: int) -> None:
        self._stores[series].keep(chunk, played)
        series.finish(chunk, played)
        self.play_seconds += played.seconds
        self._report(workers)

    def _report(self, workers: int) -> None:
        left = self.seconds_left
        progress.listener().update(
            "sweep", self.total - self.missing, self.total, left and left / workers, "episodes"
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


def _play_on_ray(work: _Work, ray: pool.Pool, path: str, packed: luggage.Luggage | None) -> None:
    setups = {series: ray.share(series.setup) for series in work.series}
    task: tuple[Any, ...] = (_play_far_away, ray.share(packed)) if packed else (_play,)
    while work.missing:
        # One task more than there are workers, where it can queue, so that none waits for the driver.
        while work.waiting and len(ray) < ray.workers + ray.may_queue:
            series, chunk = work.take(ray.workers)
            ray.submit((series, chunk), *task, setups[series], path, *work.arguments(chunk))
        for (series, chunk), played in ray.finished(timeout=0.5):
            work.finish(series, chunk, played, ray.workers)
