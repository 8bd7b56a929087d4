"""Fitting a monotone curve of a metric against a parameter, and picking Easy and Hard scores from it."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

from balance.analysis.cliffs import Cliff
from balance.analysis.scales import Scale

_FALSE_SLOPE = 0.005  # significance level; low, since the two ends that are tested were picked as extremes
_APART = 1.5  # standard errors by which neighbours must differ to stay unpooled
_USUAL_RATIO, _LEAST_RATIO = 2.5, 1.2  # between the scores of neighbouring presets
# Where ratios make no sense, a step is a share of the lead over random play, or of an episode's spread.
_USUAL_LEAD, _LEAST_SPREAD = 0.5, 0.2
_OF_ROOM = 0.8  # share of the way to the curve's end that a step may take
_CLEARANCE = 0.1  # share of the way from a cliff back to Normal that presets keep clear of
_LINEAR = Scale()


class Curve:
    """An isotonic, piecewise-linear fit of a metric against a position, such as a parameter's value."""

    def __init__(self, along: Scale = _LINEAR, scale: Scale = _LINEAR, direction: int = 0) -> None:
        """Start an empty curve, which interpolates with x on the scale `along` and y on `scale`.

        `direction` is 1 if the metric rises with the position, -1 if it falls, and 0 if it is flat.
        """
        self.along, self.scale, self.direction = along, scale, direction
        self.samples: dict[float, np.ndarray] = {}  # each position's (episode,) values; NaN where one failed
        self._points: list[tuple[float, float, float, float]] = []

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest position with an estimate."""
        return min(self.samples), max(self.samples)

    def add(self, position: float, estimate: float, values: np.ndarray) -> None:
        """Add the metric's estimate at a position, with the (episode,) values that gave it."""
        self.samples[position] = np.append(self.samples.get(position, ()), values)
        if count := np.isfinite(values).sum():
            self._points.append((position, estimate, count, float(np.nanvar(values))))

    def scored_at(self, position: float) -> np.ndarray:
        """Return the metric's value in each episode played at `position`, leaving out those that crashed."""
        values = self.samples[position]
        return values[np.isfinite(values)]

    def _fit(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the scaled x and y of the isotonic fit's points, with y negated if the curve falls.

        Neighbours are pooled if they are out of order or differ only by sampling error, since a segment
        between them could have any slope.
        """
        positions, estimates, counts, variances = np.array(sorted(self._points)).T
        blocks = np.column_stack([np.ones_like(counts), self.along.to(positions), estimates, variances])
        blocks = blocks * counts[:, None]  # sums over episodes
        while True:
            counts, (places, estimates, variances) = blocks[:, 0], (blocks[:, 1:] / blocks[:, :1]).T
            error = np.sqrt(variances[:-1] / counts[:-1] + variances[1:] / counts[1:])
            rises = self.direction * np.diff(estimates) / np.maximum(error, 1e-12)
            rises[np.isclose(places[:-1], places[1:], rtol=1e-12)] = -np.inf
            if not len(rises) or rises.min() > _APART:
                return places, self.direction * self.scale.to(estimates)
            first = int(rises.argmin())
            blocks = np.add.reduceat(blocks, np.delete(np.arange(len(blocks)), first + 1))

    def at(self, position: float) -> float:
        """Return the metric at a position."""
        if not self.direction:
            _, estimates, counts, _ = np.array(self._points).T
            return float(np.average(estimates, weights=counts))
        return float(self.scale.back(self.direction * np.interp(self.along.to(position), *self._fit())))

    def position_of(self, target: float) -> float:
        """Return where the metric meets a target; plus or minus infinity if that is beyond an end."""
        places, levels = self._fit()
        place = np.interp(self.direction * self.scale.to(target), levels, places, -math.inf, math.inf)
        return float(self.along.back(place))


def monotone_stretch(means: np.ndarray, normal: int, easy_side: int) -> slice:
    """Return the slice of `means` that runs between the hardest and the easiest parameter value.

    Its ends are the lowest mean on the hard side of index `normal`, and the highest on the easy side.
    `easy_side` is 1 if higher indices are meant to be easier, and -1 if lower ones are.
    """
    means = np.where(np.isnan(means), means[normal], means)
    up, down = means[normal:] * easy_side, means[normal::-1] * easy_side
    return slice(normal - int(down.argmin()), normal + int(up.argmax()) + 1)


def direction_of(first: np.ndarray, last: np.ndarray, risk: float = _FALSE_SLOPE) -> int:
    """Return 1 if the last (episode,) values are surely above the first, -1 if below, and else 0."""
    first, last = first[np.isfinite(first)], last[np.isfinite(last)]
    if min(len(first), len(last)) < 2:
        return 0
    ranks = stats.mannwhitneyu(last, first, method="asymptotic")
    return int(np.sign(ranks.statistic - len(first) * len(last) / 2)) if ranks.pvalue < risk else 0


def is_cramped(curve: Curve, normal: float) -> bool:
    """Return whether the curve is too flat for Easy, Normal and Hard scores a factor of 2.5 apart."""
    middle, *ends = curve.scale.to([curve.at(position) for position in (normal, *curve.ends)])
    return bool(curve.scale.knee and _OF_ROOM * np.abs(ends - middle).min() < math.log(_USUAL_RATIO))


def ladder(
    curve: Curve, normal: float, cliffs: Sequence[Cliff], lead: float, spread: float, sign: int = 1
) -> dict[str, float]:
    """Propose target scores for Easy and Hard, equally far above and below Normal's score on `curve`.

    A preset is left out if the curve has no room for it. Both avoid any sudden drop in score (`cliffs`) that
    Normal is not on. `lead` is how far Normal's score is ahead of random play, `spread` is its episodes'
    standard deviation, and `sign` is -1 if a lower score is better.
    """
    (low, high), scale = curve.ends, curve.scale
    for cliff in cliffs:
        start, end = cliff.extent
        if cliff.is_steep and not start <= normal <= end:
            start, end = (edge + _CLEARANCE * (normal - edge) for edge in (start, end))
            low, high = (max(low, end), high) if end < normal else (low, min(high, start))
    middle, *ends = (sign * float(scale.to(curve.at(position))) for position in (normal, low, high))
    room = {"Easy": _OF_ROOM * (max(ends) - middle), "Hard": _OF_ROOM * (middle - min(ends))}
    usual, least = math.log(_USUAL_RATIO), math.log(_LEAST_RATIO)
    if not scale.knee:
        usual, least = max(_USUAL_LEAD * lead, 2 * _LEAST_SPREAD * spread), _LEAST_SPREAD * spread
    room = {name: size for name, size in room.items() if size > least}
    step = min(usual, *room.values(), math.inf)
    return {name: sign * float(scale.back(middle + (step if name == "Easy" else -step))) for name in room}
