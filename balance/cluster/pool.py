"""Tasks on Ray, behind an interface that needs no knowledge of it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from balance.cluster.local import local_ray
from balance.cluster.remote import joined
from balance.errors import BalanceError, RunError, shorten
from balance.isolation import machine

_MAX_WORKERS = 256
_SECONDS_BETWEEN_COUNTS, _COUNTS_WITHOUT_CORES = 5.0, 24


def cores() -> int:
    """How many workers to start on this machine."""
    return machine.cores()


def most_local_workers() -> int:
    """The largest `--workers` that this machine is asked to start."""
    return min(_MAX_WORKERS, 4 * (os.cpu_count() or 1))


class Pool:
    """Ray's workers. A call whose worker dies is run again, so calls must be safe to repeat."""

    def __init__(self, most: int | None) -> None:
        import ray

        self._ray, self._most = ray, most
        self._task = ray.remote(num_cpus=1, max_retries=5)(_call)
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
        self._may_queue = self.workers >= cores  # a further task would wait its turn, and not run at once

    def share(self, value: Any) -> Any:
        """A reference to `value` that any number of calls can take, so that it travels once."""
        return self._ray.put(value)

    def answers(
        self, next_call: Callable[[], Any], follow: Callable[[Any], None], queue_ahead: bool = False
    ) -> Iterator[tuple[Any, Any]]:
        """Keep the workers busy, and yield each call's label and answer as it finishes.

        `next_call` returns (label, function, *arguments), or None if there is nothing to start. `follow` gets
        each running label now and then. `queue_ahead` keeps one call waiting, so that no worker idles.
        """
        labels: dict[Any, Any] = {}
        while True:
            while len(labels) < self.workers + (queue_ahead and self._may_queue) and (call := next_call()):
                labels[self._task.remote(*call[1:])] = call[0]
            if not labels:
                return
            if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
                self._count_workers()
            finished = self._ray.wait(list(labels), timeout=0.25)[0]
            for label in labels.values():
                follow(label)
            for reference in finished:
                yield labels.pop(reference), self._answer(reference)

    def _answer(self, reference: Any) -> Any:
        try:
            return self._ray.get(reference)
        except self._ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            if isinstance(cause, BalanceError):
                raise cause from error
            raise RunError(
                f"A Ray worker failed: {shorten(repr(cause), 200)}. "
                "Finished work is kept; run again, or try --workers 1 --debug."
            ) from error


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


@contextmanager
def ray_pool(workers: int | None, address: str | None = None) -> Iterator[Pool]:
    """A pool on a new local Ray, or on the cluster at `address`, for the length of the block."""
    with joined(address) if address else local_ray(workers or cores()):
        yield Pool(workers)
