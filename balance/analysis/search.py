"""A one-dimensional search for the parameter setting at which a noisy metric meets a target.

`solve`, `review` and `tune` all use it. The search says where to play next and when to stop. Its caller plays
the episodes, and so decides how many to spend.
"""

import math
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from balance.analysis.curves import Curve
from balance.analysis.targets import TOLERANCE, Target
from balance.params import Values

PRECISION = TOLERANCE / 4  # the share of the target that a first confirmation must come within
_CONFIRMATIONS = 3
_CLEAR = 3.5  # standard errors; high, since each position is tested several times
_MOST_MISSES = 4  # clear misses in a row, after which bisection takes over from interpolation
_FINEST = 1e-4  # the narrowest bracket that is split, as a share of the line
_TODAY_SPREADS = 0.18  # today's position is tried if it seems this many standard deviations off, or fewer

Status = Literal["solved", "unreachable", "flat", "jumps", "unconfirmed"]


class SearchLine(Protocol):
    """A one-dimensional path through the game's parameter values, indexed by a number called the position."""

    curve: Curve

    def at(self, position: float) -> tuple[float, Values]:
        """Round `position` to one that the game allows, and return it with the parameter values there."""

    def beyond(self, side: int) -> float | None:
        """Return a value to try below (`side` -1) or above (1) all tried so far; None if there is no room."""


@dataclass
class ParameterLine:
    """A search range that varies a single parameter, from `low` to `high`."""

    name: str
    low: float
    high: float
    is_whole: bool
    digits: int  # significant digits of a value that is not a whole number
    curve: Curve = field(default_factory=Curve)

    def at(self, position: float) -> tuple[float, Values]:
        """Round and clip `position` to an allowed value, and return it with `{parameter name: value}`."""
        position = min(max(position, self.low), self.high)
        value = round(position) if self.is_whole else float(f"{position:.{self.digits}g}")
        value = min(max(value, self.low), self.high)
        return float(value), {self.name: int(value) if self.is_whole else float(value)}

    def beyond(self, side: int) -> float | None:
        """Return None, since the search may not go outside the parameter's given range."""
        return None


@dataclass(eq=False)
class Search:
    """A search for the parameter setting (the position) at which a noisy metric meets one target.

    The caller plays episodes at `next_position()`, and passes their results to `guess` or `confirm`.
    """

    target: Target
    line: SearchLine
    spread: float = 0.0  # an episode's standard deviation near `today`; infinite to only measure `today`
    today: float | None = None  # the position that the game has now, which is kept if it is on target
    guesses: int = 0  # made since the line was last extended
    status: Status | None = None  # set when the search ends
    position: float = math.nan  # where it ended: the answer, or else the nearest position found
    confirmed_at: list[float] = field(default_factory=list)
    _misses: int = 0
    # By position: the episodes that were last measured there, their excess, and its standard error.
    _measured: dict[float, tuple[np.ndarray, float, float]] = field(default_factory=dict)

    def next_position(self) -> float | None:
        """Return the next point to try in the searched range of values, or None if the search has ended."""
        if self.status:
            return None
        if self._should_try_today():
            return self.today
        curve = self.line.curve
        if not curve.direction:
            return self._try_end(curve.ends[0], "flat")
        guess, (short, past) = curve.position_of(self.target.value), self.bracket()
        is_bracketed = short < past and math.isfinite(past if guess > 0 else short)
        if math.isfinite(guess) or is_bracketed:
            return self.line.at(self._within_bracket(guess) if short < past else guess)[0]
        if (further := self.line.beyond(1 if guess > 0 else -1)) is not None:
            self.guesses = self._misses = 0
            return further
        return self._try_end(curve.ends[guess > 0], "unreachable")

    def add(self, position: float, values: np.ndarray) -> None:
        """Add the metric's (episode,) values at a position to the curve."""
        self.line.curve.add(position, self.target.metric.smooth_estimate(values), values)

    def guess(self, position: float, values: np.ndarray) -> None:
        """Record the metric's values from exploratory episodes at `position`. This never ends the search."""
        self.add(position, values)
        self.guesses += 1
        self._misses = self._misses + 1 if self.side(position) else 0

    def confirm(self, position: float, values: np.ndarray) -> None:
        """Record a check of `position` on fresh seeds. The search ends if it is on target or out of tries."""
        self.add(position, values)
        is_stuck = position in self.confirmed_at and self.side(position) != 0
        self.confirmed_at.append(position)
        self._misses = 0
        is_last = is_stuck or len(self.confirmed_at) >= _CONFIRMATIONS
        estimate = self.target.metric.estimate(values)
        tolerance = PRECISION if len(self.confirmed_at) == 1 else TOLERANCE
        if math.isinf(self.spread) or self.target.is_met(estimate, tolerance):
            self.end("solved", position)
        elif is_last:
            self.end("jumps" if is_stuck else "unconfirmed", position)

    def end(self, status: Status, position: float) -> None:
        """End the search at a position, which is the answer only if the status is "solved"."""
        self.status, self.position = status, position

    def excess(self, position: float) -> tuple[float, float]:
        """Return how far the metric at `position` overshoots the target, and the standard error of that.

        The sign is flipped for a falling metric, so that a positive result always means that `position` is
        too high.
        """
        curve, known = self.line.curve, self._measured.get(position)
        if known is None or known[0] is not curve.samples[position]:
            known = curve.samples[position], *self._measure(curve.scored_at(position))
            self._measured[position] = known
        return (curve.direction or 1) * known[1], known[2]

    def _measure(self, values: np.ndarray) -> tuple[float, float]:
        """Return how far above the target the metric's values are, and the standard error of that."""
        wanted, kind = self.target.value, self.target.metric.kind
        if kind == "median":  # the median is past the target when most episodes are
            excess, spread = np.sign(values - wanted).mean(), 1.0
        elif kind == "share":
            excess, spread = values.mean() - wanted, math.sqrt(wanted * (1 - wanted))
        else:
            excess, spread = values.mean() - wanted, values.std(ddof=1) if len(values) > 1 else math.inf
        return float(excess), float(spread) / math.sqrt(len(values))

    def side(self, position: float) -> int:
        """Return -1 if a played position is clearly short of the target, 1 if clearly past it, and else 0."""
        excess, error = self.excess(position)
        return int(np.sign(excess)) if abs(excess) > _CLEAR * error else 0

    def bracket(self) -> tuple[float, float]:
        """Return the last position clearly short of the target and the first clearly past it (or ±inf)."""
        sides = {position: self.side(position) for position in self.line.curve.samples}
        short = max((position for position, side in sides.items() if side < 0), default=-math.inf)
        past = min((position for position, side in sides.items() if side > 0), default=math.inf)
        return short, past

    def between(self, first: float, second: float, share: float = 0.5) -> float | None:
        """Return an allowed position about `share` of the way from `first` to `second`; None if none fits."""
        curve = self.line.curve
        start, end = curve.along.to([first, second])
        if abs(end - start) <= _FINEST * np.ptp(curve.along.to(curve.ends)):
            return None
        for part in (share, 0.5):
            position = self.line.at(float(curve.along.back(start + part * (end - start))))[0]
            if min(first, second) < position < max(first, second):
                return position
        return None

    def _should_try_today(self) -> bool:
        curve = self.line.curve
        if self.today is None or self.confirmed_at or not curve.ends[0] <= self.today <= curve.ends[1]:
            return False
        reach = max(_TODAY_SPREADS * self.spread, self.target.margin(PRECISION))
        return abs(curve.at(self.today) - self.target.value) <= reach

    def _try_end(self, end: float, status: Status) -> float | None:
        """Return the range's limit `end` if it may meet the target; else stop the search with `status`."""
        if not self.side(end) or self._miss(end) <= self.target.margin():
            return end
        self.end(status, end)
        return None

    def _within_bracket(self, guess: float) -> float:
        """Return the position to try between the nearest undershoot and overshoot of the target.

        That is the interpolated `guess`, or a bisection where interpolation fails, as at a sudden drop.
        """
        curve = self.line.curve
        short, past = np.clip(self.bracket(), *curve.ends).tolist()
        if self.between(short, past) is None:
            # An end with few episodes may be nearer than it seems.
            return min(short, past, key=lambda end: self._miss(end) - _CLEAR * self.excess(end)[1])
        has_undecided = any(short < position < past for position in curve.samples)
        is_plausible = short <= guess <= past or (has_undecided and math.isfinite(guess))
        snapped = self.line.at(guess)[0] if is_plausible else math.nan
        if snapped in (short, past) and self.side(snapped) and self._miss(snapped) > self.target.margin():
            is_plausible = False  # it rounds to a position that is known not to meet the target
        if is_plausible and self._misses < _MOST_MISSES:
            return guess
        share = np.interp(curve.along.to(guess), curve.along.to([short, past]), [0.25, 0.75])
        position = self.between(short, past, float(share))
        assert position is not None
        return position

    def _miss(self, position: float) -> float:
        return abs(self.target.metric.point_estimate(self.line.curve.samples[position]) - self.target.value)
