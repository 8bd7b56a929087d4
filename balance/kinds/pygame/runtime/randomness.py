"""Making every source of randomness in a script's playthrough reproducible from one seed."""

import os
import random
from functools import cached_property
from types import ModuleType
from typing import Any

_FUNCTIONS = [name for name in random.__all__ if name[0].islower()]
ROUTED = ("os.urandom", "random._urandom")


class Random(random.Random):
    """A `random.Random` that by default seeds from `os.urandom`, which is patched to be reproducible."""

    def seed(self, a: Any = None, version: int = 2) -> None:
        super().seed(int.from_bytes(os.urandom(8), "little") if a is None else a, version)


class Generators:
    """One playthrough's own seeded `random` module, and a seeded replacement for `os.urandom`."""

    def __init__(self, seed: int) -> None:
        self._seed, generator, self.module = seed, Random(seed), ModuleType("random")
        vars(self.module).update({name: getattr(generator, name) for name in _FUNCTIONS})
        vars(self.module).update(Random=Random, SystemRandom=Random, __all__=random.__all__)
        # `secrets`, `uuid` and NumPy's unseeded generators draw from these.
        self.table = dict.fromkeys(ROUTED, lambda count: self._entropy.randbytes(count))
        # `get_ticks` starts at 0 in every run, but is never the same twice on a real computer.
        self.hooks = {"_balance_vary": lambda ticks: ticks + (f" {seed}" if isinstance(ticks, str) else seed)}

    @cached_property
    def _entropy(self) -> random.Random:
        return random.Random(f"entropy {self._seed}")
