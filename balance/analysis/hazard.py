"""Difficulty as the hazard of failing: failures for each minute played.

Unlike a mean score, it is not bent by the step cap: a capped episode adds its time and no failure.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy  # whose slow submodules load only when they are used

from balance.analysis import metrics
from balance.analysis.intervals import CONFIDENCE, Z
from balance.schema import CAPPED, GameInfo

_RESAMPLES = 400
_ENDS = ((1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)
_MANY_FAILURES = 10  # enough to measure their spread
_BUNCHED = 1.5  # times the variance of a Poisson count
_STEPS_FOR_A_MINUTE = 1000  # in a game that does not know its time

Curve = tuple[np.ndarray, np.ndarray]


def won(game: GameInfo, records: np.ndarray) -> np.ndarray:
    """Return whether each episode was won, by its ending or by reaching the winning score.

    Throughout this module, scores in `records` must be signed so that higher is better.
    """
    least = math.inf if game.endings.score is None else game.score.sign * game.endings.score
    return game.endings.won(records["cause"]) | metrics.reached(records["score"], records["cause"], least)


def lost(game: GameInfo, records: np.ndarray) -> np.ndarray:
    """Return whether each episode ended without a win. A capped or crashed one is not lost."""
    return ~(won(game, records) | (records["cause"] == CAPPED) | np.isnan(records["score"]))


def win_share(game: GameInfo, records: np.ndarray) -> np.ndarray:
    """Return the share of (..., episode) records that were won, leaving out those that crashed."""
    return won(game, records).sum(axis=-1) / np.isfinite(records["score"]).sum(axis=-1).clip(1)


def failures(game: GameInfo, records: np.ndarray) -> np.ndarray:
    """Return each episode's failures: the game's own count, such as lives lost, or else 1 for a loss."""
    setbacks = game.endings.setbacks
    return np.nan_to_num(records[setbacks]) if setbacks else lost(game, records).astype(float)


def _minutes(records: np.ndarray) -> np.ndarray:
    seconds = records["seconds"]
    played = np.where(np.isnan(seconds), records["steps"] / _STEPS_FOR_A_MINUTE, seconds / 60)
    return np.where(np.isnan(records["score"]), 0.0, played)


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class Hazards:
    """Failures per minute at each value of a parameter, from (value, seed) episode records."""

    def __init__(self, game: GameInfo, values: np.ndarray, records: np.ndarray) -> None:
        self.values, self._failures, self._minutes = values, failures(game, records), _minutes(records)
        self.counts, self._times = self._failures.sum(axis=1), self._minutes.sum(axis=1).clip(1e-9)
        # Each seed's failures beyond those that its time would give at the overall rate.
        self._excess = self._failures - self._minutes * (self.counts / self._times)[:, None]
        seeds = records.shape[1]
        self._reach = scipy.stats.t.ppf(_ENDS[1], max(seeds - 1, 1)) * math.sqrt(seeds / max(seeds - 1, 1))

    def rate(self, at: int) -> Estimate:
        """Return the failures a minute at the value with this index, with Garwood's exact interval."""
        count, time = self._independent(at)
        low, high = np.nan_to_num(scipy.stats.gamma.ppf(_ENDS, [count, count + 1]) / time).tolist()
        return Estimate(count / time, low, high)

    def ratio(self, at: int, to: int) -> Estimate:
        """Return the failure rate at the parameter value with index `at`, divided by that at `to`."""
        (count, time), (other, other_time) = self._independent(at), self._independent(to)
        value = count / time / (other / other_time)
        if min(self.counts[[at, to]]) >= _MANY_FAILURES:  # the delta method, which gains from shared seeds
            relative = self._excess[at] / self.counts[at] - self._excess[to] / self.counts[to]
            factor = math.exp(self._reach * np.linalg.norm(relative))
            return Estimate(value, value / factor, value * factor)
        # Exact: of all the failures, the share that falls on one side is binomial.
        shares = np.nan_to_num(scipy.stats.beta.ppf(_ENDS, [count, count + 1], [other + 1, other]))
        return Estimate(value, *(shares / (1 - shares) * other_time / time).tolist())

    def _independent(self, at: int) -> tuple[float, float]:
        """Return the failures and the minutes at an index, both divided by any overdispersion."""
        count = self.counts[at]
        dispersion = (self._excess[at] ** 2).sum() / max(count, 1)
        if count >= _MANY_FAILURES or dispersion > _BUNCHED:
            dispersion *= (self._reach / Z) ** 2
        else:
            dispersion = 1
        return float(count / max(dispersion, 1)), float(self._times[at] / max(dispersion, 1))

    @cached_property
    def _logs(self) -> np.ndarray:
        """Log failure rates as (draw, value). Row 0 is observed; the rest are Bayesian bootstrap draws."""
        random = np.random.default_rng(0)
        weights = random.exponential(size=(_RESAMPLES, self._failures.shape[1]))
        # Half a failure more, Jeffreys' prior, leaves doubt about a value at which none was seen.
        counts = weights @ self._failures.T + random.gamma(0.5, size=(_RESAMPLES, len(self.values)))
        drawn = counts / (weights @ self._minutes.T).clip(1e-9)
        return np.log(np.vstack([self.counts.clip(0.5) / self._times, drawn]))

    def value_for(self, factor: float, normal: int, hard_end: int) -> Estimate | None:
        """Estimate the parameter value with `factor` times Normal's failure rate; None if out of range."""
        order = slice(None, None, -1 if hard_end == 0 else 1)
        crossings = []
        for logs in self._logs:
            rising = scipy.optimize.isotonic_regression((logs - logs[normal])[order]).x
            crossings.append(np.interp(math.log(factor), rising, self.values[order], math.nan, math.nan))
        if math.isnan(crossings[0]) or np.isnan(crossings).mean() > 0.2:
            return None
        end = self.values[order][-1 if factor > 1 else 0]
        resampled = np.nan_to_num(crossings, nan=end)  # the first is from the data as seen
        low, high = np.quantile(resampled[1:], _ENDS)
        return Estimate(float(resampled[0]), float(min(low, resampled[0])), float(max(high, resampled[0])))


def survival(lengths: np.ndarray, ended: np.ndarray) -> Curve:
    """Return the Kaplan-Meier curve of (episode,) arrays: lengths, and the share that goes on past each."""
    curve = scipy.stats.ecdf(scipy.stats.CensoredData(lengths[ended], right=lengths[~ended])).sf
    return np.append(0.0, curve.quantiles), np.append(1.0, curve.probabilities)


def length_at(share: float, curve: Curve) -> float:
    """Return the length at which only `share` of games are still going; infinite if the cap came first."""
    past = np.flatnonzero(curve[1] <= share + 1e-12)
    return float(curve[0][past[0]]) if len(past) else math.inf
