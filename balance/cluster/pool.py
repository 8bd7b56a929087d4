"""Tasks on Ray, behind an interface that needs no knowledge of it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psutil

from balance.cluster.local import local_ray
from balance.cluster.remote import joined
from balance.errors import BalanceError, InputError, RunError, shorten

MAX_WORKERS = 256
_SECONDS_BETWEEN_COUNTS, _COUNTS_WITHOUT_CORES = 5.0, 24


def cores() -> int:
    """The cores that this process may use. Two threads of one core share its vector units."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


def require_workers(workers: int | None, is_local: bool = True) -> None:
    most = min(MAX_WORKERS, 4 * (os.cpu_count() or 1)) if is_local else 100_000
    if workers is not None and not 1 <= workers <= most:
        raise InputError(f"workers must be from 1 to {most}, not {workers}.")


class Pool:
    """A task whose worker dies is run again, so tasks must be safe to repeat."""

    def __init__(self, most: int | None) -> None:
        import ray

        self._ray, self._most = ray, most
        self._task = ray.remote(num_cpus=1, max_retries=5)(_call)
        self._labels: dict[Any, Any] = {}
        self._counted_at, self._idle_counts = 0.0, 0
        self._count_workers()

    def _count_workers(self) -> None:
        """Machines join and leave a cluster."""
        cores = int(self._ray.cluster_resources().get("CPU", 0))
        self._counted_at, self._idle_counts = time.monotonic(), 0 if cores else self._idle_counts + 1
        if self._idle_counts > _COUNTS_WITHOUT_CORES:
            raise RunError(
                "The Ray cluster has no cores to play on. Add a machine and run again; finished work is kept."
            )
        self.workers = max(min(cores, self._most or cores), 1)
        self.may_queue = self.workers >= cores  # a further task would wait its turn, and not run at once

    def __len__(self) -> int:
        return len(self._labels)

    def share(self, value: Any) -> Any:
        """A stand-in for `value` in any number of tasks, so that it travels once."""
        return self._ray.put(value)

    def submit(self, label: Any, function: Callable[..., Any], *arguments: Any) -> None:
        self._labels[self._task.remote(function, *arguments)] = label

    def finished(self, timeout: float) -> Iterator[tuple[Any, Any]]:
        """The label and answer of a task that is done, if there is one within `timeout` seconds."""
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._count_workers()
        for reference in self._ray.wait(list(self._labels), timeout=timeout)[0]:
            label = self._labels.pop(reference)
            try:
                answer = self._ray.get(reference)
            except self._ray.exceptions.RayError as error:
                cause = getattr(error, "cause", error)
                if isinstance(cause, BalanceError):
                    raise cause from error
                raise RunError(
                    f"A Ray worker failed: {shorten(repr(cause), 200)}. "
                    "Finished work is kept; run again, or try --workers 1 --debug."
                ) from error
            yield label, answer


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


@contextmanager
def ray_pool(workers: int | None, address: str | None = None) -> Iterator[Pool]:
    with joined(address) if address else local_ray(workers or cores()):
        yield Pool(workers)
