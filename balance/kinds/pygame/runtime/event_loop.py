"""An asyncio event loop that follows the game's simulated time."""

import asyncio
import math
from asyncio.events import _get_running_loop, _set_running_loop
from asyncio.tasks import _enter_task, _leave_task
from collections.abc import Callable
from typing import Any

WaitUntil = Callable[[Callable[[], bool], float], bool]


def milliseconds_of(timeout: float | None) -> float:
    """Convert a timeout to milliseconds: infinite for None, and never too few to move the clock."""
    return math.inf if timeout is None else max(1000 * timeout, 1e-3)


class RunningLoop:
    """Saves and restores asyncio's current loop and task, which greenlets in one thread would else share."""

    def __init__(self) -> None:
        self._loop: Any = None
        self._task: Any = None

    def put_aside(self) -> None:
        """Save and unset the current loop and task, before switching to another greenlet."""
        loop = self._loop = _get_running_loop()
        if loop is not None:
            self._task = asyncio.current_task(loop)
            if self._task is not None:
                _leave_task(loop, self._task)
            _set_running_loop(None)

    def take_up(self) -> None:
        """Make the saved loop and task current again."""
        _set_running_loop(self._loop)
        if self._loop is not None and self._task is not None:
            _enter_task(self._loop, self._task)


class _Loop(asyncio.BaseEventLoop):
    """An event loop with no sockets, which skips to its next timer."""

    def __init__(self, wait_until: WaitUntil) -> None:
        super().__init__()
        self._selector, self._wait_until, self._is_woken = self, wait_until, False

    def select(self, timeout: float | None) -> list[Any]:
        if timeout != 0:
            self._wait_until(lambda: self._is_woken, milliseconds_of(timeout))
        self._is_woken = False
        return []

    def _process_events(self, events: list[Any]) -> None:
        pass

    def _write_to_self(self) -> None:
        self._is_woken = True


class EventLoops:
    """Makes asyncio event loops on simulated time. `table` has the replacements for asyncio's functions."""

    def __init__(self, wait_until: WaitUntil) -> None:
        self._wait_until = wait_until
        self._latest: _Loop | None = None
        self.table: dict[str, Any] = {
            "asyncio.get_event_loop": lambda: _get_running_loop() or self._latest or self._new_loop(),
            "asyncio.new_event_loop": self._new_loop,
            "asyncio.events.new_event_loop": self._new_loop,
        }

    def _new_loop(self) -> _Loop:
        self._latest = _Loop(self._wait_until)
        return self._latest
