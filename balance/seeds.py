"""Which episode seeds serve which purpose.

The ranges are disjoint, so no episode of a sweep has helped to train or choose an agent. All stay below
2**32, which some games require.
"""

import numpy as np

from balance.errors import InputError

MAX_EPISODES = 1_000_000
MAX_SEED = 2**31 - 1
TRAINING = range(2**31, 2**31 + 2**30)
_VALIDATION_START = TRAINING.stop


def sweep_seeds(seed: int, episodes: int) -> np.ndarray:
    """Seed 0 gives 0, 1, 2...; the next seed starts a million further on, so it shares no episode."""
    return (seed * MAX_EPISODES + np.arange(episodes, dtype=np.int64)) % (MAX_SEED + 1)


def validation_seeds(episodes: int) -> np.ndarray:
    return _VALIDATION_START + np.arange(episodes, dtype=np.int64)


def require_episode_seed(seed: int) -> int:
    if not 0 <= seed < 2**32:
        raise InputError(f"An episode's seed must be from 0 to {2**32 - 1:,}, not {seed}.")
    return seed
