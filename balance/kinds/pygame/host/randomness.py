"""The random numbers of one run, all of which follow its seed."""

import random
from types import ModuleType
from typing import Any

_FUNCTIONS = [name for name in random.__all__ if name[0].islower()]


class Generators:
    """A `random` module that starts as after `random.seed(seed)`, and stand-ins for the system's entropy."""

    def __init__(self, seed: int) -> None:
        entropy = random.Random(f"entropy {seed}")

        class Random(random.Random):
            def seed(self, a: Any = None, version: int = 2) -> None:
                super().seed(entropy.getrandbits(64) if a is None else a, version)

        generator, self.module = Random(seed), ModuleType("random")
        vars(self.module).update({name: getattr(generator, name) for name in _FUNCTIONS})
        vars(self.module).update(Random=Random, SystemRandom=Random, __all__=random.__all__)
        # `secrets`, `uuid` and NumPy's unseeded generators draw from these.
        self.table = dict.fromkeys(ROUTED, entropy.randbytes)


ROUTED = ("os.urandom", "random._urandom")
