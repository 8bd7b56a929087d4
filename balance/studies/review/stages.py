"""The order in which a review plays, each stage sized by those before it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balance import progress
from balance.analysis.review import ReviewData
from balance.analysis.targets import Target
from balance.errors import TRY_PLAINLY, InputError, RunError
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan, Scenario, prepare
from balance.players.player import Player
from balance.reports.caveats import warn
from balance.seeds import sweep_seeds
from balance.studies.review import budget, influence, replays, what_if
from balance.studies.review.budget import USUAL_EPISODES, Budget, Lengths
from balance.studies.review.collector import Collector, require_tunable
from balance.studies.review.grid import choose_grid, grid_around, named_sliders
from balance.studies.review.overall_progress import OverallProgress
from balance.studies.review.recommend import Recommender

_VALUES, _FEWER_VALUES = 11, 7  # beside the presets'
_OTHERS_LAST = 3  # times as long as the main player, each, until a pilot tells
_LEAD = 0.15  # over trivial play, below which a game is hopeless for a player
_SAID_BY_THE_PAGE = ("not_calibrated", "skill_not_fitted")
_USED_SEEDS = 20_000  # by the profiles and the sensitivity, at most


class Stages:
    """Checks the parameters and finds the agents when it is made. After `play`, it has the `budget` spent."""

    budget: Budget

    def __init__(
        self,
        scenario: Scenario,
        params: Mapping[str, Any],
        episodes: int | None,
        win_score: float | None,
        fine_tune: bool,
    ) -> None:
        self._scenario, self._episodes, self._win_score, self._fine_tune = (
            scenario,
            episodes,
            win_score,
            fine_tune,
        )
        self._count = _VALUES if scenario.game.is_fast else _FEWER_VALUES
        self._named, self._grid = named_sliders(scenario, params), choose_grid(scenario, params, self._count)
        self.plan = self._prepare(names_agents=True)
        if fine_tune:
            require_tunable(self.plan.setup)

    def _prepare(self, names_agents: bool) -> Plan:
        grid = self._grid
        for preset in grid.presets.values() if grid else ():
            self._scenario.cell(preset)
        axes: dict[str, Any] = {grid.param.name: grid.values} if grid else {}
        axes |= {each.param.name: sorted({each.low, each.normal, each.high}) for each in self._named[1:]}
        return prepare(self._scenario, axes, names_agents)

    def play(
        self, targets: Sequence[Target], has_named_players: bool, also: Callable[[Plan], None] | None = None
    ) -> ReviewData:
        """Play everything, and return it. `also` plays more at the end, while any workers are still up."""
        main = _main_player(self.plan, has_named_players, may_replace=not targets)
        with progress.heard_by(bar := OverallProgress(self.plan.evaluator)):
            with self.plan.evaluator:
                collector, data, lengths = self._profiles(main, targets, bar)
                plan, spend = self.plan, self.budget
                if self._win_score is not None:
                    data.game = replace(data.game, win_score=self._win_score)
                if not data.is_incompetent:
                    seeds = FreshSeeds(plan, _USED_SEEDS, allow_failures=True)
                    bar.expect(spend.what_if_steps(lengths) + spend.advice_steps(lengths))
                    data.what_if = what_if.play(plan, data, self._named[1:], spend, seeds)
                    on_normal = float(data.on_normal(data.lines[main.name])["steps"].mean())
                    bar.expect(spend.advice_steps(lengths._replace(main=on_normal)))
                    data.advice = Recommender(plan, data, main, spend, seeds, self._named).advice(targets)
                if self._fine_tune:
                    collector.add_fine_tuned(data)
                if also and not data.is_incompetent:
                    also(plan)
            replays.add_to(data, plan, main)
            bar.finish()
        return data

    def _profiles(
        self, main: Player, targets: Sequence[Target], bar: OverallProgress
    ) -> tuple[Collector, ReviewData, Lengths]:
        plan, is_fast = self.plan, self.plan.path == "compiled"
        seeds = sweep_seeds(plan.request.seed, 48 if is_fast else 6)
        usual = plan.play([{**main.limits, **plan.fixed}], seeds, store=False)
        if len(usual.errors) == len(seeds):
            raise RunError(
                f"Every episode on Normal failed, the first with: {usual.errors[0]}. {TRY_PLAINLY}"
            )
        steps = float(usual.records["steps"].mean())
        guess = USUAL_EPISODES if is_fast else budget.first_guess(steps * plan.evaluator.step_seconds)
        effort = min((self._episodes or guess) / USUAL_EPISODES, 1)
        design, sensitivity = influence.design_for(plan, steps, bool(main.limits), effort), None
        if self._grid is None:  # only the sensitivity can say which parameter is worth following
            lengths = Lengths(steps, _OTHERS_LAST * steps * (len(plan.players) - 1), self._count)
            bar.expect(design.steps + self._budget(lengths).steps(lengths))
            bar.announce(self._fine_tune)
            sensitivity = influence.play(plan, design, main.limits)
            if not sensitivity.influences:
                raise InputError(
                    f"{plan.game.name} has no number to vary. Give it one, or add --param NAME LOW:HIGH."
                )
            followed = plan.game.param(influence.worth_following(plan, design, sensitivity, main.limits))
            self._grid = grid_around(self._scenario, followed, self._count)
            plan = self.plan = self._prepare(names_agents=False)
        caveats = [caveat for caveat in plan.caveats if caveat.kind not in _SAID_BY_THE_PAGE]
        warn(*caveats)
        collector = Collector(plan, self._grid, main)
        self.budget = self._budget(lengths := collector.pilot())
        if sensitivity is None:
            bar.expect(design.steps + self.budget.steps(lengths))
            bar.announce(self._fine_tune)
            sensitivity = influence.play(plan, design, main.limits)
        bar.expect(self.budget.steps(lengths))
        if not (self._named or plan.is_disqualified):
            collector.widen(targets, self.budget)
        data = collector.collect(design, sensitivity, self.budget)
        data.caveats = caveats
        return collector, data, lengths

    def _budget(self, lengths: Lengths) -> Budget:
        is_fast = self.plan.path == "compiled"
        if self._episodes:
            return Budget.of(self._episodes, lengths, is_fast)
        return Budget.affordable(lengths, self.plan.evaluator.step_seconds, is_fast)


def _main_player(plan: Plan, is_named: bool, may_replace: bool) -> Player:
    """The first that the user names, else casual; but if it may be, one for whom the game is not hopeless."""
    order = sorted(plan.players, key=lambda who: (not who.limits, not is_named and who.name != "casual"))
    too_limited = [caveat.facts for caveat in plan.caveats if caveat.kind == "too_limited" and may_replace]
    hopeless = {
        facts["player"]
        for facts in too_limited
        if facts["agent"] == plan.setup.agent.name and not _is_ahead(facts["scores"], facts["rival_scores"])
    }
    return next((who for who in order if who.name not in hopeless), order[0])


def _is_ahead(scores: np.ndarray, trivial: np.ndarray) -> bool:
    """A few noisy games may not prove a lead, and that is no reason to change the player."""
    return bool(len(scores) and scores.mean() > trivial.mean() + _LEAD * abs(trivial.mean()))
