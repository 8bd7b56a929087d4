"""Finding where a noisy metric crosses a target, with as few episodes as will settle it.

A scan of the range shows the profile's shape. Then values are played only until it is clear which side of the
target they are on, so nearly all episodes go to the few values near the answer.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy import optimize, stats

from balance.analysis.intervals import Z
from balance.analysis.metrics import Metric
from balance.params import Param

MIN_EPISODES, MAX_EPISODES = 50, 100_000  # at a value
TOLERANCE = 0.1  # of the target
_PRECISION = 0.025  # the standard error sought at the answer, as a share of the target
_SCANNED, _FIRST_EPISODES, _MOST_SCAN_EPISODES = 9, 32, 512
_CLEAR = 3.5  # standard errors; high, since each value is looked at several times
_NEAR = 16  # standard errors of the answer, within which the profile is taken to be straight
_FALSE_TURN = 0.002  # chance that noise is called a rise or a fall
_MATERIAL = 0.1  # of the profile's range; a smaller turn is no turn
_FINEST = 1e-4  # of the range
_CONFIRMATIONS = 3

Play = Callable[[Sequence[float], int], np.ndarray]  # values, episodes of each -> the metric, on unused seeds


class Answer(NamedTuple):
    """The outcome of the search for one target. Only `solved` has a value."""

    status: Literal["solved", "unreachable", "flat", "not_monotone", "jumps", "unconfirmed"]
    value: float | None = None
    between: tuple[float, ...] = ()  # the value's 95% interval; else where the profile turns, jumps or ends
    confirmed: tuple[float, float, float] | None = None  # the metric on fresh seeds, with its interval
    episodes: int = 0  # of that confirmation
    by_member: tuple[float, ...] = ()  # the metric at the value, for each of a panel
    best_guess: float | None = None  # where there is no value
    enough_episodes: int = 0  # that should settle it, if more would


class Profile(NamedTuple):
    """What was measured of one metric over a parameter's range."""

    param: Param
    metric: Metric
    scanned: list[float]  # the values played first, from one end of the range to the other
    estimates: dict[float, float]  # at every value played
    capped_shares: dict[float, float]
    max_steps: int
    is_limited: bool  # whether the player has limits


class Search:
    """Solves for targets of one metric from `low` to `high`, with about `most` episodes at a value."""

    def __init__(self, play: Play, metric: Metric, low: float, high: float, whole: bool, most: int) -> None:
        self._play, self.metric, self.is_whole, self.max_episodes = play, metric, whole, most
        self.low, self.high = low, high
        self.is_geometric = low > 0 and high / low > 20
        self.played: dict[float, np.ndarray] = {}
        spaced = (np.geomspace if self.is_geometric else np.linspace)(low, high, _SCANNED)
        self.scanned = sorted({low, high, *(self.rounded(value) for value in spaced[1:-1])})
        self.direction, self._turn = self._scan()

    def estimate(self, value: float) -> float:
        """Return the metric over all episodes played at a value."""
        return self.metric.estimate(self.played[value])[0]

    def rounded(self, value: float) -> float:
        """Return the nearest value that the parameter can take."""
        return float(round(value)) if self.is_whole else float(f"{value:.9g}")

    def top_up(self, values: Sequence[float], episodes: int) -> None:
        """Play until each value has that many episodes."""
        lacking = {value: episodes - len(self.played.get(value, ())) for value in values}
        for count in {count for count in lacking.values() if count > 0}:
            self._play_and_keep([value for value in values if lacking[value] == count], count)

    def _play_and_keep(self, values: Sequence[float], episodes: int) -> np.ndarray:
        rows = self._play(values, episodes)
        for value, row in zip(values, rows, strict=True):
            self.played[value] = np.append(self.played.get(value, ()), row)
        return rows

    def _scan(self) -> tuple[int, float | None]:
        """Return 1 if the metric rises, -1 if it falls, else 0; and where it turns, if it does both."""
        episodes = min(_FIRST_EPISODES, self.max_episodes)
        while True:
            self.top_up(self.scanned, episodes)
            rows = [_scored(self.played[value]) for value in self.scanned]
            means = np.array([row.mean() for row in rows])
            pairs = list(itertools.combinations(range(len(rows)), 2))
            apart = [(a, b) for a, b in pairs if abs(means[b] - means[a]) > _MATERIAL * np.ptp(means)]
            clear = [(a, b) for a, b in apart if _welch_p_value(rows[a], rows[b]) < _FALSE_TURN / len(pairs)]
            moves = {(a, b): np.sign(means[b] - means[a]) for a, b in clear}
            if len(set(moves.values())) == 2:
                first = moves[min(moves, key=lambda pair: pair[::-1])]
                end = min(b for (_, b), sign in moves.items() if sign != first)
                return 0, self.scanned[int((first * means[:end]).argmax())]
            if moves or episodes >= min(_MOST_SCAN_EPISODES, self.max_episodes):
                return int(next(iter(moves.values()), 0)), None
            episodes = min(4 * episodes, self.max_episodes)

    def solve(self, target: float) -> Answer:
        """Find the value that gives the target, and confirm it on fresh seeds."""
        if self._turn is not None:
            return Answer("not_monotone", between=(self._turn,))
        if not self.direction:
            return Answer("flat")
        for attempt in range(_CONFIRMATIONS):
            answer = _Crossing(self, target, 2**attempt).find()
            if answer.value is None:
                return answer
            episodes = max(len(self.played.get(answer.value, ())), answer.episodes)
            measured, low, high = self.metric.estimate(self._play_and_keep([answer.value], episodes)[0])
            if abs(measured - target) <= TOLERANCE * abs(target) or low <= target <= high:
                return Answer("solved", answer.value, answer.between, (measured, low, high), episodes)
            guess = answer.value
        unconfirmed = Answer("unconfirmed", None, answer.between, (measured, low, high), episodes)
        return unconfirmed._replace(best_guess=guess, enough_episodes=self.enough(guess, target))

    def enough(self, value: float, target: float) -> int:
        """Return how many episodes would measure the metric at a value to the precision that is sought."""
        needed = np.nanvar(self.played[value]) / (_PRECISION * target) ** 2 if target else 0
        return int(float(f"{min(max(needed, 4 * self.max_episodes), MAX_EPISODES):.1g}"))

    def across_panel(self, answer: Answer, target: float, members: np.ndarray) -> Answer:
        """Widen an answer's intervals to hold another agent's. `members` played the episodes at its value."""
        assert answer.value is not None and answer.confirmed is not None
        row, (measured, low, high) = self.played[answer.value], answer.confirmed
        pooled, wide = self.metric.estimate(row), self.metric.estimate(row, members=members)
        down, up = np.sqrt(
            np.nan_to_num((np.subtract(wide, wide[0]) ** 2 - np.subtract(pooled, wide[0]) ** 2)[1:]).clip(0)
        )
        values = sorted(self.played)
        counts, estimates = [len(self.played[value]) for value in values], list(map(self.estimate, values))
        rising = optimize.isotonic_regression(self.direction * np.array(estimates), weights=counts).x
        # An agent that scores more than the panel meets the target where the panel scores less.
        *moved, middle = (
            _zero_of(values, rising - self.direction * level, 0.5)
            for level in (target - up, target + down, target)
        )
        ends = [
            answer.value + sign * math.hypot(end - answer.value, shifted - middle)
            for sign, end, shifted in zip((-1, 1), sorted(answer.between), sorted(moved), strict=True)
        ]
        confirmed = (
            measured,
            measured - math.hypot(measured - low, down),
            measured + math.hypot(high - measured, up),
        )
        between = self.rounded_interval(*ends)
        return answer._replace(
            between=between, confirmed=confirmed, by_member=self.metric.of_each(row, members)
        )

    def rounded_interval(self, low: float, high: float) -> tuple[float, float]:
        """Return an interval within the range, rounded outwards to two figures of its width."""
        scale = 1 if self.is_whole or high == low else 10 ** (1 - math.floor(math.log10(high - low)))
        ends = (
            (math.floor(low * scale) / scale, math.ceil(high * scale) / scale) if high > low else (low, high)
        )
        return max(ends[0], self.low), min(ends[1], self.high)


class _Crossing:
    """The search for one target. Each step weighs all episodes so far, which corrects earlier bad luck."""

    def __init__(self, search: Search, target: float, effort: int) -> None:
        self._search, self._target, self._effort = search, target, effort

    def _excess(self, value: float) -> tuple[float, float]:
        """How far past the target `value` is, in the direction of the profile, and one episode's spread."""
        search, target = self._search, self._target
        row = _scored(search.played[value])
        if search.metric.kind == "median":  # the median is past the target when most episodes are
            return search.direction * float(np.sign(row - target).mean()), 1.0
        spread = math.sqrt(target * (1 - target)) if search.metric.kind == "share" else float(row.std(ddof=1))
        return search.direction * (float(row.mean()) - target), spread

    def _count(self, value: float) -> int:
        return len(self._search.played[value])

    def _side(self, value: float) -> int:
        excess = self._excess(value)[0]
        return int(np.sign(excess)) if abs(excess) > _CLEAR * self._standard_error(value) else 0

    def _needed(self, value: float) -> int:
        spread, most = self._excess(value)[1], self._search.max_episodes
        sought = _PRECISION * abs(self._target)
        if self._search.metric.kind == "median" or spread**2 >= most * sought**2:
            return most * self._effort
        return min(max(math.ceil((spread / sought) ** 2 / 100) * 100, 100), most) * self._effort

    def _play_more(self, value: float) -> bool:
        if self._count(value) >= self._needed(value):
            return False
        self._search.top_up([value], min(3 * self._count(value), self._needed(value)))
        return True

    def _split(self, a: float, b: float, share: float = 0.5) -> bool:
        """Play a new value between two, if there is room for one."""
        search = self._search
        value = search.rounded(a * (b / a) ** share if search.is_geometric else a + (b - a) * share)
        value = min(max(value, min(a, b) + 1), max(a, b) - 1) if search.is_whole else value
        finest = _FINEST * (min(a, b) if search.is_geometric else search.high - search.low)
        if not min(a, b) < value < max(a, b) or abs(b - a) < finest:
            return False
        search.top_up([value], min(_FIRST_EPISODES, search.max_episodes))
        return True

    def find(self) -> Answer:
        while True:
            values = sorted(self._search.played)
            sides = {value: self._side(value) for value in values}
            short = max((value for value in values if sides[value] < 0), default=-math.inf)
            past = min((value for value in values if sides[value] > 0), default=math.inf)
            undecided = [value for value in values if short < value < past]
            if short > past:
                if not (self._play_more(short) | self._play_more(past)):
                    return Answer("not_monotone", between=(past,))
            elif undecided:
                settled = [value for value in undecided if self._count(value) >= self._needed(value)]
                centre = min(settled or undecided, key=lambda value: abs(self._excess(value)[0]))
                if not (self._play_more(centre) or self._narrow_around(values, centre)):
                    return self._interpolated(values, centre)
            elif math.isinf(short) or math.isinf(past):
                end = values[0] if math.isinf(short) else values[-1]
                if abs(self._excess(end)[0]) > _NEAR * self._standard_error(end) or not self._play_more(end):
                    return Answer("unreachable", between=(end,), best_guess=end)
            else:
                below, above = -self._excess(short)[0], self._excess(past)[0]
                share = min(max(below / (below + above), 0.25), 0.75)
                if not (self._split(short, past, share) or self._play_more(short) | self._play_more(past)):
                    return self._at_jump(short, past)

    def _standard_error(self, value: float) -> float:
        return self._excess(value)[1] / math.sqrt(self._count(value))

    def _narrow_around(self, values: list[float], centre: float) -> bool:
        """Play on until each side of `centre` has a value that is clearly there, and yet near."""
        near = _NEAR * self._standard_error(centre)
        for outwards in ([v for v in values if v > centre], [v for v in reversed(values) if v < centre]):
            for inner, value in itertools.pairwise([centre, *outwards]):
                is_far = abs(self._excess(value)[0]) > near
                if is_far and self._side(value) and self._split(inner, value):
                    return True
                if self._count(value) < self._needed(centre) // 4 and self._play_more(value):
                    return True
                if self._side(value):
                    break
        return False

    def _at_jump(self, *ends: float) -> Answer:
        """No value gives the target itself, but one end of the jump may be close enough."""
        best = min(ends, key=lambda value: abs(self._search.estimate(value) - self._target))
        is_close = abs(self._search.estimate(best) - self._target) <= TOLERANCE * abs(self._target)
        return Answer("solved", best, ends) if is_close else Answer("jumps", between=ends, best_guess=best)

    def _interpolated(self, values: list[float], centre: float) -> Answer:
        search, excess = self._search, np.array([self._excess(value)[0] for value in values])
        errors = np.array([self._standard_error(value) for value in values])
        fit = partial(optimize.isotonic_regression, weights=list(map(self._count, values)))
        value = _zero_of(values, fit(excess).x, 0.5)
        low = min(value, _zero_of(values, fit(excess + Z * errors).x, 0))
        high = max(value, _zero_of(values, fit(excess - Z * errors).x, 1))
        if high - low > (search.high - search.low) / 2:
            guess, enough = search.rounded(float(f"{value:.3g}")), search.enough(centre, self._target)
            return Answer("flat", between=(low, high), best_guess=guess, enough_episodes=enough)
        if search.is_whole:
            low, high, value = math.floor(low), math.ceil(high), centre
        elif high > low:
            digits = 1 - math.floor(math.log10(high - low))
            rounded = [round(number, digits) for number in (low, value, high)]
            low, value, high = np.clip(rounded, search.low, search.high)
        return Answer("solved", float(value), (float(low), float(high)), episodes=self._needed(centre))


def _zero_of(values: list[float], rising: np.ndarray, tie: float) -> float:
    """Where a curve that never falls is zero. If it is so over a stretch, `tie` says how far along that."""
    if len(level := np.flatnonzero(rising == 0)):
        return values[level[0]] + tie * (values[level[-1]] - values[level[0]])
    above = int(np.searchsorted(rising, 0))
    pair = slice(max(above - 1, 0), above + 1)
    return float(np.interp(0, rising[pair], values[pair]))


def _scored(row: np.ndarray) -> np.ndarray:
    return row[~np.isnan(row)]


def _welch_p_value(first: np.ndarray, second: np.ndarray) -> float:
    if not (np.ptp(first) or np.ptp(second)):
        return float(first[0] == second[0])
    moments = [(row.mean(), row.std(ddof=1), len(row)) for row in (first, second)]
    return float(stats.ttest_ind_from_stats(*moments[0], *moments[1], equal_var=False).pvalue)
