"""Deciding where each frame of a script ends, and how much simulated time it takes.

A frame ends when the script calls `display.flip`, if it has read its input since the previous flip. If it
flips several times for one picture, the frame ends when it next waits or reads events. A loop that waits
without flipping ends frames too, or it could never be sent a key press.
"""

import math
from collections.abc import Callable
from typing import Any

from balance.kinds.pygame.runtime.threads import Refuse, Threads
from balance.stand_ins.pygame_clock import Clock, frame_period
from balance.stand_ins.pygame_input import (
    Event,
    Input,
    KeyStates,
    StandIns,
    pygame,
    text_of,
)

UNLIMITED_FRAME_MS = 1000 / 60  # for a game that sets no frame rate
_SPINS_TO_NOTICE, _SPINS_WHILE_WAITING = 60.0, 8.0
_PUMP, _PAUSE, _GLANCE = 1.0, 13.0, 0.01  # spins for reading events, for waiting, and for reading a state
_MOST_PICTURES = 8  # without reading input; those after are an animation, and each is a frame
_MOST_PIECES = 4096  # of one picture; a loop that shows more neither waits nor reads events
_LEAST_SHOWN_MS = 5  # what follows a shorter wait is a piece of the same picture
_MOST_ROUNDS, _SLOWEST_FRAME_MS = 64, 100  # of a loop that reads events for each piece, and ticks once
_BLOCKED_MS = 250  # of waiting for a thread, which count as one pause
_NO_CHANGE: tuple[frozenset[int], frozenset[int]] = frozenset(), frozenset()


class Pacer(StandIns):
    """Stand-ins for pygame's input and clock, which also decide where each frame of a script ends."""

    def __init__(self, end_frame: Callable[[], None], refuse: Refuse) -> None:
        super().__init__()
        self.is_waiting = False  # whether the last frame ended without a picture
        self.has_read_input = False
        self.unlimited_frames = 0
        self.threads = Threads(self, self.wait_until, refuse)
        self._live_threads = self.threads.live
        self._end_frame, self._frame_start, self._was_limited = end_frame, 0.0, False
        self._took_no_time = False
        self._spins, self._pictures, self._next_type = 0.0, 0, pygame.USEREVENT
        self._waited = math.inf  # milliseconds since the last flip
        self._has_pumped = self._ever_pumped = False  # the first is since the last flip
        self._pieces = 0  # flips since the picture began
        self._rounds = self._rounds_allowed = 0  # of reading events and flipping, between two ticks
        self._shows_pieces = self._is_due = False  # the second: the frame ends once the picture is whole
        self._unpumped = self._pressed, self._released
        self._takes_text, self._time_shown = True, 0.0
        self.table |= dict.fromkeys(("pygame.display.flip", "pygame.display.update"), self.flip)
        self.table |= {
            "pygame.event.custom_type": self._custom_type,
            "pygame.key.start_text_input": lambda: setattr(self, "_takes_text", True),
            "pygame.key.stop_text_input": lambda: setattr(self, "_takes_text", False),
        }

    def press(self, new: Input) -> None:
        """Set which keys and buttons are held down from now on.

        `get_just_pressed` reports the change only after the script next reads its events.
        """
        shown, (pressed, released) = (self._pressed, self._released), self._unpumped
        super().press(new)
        self._unpumped = pressed | self._pressed, released | self._released
        self._pressed, self._released = shown

    def flip(self, *_: Any, **__: Any) -> None:
        if self._live_threads:
            self.threads.come_to_front()
        self._spins, self.is_waiting = 0.0, False
        follows_input = self._has_pumped or (self.has_read_input and not self._ever_pumped)
        is_new_picture = follows_input or self._waited >= _LEAST_SHOWN_MS
        self._has_pumped, self._waited = False, 0.0
        self._rounds += follows_input
        if not is_new_picture:
            self._pieces += 1
            self._shows_pieces = True
            if self._pieces > _MOST_PIECES:
                self._finish()
            return
        self._pieces = 1
        self._pictures = 0 if self.has_read_input else self._pictures + 1
        if self.has_read_input or self._pictures > _MOST_PICTURES:
            is_overdue = self._is_due and self._rounds >= self._rounds_allowed
            if (self._shows_pieces or self._rounds_allowed) and not is_overdue:
                self._is_due = True
            else:
                self._finish()

    def expect_piece(self) -> None:
        """Count the next few `display.flip` calls as one frame, even if events are read between them."""
        self._rounds_allowed = max(self._rounds_allowed, self._rounds + _MOST_PICTURES)

    def _finish(self) -> None:
        if self._is_due:
            self._is_due, self.is_waiting, self._shows_pieces = False, False, self._pieces > 1
        if self._took_no_time:
            self._pass_unlimited_frame()
        self._took_no_time = self.now == self._frame_start and not self._was_limited
        self._frame_start, self._spins, self._was_limited = self.now, 0.0, False
        self._end_frame()
        self.has_read_input = False

    def _pass_unlimited_frame(self) -> None:
        """Advance simulated time by 1/60 s, for a frame that the game did not pace with `Clock.tick`."""
        self.unlimited_frames += 1
        self._took_no_time = False
        shown = self._time_shown  # a loop that watches the clock has yet to see this frame's time
        self.advance_to(self.now + UNLIMITED_FRAME_MS)
        self._frame_start, self._time_shown = self.now, shown

    def _spin(self, amount: float) -> None:
        if self._live_threads and self.threads.is_behind():
            self.threads.poll(amount)
            return
        if self._took_no_time:
            self._pass_unlimited_frame()
        self._spins += amount
        if self._spins >= _SPINS_WHILE_WAITING and (self.is_waiting or self._spins >= _SPINS_TO_NOTICE):
            self.is_waiting = True
            self._finish()

    def _begin_wait(self, milliseconds: float) -> bool:
        """Record that the script starts to wait, and return whether the caller is the thread that draws."""
        if self._live_threads and self.threads.is_behind():
            return False
        self._waited += milliseconds
        if self._is_due and self._waited >= _LEAST_SHOWN_MS:
            self._finish()
        if milliseconds > 0:
            self._took_no_time = False
        return True

    def advance_to(self, now: float) -> None:
        if not self._live_threads:
            super().advance_to(now)
        elif self.threads.is_in_thread():
            self.threads.sleep_until(now)
        else:
            self.threads.run_ready()
            super().advance_to(now)
        self._time_shown = self.now

    def wait_until(self, is_ready: Callable[[], bool], milliseconds: float) -> bool:
        """Let simulated time pass until `is_ready()`, for at most `milliseconds`. Return whether it was."""
        threads = self.threads
        if not threads.is_in_thread():
            threads.run_ready()
        if is_ready():
            return True
        until, is_paced = self.now + milliseconds, self._begin_wait(milliseconds)
        if not is_paced and threads.is_in_thread():
            return threads.block(is_ready, until)
        while True:
            has_happened = threads.block(is_ready, min(until, self.now + _BLOCKED_MS))
            if not threads.is_behind():
                self._spin(_PAUSE)
                has_happened = has_happened or is_ready()
            if has_happened or self.now >= until - 1e-6:
                return has_happened

    def pump(self) -> None:
        if self._is_due and self._rounds >= self._rounds_allowed:
            self._rounds_allowed = 0
            self._finish()
        self._spin(_PUMP / 4 if self.events else _PUMP)  # it may be waiting even with events that it leaves
        self.has_read_input = self._has_pumped = self._ever_pumped = True
        self._pressed, self._released = self._unpumped
        self._unpumped = _NO_CHANGE

    def get_pressed(self) -> KeyStates:
        self._spin(_GLANCE)
        self.has_read_input = True
        return self._key_states

    def get_buttons(self, num_buttons: int = 3, desktop: bool = False) -> tuple[bool, ...]:
        self._spin(_GLANCE)
        return super().get_buttons(num_buttons)

    def wait_for_event(self, timeout: int = 0) -> Event:
        until = self.now + timeout if timeout else math.inf
        if self._is_due:
            self._finish()
        while not self.events and self.now < until:
            self.has_read_input = True
            # A game that is paced by a timer or a timeout gets each at its own time.
            if (left := min(until, self.alarms.next_due) - self.now) < UNLIMITED_FRAME_MS:
                self.wait(left)
            else:
                self._spin(_SPINS_TO_NOTICE)
        self.pump()
        return self.events.popleft() if self.events else Event(pygame.NOEVENT)

    def milliseconds(self) -> float:
        """Return the simulated time. Repeated calls advance it, so that a busy-wait on the clock ends."""
        self._spin(_GLANCE)
        # A loop that waits on the clock is shown every millisecond, since it may be waiting for exactly one.
        is_watching = self.is_waiting and self.now - self._time_shown <= UNLIMITED_FRAME_MS + 1
        self._time_shown = min(self._time_shown + 1, self.now) if is_watching else self.now
        return self._time_shown

    def get_ticks(self) -> int:
        return int(self.milliseconds() + 1e-6)

    def wait(self, milliseconds: float) -> int:
        milliseconds = max(milliseconds, 0)
        is_paced = self._begin_wait(milliseconds)
        self.advance_to(self.now + milliseconds)
        if is_paced or not milliseconds:
            self._spin(_PAUSE)
        return int(milliseconds)

    def tick(self, clock: Clock, framerate: float) -> None:
        period = frame_period(framerate)
        if not self._begin_wait(period):
            self._wait_out_frame(clock, period)
            return self._spin(_PUMP)
        if period:
            self.tick_rate, self._was_limited = framerate, True
            has_rounds = 1 < self._rounds <= _MOST_ROUNDS and _LEAST_SHOWN_MS <= period <= _SLOWEST_FRAME_MS
            self._rounds, self._rounds_allowed = 0, 2 * self._rounds + _MOST_PICTURES if has_rounds else 0
        elif self._took_no_time:
            self._pass_unlimited_frame()
        self._wait_out_frame(clock, period)
        return self._spin(_PAUSE)

    def _custom_type(self) -> int:
        self._next_type += 1
        return self._next_type

    def _send_change(self, key: int, is_down: bool) -> None:
        super()._send_change(key, is_down)
        text = text_of(key, self._mods()) if is_down and self._takes_text else ""
        if text and text.isprintable():
            self.send(Event(pygame.TEXTINPUT, text=text, window=self.window))
