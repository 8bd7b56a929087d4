"""A game's observations and actions as plain data, which can be compared and stored without the game."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from balance.errors import InputError, shorten


@dataclass(frozen=True)
class Leaf:
    """One array or number of an observation or action space, at `path` within its dicts and tuples."""

    path: tuple[str | int, ...]
    kind: Literal["box", "bytes", "discrete", "binary", "other"]  # bytes: a box of uint8 from 0 to 255
    shape: tuple[int, ...]
    counts: tuple[int, ...] = ()  # of each discrete element
    starts: tuple[int, ...] = ()

    def of(self, whole: Any) -> Any:
        """Return the array or number at this object's `path` within a nested observation or action."""
        for key in self.path:
            whole = whole[key]
        return whole

    def replaced(self, whole: Any, part: Any, depth: int = 0) -> Any:
        """Return a shallow copy of the nested observation or action `whole`, with `part` at `self.path`."""
        if depth == len(self.path):
            return part
        key = self.path[depth]
        inner = self.replaced(whole[key], part, depth + 1)
        if isinstance(whole, Mapping):
            return {**whole, key: inner}
        return (*whole[:key], inner, *whole[int(key) + 1 :])

    def __str__(self) -> str:
        counts = ", ".join(map(str, self.counts))
        size = f"({counts})" if self.kind == "discrete" else f"[{'x'.join(map(str, self.shape))}]"
        return f"{'.'.join(map(str, self.path))} {self.kind}{size}".strip()


@dataclass(frozen=True)
class Spaces:
    """A game's observation and action spaces, each flattened to its arrays and numbers."""

    observation: tuple[Leaf, ...]
    action: tuple[Leaf, ...]

    @classmethod
    def of(cls, env: Any) -> "Spaces":
        """Return the spaces of a Gymnasium env."""
        return cls(tuple(leaves(env.observation_space)), tuple(leaves(env.action_space)))

    @property
    def is_one_choice(self) -> bool:
        """Whether an action is a single whole number."""
        first = self.action[0]
        return first.kind == "discrete" and not first.shape and not first.path

    def as_bytes(self, observation: Any) -> bytes:
        """Return an observation as bytes, so that observations can be compared and hashed."""
        parts = [(leaf.of(observation), leaf.kind == "other") for leaf in self.observation]
        return b"".join(repr(part).encode() if other else np.asarray(part).tobytes() for part, other in parts)

    def __str__(self) -> str:
        return f"observes {', '.join(map(str, self.observation))}; acts {', '.join(map(str, self.action))}"


def leaves(space: Any, path: tuple[str | int, ...] = ()) -> Iterator[Leaf]:
    """Yield each array or number of a Gymnasium space, depth first through its dicts and tuples."""
    from gymnasium import spaces

    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            yield from leaves(part, (*path, key))
    elif isinstance(space, spaces.Box):
        is_bytes = space.dtype == np.uint8 and (space.low == 0).all() and (space.high == 255).all()
        yield Leaf(path, "bytes" if is_bytes else "box", space.shape)
    elif isinstance(space, spaces.Discrete):
        yield Leaf(path, "discrete", (), (int(space.n),), (int(space.start),))
    elif isinstance(space, spaces.MultiDiscrete):
        counts, starts = (tuple(part.ravel().tolist()) for part in (space.nvec, space.start))
        yield Leaf(path, "discrete", space.shape, counts, starts)
    elif isinstance(space, spaces.MultiBinary):
        yield Leaf(path, "binary", space.shape)
    else:
        yield Leaf(path, "other", ())


def legal_action(action: Any, count: int) -> int:
    """Return the action as an int from 0 to `count` - 1, or raise InputError: compiled rules do not check."""
    try:  # not `suppress`, which would cost time at every step
        if 0 <= (number := int(action)) < count:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"The game has actions 0 to {count - 1}, not {shorten(repr(action), 40)}.")
