"""Finding where a user's game reads the real clock, which is wrong when a sweep outruns real time."""

import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

from balance import usercode
from balance.stand_ins import between_episodes, pygame_clock, pygame_input, routing

_STAND_IN_FILES = {module.__file__ for module in (routing, pygame_clock, pygame_input, between_episodes)}
_CLOCKS = {
    *(f"time.{name}{unit}" for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")),
    *("time.sleep", "datetime.now", "Clock.tick", "Clock.tick_busy_loop"),
    *(f"pygame.time.{name}" for name in ("get_ticks", "set_timer", "wait", "delay")),
    *("Channel.get_busy", "Channel.set_endevent", "pygame.mixer.get_busy"),
    *(f"pygame.mixer_music.{name}" for name in ("get_busy", "get_pos", "set_endevent")),
}


@contextmanager
def noting_uses(uses: list[str]) -> Iterator[None]:
    """Within this context, add to `uses` each place where the user's code calls a real clock or timer.

    Timers set on import are added too. For a game played through an `Adapter`, pygame's clocks and timers are
    simulated, so they are not added.
    """

    def note(frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call":
            name = getattr(called, "__qualname__", "")
            name = name if "." in name else f"{getattr(called, '__module__', '')}.{name}"
            while frame.f_code.co_filename in _STAND_IN_FILES and frame.f_back:
                frame = frame.f_back
            if name in _CLOCKS and usercode.is_users(frame.f_code.co_filename):
                use = f"{name} ({Path(frame.f_code.co_filename).name}, line {frame.f_lineno})"
                uses.extend({use} - {*uses})

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        yield
    finally:
        sys.setprofile(before)
    for module in () if between_episodes.has_adapter else usercode.users_modules():
        for node in usercode.import_time_nodes(module.__file__):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("time.set_timer"):
                uses.append(f"pygame.time.set_timer ({Path(str(module.__file__)).name}, line {node.lineno})")
