"""Replaying episodes of a user's game to see why and where each ended.

The game's own process imports this file, so its imports must stay light.
"""

import numpy as np

from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.game.episode import Episode, LastMoment
from balance.params import Values

_MOST_EPISODES, _MOST_STEPS = 100, 30_000


def of(setup: Setup, cell: Values, records: np.ndarray, seeds: np.ndarray) -> dict[int, LastMoment]:
    """Replay some of the episodes in `records`, and return why and where each ended, keyed by its index."""
    scored = seeds[np.isfinite(records["score"])][:_MOST_EPISODES]
    told, _ = general.inspect_episodes(setup, cell, scored.tolist(), _last_moment, _MOST_STEPS)
    return {int(seed - seeds[0]): moment for seed, moment in told}


def _last_moment(episode: Episode) -> tuple[int, LastMoment]:
    return episode.seed, episode.play_to_last_moment()
