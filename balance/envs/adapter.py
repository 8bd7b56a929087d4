"""The glue between a plain pygame game and Gymnasium."""

import collections
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from balance.envs.own.build import seed_globals

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame


class Adapter(gymnasium.Env[np.ndarray, Any]):
    """Subclass this, list `keys`, and write `start`, `frame`, `observe`, `score` and `is_over`.

    While your methods run, `pygame.key.get_pressed`, `pygame.event.get` and `pygame.time.get_ticks` answer
    with the agent's keys and the game's time, and `random` and `numpy.random` follow the episode's seed.
    """

    keys: Sequence[Sequence[int]] = ()  # for each action, the keys that it holds down
    frame_rate: float = 60
    frames_per_step: int = 1  # how long each action is held
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    _frames = 0
    _held: frozenset[int] = frozenset()
    _events: Sequence[pygame.event.Event] = ()
    _started = False

    def start(self) -> None:
        """Begin a new game."""
        raise NotImplementedError("An Adapter needs start()")

    def frame(self) -> None:
        """Move the game on by one frame, without waiting."""
        raise NotImplementedError("An Adapter needs frame()")

    def observe(self) -> Any:
        """What a player can see: a list of numbers of fixed length, or a pygame surface."""
        raise NotImplementedError("An Adapter needs observe()")

    def score(self) -> float:
        raise NotImplementedError("An Adapter needs score()")

    def is_over(self) -> bool:
        raise NotImplementedError("An Adapter needs is_over()")

    def merit(self) -> float:
        """How well the game has gone so far. Training rewards its rise; results still report `score`."""
        return self.score()

    def draw(self) -> pygame.Surface:
        """A picture of the game, for `balance watch`."""
        raise NotImplementedError("To be watched, an Adapter needs draw()")

    @property
    def step_seconds(self) -> float:
        return self.frames_per_step / self.frame_rate

    @cached_property
    def action_space(self) -> gymnasium.Space[Any]:  # type: ignore[override]
        if len(self.keys) < 2:
            raise ValueError(
                "An Adapter needs `keys`: a list with the keys held for each action, at least two"
            )
        return gymnasium.spaces.Discrete(len(self.keys))

    @cached_property
    def observation_space(self) -> gymnasium.Space[Any]:  # type: ignore[override]
        seen = self._observation() if self._started else self.reset()[0]
        if seen.dtype == np.uint8:
            return gymnasium.spaces.Box(0, 255, seen.shape, np.uint8)
        return gymnasium.spaces.Box(-np.inf, np.inf, seen.shape, np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            seed_globals(seed)
        self._frames, self._held, self._events, self._started = 0, frozenset(), (), True
        with self._in_control():
            self.start()
            return self._observation(), {"score": self.score()}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        keys = self.keys[int(action)]
        held = frozenset([keys] if isinstance(keys, int) else keys)
        changes = ((pygame.KEYUP, self._held - held), (pygame.KEYDOWN, held - self._held))
        self._events = [pygame.event.Event(kind, key=key) for kind, group in changes for key in sorted(group)]
        self._held = held
        with self._in_control():
            before = self.merit()
            for _ in range(self.frames_per_step):
                self._frames += 1
                self.frame()
                self._events = ()
                if over := bool(self.is_over()):
                    break
            return self._observation(), float(self.merit() - before), over, False, {"score": self.score()}

    def render(self) -> Any:
        with self._in_control():
            return _pixels(self.draw())

    def _observation(self) -> np.ndarray:
        seen = self.observe()
        if isinstance(seen, pygame.Surface):
            return _pixels(seen)
        return np.array(seen, np.uint8 if getattr(seen, "dtype", None) == np.uint8 else np.float32)

    def _take_events(self, eventtype: Any = None, *_: Any, **__: Any) -> list[pygame.event.Event]:
        taken = [event for event in self._events if eventtype is None or event.type in np.ravel(eventtype)]
        self._events = [event for event in self._events if event not in taken]
        return taken

    @contextmanager
    def _in_control(self) -> Iterator[None]:
        real = pygame.key.get_pressed, pygame.event.get, pygame.time.get_ticks
        pressed = collections.defaultdict(bool, dict.fromkeys(self._held, True))
        ours: tuple[Any, ...] = (
            lambda: pressed,
            self._take_events,
            lambda: int(1000 * self._frames / self.frame_rate),
        )
        pygame.key.get_pressed, pygame.event.get, pygame.time.get_ticks = ours
        try:
            yield
        finally:
            pygame.key.get_pressed, pygame.event.get, pygame.time.get_ticks = real


def _pixels(surface: pygame.Surface) -> np.ndarray:
    return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))
