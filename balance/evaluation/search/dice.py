"""The random generators that search gives a copy of a game, in place of those that hold its future."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from balance.seeds import seed_globals

KINDS = (np.random.Generator, np.random.RandomState, random.Random)


class Dice:
    """A generator of each kind. Seeding them seeds the global ones too, so use `keeping_globals`."""

    def __init__(self) -> None:
        self.numpy, self._legacy, self.python = (
            np.random.default_rng(0),
            np.random.RandomState(0),
            random.Random(0),
        )

    def seed(self, seed: int) -> None:
        """Start all afresh."""
        seed_globals(seed)
        for number, generator in enumerate((self.numpy, self._legacy, self.python), 1):
            reseed(generator, seed + number)

    def like(self, generator: Any) -> Any:
        """Return ours of the same kind as the game's."""
        if isinstance(generator, np.random.Generator):
            return self.numpy
        return self.python if isinstance(generator, random.Random) else self._legacy

    def position(self) -> object:
        """Return a value that changes whenever any of them, or a global one, is drawn from."""
        legacy = [(at, keys[0]) for _, keys, at, *_ in (self._legacy.get_state(), np.random.get_state())]
        return self.numpy.bit_generator.state, legacy, self.python.getstate(), random.getstate()


def reseed(generator: Any, seed: int) -> None:
    """Give a generator of any of the kinds a new future, in place."""
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed(seed % 2**32)


@contextmanager
def keeping_globals() -> Iterator[None]:
    """Put Python's and NumPy's global generators back after the block."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
