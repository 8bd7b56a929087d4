"""How long work speaks to whoever waits for it. The command line listens; a script gets only warnings."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from balance.errors import BalanceWarning


class Listener:
    def say(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        warnings.warn(text, BalanceWarning, stacklevel=2)

    def update(self, task: str, done: int, total: int, seconds_left: float | None, note: str = "") -> None:
        pass


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def listener() -> Listener:
    return _listener.get() or Listener()


@contextmanager
def heard_by(new: Listener) -> Iterator[None]:
    token = _listener.set(new)
    try:
        yield
    finally:
        _listener.reset(token)
