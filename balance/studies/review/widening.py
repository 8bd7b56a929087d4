"""Extending the range of the parameter under review, when a target score lies beyond the values played."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from balance.analysis.curves import Curve
from balance.analysis.review import Axis, Line
from balance.analysis.targets import Target
from balance.params import Value
from balance.planning.plan import Plan
from balance.studies.review import influence
from balance.studies.review.changes import OneParameter
from balance.studies.review.collector import Collector
from balance.studies.review.grid import Grid, playable_value

_FURTHER, _TRIES = 1.7, 3  # times the last value; on each side
_LEAST_STEP = 1.6  # times Normal's score, that a ladder should have room for
_WORTH_KEEPING = 1.15  # times the span of the scores before widening


def widened(collector: Collector, targets: Sequence[Target]) -> Grid:
    """Return the parameter values to review, extended at either end if that gets nearer to the targets."""
    plan, grid, axis = collector.plan, collector.grid, collector.axis()
    line, values = collector.main_line(grid.values), list(grid.values)
    metrics = [target.metric for target in targets] or [plan.metric]

    def curves_of(line: Line) -> list[Curve]:
        return [OneParameter(plan.game, axis, line, metric, None).curve for metric in metrics]

    for side, end in ((-1, 0), (1, -1)):
        wider, tried = line, list[Value]()
        while len(tried) < _TRIES and _falls_short(curves_of(wider), targets, axis, wider.values[end], side):
            value = _next_value(plan, axis, wider, side)
            if value is None or np.isnan((more := collector.main_line([value])).records["score"]).any():
                break
            wider, tried = wider.merged(more), [*tried, value]
        if tried and (_spans(curves_of(wider)) > _WORTH_KEEPING * _spans(curves_of(line))).any():
            values += tried
    return replace(grid, values=sorted(values), easy=axis.easy)


def _spans(curves: list[Curve]) -> np.ndarray:
    return np.array([np.ptp(curve.scale.to([*map(curve.at, curve.ends)])) for curve in curves])


def _falls_short(curves: list[Curve], targets: Sequence[Target], axis: Axis, end: float, side: int) -> bool:
    """Return whether the parameter's range should be extended past `end`.

    It should if a target lies beyond that end, or if a metric shows no trend over the range so far.
    """
    if any(not curve.direction for curve in curves):
        return True
    wanted = [(curve, target.value) for curve, target in zip(curves, targets, strict=False)]
    if not targets and curves[0].scale.knee:
        wanted = [(curves[0], curves[0].at(axis.normal) * _LEAST_STEP**power) for power in (-1, 1)]
    return any(curve.position_of(value) == side * math.inf and end in curve.ends for curve, value in wanted)


def _next_value(plan: Plan, axis: Axis, line: Line, side: int) -> Value | None:
    low, high, param = line.values[0], line.values[-1], axis.param
    end, is_by_ratio = high if side > 0 else low, low * high > 0
    if is_by_ratio:
        wanted = end * _FURTHER ** (side * np.sign(end))
    else:
        wanted = end + side * (_FURTHER - 1) * (high - low)
    value = playable_value(plan, param, min(max(float(f"{wanted:.2g}"), param.low), param.high))
    if value is None or (float(value) - end) * side <= 0 or (is_by_ratio and not value):
        return None
    if float(value) < 0 <= low:  # a number that has never been below zero is most likely a size or a rate
        return None
    return value if influence.keeps_spaces(plan, param, axis.normal, [float(value)]) else None
