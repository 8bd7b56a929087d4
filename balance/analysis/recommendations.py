"""The parameter values recommended for each difficulty preset, and the targets that no values could meet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from balance.analysis import difficulty
from balance.analysis.difficulty import Outcomes
from balance.analysis.metrics import Metric
from balance.analysis.targets import Target
from balance.caveats import Caveat
from balance.params import Values

_WIDE = 3  # times, from the low end of a range to the high end
_SURE_STEP = 0.95  # confidence that two presets differ
_LEAST_STEP = 0.1  # between two presets, as a share of the larger value


class Recommendation(NamedTuple):
    """Parameter values for a preset, with the target metric that they gave on fresh seeds."""

    target: Target  # named for the preset
    values: Values  # all else is as on Normal
    predicted: float
    low: float  # of the 95% interval for a new run, by another agent
    high: float
    episodes: int
    capped_share: float
    doubts: tuple[Caveat, ...] = ()  # raised by the episodes on fresh seeds

    @property
    def is_wide(self) -> bool:
        """Whether the predicted metric is too uncertain to act on: its interval spans over a factor of 3."""
        return 0 < _WIDE * self.low < self.high


class Unmet(NamedTuple):
    """A target, such as a score of 20 on Hard, that no parameter values were found to meet."""

    target: Target
    reason: Literal["flat", "unreachable", "jumps", "unconfirmed", "alike", "agents_limit"]
    nearest: Values  # the played values that came nearest
    estimate: float  # of the metric there


class Edit(NamedTuple):
    """A suggested change to one line of the user's files, which would apply a preset's values."""

    preset: str
    place: str  # its file and line
    old: str
    new: str


@dataclass(frozen=True)
class Advice:
    """The values that a review recommends, the targets that it missed, and the source lines to change."""

    is_proposed: bool = True  # the review chose the targets; or else they are the user's
    recommendations: Sequence[Recommendation] = ()
    unmet: Sequence[Unmet] = ()
    edits: Sequence[Edit] = ()


def are_near(first: Target, second: Target) -> bool:
    """Return whether two targets are for the same metric and within 10%, too close for distinct presets."""
    return first.metric == second.metric and math.isclose(first.value, second.value, rel_tol=_LEAST_STEP)


def step(metric: Metric, values: Sequence[np.ndarray], outcomes: Outcomes, lead: float = math.inf) -> int:
    """Return 1 if the second of two presets is clearly easier than the first, -1 if harder, and else 0.

    `values` are the metric in each preset's episodes, and `outcomes` how those ended. To count, a change in a
    mean must reach 10% of the larger mean, or 10% of `lead` (the margin over random play) if that is less.
    """
    measure, ease = difficulty.ease(outcomes)
    before, after = (float(np.nanmean(each)) for each in values)
    is_share = metric.kind == "share" or measure == difficulty.WINS
    if not is_share and abs(after - before) < _LEAST_STEP * min(max(abs(before), abs(after)), lead):
        return 0
    # Failures say which is harder. Where there are none to go by, the target's own metric does.
    by_metric = measure in (difficulty.SCORE, difficulty.UNKNOWN) and metric.name not in ("score", "median")
    first, second = values if by_metric else ease
    return difficulty.direction(first, second, _SURE_STEP, paired=False)
