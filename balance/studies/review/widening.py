"""Playing past the ends of the followed parameter's range, where a target lies beyond them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from balance.analysis.review import Axis, Line
from balance.analysis.targets import Target
from balance.params import Value
from balance.planning.plan import Plan
from balance.studies.review import influence
from balance.studies.review.changes import OneParameter
from balance.studies.review.grid import playable_value

_FURTHER, _TRIES = 1.7, 3  # times the last value; on each side
_LEAST_STEP = 1.6  # times Normal's score, that a ladder should have room for
_WORTH_KEEPING = 1.15  # times the span of the scores that there was


def further_values(
    plan: Plan, axis: Axis, line: Line, targets: Sequence[Target], play: Callable[[Value], Line]
) -> list[Value]:
    """Return the values to add to the main player's line. Those that gain nothing are left out."""
    added: list[Value] = []
    for side in (-1, 1):
        wider, tried = line, list[Value]()
        for _ in range(_TRIES):
            value = _next_value(plan, axis, wider, side) if _lacks(plan, axis, wider, targets, side) else None
            if value is None or np.isnan((more := play(value)).records["score"]).any():
                break
            wider, tried = wider.merged(more), [*tried, value]
        spans = [_spans(plan, axis, each, targets) for each in (line, wider)]
        added += tried if (spans[1] > _WORTH_KEEPING * spans[0]).any() else []
    return added


def _changes(plan: Plan, axis: Axis, line: Line, targets: Sequence[Target]) -> list[OneParameter]:
    wanted = [target.metric for target in targets] or [plan.metric]
    return [OneParameter(plan.game, axis, line, metric, None) for metric in wanted]


def _spans(plan: Plan, axis: Axis, line: Line, targets: Sequence[Target]) -> np.ndarray:
    curves = [change.curve for change in _changes(plan, axis, line, targets)]
    return np.array([np.ptp(curve.scale.to([*map(curve.at, curve.ends)])) for curve in curves])


def _lacks(plan: Plan, axis: Axis, line: Line, targets: Sequence[Target], side: int) -> bool:
    """Whether a metric is flat, or is still on its way to a target at that end."""
    curves = [change.curve for change in _changes(plan, axis, line, targets)]
    if any(not curve.direction for curve in curves):
        return True
    wanted = [(curve, target.value) for curve, target in zip(curves, targets, strict=False)]
    if not targets and curves[0].scale.knee:
        wanted = [(curves[0], curves[0].at(axis.normal) * _LEAST_STEP**power) for power in (-1, 1)]
    end = line.values[-1 if side > 0 else 0]
    return any(curve.position_of(value) == side * math.inf and end in curve.ends for curve, value in wanted)


def _next_value(plan: Plan, axis: Axis, line: Line, side: int) -> Value | None:
    low, high, param = line.values[0], line.values[-1], axis.param
    end = high if side > 0 else low
    is_by_ratio = low * high > 0
    wanted = (
        end * _FURTHER ** (side * np.sign(end)) if is_by_ratio else end + side * (_FURTHER - 1) * (high - low)
    )
    value = playable_value(plan, param, min(max(float(f"{wanted:.2g}"), param.low), param.high))
    if value is None or (float(value) - end) * side <= 0 or (is_by_ratio and not value):
        return None
    # A number that has never been below zero is most likely a size or a rate.
    is_new_sign = float(value) < 0 <= low
    return (
        value
        if not is_new_sign and influence.keeps_spaces(plan, param, axis.normal, [float(value)])
        else None
    )
