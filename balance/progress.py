"""Messages and progress from long work. The command line shows all of it; a script gets only warnings."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from balance.errors import BalanceWarning


class Listener:
    """Takes the messages and progress of long work. This one passes on only the warnings."""

    def say(self, text: str) -> None:
        """Take a line on what is being done."""

    def warn(self, text: str) -> None:
        """Take a reason why the result may mislead."""
        warnings.warn(text, BalanceWarning, stacklevel=2)

    def update(self, task: str, done: int, total: int, seconds_left: float | None, note: str = "") -> None:
        """Take the progress of a task."""


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def listener() -> Listener:
    """The current listener."""
    return _listener.get() or Listener()


@contextmanager
def heard_by(new: Listener) -> Iterator[None]:
    """Make `new` the listener within the block."""
    token = _listener.set(new)
    try:
        yield
    finally:
        _listener.reset(token)
