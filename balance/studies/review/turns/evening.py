"""The values that even out the two seats of a game of turns, or that meet the user's targets."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from balance.analysis import curves, metrics
from balance.analysis.curves import Curve
from balance.analysis.recommendations import Advice, Recommendation, Unmet
from balance.analysis.scales import Scale
from balance.analysis.targets import Target
from balance.analysis.turns import TurnsData
from balance.errors import InputError
from balance.game.seats import SEAT
from balance.params import Param, Values, parse_range
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan, Scenario
from balance.schema import CAPPED
from balance.studies.review.recommend import edits
from balance.studies.review.target_rounds import TargetRounds
from balance.studies.review.target_search import TargetSearch

EVEN = "Even"
_MOST_TRIED, _MOST_MOVED = 8, 3  # parameters
_STEP, _FURTHEST = 1.25, 4.0  # times Normal: the first values tried, and the last
_USED_SEEDS = 100_000
_FALSE_SLOPE = 0.05
_MOST_UNDECIDED = 1 / 3
# Episodes, as shares of the number that the stages allow.
_TO_TRY, _TO_LOCATE, _TO_CONFIRM = 0.15, 0.35, 1.0


class _PlayedOut(FreshSeeds):
    """Gives no scores for a value at which the seats are level only because many games are cut short."""

    def play(self, cells: Sequence[Values], episodes: int) -> np.ndarray:
        records = super().play(cells, episodes).copy()
        is_undecided = (records["cause"] == CAPPED) & (records["score"] == 0.5)
        records["score"][is_undecided.mean(axis=1) > _MOST_UNDECIDED] = np.nan
        return records


class _Line:
    """One parameter, as a `Change`."""

    curve: Curve

    def __init__(self, param: Param, low: float, high: float, is_whole: bool, may_widen: bool) -> None:
        self.param, self._is_whole, self._may_widen = param, is_whole, may_widen
        spaced = [low, high] if may_widen else np.linspace(low, high, 5)
        self.first = sorted({self.at(position)[0] for position in spaced})

    def at(self, position: float) -> tuple[float, Values]:
        position = min(max(position, self.param.low), self.param.high)
        value = round(position) if self._is_whole else float(f"{position:.3g}")
        return float(value), {self.param.name: value}

    def beyond(self, side: int) -> float | None:
        normal, end = float(self.param.default or 0), self.curve.ends[side > 0]
        if not self._may_widen:
            return None
        further = self.at(end * _STEP ** (2 * side) + side * self._is_whole / 2)[0]
        return further if further != end and 1 / _FURTHEST <= further / normal <= _FURTHEST else None


class Evening:
    """Checks the ranges when it is made. With none, it tries the game's own positive numbers."""

    def __init__(self, scenario: Scenario, ranges: Mapping[str, Any], targets: Sequence[Target]) -> None:
        game, self._targets, self._lines = scenario.game, targets, list[_Line]()
        for name, span in ranges.items():
            if (param := game.param(name)).name in scenario.fixed:
                raise InputError(f"{param.name} is both moved and set. Keep one.")
            self._lines.append(_Line(param, *parse_range(param, span, game.presets), may_widen=False))
        self.named_values = {
            line.param.name: [line.at(at)[1][line.param.name] for at in line.first] for line in self._lines
        }
        if targets and len(ranges) != 1:
            raise InputError(
                "In a game for several, targets need the one parameter to move: --param NAME LOW:HIGH."
            )
        free = (
            []
            if ranges
            else [game.param(name) for name in game.normal if name not in (*scenario.fixed, SEAT.name)]
        )
        for param in [each for each in free if each.is_numeric and float(each.default or 0) > 0][
            :_MOST_TRIED
        ]:
            normal, reach = float(param.default or 0), param.is_whole / 2
            self._lines.append(
                _Line(param, normal / _STEP - reach, normal * _STEP + reach, param.is_whole, True)
            )
        self._is_wanted = bool(targets) or game.players == 2

    @property
    def cost(self) -> float:
        """About how many episodes it takes, in units of that number."""
        searches = len(self._targets) or min(len(self._lines), _MOST_MOVED)
        tries = sum(len(line.first) for line in self._lines)
        return self._is_wanted * (tries * _TO_TRY + searches * (2 * _TO_LOCATE + 1.3 * _TO_CONFIRM))

    def advice(self, plan: Plan, data: TurnsData, held: Values, episodes: int) -> Advice:
        """Return the values for the targets or, if a seat is favoured, a few ways to even that out."""
        is_mirror = data.agent == data.opponent and data.is_zero_sum
        # Even seats are no cure where it is moving first that wins.
        wants_even = is_mirror and not (data.order and data.order.favoured)
        if data.seat_doubt and data.seat_doubt.kind != "seats_imprecise":  # the others hold at any value
            return Advice()
        if not (self._targets or (wants_even and (data.favoured_seat or self.named_values))):
            return Advice()
        targets = self._targets or [Target(EVEN, metrics.find(plan.game, "score"), 0.5)]
        seeds = (FreshSeeds if self._targets else _PlayedOut)(plan, _USED_SEEDS, allow_failures=True)
        to_try, to_locate, to_confirm = (
            max(round(part * episodes), 12) for part in (_TO_TRY, _TO_LOCATE, _TO_CONFIRM)
        )
        searches = []
        for line in self._lines:
            allowed = [at for at in line.first if plan.allows(line.at(at)[1])]
            rows: Any = (
                seeds.play([{**held, **line.at(at)[1]} for at in allowed], to_try) if allowed[1:] else []
            )
            tried = {
                at: row for at, row in zip(allowed, rows, strict=False) if np.isfinite(row["score"]).all()
            }
            searches += [_search(line, target, tried, data) for target in targets if len(tried) > 1]
        moving = [search for search in searches if search.change.curve.direction or self.named_values]
        kept = moving if self._targets else sorted(moving, key=_relative_change)[:_MOST_MOVED]
        outcomes = TargetRounds(plan, seeds, held, to_locate, to_confirm).finish(kept)
        found = [each for each in outcomes if isinstance(each, Recommendation)]
        changes = [
            (each.target.name, {n: v for n, v in each.values.items() if data.normal.get(n) != v})
            for each in found
        ]
        unmet = [each for each in outcomes if isinstance(each, Unmet)]
        return Advice(not self._targets, found, unmet, edits(plan.game, changes))


def _search(line: _Line, target: Target, tried: Mapping[float, np.ndarray], data: TurnsData) -> TargetSearch:
    values = {at: target.metric.values(records) for at, records in tried.items()}
    own = copy.copy(line)
    own.curve = Curve(
        Scale(), Scale(), curves.direction_of(values[min(values)], values[max(values)], _FALSE_SLOPE)
    )
    normal = float(line.param.default) if isinstance(line.param.default, int | float) else math.nan
    if target.name == EVEN and data.is_zero_sum and min(values) <= normal <= max(values):
        values[normal] = np.append(data.by_seat["score"][0], 1 - data.by_seat["score"][1])
    for at, row in values.items():
        own.curve.add(at, target.metric.estimate(row)[0], row)
    return TargetSearch(target, own, float(np.nanstd(np.concatenate(list(values.values())))))


def _relative_change(search: TargetSearch) -> float:
    line = search.change
    assert isinstance(line, _Line)
    normal = float(line.param.default or 1)
    return abs(line.curve.position_of(search.target.value) / normal - 1) if line.curve.direction else math.inf
