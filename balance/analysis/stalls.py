"""Finding a stall: a long stretch in which an agent is rewarded without scoring.

The game's own process imports this file, so it loads no library of statistics.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

SHORTEST = 100  # steps of a stall
_LONG = 6  # a stall lasts this many times the usual wait for a point


class Stretch(NamedTuple):
    """A part of an episode, from one change of the score to the next or to the end."""

    steps: int
    reward: float
    late_reward: float  # in its second half
    scores: bool  # it ends with a change of the score
    seed: int


class Stall(NamedTuple):
    """A long part of an episode in which the agent collects reward without scoring.

    For comparison, it also has the usual number of steps and reward between two points.
    """

    stretch: Stretch
    usual_steps: float
    usual_reward: float


def best_paid(stretches: Sequence[Stretch]) -> Stall | None:
    """Return the most rewarded long stretch in which the agent farmed reward without scoring, or None."""
    usual = [(part.steps, part.reward) for part in stretches if part.scores]
    steps, reward = np.median(usual, axis=0).tolist() if usual else (0.0, 0.0)
    long = [part for part in stretches if part.steps >= max(_LONG * steps, SHORTEST) and not part.scores]
    # Reward for coming nearer stops once the agent is near. Farmed reward keeps coming.
    paid = [part for part in long if part.late_reward > max(reward, 0.0) / 2]
    return Stall(max(paid, key=lambda part: part.reward), steps, reward) if paid else None
