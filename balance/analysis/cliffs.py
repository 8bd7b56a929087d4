"""Finding the parameter value at which the score has fallen half way, and whether the fall is steep."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # whose slow submodules load only when they are used

from balance.analysis import agent_spread, summary

_CLEAR = 0.999  # confidence that there is a fall at all
_MATERIAL = 0.3  # of the score; a smaller fall has no half-way point worth naming
_STEEP = 0.25  # a cliff loses the middle half of its height within this share of its value
_RESOLVED = 0.35  # of the fall; across a larger step between two values, a straight line cannot be trusted
_FINE = 50  # points tested between two values


@dataclass(frozen=True)
class Cliff:
    """The parameter value at which the score is midway between its high and low ends, with a 95% interval."""

    value: float
    low: float
    high: float
    is_steep: bool
    between: tuple[float, float]  # the values played on either side of it
    is_resolved: bool  # the two values of `between` are close enough to interpolate between
    top: float  # mean scores at the easy and the hard end
    bottom: float
    extent: tuple[float, float]  # the values between which nearly all of the fall comes


class _Fall(NamedTuple):
    """A monotone fit of mean scores, and the values at which it has a quarter, half and three quarters."""

    rising: np.ndarray  # less the score that is midway between the two ends
    first: float
    half: float
    third: float

    @property
    def is_steep(self) -> bool:
        return abs(self.third - self.first) <= _STEEP * abs(self.half)


def _fall(values: np.ndarray, scores: np.ndarray) -> _Fall | None:
    if min(scores.shape) < 2:
        return None
    fall, least, _ = summary.mean_interval(scores[-1] - scores[0], _CLEAR)
    if not fall > _MATERIAL * np.abs(scores.mean(axis=1)).max() or least <= 0:
        return None
    rising = isotonic((scores - (scores[0] + scores[-1]) / 2).mean(axis=1))
    return _Fall(rising, *(float(np.interp(share * fall, rising, values)) for share in (-0.25, 0, 0.25)))


def isotonic(numbers: np.ndarray) -> np.ndarray:
    """Return the nearest non-decreasing sequence. SciPy's own would slow every sweep by its import."""
    totals: list[float] = []
    counts: list[int] = []
    for total in numbers.tolist():
        count = 1
        while totals and totals[-1] / counts[-1] >= total / count:
            total, count = total + totals.pop(), count + counts.pop()
        totals.append(total)
        counts.append(count)
    return np.repeat(np.divide(totals, counts), counts)


def is_steep(values: np.ndarray, scores: np.ndarray) -> bool:
    """Return whether the score falls clearly and steeply. The arguments are as for `locate`."""
    found = _fall(values, scores[:, np.isfinite(scores).all(axis=0)])
    return found is not None and found.is_steep


def locate(values: np.ndarray, scores: np.ndarray, members: np.ndarray | None = None) -> Cliff | None:
    """Find the parameter value at which the score has fallen half way; None if it hardly falls.

    `values` run from hard to easy, and `scores` has the shape (value, seed). Pass `members`, the agent that
    played each seed, to widen the result's confidence interval for differences between agents.
    """
    is_whole = np.isfinite(scores).all(axis=0)
    if not (found := _fall(values, scores := scores[:, is_whole])):
        return None
    means, (rising, first, half, third) = scores.mean(axis=1), found
    fall, above = means[-1] - means[0], scores - (scores[0] + scores[-1]) / 2
    upper = int(np.clip(np.searchsorted(rising, 0), 1, len(values) - 1))
    between = float(values[upper - 1]), float(values[upper])

    fine = np.linspace(0, len(values) - 1, _FINE * (len(values) - 1) + 1)
    lower = np.minimum(fine.astype(int), len(values) - 2)
    share = (fine - lower)[:, None]
    blended = above[lower] * (1 - share) + above[lower + 1] * share
    pooled = summary.mean_interval(blended)
    _, lows, highs = pooled if members is None else agent_spread.of_turns(pooled, blended, members[is_whole])
    within = fine[(lows <= 0) & (highs >= 0)]
    edges = np.interp([*(within - 0.5 / _FINE), *(within + 0.5 / _FINE)], np.arange(len(values)), values)
    # Straight lines between the values cut the profile's corners; a smooth curve shows by about how much.
    along = np.linspace(*between, 10 * _FINE)
    curve = scipy.interpolate.pchip_interpolate(np.sort(values), rising[np.argsort(values)], along)
    bend = float(np.interp(0, curve, along)) - half
    possible = [half, half + bend, *edges, *(edges + bend)]
    is_resolved = bool(rising[upper] - rising[upper - 1] <= _RESOLVED * fall)
    possible += [] if is_resolved else between
    low, high, width = min(possible), max(possible), abs(third - first)
    extent = min(low, half - width), max(high, half + width)
    return Cliff(half, low, high, found.is_steep, between, is_resolved, means[-1], means[0], extent)
