"""Where one frame of a script ends and the next begins, and how much of the game's time that takes.

A frame ends when the script shows a picture, having read its input since the last. A loop that waits
without showing anything ends frames too, or it would never be given a key.
"""

from collections.abc import Callable
from typing import Any

from balance.isolation.stand_ins import Clock, Event, KeyStates, StandIns, pygame

UNLIMITED_FRAME_MS = 1000 / 60  # for a game that sets no frame rate
_SPINS_TO_NOTICE, _SPINS_WHILE_WAITING = 60.0, 8.0
_PUMP, _PAUSE, _GLANCE = 1.0, 13.0, 0.01  # spins for reading events, for waiting, and for reading a state
_MOST_PICTURES = 8  # without reading input; those after are an animation, and each is a frame


class Frames(StandIns):
    """pygame's input and clock for a script that runs its own loop."""

    def __init__(self, end_frame: Callable[[], None]) -> None:
        super().__init__()
        self.is_waiting = False  # whether the last frame ended without a picture
        self.has_read_input = False
        self.unlimited_frames = 0
        self._end_frame, self._frame_start, self._was_limited = end_frame, 0.0, False
        self._took_no_time = False
        self._spins, self._pictures, self._next_type = 0.0, 0, pygame.USEREVENT
        self.table |= dict.fromkeys(("pygame.display.flip", "pygame.display.update"), self.flip)
        self.table["pygame.event.custom_type"] = self._custom_type

    def flip(self, *_: Any, **__: Any) -> None:
        self._spins, self.is_waiting = 0.0, False
        self._pictures = 0 if self.has_read_input else self._pictures + 1
        if self.has_read_input or self._pictures > _MOST_PICTURES:
            self._finish()

    def _finish(self) -> None:
        if self._took_no_time:
            self._pass_unlimited_frame()
        self._took_no_time = self.now == self._frame_start and not self._was_limited
        self._frame_start, self._spins, self._was_limited = self.now, 0.0, False
        self._end_frame()
        self.has_read_input = False

    def _pass_unlimited_frame(self) -> None:
        """Put off until the next frame has begun, which may be with the `tick` that times the last."""
        self.unlimited_frames += 1
        self.advance_to(self.now + UNLIMITED_FRAME_MS)
        self._frame_start, self._took_no_time = self.now, False

    def _spin(self, amount: float) -> None:
        if self._took_no_time:
            self._pass_unlimited_frame()
        self._spins += amount
        if self._spins >= (_SPINS_WHILE_WAITING if self.is_waiting else _SPINS_TO_NOTICE):
            self.is_waiting = True
            self._finish()

    def pump(self) -> None:
        self._spin(
            _PUMP / 4 if self.events else _PUMP
        )  # it may be waiting even with events that it never takes
        self.has_read_input = True

    def get_pressed(self) -> KeyStates:
        self._spin(_GLANCE)
        self.has_read_input = True
        return self._key_states

    def get_buttons(self, num_buttons: int = 3, desktop: bool = False) -> tuple[bool, ...]:
        self._spin(_GLANCE)
        return super().get_buttons(num_buttons)

    def wait_for_event(self, timeout: int = 0) -> Event:
        until = self.now + timeout
        while not self.events and (timeout <= 0 or self.now < until):
            self.has_read_input = True
            self._spin(_SPINS_TO_NOTICE)
        self.has_read_input = True
        return self.events.popleft() if self.events else Event(pygame.NOEVENT)

    def milliseconds(self) -> float:
        """Return the game's time. A loop that does nothing but ask for it sees it pass."""
        self._spin(_GLANCE)
        return self.now

    def get_ticks(self) -> int:
        return int(self.milliseconds() + 1e-6)

    def wait(self, milliseconds: float) -> int:
        self._took_no_time = self._took_no_time and milliseconds <= 0
        self.advance_to(self.now + milliseconds)
        self._spin(_PAUSE)
        return int(milliseconds)

    def tick(self, clock: Clock, framerate: float) -> int:
        self._took_no_time = self._took_no_time and framerate <= 0
        if self._took_no_time:
            self._pass_unlimited_frame()
        elapsed = super().tick(clock, framerate)
        self._was_limited = self._was_limited or framerate > 0
        self._spin(_PAUSE)
        return elapsed

    def _custom_type(self) -> int:
        self._next_type += 1
        return self._next_type

    def _send_change(self, key: int, is_down: bool) -> None:
        super()._send_change(key, is_down)
        text = getattr(self.events[-1], "unicode", "") if is_down and self.events else ""
        if text and text.isprintable():
            self.send(Event(pygame.TEXTINPUT, text=text, window=None))
