"""Stand-ins for pygame's timers and clock outside any episode, as while a game is imported or built."""

import sys
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from balance import usercode
from balance.stand_ins import routing

if TYPE_CHECKING:
    from pygame.event import Event


class TimerCall(NamedTuple):
    """A call to `set_timer` that was made outside any episode, as on import."""

    event: "int | Event"
    millis: float
    loops: int
    module: str


early_timers: dict[int, TimerCall] = {}  # by event type
has_adapter = False


def _set_early_timer(event: "int | Event", millis: float, loops: int = 0) -> None:
    module = sys._getframe(2).f_globals.get("__name__", "")
    early_timers[event if isinstance(event, int) else event.type] = TimerCall(event, millis, loops, module)
    routing.real["pygame.time.set_timer"](event, millis, loops)


def note_adapter() -> None:
    """Record that this process plays its game through a user-written `Adapter` class.

    Timers that the game sets on import then run in each episode's simulated time.
    """
    global has_adapter
    has_adapter = True


def stop_clock() -> None:
    """Have `get_ticks` return 0, the time at which episodes begin, while a game is imported or built."""

    def get_ticks() -> int:
        is_importing = any(frame.f_code.co_name == "<module>" for frame in _users_frames())
        return 0 if has_adapter or is_importing else routing.real["pygame.time.get_ticks"]()

    TABLE["pygame.time.get_ticks"] = get_ticks


def _users_frames() -> Iterator[FrameType]:
    return (frame for frame, _ in traceback.walk_stack(None) if usercode.is_users(frame.f_code.co_filename))


TABLE: dict[str, Any] = {"pygame.time.set_timer": _set_early_timer}
