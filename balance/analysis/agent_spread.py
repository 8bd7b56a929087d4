"""Prediction intervals for the mean score that another well-trained agent would get.

They come from a panel: several separately trained agents that all play the game well. Agents' true means are
taken to be normal about a common one. Their spread is inferred from how far the panel's means lie apart
beyond sampling error. A bootstrap over agents would be too narrow: it cannot reach past the best and worst of
four agents, and a fifth falls between them only three times in five.
"""

import numpy as np
from scipy import special

from balance.analysis import intervals
from balance.analysis.intervals import CONFIDENCE, UNBOUNDED, Bounds, Estimates, Z, quiet_about_nan

# The spread's prior is half-normal. Its scale is these shares of an episode's spread and of the one seen.
_OF_EPISODES, _OF_SEEN = 0.2, 1.5
_SPREADS = np.linspace(0.05, 3.55, 36)  # in that scale
_BISECTIONS = 14
NEW_RUN_EPISODES = 100  # a sweep's default
_OF_SCORE = 0.6  # agents' scores differ by a share of their size, however steady each agent is


def widened(
    estimates: Estimates,
    means: np.ndarray,
    noise: np.ndarray,
    episode_spread: np.ndarray,
    bounds: Bounds = UNBOUNDED,
    confidence: float = CONFIDENCE,
) -> Estimates:
    """Widen the intervals of estimates pooled over several agents, to allow for how much agents differ.

    `means` has each agent's mean on its last axis, and `noise` is the sampling variance of one such mean.
    `confidence` is the level of the intervals passed in; the allowance added is always at 95%.
    """
    mean, low, high = estimates
    count = np.isfinite(means).sum(axis=-1)
    with quiet_about_nan():
        seen, noise = np.nan_to_num(np.nanvar(means, axis=-1, ddof=1)), np.nan_to_num(noise)
        beyond_noise = np.sqrt((seen - noise).clip(0))
        scale = np.hypot(_OF_EPISODES * np.nan_to_num(episode_spread), _OF_SEEN * beyond_noise)
        variances = (scale[..., None] * _SPREADS) ** 2
        total = variances + noise[..., None]
        log_weights = -((count - 1)[..., None] * (np.log(total) + seen[..., None] / total) + _SPREADS**2) / 2
        weights = special.softmax(log_weights, axis=-1)
        below, above = np.nan_to_num(mean - low), np.nan_to_num(high - mean)
        sampling = (below + above) / 2 / special.ndtri((1 + confidence) / 2)
        errors = np.sqrt(sampling[..., None] ** 2 + variances * (1 + 1 / count)[..., None])
        least, most = Z * errors[..., 0], Z * errors[..., -1]
        for _ in range(_BISECTIONS):
            reach = np.sqrt(least * most)
            is_enough = (weights * special.ndtr(reach[..., None] / errors)).sum(axis=-1) >= special.ndtr(Z)
            least, most = np.where(is_enough, least, reach), np.where(is_enough, reach, most)
        extra = np.sqrt((most**2 - (Z * sampling) ** 2).clip(0))
        ends = (mean - np.hypot(below, extra)).clip(*bounds), (mean + np.hypot(above, extra)).clip(*bounds)
    return mean, np.where(scale > 0, ends[0], low), np.where(scale > 0, ends[1], high)


def of_turns(
    estimates: Estimates,
    values: np.ndarray,
    members: np.ndarray,
    bounds: Bounds = UNBOUNDED,
    confidence: float = CONFIDENCE,
    is_median: bool = False,
) -> Estimates:
    """Widen the intervals of `estimates` to allow for differences between the agents that played.

    `values` are (..., episode), and `members` has the index of the agent that played each episode.
    """
    if len(np.unique(members)) < 2:
        return estimates
    return widened(_arrays(estimates), *_by_member(values, members, is_median), bounds, confidence)


def of_new_run(
    estimates: Estimates, values: np.ndarray, members: np.ndarray | None, bounds: Bounds, is_median: bool
) -> tuple[float, float, float]:
    """Return a mean or median with a 95% prediction interval for what a repeat of the run would measure.

    The repeat has its own sampling error. If `members`, the agent that played each episode, is given, the
    interval also allows for the repeat using a different agent, even if only one played here.
    """
    mean, low, high = _arrays(estimates)
    growth = np.sqrt(1 + np.isfinite(values).sum() / NEW_RUN_EPISODES)
    low, high = mean - growth * np.nan_to_num(mean - low), mean + growth * np.nan_to_num(high - mean)
    is_open = not np.isfinite(bounds[1] - bounds[0])
    if members is not None:
        means, noise, spread = _by_member(values, members, is_median)
        spread = _OF_SCORE * np.maximum(spread, abs(mean)) if is_open and spread > 0 else spread
        _, low, high = widened((mean, low, high), means, noise, spread)
    if is_open and mean and not np.nanmin(values) < 0 < np.nanmax(values):  # then errors are ratios
        reach = (high - low) / 2 / mean
        low, high = mean * np.exp(-reach), mean * np.exp(reach)
    return float(mean), float(np.clip(low, *bounds)), float(np.clip(high, *bounds))


def _by_member(values: np.ndarray, members: np.ndarray, is_median: bool) -> Estimates:
    """Return the agents' means, the sampling variance of a mean, and the standard deviation of episodes."""
    groups = [values[..., members == member] for member in np.unique(members)]
    with quiet_about_nan():
        means = np.stack([(np.nanmedian if is_median else np.nanmean)(each, axis=-1) for each in groups], -1)
        variance = np.nanmean([np.nanvar(each, axis=-1, ddof=1) for each in groups], axis=0)
        noise = variance * np.mean([1 / np.isfinite(each).sum(axis=-1).clip(1) for each in groups], axis=0)
    return means, noise * (np.pi / 2 if is_median else 1), np.sqrt(variance)


def of_agents(values: np.ndarray, bounds: Bounds = UNBOUNDED) -> Estimates:
    """Average (..., agent, episode) values, with prediction intervals for a further agent's mean.

    All the agents must have played the same seeds.
    """
    with quiet_about_nan():
        by_seed = np.nanmean(values, axis=-2)
        apart, count = values - by_seed[..., None, :], values.shape[-2]
        noise = np.nanvar(apart, axis=-1, ddof=1).sum(axis=-1) / (count - 1) / values.shape[-1]
        spread = np.sqrt(np.nanvar(values, axis=-1, ddof=1).mean(axis=-1))
        means = np.nanmean(values, axis=-1)
    bounds = intervals.bounds_of(values, bounds)
    return widened(intervals.within(by_seed, bounds), means, noise, spread, bounds)


def _arrays(estimates: Estimates) -> Estimates:
    mean, low, high = map(np.asarray, estimates)
    return mean, low, high
