"""Stand-ins for Python's clocks and sleeps, which follow the game's simulated time."""

import datetime
import time
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from balance.stand_ins import routing

_EPOCH = 1_700_000_000
_UPTIME = 1000.0
_STEPS_A_SECOND = 2**20  # a start is a whole number of these, so that times round alike for all seeds
_SCATTER = 2_654_435_761  # odd, so that no two seeds have the same start
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "thread_time")
_OF_A_MOMENT = ("localtime", "gmtime", "ctime")
_TAKEN_ON_IMPORT = ("threading._time", "queue.time")  # `time.monotonic`, for timeouts


class Clocks:
    """Replacements for the `time` module's functions, which follow one playthrough's simulated time.

    The starting time depends on `seed`, since games often seed their random numbers from the clock.
    """

    def __init__(self, seed: int, milliseconds: Callable[[], float], wait: Callable[[float], Any]) -> None:
        def seconds(start: float) -> float:
            return start + milliseconds() / 1000

        def nanoseconds(start: float) -> int:
            return int(start * 10**9) + int(milliseconds() * 10**6)

        uptime = _UPTIME + seed * _SCATTER % 2**36 / _STEPS_A_SECOND
        self._wait, self._date = wait, partial(seconds, date := _EPOCH + seed + uptime % 1)
        self.table: dict[str, Any] = {"time.sleep": self._sleep, "time.strftime": self._strftime}
        for name in _CLOCKS:
            start = date if name == "time" else uptime
            self.table[f"time.{name}"] = partial(seconds, start)
            self.table[f"time.{name}_ns"] = partial(nanoseconds, start)
        self.table |= {f"time.{name}": partial(self._of_moment, f"time.{name}") for name in _OF_A_MOMENT}
        self.table |= dict.fromkeys(_TAKEN_ON_IMPORT, self.table["time.monotonic"])

    def _sleep(self, seconds: float) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        self._wait(1000 * seconds)

    def _of_moment(self, name: str, seconds: float | None = None) -> Any:
        return routing.real[name](self._date() if seconds is None else seconds)

    def _strftime(self, form: str, moment: Any = None) -> str:
        return routing.real["time.strftime"](form, moment or time.localtime())


class _DateTime(datetime.datetime):
    @classmethod
    def now(cls, tz: Any = None) -> Any:
        return cls.fromtimestamp(time.time(), tz)

    @classmethod
    def utcnow(cls) -> Any:
        return cls.now(datetime.UTC).replace(tzinfo=None)


DATETIME = ModuleType("datetime")  # what a script gets for `import datetime`
vars(DATETIME).update(vars(datetime), datetime=_DateTime)
