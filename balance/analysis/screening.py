"""A two-level screening design, which finds the parameters that move the score from few episodes."""

import math

import numpy as np
from scipy import linalg, stats

from balance.analysis import summary, variance
from balance.analysis.intervals import Z
from balance.analysis.sensitivity import LITTLE, Influence, Sensitivity

_FALSE_EFFECT = 0.05  # chance of calling any parameter real when none is


def design(count: int) -> np.ndarray:
    """Return the settings to play to screen `count` parameters, as (point, parameter): 0 is low, 1 high.

    It is a folded-over Hadamard matrix, so that no main effect is confounded with a two-way interaction.
    """
    half = linalg.hadamard(max(2 ** math.ceil(math.log2(count)), 4))[:, -count:]
    return (np.concatenate([half, -half]) + 1) / 2


def analyse(names: list[str], points: np.ndarray, scores: np.ndarray) -> Sensitivity:
    """Estimate each parameter's own effect, but no interactions, from (point, seed) scores."""
    with summary.quiet_about_nan():
        scores = np.where(np.isnan(scores), np.nanmean(scores, axis=0), scores)
    scores = scores[:, np.isfinite(scores).all(axis=0)]
    if scores.shape[1] < 2 or not np.ptp(scores, axis=0).any():
        verdict = "unclear" if scores.shape[1] < 2 else "nothing"
        return Sensitivity([Influence(name, 0.0, 0.0, 1.0, 0, verdict) for name in names], None)
    by_seed = (2 * points - 1).T @ variance.normal_scores(scores) / len(points)  # parameter, seed
    effects, seeds = by_seed.mean(axis=1), by_seed.shape[1]
    own = by_seed.var(axis=1, ddof=1) / seeds
    errors = np.sqrt(np.maximum(own, own.mean()))  # a few seeds may agree by chance
    threshold = stats.t.isf(_FALSE_EFFECT / 2 / len(names), len(names) * (seeds - 1))
    caused = max(float((effects**2 - errors**2).clip(0).sum()), float(errors.mean()) ** 2, 1e-12)
    influences = []
    for name, effect, error in zip(names, effects.tolist(), errors.tolist(), strict=True):
        squares = effect**2 - error**2, max(abs(effect) - Z * error, 0) ** 2, (abs(effect) + Z * error) ** 2
        share, low, high = np.clip(np.divide(squares, caused), 0, 1).tolist()
        direction = int(np.sign(effect)) * (abs(effect) > threshold * error)
        verdict = "matters" if direction and share >= LITTLE else "little" if high < 2 * LITTLE else "unclear"
        influences.append(Influence(name, share, min(low, share), high, int(direction), verdict))
    return Sensitivity(sorted(influences, key=lambda each: (each.verdict != "matters", -each.total)), None)
