"""The paths through parameter space along which a review looks for the values that meet a target."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

from balance.analysis import curves
from balance.analysis.curves import Curve
from balance.analysis.metrics import Metric
from balance.analysis.review import Axis, Line
from balance.analysis.scales import Scale
from balance.analysis.what_if import PlayedCells, Slider, cell_at, shares_of
from balance.params import Values
from balance.schema import GameInfo

_FURTHER = 1.6  # times the last position
_DIRECTIONS, _RADII = 1024, 60


class OneParameter:
    """The range of one parameter's values in which a review searches for a target, such as a score of 90.

    It extends each way from Normal for as long as the metric stays monotone.
    """

    def __init__(
        self, game: GameInfo, axis: Axis, line: Line, metric: Metric, bounds: tuple[float, float] | None
    ) -> None:
        """Fit a curve of the metric to `line`, the episodes played at each value, within any `bounds`."""
        values, normal = metric.values(game.oriented(line.records)), line.at(axis.normal)
        estimates = np.array([metric.estimate(row)[0] for row in values])
        counts = np.isfinite(values).sum(axis=1)
        is_outside = line.values != line.values.clip(*bounds) if bounds else False
        estimates[(counts <= values.shape[1] / 2) | is_outside] = np.nan
        # A score that falls on the easy side is the agent's doing. A length may truly go either way.
        easy_side = 1 if axis.easy > axis.normal else -1
        is_of_skill = metric.name in ("score", "median", "win_rate")
        expected = easy_side * (game.score.sign if metric.name in ("score", "median") else 1)
        direction, stretch = 0, slice(normal, normal + 1)
        for way in (expected,) if is_of_skill else (expected, -expected):
            found = curves.monotone_stretch(estimates, normal, way)
            is_sure = curves.direction_of(values[found][0], values[found][-1]) == way
            if is_sure and np.ptp(estimates[found][[0, -1]]) > np.ptp(estimates[stretch][[0, -1]]):
                direction, stretch = way, found
        self._slider = Slider(axis.param, line.values[0], line.values[-1], axis.normal)
        limits = (0.0, 1.0) if metric.kind == "share" else metric.bounds
        self.curve = Curve(self._slider.scale, Scale.of_metric(values, estimates[normal], limits), direction)
        for at, estimate, row in zip(line.values[stretch], estimates[stretch], values[stretch], strict=True):
            if not np.isnan(estimate):
                self.curve.add(float(at), estimate, row)

    def at(self, position: float) -> tuple[float, Values]:
        is_exact = position == self._slider.normal and not self._slider.param.is_whole
        value = position if is_exact else self._slider.rounded(position)
        return value, {self._slider.param.name: value}

    def beyond(self, side: int) -> float | None:
        return None  # the line has been widened as far as that helps


class SeveralParameters:
    """A straight line through parameter space, along which to search for a target such as a score of 90.

    Position 0 is Normal. Position 1 is the nearest point that a surrogate model predicts will meet the
    target.
    """

    def __init__(
        self, cells: PlayedCells, moved: int, metric: Metric, target: float, followed: tuple[float, float]
    ) -> None:
        """Choose the path's direction from a surrogate fitted to `cells`, the combinations played so far.

        Only the first `moved` parameters change, and the first of them stays within the range `followed`.
        """
        self._sliders: Sequence[Slider] = cells.sliders[:moved]
        surrogate = cells.surrogate(metric)
        normal = shares_of(cells.sliders, np.array([[each.normal for each in cells.sliders]]))[0]
        self._normal, self._bounds = normal[:moved], np.array([[0.0] * moved, [1.0] * moved])
        self._bounds[:, 0] = cells.sliders[0].share_of(np.array(followed)).clip(0, 1)
        lengths = [
            np.ptp(each.scale.to([each.low, each.high])) if each.scale.knee else 1 for each in self._sliders
        ]
        ways = stats.uniform_direction(moved).rvs(_DIRECTIONS, random_state=0) / lengths
        radii = np.linspace(0, 1, _RADII + 1)[1:, None, None] ** 2 * math.hypot(*lengths)
        points = np.clip(self._normal + radii * ways, *self._bounds).reshape(-1, moved)
        levels = surrogate.levels(np.column_stack([points, np.tile(normal[moved:], (len(points), 1))]))
        wanted = float(surrogate.scale.to(target))
        direction = 1 if wanted > surrogate.levels(normal[None])[0] else -1
        distances = np.linalg.norm((points - self._normal) * lengths, axis=1)
        meets = direction * (levels - wanted) >= 0
        best = np.where(meets, distances, np.inf).argmin() if meets.any() else (direction * levels).argmax()
        self._step = points[best] - self._normal
        self.curve = Curve(Scale(), surrogate.scale, direction)

    def at(self, position: float) -> tuple[float, Values]:
        cell = cell_at(self._sliders, np.clip(self._normal + position * self._step, *self._bounds))
        return position, cell if position else {each.param.name: each.normal for each in self._sliders}

    def beyond(self, side: int) -> float | None:
        end = self.curve.ends[side > 0]
        further = side * max(abs(end) * _FURTHER, 0.5)
        return further if self.at(further)[1] != self.at(end)[1] else None
