"""Fresh random generators for tree search's copies of a game, so that it cannot foresee the real draws."""

import random
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from balance.seeds import seed_globals

# Named here, since `tape` stands in for the modules' own names at times.
KINDS = _MODERN, _LEGACY, _PYTHON = np.random.Generator, np.random.RandomState, random.Random
_MAX_DEPTH = 6


class Generators:
    """A NumPy Generator, a RandomState and a `random.Random`, to replace those inside copies of a game."""

    def __init__(self) -> None:
        self.numpy, self._legacy = np.random.default_rng(0), np.random.RandomState(0)
        self.python = random.Random(0)

    def seed(self, seed: int) -> None:
        """Seed these generators, and also Python's and NumPy's global ones."""
        seed_globals(seed)
        for number, generator in enumerate((self.numpy, self._legacy, self.python), 1):
            _reseed(generator, seed + number)

    def like(self, generator: Any) -> Any:
        """Return the one of these generators that is of the same kind as `generator`."""
        if isinstance(generator, _MODERN):
            return self.numpy
        return self.python if isinstance(generator, _PYTHON) else self._legacy

    def position(self) -> object:
        """Return a value that changes whenever one of these generators, or a global one, is drawn from."""
        legacy = [(at, keys[0]) for _, keys, at, *_ in (self._legacy.get_state(), np.random.get_state())]
        return self.numpy.bit_generator.state, legacy, self.python.getstate(), random.getstate()


def reseed_all(game: Any, random_seed: Callable[[], int]) -> None:
    """Reseed the global generators and every generator inside `game`, each with a seed from `random_seed`."""
    seed_globals(random_seed())
    for generator in _generators(game, _MAX_DEPTH, set()):
        _reseed(generator, random_seed())


def _generators(holder: Any, depth: int, visited: set[int]) -> Iterator[Any]:
    if isinstance(holder, KINDS):
        yield holder
    elif depth and id(holder) not in visited and not isinstance(holder, type | FunctionType | ModuleType):
        visited.add(id(holder))
        members = holder if isinstance(holder, dict) else getattr(holder, "__dict__", {})
        for part in holder if isinstance(holder, list | tuple | deque) else members.values():
            yield from _generators(part, depth - 1, visited)


def _reseed(generator: Any, seed: int) -> None:
    if isinstance(generator, _MODERN):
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
