"""Tasks on Ray, behind an interface that needs no knowledge of it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psutil

from balance.cluster.local import local_ray
from balance.errors import BalanceError, InputError, RunError, shorten

MAX_WORKERS = 256


def cores() -> int:
    """The cores that this process may use. Two threads of one core share its vector units."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


def require_workers(workers: int | None) -> None:
    most = min(MAX_WORKERS, 4 * (os.cpu_count() or 1))
    if workers is not None and not 1 <= workers <= most:
        raise InputError(f"workers must be from 1 to {most} on this machine, not {workers}.")


class Pool:
    """A task whose worker dies is run again, so tasks must be safe to repeat."""

    def __init__(self, workers: int) -> None:
        import ray

        self.workers = workers
        self._ray = ray
        self._task = ray.remote(num_cpus=1, max_retries=3)(_call)
        self._labels: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self._labels)

    def share(self, value: Any) -> Any:
        """A stand-in for `value` in any number of tasks, so that it travels once."""
        return self._ray.put(value)

    def submit(self, label: Any, function: Callable[..., Any], *arguments: Any) -> None:
        self._labels[self._task.remote(function, *arguments)] = label

    def finished(self, timeout: float) -> Iterator[tuple[Any, Any]]:
        """The label and answer of a task that is done, if there is one within `timeout` seconds."""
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
def ray_pool(workers: int) -> Iterator[Pool]:
    with local_ray(workers):
        yield Pool(workers)
