"""Ray as a pool of workers, on this machine or on a cluster."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from balance.cluster.local import local_ray
from balance.cluster.remote import joined
from balance.errors import BalanceError, RunError, shorten
from balance.isolation.machine import cores

_MAX_WORKERS = 256
_SECONDS_BETWEEN_COUNTS, _COUNTS_WITHOUT_CORES = 5.0, 24


def most_local_workers() -> int:
    """Return the largest `--workers` that is accepted on this machine."""
    return min(_MAX_WORKERS, 4 * (os.cpu_count() or 1))


class RayPool:
    """Runs calls on Ray's workers. A call whose worker dies is run again, so calls must be safe to repeat."""

    def __init__(self, most_workers: int | None) -> None:
        import ray

        self._ray, self._most_workers = ray, most_workers
        self._task = ray.remote(num_cpus=1, max_retries=5)(_call)
        self._counts_without_cores = 0
        self._count_cores()

    def _count_cores(self) -> None:
        self._cores, self._counted_at = int(self._ray.cluster_resources().get("CPU", 0)), time.monotonic()
        self._counts_without_cores = 0 if self._cores else self._counts_without_cores + 1
        if self._counts_without_cores > _COUNTS_WITHOUT_CORES:
            raise RunError(
                "The Ray cluster has no cores to play on. Add a machine and run again; finished work is kept."
            )

    @property
    def workers(self) -> int:
        """How many calls may run at once. This changes as machines join and leave a cluster."""
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._count_cores()
        return max(min(self._cores, self._most_workers or self._cores), 1)

    @property
    def uses_all_cores(self) -> bool:
        """Whether the pool has a worker for every core that Ray has."""
        return self.workers >= self._cores

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        """Have a worker call `function(*arguments)`. The future raises only a `BalanceError`."""
        future: Future[Any] = Future()
        self._task.remote(function, *arguments).future().add_done_callback(partial(_copy_outcome, future))
        return future

    def share(self, value: Any) -> Any:
        """Put `value` in Ray's object store, and return a reference that calls can take as an argument."""
        return self._ray.put(value)


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _copy_outcome(future: Future[Any], from_ray: Future[Any]) -> None:
    if (error := from_ray.exception()) is None:
        return future.set_result(from_ray.result())
    if not isinstance(cause := getattr(error, "cause", error), BalanceError):
        cause = RunError(
            f"A Ray worker failed: {shorten(repr(cause), 200)}. "
            "Finished work is kept; run again, or try --workers 1 --debug."
        )
    cause.__cause__ = error
    return future.set_exception(cause)


@contextmanager
def ray_pool(workers: int | None, address: str | None = None) -> Iterator[RayPool]:
    """Start a local Ray, or join the cluster at `address`, and yield a pool of its workers."""
    with joined(address) if address else local_ray(workers or cores()):
        yield RayPool(workers)
