"""Skill or luck: how the variance of scores divides between who plays, the level, and slips on the day."""

from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Shares:
    """The shares of the variance in scores, which add to 1."""

    skill: float
    level: float  # with a level's suiting one kind of player more than another
    slips: float


def normal_scores(scores: np.ndarray) -> np.ndarray:
    """Replace scores of any shape by their ranks on a bell curve, to tame very long games. NaN stays."""
    ranks = stats.rankdata(scores, axis=None, nan_policy="omit").reshape(scores.shape)
    return stats.norm.ppf((ranks - 0.5) / np.isfinite(scores).sum())


def level_share(scores: np.ndarray) -> tuple[float, float, float]:
    """Return the intraclass correlation of (level, attempt) scores, and the ends of its F interval."""
    levels, attempts = scores.shape
    between, within = attempts * scores.mean(axis=1).var(ddof=1), scores.var(axis=1, ddof=1).mean()
    if within < 1e-12:
        return (float(between > 1e-12),) * 3
    bounds = stats.f.ppf([0.975, 0.025], levels - 1, levels * (attempts - 1))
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
