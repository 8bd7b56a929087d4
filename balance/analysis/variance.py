"""How the variance of scores divides between the player's skill, the level, and chance within a level."""

from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Shares:
    """The shares of the variance in scores that are due to skill, to the level, and to players' slips."""

    skill: float
    level: float  # with a level's suiting one kind of player more than another
    slips: float


def normal_scores(scores: np.ndarray) -> np.ndarray:
    """Replace scores by the normal quantiles of their ranks, which tames outliers. NaN stays NaN."""
    ranks = stats.rankdata(scores, axis=None, nan_policy="omit").reshape(scores.shape)
    return stats.norm.ppf((ranks - 0.5) / np.isfinite(scores).sum())


def level_share(scores: np.ndarray) -> tuple[float, float, float]:
    """Return the intraclass correlation of (level, attempt) scores, and the ends of its F interval."""
    levels, attempts = scores.shape
    spreads = np.array([(scores.mean(axis=1) - scores.mean()) ** 2, scores.var(axis=1, ddof=1)])
    between, within = attempts * spreads[0].sum() / (levels - 1), spreads[1].mean()
    if within < 1e-12:  # slips may yet matter, in a share of levels too small to have been met
        return (1.0, 0.025 ** (1 / levels), 1.0) if between > 1e-12 else (0.0, 0.0, 1.0)
    # The F interval is for bell curves. If a few levels hold the variance, as with rare wins, they tell less.
    freedom = np.array([levels - 1, levels * (attempts - 1)])
    parts = spreads / spreads.sum(axis=1, keepdims=True).clip(1e-12) - 1 / levels
    doubt = max((parts**2).sum(), ((parts[0] - parts[1]) ** 2).sum())  # the variance of log(between / within)
    bounds = stats.f.ppf([0.975, 0.025], *freedom / max(doubt / (2 / freedom).sum(), 1))
    ratios = between / within / np.array([1.0, *bounds])
    share, low, high = ((ratios - 1) / (ratios + attempts - 1)).clip(0, 1).tolist()
    return share, low, high


def shares(scores: np.ndarray) -> Shares:
    """Divide the variance of (player, level, attempt) scores, taking each player to be equally common."""
    slips = scores.var(axis=2, ddof=1).mean()
    level = max(scores.mean(axis=2).var(axis=1, ddof=1).mean() - slips / scores.shape[2], 0.0)
    skill = scores.mean(axis=(1, 2)).var()
    total = skill + level + slips or 1.0
    return Shares(float(skill / total), float(level / total), float(slips / total))
