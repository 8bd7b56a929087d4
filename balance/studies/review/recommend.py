"""Finding the values that meet each preset's target, and confirming them on fresh seeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from balance.analysis import curves, recommendations
from balance.analysis.difficulty import Outcomes
from balance.analysis.metrics import Metric
from balance.analysis.recommendations import Advice, Edit, Recommendation, Unmet
from balance.analysis.review import PRESETS, Profiles
from balance.analysis.targets import Target
from balance.analysis.what_if import PlayedCells, Slider
from balance.game.protocol import Game
from balance.params import Values, show
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan
from balance.players.player import Player
from balance.studies.review.budget import Budget
from balance.studies.review.changes import OneParameter, SeveralParameters
from balance.studies.review.target_search import GUESSES, TargetRounds, TargetSearch


class Recommender:
    """Searches for the parameter values to recommend for Easy, Normal and Hard, by playing as `player`.

    It changes the `named` parameters within their ranges or, if there are none, the parameter under review.
    To change several it needs `cells`, that player's episodes at sampled combinations of them.
    """

    def __init__(
        self,
        plan: Plan,
        played: Profiles,
        player: Player,
        budget: Budget,
        seeds: FreshSeeds,
        named: Sequence[Slider],
        cells: PlayedCells | None,
    ) -> None:
        self._plan, self._played, self._budget, self._cells = plan, played, budget, cells
        self._rounds = TargetRounds(plan, seeds, player.limits, budget.to_locate, budget.to_confirm)
        self._moved, self._bounds = max(len(named), 1), (named[0].low, named[0].high) if named else None
        self._on_normal = plan.game.oriented(played.on_normal(played.line))
        self._curves: dict[Metric, OneParameter] = {}

    def advice(self, targets: Sequence[Target]) -> Advice:
        """Return the parameter values that meet the targets. With no targets, propose an Easy and a Hard."""
        outcomes = self._meet(targets) if targets else self._ladder()
        found = [each for each in outcomes if isinstance(each, Recommendation)]
        unmet = [each for each in outcomes if isinstance(each, Unmet)]
        changes = [(each.target.name, _changed(self._played, each)) for each in found]
        return Advice(not targets, found, unmet, edits(self._plan.game, changes))

    def _meet(self, targets: Sequence[Target]) -> list[Recommendation | Unmet]:
        """Search for values that meet each target, and return a recommendation or a failure for each.

        Values are rejected if they are not clearly easier or harder than Normal and those already accepted.
        """
        self._rounds.finish(searches := [self._search(target) for target in targets])
        kept = [] if "Normal" in [target.name for target in targets] else [self._on_normal]
        met: list[Target] = []
        for search in sorted(searches, key=lambda search: search.target.name != "Normal"):
            if not isinstance(found := search.outcome, Recommendation):
                continue
            steps = [self._step(other, search) for other in kept]
            if 0 in steps or any(recommendations.are_near(other, search.target) for other in met):
                search.outcome = Unmet(search.target, "alike", found.values, found.predicted)
            elif -1 in steps and self._is_agents_limit(found):
                search.outcome = Unmet(search.target, "agents_limit", found.values, found.predicted)
            else:
                kept.append(search.latest.records)
                met.append(search.target)
        return [search.outcome for search in searches if search.outcome]

    def _step(self, other: np.ndarray, search: TargetSearch) -> int:
        """Return 1 if the search's latest episodes are clearly easier than `other`, -1 if harder, else 0."""
        plan, metric, trials = self._plan, search.target.metric, (other, search.latest.records)
        outcomes = Outcomes.side_by_side([plan.outcomes(plan.game.oriented(plan.scored(x))) for x in trials])
        values, lead = list(map(metric.values, trials)), math.inf
        if metric == plan.metric:  # the only one that random play was measured in
            lead = abs(max(self._lead(float(np.nanmean(each))) for each in values))
        return recommendations.step(metric, values, outcomes, lead)

    def _lead(self, score: float) -> float:
        """Return how much better a mean score is than that of random play on Normal."""
        return self._plan.game.score.sign * score - float(np.nanmean(self._played.random["score"]))

    def _is_agents_limit(self, found: Recommendation) -> bool:
        doubts = self._plan.doubts(self._played.main, [found.values])
        return any(doubt.kind == "easier_for_random" for doubt in doubts)

    def _followed(self, metric: Metric) -> OneParameter:
        """Return the cached search path for `metric` that changes only the parameter under review."""
        played = self._played
        if metric not in self._curves:
            self._curves[metric] = OneParameter(played.game, played.axis, played.line, metric, self._bounds)
        return self._curves[metric]

    def _search(self, target: Target) -> TargetSearch:
        axis, metric, usual = self._played.axis, target.metric, target.metric.values(self._on_normal)
        followed, estimate = self._followed(metric), metric.estimate(usual)[0]
        slope = followed.curve.scale.slope
        spread = float(np.nanstd(usual) * slope(estimate) / slope(target.value))
        if self._moved == 1 or self._cells is None or len(self._cells.sliders) < self._moved:
            today = axis.marks.get(target.name, axis.normal if target.name == "Normal" else None)
            return TargetSearch(target, followed, spread, today)
        change = SeveralParameters(self._cells, self._moved, metric, target.value, followed.curve.ends)
        change.curve.add(0.0, estimate, usual)
        search = TargetSearch(target, change, spread, 0.0)
        self._rounds.play({search: 1.0}, self._budget.to_locate)
        return search

    def _ladder(self) -> list[Recommendation]:
        """Measure Normal, and propose an Easy and a Hard evenly spaced round it, if the range allows."""
        played, metric = self._played, self._plan.metric
        followed = self._followed(metric)
        curve, normal = followed.curve, played.axis.normal
        middle = TargetSearch(Target("Normal", metric, curve.at(normal)), followed, math.inf, normal, GUESSES)
        (today,) = self._rounds.finish([middle])
        if not (isinstance(today, Recommendation) and curve.direction):
            return [today]
        cliffs = [cliff for line in (played.line, played.unlimited) if (cliff := played.axis.cliff(line))]
        on_normal = middle.latest.records
        if curves.is_cramped(curve, normal):
            ends = {replace(middle, outcome=None): end for end in curve.ends}
            self._rounds.play(ends, 2 * self._budget.to_locate)
        lead, spread = self._lead(today.predicted), float(np.nanstd(metric.values(on_normal)))
        scores = curves.ladder(curve, normal, cliffs, lead, spread, played.game.score.sign)
        rungs = self._rungs(scores, on_normal)
        # Agents differ most far from Normal, where they learnt, so half the step may give a usable range.
        if any(rung.is_wide for rung in rungs.values()) and not today.is_wide:
            halves = {name: curve.scale.to([scores[name], today.predicted]).mean() for name in rungs}
            nearer = self._rungs({name: float(curve.scale.back(halves[name])) for name in halves}, on_normal)
            if nearer.keys() == rungs.keys() and not any(rung.is_wide for rung in nearer.values()):
                rungs = nearer
        rungs["Normal"] = today
        return [rungs[name] for name in PRESETS if name in rungs]

    def _rungs(self, scores: Mapping[str, float], on_normal: np.ndarray) -> dict[str, Recommendation]:
        """Find parameter values that give the Easy and Hard `scores`.

        They are kept only if they are clearly easier than Normal for Easy, or clearly harder for Hard.
        """
        searches = [self._search(Target(name, self._plan.metric, score)) for name, score in scores.items()]
        self._rounds.finish(searches)
        return {
            search.target.name: search.confirmed[-1]
            for search in searches
            if search.confirmed
            and self._step(on_normal, search) == (1 if search.target.name == "Easy" else -1)
            and not (search.target.name == "Hard" and self._is_agents_limit(search.confirmed[-1]))
        }


def edits(game: Game, changes: Sequence[tuple[str, Values]]) -> list[Edit]:
    """Return the edits to the game's source that apply `changes`, pairs of a preset and its new values.

    If a preset has no source line of its own for a parameter, the edit is to the line that sets Normal's
    value.
    """
    return [
        Edit(preset, f"{at.file}, line {at.number}", at.with_value(at.value), at.with_value(show(value)))
        for preset, values in changes
        for name, value in values.items()
        for at in game.source_lines(name, preset) or game.source_lines(name, "Normal")
    ]


def _changed(played: Profiles, advised: Recommendation) -> Values:
    """Return the recommended parameter values that differ from the preset's current ones.

    A preset that does not exist yet is compared with Normal.
    """
    now = played.current_values(advised) or {name: played.normal_value(name) for name in advised.values}
    return {name: value for name, value in advised.values.items() if value != now[name]}
