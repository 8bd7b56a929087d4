"""Calling a game's functions after a delay, on the time that the game loop counts."""

import heapq
import weakref
from collections.abc import Callable
from types import MethodType
from typing import Any

from balance.kinds.pygame.runtime import pixels

Callback = Callable[..., Any]


def _weakly(callback: Callback) -> Callable[[], Callback | None]:
    """Return a weak reference, since games rely on an object's timers ending when it is dropped."""
    if isinstance(callback, MethodType):
        return weakref.WeakMethod(callback)
    return weakref.ref(callback)


class _Timer:
    def __init__(self, due: float, callback: Callback, interval: float | None) -> None:
        self.due, self.callback, self.interval = due, _weakly(callback), interval

    def __lt__(self, other: "_Timer") -> bool:
        return self.due < other.due


class Clock:
    """A schedule of callbacks, which `tick` advances. Times are in seconds."""

    def __init__(self) -> None:
        self.t = 0.0
        self.fired = False  # whether the last tick called anything
        self.events: list[_Timer] = []  # a heap
        self._each_tick: list[Callable[[], Callback | None]] = []

    def schedule(self, callback: Callback, delay: float) -> None:
        heapq.heappush(self.events, _Timer(self.t + delay, callback, None))

    def schedule_interval(self, callback: Callback, delay: float) -> None:
        heapq.heappush(self.events, _Timer(self.t + delay, callback, delay))

    def schedule_unique(self, callback: Callback, delay: float) -> None:
        self.unschedule(callback)
        self.schedule(callback, delay)

    def each_tick(self, callback: Callback) -> None:
        self._each_tick.append(_weakly(callback))

    def unschedule(self, callback: Callback) -> None:
        gone = (callback, None)
        self.events = [timer for timer in self.events if timer.callback() not in gone]
        heapq.heapify(self.events)
        self._each_tick = [held for held in self._each_tick if held() not in gone]

    def tick(self, dt: float) -> None:
        self.t, self.fired = self.t + dt, False
        for held in self._each_tick:
            self._call(held(), dt)
        while self.events and self.events[0].due <= self.t:
            timer = heapq.heappop(self.events)
            if (callback := timer.callback()) and timer.interval is not None:
                self.schedule_interval(callback, timer.interval)
            self._call(callback)

    def _call(self, callback: Callback | None, *arguments: float) -> None:
        if callback is None:
            return
        self.fired = True
        try:
            callback(*arguments)
        except Exception:  # Pygame Zero prints the error and plays on, without that callback
            pixels.check_failure()
            self.unschedule(callback)


clock = Clock()
tick, each_tick, unschedule = clock.tick, clock.each_tick, clock.unschedule
schedule, schedule_interval, schedule_unique = clock.schedule, clock.schedule_interval, clock.schedule_unique
