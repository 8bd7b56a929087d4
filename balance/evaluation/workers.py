"""Running calls in parallel, after the model of `concurrent.futures`.

A `Pool` takes calls and returns futures. `LocalPool` uses this machine's cores, and `cluster.pool.RayPool`
uses Ray. A `Dispatcher` keeps either kind busy.
"""

import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from balance import progress
from balance.isolation import child

_POLL_SECONDS = 0.25  # on Windows, Ctrl-C does not interrupt a longer wait


class Pool(Protocol):
    """Workers that run calls in parallel."""

    @property
    def workers(self) -> int:
        """How many calls may run at once."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        """Have a worker call `function(*arguments)`, and return the future result."""

    def share(self, value: Any) -> Any:
        """Return a handle that stands for `value` as an argument, so that many calls send it only once."""


class LocalPool(Executor):
    """A pool of one thread for each core.

    Threads are enough, since compiled kernels release the GIL and each thread runs users' code in a child
    process of its own. Those processes end with the pool.
    """

    def __init__(self, workers: int) -> None:
        self.workers, self._stopping = workers, threading.Event()
        self._calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(workers)]
        for thread in self._threads:
            thread.start()

    @child.closing()
    def _work(self) -> None:
        progress.stop_when(self._stopping)
        for future, function, arguments, options in iter(self._calls.get, None):
            try:
                progress.raise_if_stopped()
                future.set_result(function(*arguments, **options))
            except BaseException as error:  # whoever asks for the result gets it
                future.set_exception(error)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((future, function, arguments, options))
        return future

    def share(self, value: Any) -> Any:
        return value

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """End the threads. A call in progress stops when it next checks whether it has been cancelled."""
        self._stopping.set()
        for _ in self._threads:
            self._calls.put(None)
        for thread in self._threads if wait else ():
            thread.join()


class Call(NamedTuple):
    """A function with its arguments, and a label by which the caller recognises the result."""

    label: Any
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


NextCall = Callable[[], Call | None]


class Dispatcher:
    """Submits calls as workers become free, and yields their results as they finish.

    Work can move to another pool midway: a second `run` also yields what the first left unfinished.
    """

    def __init__(self) -> None:
        self._labels: dict[Future[Any], Any] = {}
        self._finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self._refill: tuple[Pool, NextCall] | None = None

    def run(
        self,
        pool: Pool,
        next_call: NextCall,
        *,
        spare: int = 0,
        in_background: bool = False,
        follow: Callable[[Any], None] | None = None,
    ) -> Iterator[tuple[Any, Any]]:
        """Run calls from `next_call()` on `pool`, and yield each one's label and result as it finishes.

        It ends once `next_call` returns None and all calls have finished. `spare` is how many extra calls to
        keep queued. With `in_background`, calls are submitted even while the caller is busy. `follow` is
        called with each running call's label a few times a second.
        """
        self._refill = (pool, next_call) if in_background else None
        while True:
            while len(self._labels) < pool.workers + spare and self._submit(pool, next_call):
                pass
            if not self._labels:
                return
            finished = None
            with suppress(queue.Empty):
                finished = self._finished.get(timeout=_POLL_SECONDS)
            if follow:
                for label in self._labels.values():
                    follow(label)
            if finished:
                yield self._labels.pop(finished), finished.result()

    def _submit(self, pool: Pool, next_call: NextCall) -> bool:
        if call := next_call():
            future = pool.submit(call.function, *call.arguments)
            self._labels[future] = call.label
            future.add_done_callback(self._on_finished)
        return call is not None

    def _on_finished(self, future: Future[Any]) -> None:
        try:
            if (refill := self._refill) and not future.exception():
                self._submit(*refill)  # first, or `run` could find nothing running and return
        finally:
            self._finished.put(future)
