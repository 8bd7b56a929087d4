"""`Adapter`, the base class that turns a plain pygame game into a Gymnasium env."""

import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from balance.caveats import Caveat
from balance.errors import shorten
from balance.seeds import seed_globals
from balance.stand_ins import between_episodes, pygame_input, routing
from balance.stand_ins.pygame_input import Input, StandIns, pygame

pygame_input.install()


class _FrameStandIns(StandIns):
    """Simulated replacements for pygame's input, clocks and timers, advanced one frame at a time.

    An event that is posted in one frame can be read in the next.
    """

    def __init__(self, frame_rate: float) -> None:
        super().__init__()
        self._frame_ms, self._frame_start = 1000 / frame_rate, 0.0
        self._coming: list[pygame.event.Event] = []
        for timer in between_episodes.early_timers.values():
            if timer.module in sys.modules:
                self.set_timer(timer.event, timer.millis, timer.loops)

    def send(self, event: pygame.event.Event) -> bool:
        self._coming.append(event)
        return True

    def next_frame(self, held: Input) -> None:
        """Advance the clock and fire the timers. Unread events are dropped, or they would pile up."""
        self.press(held)
        self.advance_to(self._frame_start + self._frame_ms)
        self._frame_start = self.now
        self.events.clear()
        for event in self._coming:
            super().send(event)
        self._coming.clear()


class Adapter(gymnasium.Env[np.ndarray, Any]):
    """The base class that makes a pygame game a Gymnasium env.

    Subclass it, list `keys`, and write `start`, `frame`, `observe`, `score` and `is_over`. While those run,
    pygame's keyboard, mouse, events, clocks and timers follow the agent and the game's time. `random` and
    `numpy.random` follow the seed.
    """

    keys: Sequence[Sequence[Any]] = ()  # for each action: the keys and mouse buttons held, and any (x, y)
    frame_rate: float = 60
    frames_per_step: int = 1  # how long each action is held
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    _stand_ins = _FrameStandIns(frame_rate)
    _started = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        between_episodes.note_adapter()

    def start(self) -> None:
        """Begin a new game."""
        raise NotImplementedError("An Adapter needs start()")

    def frame(self) -> None:
        """Move the game on by one frame, without waiting."""
        raise NotImplementedError("An Adapter needs frame()")

    def observe(self) -> Any:
        """Return what a player can see: a list of numbers of fixed length, or a pygame surface."""
        raise NotImplementedError("An Adapter needs observe()")

    def score(self) -> float:
        """Return the score so far."""
        raise NotImplementedError("An Adapter needs score()")

    def is_over(self) -> bool:
        """Return whether the game has ended."""
        raise NotImplementedError("An Adapter needs is_over()")

    def merit(self) -> float:
        """Return the quantity whose increase at each step is the reward; by default, the score."""
        return self.score()

    def draw(self) -> pygame.Surface:
        """Return a picture of the game, for `balance watch`."""
        raise NotImplementedError("To be watched, an Adapter needs draw()")

    @property
    def step_seconds(self) -> float:
        """The game time that one step takes, in seconds."""
        return self.frames_per_step / self.frame_rate

    @cached_property
    def action_space(self) -> gymnasium.Space[Any]:  # type: ignore[override]
        """A Discrete space with one action for each entry of `keys`."""
        if len(self.keys) < 2:
            raise ValueError(
                "An Adapter needs `keys`: a list with the keys held for each action, at least two"
            )
        return gymnasium.spaces.Discrete(len(self.keys))

    @cached_property
    def observation_space(self) -> gymnasium.Space[Any]:  # type: ignore[override]
        """A Box shaped as what `observe` returns. Asking for it starts a game if none has begun."""
        seen = self._observation() if self._started else self.reset()[0]
        if seen.dtype == np.uint8:
            return gymnasium.spaces.Box(0, 255, seen.shape, np.uint8)
        return gymnasium.spaces.Box(-np.inf, np.inf, seen.shape, np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Seed the global generators, restart the game's clock, and call `start`."""
        super().reset(seed=seed)
        if seed is not None:
            seed_globals(seed)
        self._stand_ins, self._started = _FrameStandIns(self.frame_rate), True
        with routing.using(self._stand_ins.table):
            self.start()
            return self._observation(), {"score": self.score()}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Hold the action's keys for `frames_per_step` frames. The reward is the rise in `merit`."""
        held = _input_of(self.keys[int(action)])
        with routing.using(self._stand_ins.table):
            before = self.merit()
            for _ in range(self.frames_per_step):
                self._stand_ins.next_frame(held)
                self.frame()
                if over := bool(self.is_over()):
                    break
            return self._observation(), float(self.merit() - before), over, False, {"score": self.score()}

    def render(self) -> Any:
        """Return what `draw` shows, as an RGB array."""
        with routing.using(self._stand_ins.table):
            return _pixels(self.draw())

    def _adapter_caveats(self, game: str) -> list[Caveat]:
        """Return warnings about likely mistakes in the subclass.

        They are: the game calls `Clock.tick` with a rate other than `frame_rate`, or it reads the mouse
        although no action uses the mouse.
        """
        caveats, tick_rate = [], self._stand_ins.tick_rate
        if tick_rate and tick_rate != self.frame_rate:
            caveats.append(Caveat("other_frame_rate", game=game, ticked=tick_rate, stated=self.frame_rate))
        inputs = map(_input_of, self.keys)
        has_mouse = any(held.position or held.held & set(pygame_input.BUTTONS) for held in inputs)
        if self._stand_ins.mouse_was_read and not has_mouse:
            caveats.append(Caveat("mouse_unused", game=game))
        return caveats

    def _observation(self) -> np.ndarray:
        seen = self.observe()
        if isinstance(seen, pygame.Surface):
            return _pixels(seen)
        try:
            return np.array(seen, np.uint8 if getattr(seen, "dtype", None) == np.uint8 else np.float32)
        except (TypeError, ValueError):
            raise TypeError(
                f"observe() must return a flat list of numbers, or a surface, not {shorten(repr(seen))}"
            ) from None


def _input_of(entry: Any) -> Input:
    parts: Any = [entry] if isinstance(entry, int) else entry
    places = [(int(part[0]), int(part[1])) for part in parts if hasattr(part, "__len__")]
    return Input(frozenset(part for part in parts if not hasattr(part, "__len__")), *places[-1:])


def _pixels(surface: pygame.Surface) -> np.ndarray:
    return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))
