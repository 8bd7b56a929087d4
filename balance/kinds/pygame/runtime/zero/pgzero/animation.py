"""Moving an object's attributes to new values over time, along Robert Penner's easing curves."""

import math
from collections.abc import Callable
from typing import Any

from . import clock

# Where each arc of a bounce ends and has its top, in 2.75ths of the time, and its height there.
_ARCS = ((1.0, 0.0, 0.0), (2.0, 1.5, 0.75), (2.5, 2.25, 0.9375), (math.inf, 2.625, 0.984375))


def _bounce(done: float) -> float:
    _, top, height = next(arc for arc in _ARCS if done < arc[0] / 2.75)
    return 7.5625 * (done - top / 2.75) * (done - top / 2.75) + height


def _spring(time: float, period: float, growth: int) -> float:
    return 2 ** (growth * time) * math.sin((time - period / 4) * math.tau / period)


def _halves(first: Callable[[float], float], second: Callable[[float], float]) -> Callable[[float], float]:
    return lambda done: first(2 * done) / 2 if done < 0.5 else second(2 * done - 1) / 2 + 0.5


TWEEN_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "linear": lambda done: done,
    "accelerate": lambda done: done * done,
    "decelerate": lambda done: done * (2 - done),
    "accel_decel": _halves(lambda done: done * done, lambda done: done * (2 - done)),
    "in_elastic": lambda done: -_spring(done - 1, 0.3, 10),
    "out_elastic": lambda done: _spring(done, 0.3, -10) + 1,
    "in_out_elastic": _halves(lambda done: -_spring(done - 1, 0.45, 10), lambda t: _spring(t, 0.45, -10) + 1),
    "bounce_end": _bounce,
    "bounce_start": lambda done: 1 - _bounce(1 - done),
    "bounce_start_end": _halves(lambda done: 1 - _bounce(1 - done), _bounce),
}
_movers: dict[tuple[int, str], "Animation"] = {}  # of each attribute, by its object's id


def _between(start: Any, end: Any, share: float) -> Any:
    if isinstance(start, tuple | list):
        parts = [_between(*pair, share) for pair in zip(start, end, strict=False)]
        return tuple(parts) if isinstance(start, tuple) else parts
    return start + (end - start) * share


class Animation:
    """Moves attributes of `object` to `targets` over `duration` seconds, replacing any earlier animation."""

    def __init__(
        self, object: Any, tween: str = "linear", duration: float = 1, on_finished: Any = None, **targets: Any
    ) -> None:
        self.object, self.duration, self.on_finished, self.targets = object, duration, on_finished, targets
        self.function, self.t, self.running = TWEEN_FUNCTIONS[tween], 0.0, True
        self.initial = {name: getattr(object, name) for name in targets}
        for name in targets:
            if earlier := _movers.pop((id(object), name), None):
                del earlier.targets[name]
                if not earlier.targets:
                    earlier.stop()
            _movers[id(object), name] = self
        _running.add(self)
        clock.each_tick(self.update)

    def update(self, dt: float) -> None:
        if not self.running:
            return
        self.t += dt
        if (done := self.t / self.duration) > 1:
            self.stop(complete=True)
            if self.on_finished is not None:
                self.on_finished()
            return
        share = self.function(done)
        for name, target in self.targets.items():
            setattr(self.object, name, _between(self.initial[name], target, share))

    def stop(self, complete: bool = False) -> None:
        """End the animation where it is, or with `complete` at its targets."""
        targets, self.targets, self.running = self.targets, {}, False
        for name, target in targets.items():
            del _movers[id(self.object), name]
            if complete:
                setattr(self.object, name, target)
        clock.unschedule(self.update)
        _running.discard(self)


_running: set[Animation] = set()  # kept alive, since the clock holds them only weakly
animate = Animation
