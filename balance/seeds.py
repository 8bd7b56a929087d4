"""Which episode seeds serve which purpose.

The ranges are disjoint, so no episode of a sweep has helped to train or choose an agent. All stay below
2**32, which some games require.
"""

import random

import numpy as np

from balance.errors import InputError

MAX_EPISODES = 1_000_000
MAX_SEED = 2**31 - 1
TRAINING = range(2**31, 2**31 + 2**30)
RECORDED = 2**32 - 1  # stands for the designer's recorded game, in training
OPPONENT = 2**48  # added to an episode's seed for all that the second player draws, and again for a third
_VALIDATION_START = TRAINING.stop


def sweep_seeds(seed: int, episodes: int) -> np.ndarray:
    """Return a sweep's episode seeds: 0, 1, 2... for `seed` 0, from 1,000,000 for `seed` 1, and so on."""
    return (seed * MAX_EPISODES + np.arange(episodes, dtype=np.int64)) % (MAX_SEED + 1)


def validation_seeds(episodes: int) -> np.ndarray:
    """Return the episode seeds on which agents are checked and chosen."""
    return _VALIDATION_START + np.arange(episodes, dtype=np.int64)


def seed_globals(seed: int) -> None:
    """Seed Python's and NumPy's global generators, which many games use in place of their own."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


def require_episode_seed(seed: int) -> int:
    """Return the seed. Raises InputError unless it is from 0 to 2**32 - 1."""
    if not 0 <= seed < 2**32:
        raise InputError(f"An episode's seed must be from 0 to {2**32 - 1:,}, not {seed}.")
    return seed
