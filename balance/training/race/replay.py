"""Replay buffers, from which DQN learns. They hold the latest steps that any candidate has played."""

from collections.abc import Iterable

import numpy as np

from balance.training.race.actor import Rollout
from balance.training.race.route import Route

_MOST_ROWS, _MOST_BYTES = 600_000, 200_000_000


class Replay:
    """A ring buffer of rollout steps. Each rollout's end is marked, so n-step targets do not cross it."""

    def __init__(self, like: Rollout) -> None:
        self._capacity = min(_MOST_ROWS, _MOST_BYTES // like.observations[0].nbytes)
        self.rows = Rollout(*(np.zeros((self._capacity, *part.shape[1:]), part.dtype) for part in like))
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, rollout: Rollout) -> None:
        """Add a rollout's rows, overwriting the oldest."""
        places = (self._added + np.arange(len(rollout.kinds))) % self._capacity
        for kept, part in zip(self.rows, rollout, strict=True):
            kept[places] = part
        self._added += len(places)

    def sample(self, random: np.random.Generator, count: int, length: int) -> np.ndarray:
        """Return the indices of `count` random sequences of consecutive rows, shaped (count, length)."""
        return (random.integers(len(self), size=(count, 1)) + np.arange(length)) % len(self)


class Replays(dict[int, Replay]):
    """Replay buffers keyed by action repeat: the number of steps for which each action is held."""

    def __init__(self, repeats: Iterable[int]) -> None:
        self._repeats, self.route = set(repeats), Route()

    def add(self, repeat: int, rollout: Rollout) -> None:
        """Store a rollout in the buffer for action repeat `repeat`, if a DQN learner needs that buffer."""
        self.route.add(rollout.places)
        if repeat in self._repeats:
            if repeat not in self:
                self[repeat] = Replay(rollout)
            self[repeat].add(rollout)
