"""Stopping a game just short of the memory limit, so that the process and its agent in training survive."""

import _thread
import gc
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil

from balance.isolation import child, machine

_POLL_SECONDS = 0.02
_HIGH, _OVER, _FURTHER = 0.5, 0.7, 0.1  # shares of the limit; the parent ends the process at the whole of it


class MemoryGuard:
    """A context manager that raises MemoryError in its block when memory is nearly used up.

    It does nothing unless its `watching` context, which monitors the memory, is also active.
    """

    def __init__(self) -> None:
        self.is_over = self._is_inside = False
        self._limit = self._start = self._most = self._last = 0

    @contextmanager
    def watching(self, reserved: int) -> Iterator[None]:
        """Monitor this process's memory growth within the block. The first `reserved` bytes do not count.

        Call it on a child process's main thread.
        """
        self._limit, self._start = machine.memory_limit(), _size() + reserved
        self.is_over, self._most = False, self._start + int(_OVER * self._limit)
        self._last = self._start
        child.allow_memory(self._start + self._limit)
        before, done = signal.signal(signal.SIGINT, self._interrupt), threading.Event()
        (watcher := threading.Thread(target=self._watch, args=(done,), daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
            signal.signal(signal.SIGINT, before)
            self._limit, self.is_over = 0, False

    def _watch(self, done: threading.Event) -> None:
        while not done.wait(_POLL_SECONDS):
            self.is_over = _size() > self._most
            if self.is_over:
                _thread.interrupt_main()  # for a step that never returns

    def _interrupt(self, *_: Any) -> None:
        if self.is_over and self._is_inside:
            self._is_inside = False
            raise MemoryError(child.too_much_memory(int(_OVER * self._limit)))

    def __enter__(self) -> None:
        self._is_inside = True
        self._interrupt()

    def __exit__(self, *_: object) -> None:
        self._is_inside = False

    def recover(self) -> None:
        """Collect garbage after a MemoryError, and allow some more memory use before raising another."""
        gc.collect()
        self.is_over, self._most = False, max(self._most, _size() + int(_FURTHER * self._limit))

    def has_leaked(self) -> bool:
        """Return whether memory is growing so much that the work should move to a new process."""
        if not self._limit:
            return False

        def is_high() -> bool:
            size = _size()
            return size + max(size - self._last, 0) > self._start + _HIGH * self._limit

        if is_high():
            gc.collect()
        has_leaked, self._last = is_high(), _size()
        return has_leaked


def _size() -> int:
    return int(psutil.Process().memory_info().rss)


GUARD = MemoryGuard()
