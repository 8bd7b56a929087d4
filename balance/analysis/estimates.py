"""Means and paired differences of scores, with intervals that allow for games whose result is unknown."""

from typing import Any, NamedTuple

import numpy as np

from balance.analysis import intervals

Estimate = tuple[float, float, float]  # with the low and high ends of its interval


def corrected(count: int) -> float:
    """Return the confidence that each of `count` intervals needs for 95% overall, by Bonferroni's rule."""
    return 1 - (1 - intervals.CONFIDENCE) / max(count, 1)


class Scores(NamedTuple):
    """Games' scores, with a mask of the games that crashed or were stopped, whose result is unknown.

    Higher scores are better. Statistics ignore NaN scores.
    """

    values: np.ndarray
    is_unknown: np.ndarray  # the game counts, but failed or was stopped, so it might have ended in any way

    @classmethod
    def known(cls, values: np.ndarray) -> "Scores":
        """Wrap an array of scores from games that all finished, so that none is masked as unknown."""
        return cls(values, np.zeros(values.shape, bool))

    def at(self, index: Any) -> "Scores":
        """Return the scores that a NumPy index selects."""
        return Scores(self.values[index], self.is_unknown[index])

    def filled(self, value: float) -> np.ndarray:
        """Return the scores as a flat array, with `value` in place of each unknown score."""
        return np.where(self.is_unknown, value, self.values).ravel()


def mean(scores: Scores, bounds: intervals.Bounds, confidence: float = intervals.CONFIDENCE) -> Estimate:
    """Return the mean score, with an interval that allows for any result in the unfinished games."""
    rows = (scores.filled(value) for value in (np.nan, *_extremes(bounds, scores)))
    with intervals.quiet_about_nan():
        return _joined(*(_closed(intervals.of_scores(row, bounds, confidence), row) for row in rows))


def difference(
    first: Scores, second: Scores, bounds: intervals.Bounds, confidence: float = intervals.CONFIDENCE
) -> Estimate:
    """Return the mean of `first - second`, paired by seed, with its interval.

    The interval allows for any result in the games that crashed or were stopped.
    """
    least, most = _extremes(bounds, first, second)
    pairs = ((first.filled(a), second.filled(b)) for a, b in ((np.nan, np.nan), (least, most), (most, least)))
    with intervals.quiet_about_nan():
        found = [_closed(intervals.of_differences(a, b, bounds, confidence), a - b) for a, b in pairs]
    return _joined(*found)


def _extremes(bounds: intervals.Bounds, *samples: Scores) -> intervals.Bounds:
    """Return `bounds` if they are finite, and otherwise the lowest and the highest score seen."""
    seen = np.concatenate([each.values[np.isfinite(each.values)] for each in samples])
    return bounds if np.isfinite(bounds).all() or not len(seen) else (seen.min(), seen.max())


def _closed(found: intervals.Estimates, values: np.ndarray) -> Estimate:
    """Return the estimate as floats, with an interval of zero width if several values are all equal."""
    middle, low, high = map(float, found)
    return (middle,) * 3 if np.isnan(low) and np.isfinite(values).sum() > 1 else (middle, low, high)


def _joined(known: Estimate, worst: Estimate, best: Estimate) -> Estimate:
    return known[0], worst[1], best[2]
