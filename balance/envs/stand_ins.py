"""Stand-ins for pygame's keyboard, event queue and clock, which follow an agent and the game's own time."""

import collections
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame


@dataclass
class _Timer:
    event: pygame.event.Event
    interval: float
    due: float
    left: float  # firings


class StandIns:
    """The keyboard, event queue and clock of one episode."""

    def __init__(self, frame_rate: float) -> None:
        self._frame_rate, self._frames = frame_rate, 0
        self._held: frozenset[int] = frozenset()
        self._events: list[pygame.event.Event] = []
        self._coming: list[pygame.event.Event] = []
        self._timers: dict[int, _Timer] = {}

    def hold(self, keys: frozenset[int]) -> None:
        """Hold exactly these keys, and queue the presses and releases for the next frame."""
        for kind, changed in ((pygame.KEYUP, self._held - keys), (pygame.KEYDOWN, keys - self._held)):
            self._coming += [pygame.event.Event(kind, key=key) for key in sorted(changed)]
        self._held = keys

    def next_frame(self) -> None:
        """Advance the clock and fire the timers. Unread events are dropped, or they would pile up."""
        self._frames += 1
        self._events, self._coming = self._coming, []
        for timer in self._timers.values():
            while timer.left and timer.due <= self._ticks():
                self._events.append(timer.event)
                timer.due, timer.left = timer.due + timer.interval, timer.left - 1

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Replace pygame's functions with the stand-ins, inside the block."""
        pressed = collections.defaultdict(bool, dict.fromkeys(self._held, True))
        key, event, time = pygame.key, pygame.event, pygame.time
        real = key.get_pressed, event.get, event.post, time.get_ticks, time.set_timer
        ours: tuple[Any, ...] = (lambda: pressed, self._take, self._post, self._ticks, self._set_timer)
        key.get_pressed, event.get, event.post, time.get_ticks, time.set_timer = ours
        try:
            yield
        finally:
            key.get_pressed, event.get, event.post, time.get_ticks, time.set_timer = real

    def _ticks(self) -> int:
        return int(1000 * self._frames / self._frame_rate)

    def _take(self, eventtype: Any = None, *_: Any, **__: Any) -> list[pygame.event.Event]:
        taken = [event for event in self._events if eventtype is None or event.type in np.ravel(eventtype)]
        self._events = [event for event in self._events if event not in taken]
        return taken

    def _post(self, event: pygame.event.Event) -> bool:
        self._coming.append(event)
        return True

    def _set_timer(self, event: int | pygame.event.Event, millis: float, loops: int = 0) -> None:
        event = pygame.event.Event(event) if isinstance(event, int) else event
        self._timers.pop(event.type, None)
        if millis >= 1:
            self._timers[event.type] = _Timer(event, millis, self._ticks() + millis, loops or math.inf)
