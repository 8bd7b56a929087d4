"""Finding the values that meet each preset's target, and confirming them on fresh seeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from balance.analysis import curves, metrics
from balance.analysis.recommendations import Advice, Edit, Recommendation, Unmet
from balance.analysis.review import PRESETS, ReviewData
from balance.analysis.targets import Target
from balance.analysis.what_if import Slider
from balance.game.protocol import Game
from balance.params import Values, show
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan
from balance.players.player import Player
from balance.studies.review.budget import Budget
from balance.studies.review.changes import OneParameter, SeveralParameters
from balance.studies.review.target_rounds import GUESSES, TargetRounds
from balance.studies.review.target_search import TargetSearch

_FALSE_STEP = 0.1  # chance, on both sides together, that luck is taken for a step of the ladder


class Recommender:
    """Plays as the main player. It moves the `named` parameters, within their ranges, or the followed one."""

    def __init__(
        self,
        plan: Plan,
        data: ReviewData,
        player: Player,
        budget: Budget,
        seeds: FreshSeeds,
        named: Sequence[Slider],
    ) -> None:
        self._plan, self._data, self._budget = plan, data, budget
        self._rounds = TargetRounds(plan, seeds, player.limits, budget.to_locate, budget.to_confirm)
        self._moved, self._bounds = max(len(named), 1), (named[0].low, named[0].high) if named else None
        self._curves: dict[metrics.Metric, OneParameter] = {}

    def advice(self, targets: Sequence[Target]) -> Advice:
        """Return the values that meet the targets or, if there are none, those of a ladder round Normal."""
        outcomes = (
            self._rounds.finish([self._search(target) for target in targets]) if targets else self._ladder()
        )
        found = [each for each in outcomes if isinstance(each, Recommendation)]
        unmet = [each for each in outcomes if isinstance(each, Unmet)]
        changes = [(each.target.name, _changed(self._data, each.target.name, each.values)) for each in found]
        return Advice(not targets, found, unmet, edits(self._plan.game, changes))

    def _on_normal(self, metric: metrics.Metric) -> np.ndarray:
        data = self._data
        return metric.values(data.game.oriented(data.on_normal(data.lines[data.main])))

    def _followed(self, metric: metrics.Metric) -> OneParameter:
        """Targets of one metric share its curve."""
        data = self._data
        if metric not in self._curves:
            self._curves[metric] = OneParameter(
                data.game, data.axis, data.lines[data.main], metric, self._bounds
            )
        return self._curves[metric]

    def _search(self, target: Target) -> TargetSearch:
        data, metric, usual = self._data, target.metric, self._on_normal(target.metric)
        followed, estimate = self._followed(metric), metric.estimate(usual)[0]
        slope = followed.curve.scale.slope
        spread = float(np.nanstd(usual) * slope(estimate) / slope(target.value))
        cells = data.what_if.cells.get(data.main) if data.what_if else None
        if self._moved == 1 or cells is None or len(cells.sliders) < self._moved:
            today = data.axis.marks.get(target.name, data.axis.normal if target.name == "Normal" else None)
            return TargetSearch(target, followed, spread, today)
        change = SeveralParameters(cells, self._moved, metric, target.value, followed.curve.ends)
        change.curve.add(0.0, estimate, usual)
        search = TargetSearch(target, change, spread, 0.0)
        self._rounds.play({search: 1.0}, self._budget.to_locate)
        return search

    def _ladder(self) -> list[Recommendation]:
        """Normal is measured first, and then the ends, which say how much room there is."""
        data, metric = self._data, metrics.find(self._data.game, "score", self._plan.score)
        followed, sign = self._followed(metric), data.game.score.sign
        curve, normal = followed.curve, data.axis.normal
        middle = TargetSearch(Target("Normal", metric, curve.at(normal)), followed, math.inf, normal, GUESSES)
        (today,) = self._rounds.finish([middle])
        if not (isinstance(today, Recommendation) and curve.direction):
            return [today]
        cliffs = [
            cliff for line in (data.lines[data.main], data.unlimited) if (cliff := data.axis.cliff(line))
        ]
        lead = sign * today.predicted - float(np.nanmean(data.random["score"]))
        usual = metric.values(middle.latest.records)
        if curves.is_cramped(curve, normal):
            self._rounds.play(
                {replace(middle, outcome=None): end for end in curve.ends}, 2 * self._budget.to_locate
            )
        scores = curves.ladder(curve, normal, cliffs, lead, float(np.nanstd(usual)), sign)
        rungs = self._rungs(scores, today, usual)
        # Agents differ most far from Normal, where they learnt, so half the step may give a usable range.
        if any(rung.is_wide for rung in rungs.values()) and not today.is_wide:
            halves = {name: curve.scale.to([scores[name], today.predicted]).mean() for name in rungs}
            nearer = self._rungs(
                {name: float(curve.scale.back(at)) for name, at in halves.items()}, today, usual
            )
            if nearer.keys() == rungs.keys() and not any(rung.is_wide for rung in nearer.values()):
                rungs = nearer
        rungs["Normal"] = today
        return [rungs[name] for name in PRESETS if name in rungs]

    def _rungs(
        self, scores: Mapping[str, float], today: Recommendation, usual: np.ndarray
    ) -> dict[str, Recommendation]:
        """A proposed score is only a wish: any values will do that are clearly on its side of Normal's."""
        metric = today.target.metric
        self._rounds.finish(
            searches := [self._search(Target(name, metric, score)) for name, score in scores.items()]
        )
        return {
            search.target.name: search.confirmed[-1]
            for search in searches
            if search.confirmed
            and curves.direction_of(usual, metric.values(search.latest.records), _FALSE_STEP)
            == np.sign(search.target.value - today.predicted)
        }


def edits(game: Game, changes: Sequence[tuple[str, Values]]) -> list[Edit]:
    """Return the lines to change for each preset's values. One with no line of its own gets Normal's."""
    return [
        Edit(
            preset,
            f"{line.file}, line {line.number}",
            line.with_value(line.value),
            line.with_value(show(value)),
        )
        for preset, values in changes
        for name, value in values.items()
        for line in game.source_lines(name, preset) or game.source_lines(name, "Normal")
    ]


def _changed(data: ReviewData, preset: str, values: Values) -> Values:
    """Those of the values that differ from the preset's as the game has it."""
    today = {name: data.normal_value(name) for name in values} | dict(data.presets.get(preset, {}))
    return {name: value for name, value in values.items() if value != today[name]}
