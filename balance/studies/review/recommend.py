"""Finding the values that meet each preset's target, and confirming them on fresh seeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balance.analysis import curves, difficulty, metrics
from balance.analysis.difficulty import Outcomes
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

_SURE_STEP = 0.95  # confidence that two presets differ
_LEAST_STEP = 0.1  # of the larger of their scores, or of its lead over random play if that is less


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
        outcomes = self._meet(targets) if targets else self._ladder()
        found = [each for each in outcomes if isinstance(each, Recommendation)]
        unmet = [each for each in outcomes if isinstance(each, Unmet)]
        changes = [(each.target.name, _changed(self._data, each.target.name, each.values)) for each in found]
        return Advice(not targets, found, unmet, edits(self._plan.game, changes))

    def _meet(self, targets: Sequence[Target]) -> list[Recommendation | Unmet]:
        """From Normal outwards, values are kept only if they clearly differ from all those kept so far."""
        self._rounds.finish(searches := [self._search(target) for target in targets])
        data, kept, met = self._data, list[np.ndarray](), list[Target]()
        if "Normal" not in [target.name for target in targets]:
            kept.append(data.game.oriented(data.on_normal(data.lines[data.main])))
        for search in sorted(searches, key=lambda search: search.target.name != "Normal"):
            if isinstance(found := search.outcome, Recommendation):
                steps = [self._step(other, search) for other in kept]
                steps += [0 for other in met if _are_near(other, search.target)]
                if not all(steps) or (min(steps, default=0) < 0 and self._is_agents_limit(found)):
                    reason: Any = "agents_limit" if all(steps) else "alike"
                    search.outcome = Unmet(search.target, reason, found.values, found.predicted)
                else:
                    kept.append(search.latest.records)
                    met.append(search.target)
        return [search.outcome for search in searches if search.outcome]

    def _step(self, other: np.ndarray, search: TargetSearch) -> int:
        """1 if the search's latest values are clearly easier than where `other` was played, -1 if harder."""
        plan, metric, trials = self._plan, search.target.metric, (other, search.latest.records)
        sides = [plan.outcomes(plan.game.oriented(plan.scored(records))) for records in trials]
        measure, ease = difficulty.ease(Outcomes.side_by_side(sides))
        before, after = (float(np.nanmean(metric.values(records))) for records in trials)
        size = max(abs(before), abs(after))
        if metric == plan.metric:
            best = max(plan.game.score.sign * before, plan.game.score.sign * after)
            size = min(size, abs(best - float(np.nanmean(self._data.random["score"]))))
        if abs(after - before) < _LEAST_STEP * size and metric.kind != "share" and measure != difficulty.WINS:
            return 0
        if metric.name not in ("score", "median") and measure in (difficulty.SCORE, difficulty.UNKNOWN):
            ease = list(map(metric.values, trials))  # type: ignore[assignment]
        return difficulty.direction(ease[0], ease[1], _SURE_STEP, paired=False)

    def _is_agents_limit(self, found: Recommendation) -> bool:
        doubts = self._plan.doubts(self._data.main, [found.values])
        return any(doubt.kind == "easier_for_random" for doubt in doubts)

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
        data, metric = self._data, self._plan.metric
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
        rungs = self._rungs(scores, today, middle.latest.records)
        # Agents differ most far from Normal, where they learnt, so half the step may give a usable range.
        if any(rung.is_wide for rung in rungs.values()) and not today.is_wide:
            halves = {name: curve.scale.to([scores[name], today.predicted]).mean() for name in rungs}
            nearer = self._rungs(
                {name: float(curve.scale.back(at)) for name, at in halves.items()},
                today,
                middle.latest.records,
            )
            if nearer.keys() == rungs.keys() and not any(rung.is_wide for rung in nearer.values()):
                rungs = nearer
        rungs["Normal"] = today
        return [rungs[name] for name in PRESETS if name in rungs]

    def _rungs(
        self, scores: Mapping[str, float], today: Recommendation, on_normal: np.ndarray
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
            and self._step(on_normal, search) == (1 if search.target.name == "Easy" else -1)
            and not (search.target.name == "Hard" and self._is_agents_limit(search.confirmed[-1]))
        }


def _are_near(first: Target, second: Target) -> bool:
    """Then only luck could part the games that meet them."""
    return first.metric == second.metric and math.isclose(first.value, second.value, rel_tol=_LEAST_STEP)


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
