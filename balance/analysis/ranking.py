"""Intervals for comparing algorithms, which cover the variation between trainings and between episodes."""

import math
from collections.abc import Sequence

import numpy as np
import scipy  # which imports `stats` on first use

from balance.analysis.intervals import CONFIDENCE


def overall_interval(games: Sequence[np.ndarray]) -> tuple[float, float, float]:
    """Return the mean over games, low and high, from a (training seed, episode) array for each game.

    Training seeds and episode seeds are crossed random effects. Their mean squares give the variance of
    each game's mean, and Satterthwaite's rule the degrees of freedom, which statsmodels' mixed models lack.
    A bootstrap over three seeds would be far too narrow. With one seed the interval covers episodes only.
    """
    mean = float(np.mean([scores.mean() for scores in games]))
    if any(scores.shape[1] < 2 for scores in games):
        return mean, math.nan, math.nan
    parts = []  # shares of the variance, each with its degrees of freedom
    for scores in games:
        seeds, episodes = scores.shape
        by_episode = scores.mean(axis=0).var(ddof=1) / episodes
        if seeds > 1:
            residuals = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True) + scores.mean()
            counted_twice = (residuals**2).sum() / ((seeds - 1) * (episodes - 1)) / scores.size
            by_episode = max(by_episode - counted_twice, 0.0)
            parts.append((scores.mean(axis=1).var(ddof=1) / seeds, seeds - 1))
        parts.append((by_episode, episodes - 1))
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return mean, mean, mean
    freedom = variance**2 / sum(part**2 / count for part, count in parts)
    low, high = scipy.stats.t.interval(CONFIDENCE, freedom, mean, math.sqrt(variance) / len(games))
    return mean, float(low), float(high)
