"""How `balance solve` finds the parameter value that meets a target: scan the range, refine, confirm."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import optimize, stats

from balance.analysis.intervals import Z
from balance.analysis.metrics import Metric
from balance.analysis.scales import Scale
from balance.analysis.search import PRECISION, ParameterLine, Search, Status
from balance.analysis.targets import Target

MIN_EPISODES, MAX_EPISODES = 50, 100_000  # at one value
_SCANNED, _FIRST_EPISODES, _MOST_SCAN_EPISODES = 9, 32, 512
_MOST_GUESSES = 60
_NEAR = 16  # standard errors of the answer, within which the profile is taken to be straight
_SURE = 5  # standard errors, beyond which even a few skewed scores are taken to show a miss
_BESIDE = 0.5  # share of the answer's episodes that a value next to it gets
_FALSE_TURN = 0.002  # probability that noise is called a rise or a fall
_MATERIAL = 0.1  # share of the profile's range; a smaller rise or fall is ignored

Play = Callable[[Sequence[float], int], np.ndarray]  # values, episodes at each -> the metric, on unused seeds


class Answer(NamedTuple):
    """The outcome of solving for one target. It has a `value` only if its status is "solved"."""

    status: Status | Literal["not_monotone"]
    value: float | None = None
    between: tuple[float, ...] = ()  # the value's 95% interval; else where the profile turns, jumps or ends
    confirmed: tuple[float, float, float] | None = None  # the metric on fresh seeds, with its interval
    episodes: int = 0  # of that confirmation
    by_member: tuple[float, ...] = ()  # the metric at the value, for each agent of a panel
    best_guess: float | None = None  # given where there is no value
    enough_episodes: int = 0  # the --episodes that should settle the question, if more would


class RangeSolver:
    """Finds the values of one parameter at which a metric meets targets, such as a mean score of 20.

    It plays up to about `max_episodes` at each value that it tries.
    """

    def __init__(self, play: Play, metric: Metric, line: ParameterLine, max_episodes: int) -> None:
        """Play evenly spaced values across the parameter's range. Every target reuses these episodes."""
        self._play, self._metric, self._line, self._max_episodes = play, metric, line, max_episodes
        self.curve, low, high = line.curve, line.low, line.high
        if low > 0 and high / low > 20:
            self.curve.along = Scale.of_range(low, high)
        start, end = self.curve.along.to([low, high])
        spaced = self.curve.along.back(np.linspace(start, end, _SCANNED))
        self.scanned = sorted({line.at(value)[0] for value in (low, *spaced[1:-1], high)})
        self.curve.direction, self._turn = self._scan()
        if metric.kind != "share":
            seen = np.concatenate([*self.curve.samples.values()])
            self.curve.scale = Scale.of_metric(seen, 0, metric.bounds)

    def solve(self, target: Target) -> Answer:
        """Find the value that gives the target, and confirm it on fresh seeds."""
        if self._turn is not None:
            return Answer("not_monotone", between=(self._turn,))
        if not self.curve.direction:
            return Answer("flat")
        search = Search(target, self._line)
        centre = None  # the last guess, once there is no better one
        while True:
            short, past = search.bracket()
            if any(self._recheck(search, end, short > past) for end in (short, past)):
                continue
            if short > past:
                return Answer("not_monotone", between=(past,))
            if (value := search.next_position()) is None:
                if not self._recheck(search, search.position, is_decisive=True):
                    return Answer("unreachable", between=(search.position,), best_guess=search.position)
                search = Search(target, self._line)
            elif centre is None:
                centre = self._settle_guess(search, value)
            elif not search.confirmed_at and self._play_beside(search, centre):
                continue
            elif answer := self._confirm(search, value, self._needed(search, centre)):
                return answer

    def _settle_guess(self, search: Search, value: float) -> float | None:
        """Play episodes at a candidate value until it clearly misses the target or its budget is spent.

        Returns a value to confirm on fresh seeds, or None if the search should guess again.
        """
        short, past = search.bracket()
        # A noisy value left undecided would keep drawing the guesses towards itself, so it goes first.
        if undecided := [each for each in self.curve.samples if short < each < past]:
            value, is_repeat = min(undecided, key=lambda each: abs(each - value)), False
        else:
            is_repeat = value in self.curve.samples
            search.guess(value, self._play([value], min(_FIRST_EPISODES, self._max_episodes))[0])
        while not search.side(value) and self._play_more(value, self._needed(search, value)):
            pass
        return value if is_repeat or not search.side(value) or search.guesses >= _MOST_GUESSES else None

    def _scan(self) -> tuple[int, float | None]:
        """Play evenly spaced values. Return the metric's trend (1, -1 or 0), and where it turns, if so."""
        played, episodes = 0, min(_FIRST_EPISODES, self._max_episodes)
        while True:
            self._add(self.scanned, episodes - played)
            rows = list(map(self.curve.scored_at, self.scanned))
            means = np.array([row.mean() for row in rows])
            pairs = list(itertools.combinations(range(len(rows)), 2))
            apart = [(a, b) for a, b in pairs if abs(means[b] - means[a]) > _MATERIAL * np.ptp(means)]
            p_values = _welch_p_values(rows)
            clear = [(a, b) for a, b in apart if p_values[a, b] < _FALSE_TURN / len(pairs)]
            moves = {(a, b): np.sign(means[b] - means[a]) for a, b in clear}
            if len(set(moves.values())) == 2:
                first = moves[min(moves, key=lambda pair: pair[::-1])]
                end = min(b for (_, b), sign in moves.items() if sign != first)
                return 0, self.scanned[int((first * means[:end]).argmax())]
            if moves or episodes >= min(_MOST_SCAN_EPISODES, self._max_episodes):
                return int(next(iter(moves.values()), 0)), None
            played, episodes = episodes, min(4 * episodes, self._max_episodes)

    def _add(self, values: Sequence[float], episodes: int) -> None:
        for value, row in zip(values, self._play(values, episodes), strict=True):
            self.curve.add(value, self._metric.smooth_estimate(row), row)

    def _needed(self, search: Search, value: float) -> int:
        """Return how many episodes at `value` cut the standard error to 2.5% of the target, within limits."""
        variance = search.excess(value)[1] ** 2 * len(self.curve.scored_at(value))
        sought = search.target.margin(PRECISION) ** 2
        if self._metric.kind == "median" or variance >= self._max_episodes * sought:
            return self._max_episodes
        return min(max(math.ceil(variance / sought / 100) * 100, 100), self._max_episodes)

    def _play_more(self, value: float, limit: int) -> bool:
        """Triple the episodes at a value, up to `limit` in all. Return whether any were played."""
        played = len(self.curve.samples[value])
        if (lacking := min(2 * played, limit - played)) > 0:
            self._add([value], lacking)
        return lacking > 0

    def _recheck(self, search: Search, value: float, is_decisive: bool) -> bool:
        """Play more episodes at a value whose miss of the target may be chance. Return whether any were.

        `is_decisive` means that the miss would end the search with no answer, so it needs more evidence.
        """
        if not math.isfinite(value):
            return False
        excess, error = search.excess(value)
        if is_decisive:
            is_in_doubt = abs(excess) < _NEAR * error
        else:
            is_in_doubt = abs(excess) < _SURE * error and len(self.curve.samples[value]) <= _FIRST_EPISODES
        return is_in_doubt and self._play_more(value, self._needed(search, value))

    def _confirm(self, search: Search, value: float, episodes: int) -> Answer | None:
        """Confirm a value on fresh seeds. Return the answer, or None if the search is to try again."""
        line, (low, high) = self._line, self._interval(search, value)
        is_known_miss = value in self.curve.samples and search.side(value)
        if high - low > (line.high - line.low) / 2 and not is_known_miss:
            guess = line.at(float(f"{value:.3g}"))[0]
            return Answer("flat", None, (low, high), best_guess=guess, enough_episodes=self._enough(search))
        if low < high and not is_known_miss:
            value = line.at(round(value, _decimals(high - low)))[0]
        search.confirm(value, fresh := self._play([value], episodes)[0])
        if not search.status:
            return None
        if search.status == "jumps":
            ends = np.clip(search.bracket(), line.low, line.high)
            return Answer("jumps", between=tuple(sorted(ends.tolist())), best_guess=value)
        between = self._rounded_outwards(*self._interval(search, value))
        confirmed = self._metric.estimate(fresh)
        if search.status == "solved":
            return Answer("solved", value, between, confirmed, episodes)
        return Answer("unconfirmed", None, between, confirmed, episodes, (), value, self._enough(search))

    def _enough(self, search: Search) -> int:
        """Return a larger `--episodes` to suggest to the user, so that the answer would be precise."""
        nearest = min(self.curve.samples, key=lambda value: abs(search.excess(value)[0]))
        variance, sought = np.nanvar(self.curve.samples[nearest]), search.target.margin(PRECISION) ** 2
        enough = min(max(variance / sought if sought else 0, 4 * self._max_episodes), MAX_EPISODES)
        return int(float(f"{enough:.1g}"))

    def _play_beside(self, search: Search, centre: float) -> bool:
        """Play one more batch of episodes near the answer `centre`, to narrow its interval.

        Returns False, playing nothing, once a nearby value on each side clearly misses the target.
        """
        values, near = sorted(self.curve.samples), _NEAR * search.excess(centre)[1]
        for outwards in ([v for v in values if v > centre], [v for v in reversed(values) if v < centre]):
            for inner, value in itertools.pairwise([centre, *outwards]):
                is_far = search.side(value) and abs(search.excess(value)[0]) > near
                if is_far and (middle := search.between(inner, value)) is not None:
                    self._add([middle], min(_FIRST_EPISODES, self._max_episodes))
                    return True
                if self._play_more(value, int(_BESIDE * self._needed(search, centre))):
                    return True
                if search.side(value):
                    break
        return False

    def _interval(self, search: Search, value: float) -> tuple[float, float]:
        """Return a 95% interval for the parameter value that meets the target, widened to hold `value`."""
        first, last = sorted(search.bracket())  # values further out would add only noise
        values = [each for each in sorted(self.curve.samples) if first <= each <= last]
        excess, errors = np.array(list(map(search.excess, values))).T
        counts = [len(self.curve.samples[each]) for each in values]
        upper, lower = (optimize.isotonic_regression(excess + z * errors, weights=counts).x for z in (Z, -Z))
        return min(value, _zeros(values, upper)[0]), max(value, _zeros(values, lower)[1])

    def _rounded_outwards(self, low: float, high: float) -> tuple[float, float]:
        """Round an interval outwards, to two significant digits of its width, and clip it to the range."""
        if low < high:
            scale = 1 if self._line.is_whole else 10 ** _decimals(high - low)
            low, high = math.floor(low * scale) / scale, math.ceil(high * scale) / scale
        return max(low, self._line.low), min(high, self._line.high)

    def across_panel(self, answer: Answer, target: Target, members: np.ndarray) -> Answer:
        """Widen an answer's intervals so that they would hold for a separately trained agent too.

        `members` says which agent played each episode at the answer's value.
        """
        assert answer.value is not None and answer.confirmed is not None
        row, (measured, low, high) = self.curve.samples[answer.value], answer.confirmed
        pooled, wide = self._metric.estimate(row), self._metric.estimate(row, members=members)
        added_variances = np.subtract(wide[1:], wide[0]) ** 2 - np.subtract(pooled[1:], wide[0]) ** 2
        down, up = np.sqrt(np.nan_to_num(added_variances).clip(0))
        # An agent that scores more than the panel meets the target where the panel scores less.
        levels = target.value - up, target.value + down, target.value
        *moved, middle = np.clip(list(map(self.curve.position_of, levels)), *self.curve.ends)
        below, above = np.hypot(np.subtract(answer.between, answer.value), np.sort(moved) - middle)
        low, high = measured - math.hypot(measured - low, down), measured + math.hypot(high - measured, up)
        return answer._replace(
            between=self._rounded_outwards(answer.value - below, answer.value + above),
            confirmed=(measured, low, high),
            by_member=self._metric.of_each(row, members),
        )


def _decimals(width: float) -> int:
    """Return the decimal places that show two figures of `width`."""
    return 1 - math.floor(math.log10(width))


def _zeros(values: list[float], rising: np.ndarray) -> tuple[float, float]:
    """Return the first and last x at which a non-decreasing curve is zero; if never, its nearer end."""
    if len(level := np.flatnonzero(rising == 0)):
        return values[level[0]], values[level[-1]]
    above = int(np.searchsorted(rising, 0))
    pair = slice(max(above - 1, 0), above + 1)
    zero = float(np.interp(0, rising[pair], values[pair]))
    return zero, zero


def _welch_p_values(rows: Sequence[np.ndarray]) -> np.ndarray:
    """Return the p-value of Welch's test for each pair of samples; 0 for two different constants."""
    moments = np.array([(row.mean(), row.std(ddof=1), len(row)) for row in rows]).T
    return np.asarray(stats.ttest_ind_from_stats(*moments[:, :, None], *moments, equal_var=False).pvalue)
