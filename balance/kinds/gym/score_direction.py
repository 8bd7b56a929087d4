"""Guessing whether a lower score is better, from how the game's own reward follows the score."""

import numpy as np

_FEWEST = 5  # steps or episodes of each sort


def is_paid_less_for_more(episodes: list[np.ndarray]) -> bool:
    """Return whether the reward clearly falls as the score rises.

    Each episode is a (step, 2) array of the change in score and the reward.
    """
    # The last step's reward is for the ending, whatever the score.
    rises, rewards = np.concatenate([np.zeros((0, 2)), *(steps[:-1] for steps in episodes)]).T
    with_rise, without = rewards[rises > 0], rewards[rises <= 0]
    if len(with_rise) >= _FEWEST:
        usual = min(float(np.median(without)), 0.0) if len(without) >= _FEWEST else 0.0
        return bool((with_rise < usual).mean() > 0.9)
    if len(episodes) < _FEWEST:
        return False
    scores, returns = np.array([steps.sum(axis=0) for steps in episodes]).T  # it is given only at the end
    return bool(np.ptp(scores) and np.ptp(returns) and np.corrcoef(scores, returns)[0, 1] < -0.9)
