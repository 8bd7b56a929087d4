"""The search for the values that meet one target: where to play next, and when to stop."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from balance.analysis import support
from balance.analysis.recommendations import Recommendation, Unmet
from balance.analysis.targets import Target
from balance.params import Values
from balance.schema import CAPPED
from balance.studies.review.changes import Change

_CONFIRMATIONS = 3
_OF_SPREAD, _OF_TARGET = 0.1, 0.02  # a target is met within the larger of these
_NEAREST = 2.5  # times that, for the last try, or where the game has no value in between
_TRY_TODAY = 1.8  # times that, for a preset's present value to be given a confirmation
_WIDE = 2.6  # times, from the low end of a range to the high end


class Sample(NamedTuple):
    """Episodes at one position, and who of a panel played each."""

    position: float
    values: Values
    records: np.ndarray
    members: np.ndarray

    def joined(self, more: "Sample") -> "Sample":
        """Return a sample with the episodes of both."""
        records, members = np.append(self.records, more.records), np.append(self.members, more.members)
        return self._replace(records=records, members=members)


@dataclass(eq=False)
class TargetSearch:
    """It has ended once it has an `outcome`."""

    target: Target
    change: Change
    spread: float  # the standard deviation of the latest episodes; infinite if any estimate will do
    today: float | None = None  # the position of the preset as it is
    guesses: int = 0
    latest: Sample = field(init=False)
    confirmed: list[Recommendation] = field(default_factory=list)
    outcome: Recommendation | Unmet | None = None

    @property
    def is_too_wide(self) -> bool:
        """Whether it ended in a range that more episodes should narrow."""
        found = self.outcome
        return isinstance(found, Recommendation) and 0 < _WIDE * found.low < found.high

    def next_position(self) -> float | None:
        """Return where to play next; None if the target is out of reach, which is then the outcome."""
        curve, wanted = self.change.curve, self.target.value
        low, high = curve.ends
        today = None if self.confirmed else self.today
        if today is not None and low <= today <= high and self._is_near(curve.at(today), _TRY_TODAY):
            return today
        if math.isfinite(position := curve.position_of(wanted) if curve.direction else math.nan):
            return position
        end = high if position > 0 else low
        if curve.direction and (further := self.change.beyond(1 if position > 0 else -1)) is not None:
            self.guesses = 0
            return further
        if self._is_near(curve.at(end), _NEAREST):
            return end
        self.give_up("unreachable" if curve.direction else "flat", end)
        return None

    def _is_near(self, estimate: float, times: float = 1.0) -> bool:
        tolerance = max(_OF_SPREAD * self.spread, _OF_TARGET * abs(self.target.value))
        return abs(estimate - self.target.value) <= times * tolerance

    def give_up(self, reason: Any, position: float) -> None:
        """End with no values. `position` is the nearest that was played."""
        self.outcome = Unmet(self.target, reason, self.change.at(position)[1], self.change.curve.at(position))

    def take(self, sample: Sample) -> None:
        """Add new episodes to the curve."""
        self.latest, values = sample, self.target.metric.values(sample.records)
        self.change.curve.add(sample.position, self.target.metric.estimate(values)[0], values)
        self.spread = float(np.nanstd(values)) if math.isfinite(self.spread) else self.spread

    def recommendation(self, is_trained: bool) -> Recommendation:
        """Return the latest values with what they gave. `is_trained`: another agent may score otherwise."""
        metric, (_, values, records, members) = self.target.metric, self.latest
        forecast = metric.forecast(metric.values(records), members if is_trained else None)
        capped_share = float((records["cause"] == CAPPED).mean())
        doubts = support.of_failures(metric.values(records)[None], (forecast[2] - forecast[1]) / 2)
        return Recommendation(self.target, values, *forecast, len(records), capped_share, tuple(doubts))

    def judge(self, is_trained: bool) -> None:
        """Take the latest episodes as a confirmation, and end if they meet the target or nothing will."""
        metric, new = self.target.metric, self.recommendation(is_trained)
        _, low, high = metric.estimate(metric.values(self.latest.records))
        is_whole = all(isinstance(value, int) for value in new.values.values())
        is_stuck = is_whole and any(new.values == earlier.values for earlier in self.confirmed)
        self.confirmed.append(new)
        if low <= self.target.value <= high or self._is_near(new.predicted):
            self.outcome = new
        elif is_stuck or len(self.confirmed) >= _CONFIRMATIONS:
            unmet = Unmet(self.target, "jumps" if is_stuck else "unconfirmed", new.values, new.predicted)
            self.outcome = new if self._is_near(new.predicted, _NEAREST) else unmet
