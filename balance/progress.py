"""Messages and progress from long work. The command line shows all of it; a script gets only warnings."""

import functools
import inspect
import json
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from balance.errors import BalanceWarning

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
PERCENT = "%"  # the note of progress that is out of a hundred


class Listener:
    """Receives messages, warnings and progress. This base class issues Python warnings and drops the rest."""

    def say(self, text: str) -> None:
        """Receive a message about what is being done."""

    def warn(self, text: str) -> None:
        """Receive a warning that the result may mislead."""
        # Python shows and filters a warning by its place, which should be the user's call.
        stack = traceback.walk_stack(inspect.currentframe())
        modules = [frame.f_globals.get("__name__", "") for frame, _ in stack]
        outermost = max(depth for depth, name in enumerate(modules, 1) if name.startswith("balance."))
        warnings.warn(text, BalanceWarning, stacklevel=outermost + 1)

    def update(self, task: str, done: int, total: int, seconds_left: float | None, note: str = "") -> None:
        """Receive the progress of a task: `done` of `total`, with `note` naming what is counted."""

    def phase(self, text: str) -> None:
        """Receive the name of the present phase of work whose length is unknown; empty when it is over."""


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def listener() -> Listener:
    """Return the listener that long work should report to."""
    return _listener.get() or Listener()


@contextmanager
def heard_by(new: Listener) -> Iterator[None]:
    """Send messages, warnings and progress to `new` for the duration of a `with` block."""
    token = _listener.set(new)
    try:
        yield
    finally:
        _listener.reset(token)


_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


def stop_when(event: threading.Event) -> None:
    """Let `event` cancel this worker thread: once it is set, `raise_if_stopped` raises KeyboardInterrupt."""
    _stop.set(event)


def raise_if_stopped() -> None:
    """Raise KeyboardInterrupt if this thread's work is no longer wanted."""
    if (event := _stop.get()) and event.is_set():
        raise KeyboardInterrupt


class Relay(Listener):
    """A listener that passes everything on to another listener."""

    def __init__(self, other: Listener) -> None:
        self._other = other

    def say(self, text: str) -> None:
        self._other.say(text)

    def warn(self, text: str) -> None:
        self._other.warn(text)

    def update(self, task: str, done: int, total: int, seconds_left: float | None, note: str = "") -> None:
        self._other.update(task, done, total, seconds_left, note)

    def phase(self, text: str) -> None:
        self._other.phase(text)


class _EachOnce(Relay):
    """A listener that drops any warning that it has already passed on."""

    def __init__(self, other: Listener) -> None:
        super().__init__(other)
        self._told = set[str]()

    def warn(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            super().warn(text)


def warns_once(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Decorate a function so that no warning is issued twice during one call.

    Any warnings stored in the function's result are issued too.
    """

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        with heard_by(once := _EachOnce(listener())):
            result = function(*arguments, **options)
        for text in _warnings_in(result):
            once.warn(text)
        return result

    return call


def _warnings_in(result: Any) -> list[str]:
    if isinstance(result, dict):
        return result.get("warnings", [])
    return json.loads(getattr(result, "attrs", {}).get("warnings", "[]"))  # a sweep's Dataset
