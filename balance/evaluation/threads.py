"""Playing compiled chunks on every core of this process. Kernels release the GIL."""

import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Generic, TypeVar

from balance import progress

Answer = TypeVar("Answer")
_SECONDS_BETWEEN_LOOKS = 0.25  # on Windows, Ctrl-C does not interrupt a longer wait


class Threads(ExitStack, Generic[Answer]):
    """Each calls `play_next` until that returns None, whatever the caller is doing meanwhile."""

    def __init__(self, count: int, play_next: Callable[[], Answer | None]) -> None:
        super().__init__()
        self._play_next, self._running, self._is_winding_down = play_next, count, False
        self._finished: queue.SimpleQueue[Answer | Future[None]] = queue.SimpleQueue()
        self._abandoned = threading.Event()
        executor = self.enter_context(ThreadPoolExecutor(count))
        self.callback(self._abandoned.set)
        for _ in range(count):
            executor.submit(self._play_on).add_done_callback(self._finished.put)

    def _play_on(self) -> None:
        progress.stop_when(self._abandoned)
        while not (self._is_winding_down or self._abandoned.is_set()) and (answer := self._play_next()):
            self._finished.put(answer)

    def wind_down(self) -> None:
        """Let each finish what it is playing, and begin no more."""
        self._is_winding_down = True

    def answers(self, wait: bool = True) -> Iterator[Answer]:
        """Yield answers until all threads have ended or, without `wait`, until none is ready."""
        while self._running and (wait or not self._finished.empty()):
            try:
                finished = self._finished.get(timeout=_SECONDS_BETWEEN_LOOKS)
            except queue.Empty:
                continue
            if isinstance(finished, Future):
                self._running -= 1
                finished.result()
            else:
                yield finished
