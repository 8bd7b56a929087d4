"""Python's clocks, sleeps and asyncio, on the game's time."""

import asyncio
import datetime
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

_EPOCH = 1_700_000_000
_UPTIME = 1000.0
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time")
_LOOP_MAKERS = ("asyncio.new_event_loop", "asyncio.events.new_event_loop")
ROUTED = (*(f"time.{name}{unit}" for name in _CLOCKS for unit in ("", "_ns")), "time.sleep", *_LOOP_MAKERS)
ROUTED += ("asyncio.get_event_loop",)


class _Loop(asyncio.BaseEventLoop):
    """An event loop with no sockets, which skips to its next timer."""

    def __init__(self, sleep: Callable[[float], None]) -> None:
        super().__init__()
        self._selector, self._sleep = self, sleep

    def select(self, timeout: float | None) -> list[Any]:
        if timeout != 0:
            self._sleep(0.1 if timeout is None else timeout)
        return []

    def _process_events(self, events: list[Any]) -> None:
        pass

    def _write_to_self(self) -> None:
        pass


class Clocks:
    """The clocks of one run. The date depends on the seed, since games seed their generators from it."""

    def __init__(self, seed: int, milliseconds: Callable[[], float], wait: Callable[[float], Any]) -> None:
        def clock(start: float, scale: int) -> Callable[[], float]:
            if scale == 1:
                return lambda: start + milliseconds() / 1000
            return lambda: int(start * scale + milliseconds() * scale / 1000)

        self._wait, self._default_loop = wait, None
        self.table: dict[str, Any] = {"time.sleep": self._sleep, "asyncio.get_event_loop": self._get_loop}
        self.table |= dict.fromkeys(_LOOP_MAKERS, self._new_loop)
        for name in _CLOCKS:
            start = _EPOCH + seed if name == "time" else _UPTIME
            self.table |= {f"time.{name}": clock(start, 1), f"time.{name}_ns": clock(start, 10**9)}

    def _sleep(self, seconds: float) -> None:
        self._wait(1000 * seconds)

    def _new_loop(self) -> Any:
        self._default_loop = _Loop(self._sleep)  # type: ignore[assignment]
        return self._default_loop

    def _get_loop(self) -> Any:
        return asyncio.events._get_running_loop() or self._default_loop or self._new_loop()


class _DateTime(datetime.datetime):
    @classmethod
    def now(cls, tz: Any = None) -> Any:
        return cls.fromtimestamp(time.time(), tz)

    @classmethod
    def utcnow(cls) -> Any:
        return cls.now(datetime.UTC).replace(tzinfo=None)


DATETIME = ModuleType("datetime")  # what a script gets for `import datetime`
vars(DATETIME).update(vars(datetime), datetime=_DateTime)
