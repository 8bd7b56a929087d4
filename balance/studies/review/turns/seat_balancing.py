"""Finding parameter values that make a turn-based game fair to both sides, or meet the user's targets."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from balance.analysis import curves, metrics
from balance.analysis.curves import Curve
from balance.analysis.recommendations import Advice, Recommendation, Unmet
from balance.analysis.search import ParameterLine
from balance.analysis.targets import Target
from balance.analysis.turns import TurnsData
from balance.errors import InputError
from balance.game.seats import SEAT
from balance.params import Param, Values, parse_range
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan, Scenario
from balance.schema import CAPPED
from balance.studies.review.recommend import edits
from balance.studies.review.target_search import TargetRounds, TargetSearch

EVEN = "Even"
_MOST_TRIED, _MOST_MOVED = 8, 3  # parameters
_STEP, _FURTHEST = 1.25, 4.0  # multiples of Normal: the first values tried, and the furthest
_DIGITS = 3  # significant digits of a recommended value
_USED_SEEDS = 100_000
_FALSE_SLOPE = 0.05
_MOST_UNDECIDED = 1 / 3
# The episodes of each step, as shares of the number that `advice` is given.
_TO_TRY, _TO_LOCATE, _TO_CONFIRM = 0.15, 0.35, 1.0


class _PlayedOut(FreshSeeds):
    """Plays episodes on new seeds, but sets scores to NaN at values where many games hit the step limit.

    Such games count as draws, which would make the two sides look even.
    """

    def play(self, cells: Sequence[Values], episodes: int) -> np.ndarray:
        records = super().play(cells, episodes).copy()
        is_undecided = (records["cause"] == CAPPED) & (records["score"] == 0.5)
        records["score"][is_undecided.mean(axis=1) > _MOST_UNDECIDED] = np.nan
        return records


@dataclass
class _Line(ParameterLine):
    """The values of one parameter that a search may try.

    If the user gave no range, they can extend from a quarter of the Normal value to four times it.
    """

    first: Sequence[float] = ()  # the positions that are tried first
    normal: float = math.nan
    may_widen: bool = False

    @classmethod
    def of(cls, param: Param, is_whole: bool, positions: Iterable[float], may_widen: bool) -> "_Line":
        line = cls(param.name, param.low, param.high, is_whole, _DIGITS, may_widen=may_widen)
        line.first = sorted({line.at(position)[0] for position in positions})
        line.normal = float(param.default) if isinstance(param.default, int | float) else math.nan
        return line

    def beyond(self, side: int) -> float | None:
        if not self.may_widen:
            return None
        end = self.curve.ends[side > 0]
        further = self.at(end * _STEP ** (2 * side) + (side / 2 if self.is_whole else 0))[0]
        return further if further != end and 1 / _FURTHEST <= further / self.normal <= _FURTHEST else None


class SeatBalancing:
    """Searches for parameter values at which both players win equally often, or that meet given targets."""

    def __init__(self, scenario: Scenario, ranges: Mapping[str, Any], targets: Sequence[Target]) -> None:
        """Validate the parameter `ranges` to search. If empty, the game's positive parameters are used."""
        game, self._targets = scenario.game, targets
        named = [_named_line(scenario, name, span) for name, span in ranges.items()]
        if targets and len(ranges) != 1:
            raise InputError(
                "In a game for several, targets need the one parameter to move: --param NAME LOW:HIGH."
            )
        self.named_values = {line.name: [line.at(at)[1][line.name] for at in line.first] for line in named}
        self._lines = named or _lines_around_normal(scenario)
        self._is_wanted = bool(targets) or game.players == 2

    @property
    def cost(self) -> float:
        """About how many episodes `self.advice(..., episodes)` will play, as a multiple of `episodes`."""
        if not self._is_wanted:
            return 0.0
        searches = len(self._targets) or min(len(self._lines), _MOST_MOVED)
        tries = sum(len(line.first) for line in self._lines)
        return tries * _TO_TRY + searches * (2 * _TO_LOCATE + 1.3 * _TO_CONFIRM)

    def advice(self, plan: Plan, data: TurnsData, held: Values, episodes: int) -> Advice:
        """Return parameter values that meet the targets or, with none, that remove one side's advantage."""
        is_mirror = data.agent == data.opponent and data.is_zero_sum
        # Balancing the seats is no cure if the advantage belongs to whoever moves first.
        wants_even = is_mirror and not (data.order and data.order.favoured)
        if data.seat_doubt and data.seat_doubt.kind != "seats_imprecise":  # other doubts hold at any value
            return Advice()
        if not (self._targets or (wants_even and (data.favoured_seat or self.named_values))):
            return Advice()
        targets = self._targets or [Target(EVEN, metrics.find(plan.game, "score"), 0.5)]
        seeds = (FreshSeeds if self._targets else _PlayedOut)(plan, _USED_SEEDS, allow_failures=True)
        parts = _TO_TRY, _TO_LOCATE, _TO_CONFIRM
        to_try, to_locate, to_confirm = (max(round(part * episodes), 12) for part in parts)
        searches = []
        for line in self._lines:
            allowed = [at for at in line.first if plan.allows(line.at(at)[1])]
            if len(allowed) < 2:
                continue
            rows = seeds.play([{**held, **line.at(at)[1]} for at in allowed], to_try)
            tried = {
                at: row for at, row in zip(allowed, rows, strict=True) if np.isfinite(row["score"]).all()
            }
            searches += [_search(line, target, tried, data) for target in targets if len(tried) > 1]
        moving = [search for search in searches if search.line.curve.direction or self.named_values]
        kept = moving if self._targets else sorted(moving, key=_relative_change)[:_MOST_MOVED]
        outcomes = TargetRounds(plan, seeds, held, to_locate, to_confirm).finish(kept)
        found = [each for each in outcomes if isinstance(each, Recommendation)]
        changes = [
            (each.target.name, {n: v for n, v in each.values.items() if data.normal.get(n) != v})
            for each in found
        ]
        unmet = [each for each in outcomes if isinstance(each, Unmet)]
        return Advice(not self._targets, found, unmet, edits(plan.game, changes))


def _named_line(scenario: Scenario, name: str, span: Any) -> _Line:
    if (param := scenario.game.param(name)).name in scenario.fixed:
        raise InputError(f"{param.name} is both moved and set. Keep one.")
    low, high, is_whole = parse_range(param, span, scenario.game.presets)
    return _Line.of(param, is_whole, np.linspace(low, high, 5).tolist(), may_widen=False)


def _lines_around_normal(scenario: Scenario) -> list[_Line]:
    lines = []
    for param in map(scenario.game.param, scenario.game.normal):
        if param.name in (*scenario.fixed, SEAT.name) or not param.is_numeric:
            continue
        if (normal := float(param.default or 0)) > 0:
            reach = 0.5 if param.is_whole else 0.0
            ends = normal / _STEP - reach, normal * _STEP + reach
            lines.append(_Line.of(param, param.is_whole, ends, may_widen=True))
    return lines[:_MOST_TRIED]


def _search(line: _Line, target: Target, tried: Mapping[float, np.ndarray], data: TurnsData) -> TargetSearch:
    """Start a search for `target` along one parameter, seeded with the episodes at the values `tried`."""
    values = {at: target.metric.values(records) for at, records in tried.items()}
    direction = curves.direction_of(values[min(values)], values[max(values)], _FALSE_SLOPE)
    if target.name == EVEN and data.is_zero_sum and min(values) <= line.normal <= max(values):
        values[line.normal] = np.append(data.by_seat["score"][0], 1 - data.by_seat["score"][1])
    search = TargetSearch(target, replace(line, curve=Curve(direction=direction)))
    for at, row in values.items():
        search.add(at, row)
    return search


def _relative_change(search: TargetSearch) -> float:
    """Estimate the relative change from Normal that the parameter needs to meet the search's target."""
    line = search.line
    assert isinstance(line, _Line)
    if not (line.curve.direction and abs(line.normal) > 0):
        return math.inf
    return abs(line.curve.position_of(search.target.value) / line.normal - 1)
