"""The order in which a review plays, each stage sized by those before it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balance import progress
from balance.analysis import difficulty, support
from balance.analysis.recommendations import Advice
from balance.analysis.review import ReviewData
from balance.analysis.search import TOLERANCE
from balance.analysis.targets import Target
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.errors import TRY_PLAINLY, InputError, RunError
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import REFUTABLE, Plan, Scenario, prepare
from balance.players.player import Player
from balance.seeds import sweep_seeds
from balance.studies.review import budget, influence, replays, what_if
from balance.studies.review.budget import USUAL_EPISODES, Budget, Lengths
from balance.studies.review.collector import Collector, require_tunable
from balance.studies.review.grid import choose_grid, grid_around, named_sliders
from balance.studies.review.overall_progress import OverallProgress
from balance.studies.review.recommend import Recommender

_VALUES, _FEWER_VALUES = 11, 7  # beside the presets'
_OTHERS_LAST = 3  # times as long as the main player, each, until a pilot tells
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
        plan = prepare(self._scenario, axes, names_agents)
        if self._win_score is not None:
            plan = replace(plan, game=replace(plan.game, win_score=self._win_score))
        if plan.setup.agent.is_trivial:  # which may stand for a player only where play makes no difference
            plan = replace(plan, caveats=plan.yardsticks.of_trivial(plan.setup) + plan.caveats)
        return plan

    def play(
        self, targets: Sequence[Target], has_named_players: bool, also: Callable[[Plan], None] | None = None
    ) -> ReviewData:
        """Play everything, and return it. `also` plays more at the end, while any workers are still up."""
        main = _main_player(self.plan, has_named_players, may_replace=not targets)
        with progress.heard_by(bar := OverallProgress(self.plan.evaluator)):
            with self.plan.evaluator:
                collector, data, lengths = self._profiles(main, targets, bar)
                plan, spend = self.plan, self.budget
                if not data.doubts:
                    seeds = FreshSeeds(plan, _USED_SEEDS, allow_failures=True)
                    bar.expect(spend.what_if_steps(lengths) + spend.advice_steps(lengths))
                    data.what_if = what_if.play(plan, data, self._named[1:], spend, seeds)
                    on_normal = float(data.on_normal(data.lines[main.name])["steps"].mean())
                    bar.expect(spend.advice_steps(lengths._replace(main=on_normal)))
                    data.advice = Recommender(plan, data, main, spend, seeds, self._named).advice(targets)
                    data.doubts = _of_advice(data)
                    if data.doubts:
                        data.advice, data.what_if = Advice(), None
                if self._fine_tune:
                    collector.add_fine_tuned(data)
                if also and not plan.doubts():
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
        warn(*(caveat for caveat in caveats if caveat.kind not in REFUTABLE))
        collector = Collector(plan, self._grid, main)
        self.budget = self._budget(lengths := collector.pilot())
        if sensitivity is None:
            bar.expect(design.steps + self.budget.steps(lengths))
            bar.announce(self._fine_tune)
        outcomes = collector.main_outcomes(self.budget)
        metric, doubts = difficulty.in_place_of_score(outcomes, plan.game), plan.doubts(main.name)
        on_score = [target.name for target in targets if target.metric.name in ("score", "median")]
        if metric and on_score not in ([], ["Normal"]):
            doubts.append(Caveat("score_is_no_target", name=self._grid.param.name))
        # Where reaching a score is the win, the score cannot be done without.
        needs_score = plan.game.win_score is not None and "win_rate" in (
            metric,
            *(t.metric.name for t in targets),
        )
        if metric and not (doubts or on_score or needs_score):
            plan = self.plan = plan.by_failures(metric)
            collector, sensitivity = Collector(plan, self._grid, main), None
        if sensitivity is None:
            sensitivity = influence.play(plan, design, main.limits)
        bar.expect(self.budget.steps(lengths))
        if not (self._named or plan.doubts(main.name)):
            collector.widen(targets, self.budget)
        data = collector.collect(design, sensitivity, self.budget)
        data.caveats = [caveat for caveat in caveats if _still_holds(caveat, data, plan)]
        data.doubts = doubts or _of_profile(plan, data)
        return collector, data, lengths

    def _budget(self, lengths: Lengths) -> Budget:
        is_fast = self.plan.path == "compiled"
        if self._episodes:
            return Budget.of(self._episodes, lengths, is_fast)
        return Budget.affordable(lengths, self.plan.evaluator.step_seconds, is_fast)


def _main_player(plan: Plan, is_named: bool, may_replace: bool) -> Player:
    """The first with limits that the user names, else casual; but if it may be, one who can play the game."""
    order = sorted(plan.players, key=lambda who: (not who.limits, not is_named and who.name != "casual"))
    able = (who for who in order if may_replace and who.limits and not plan.doubts(who.name))
    return next(able, order[0])


def _still_holds(caveat: Caveat, data: ReviewData, plan: Plan) -> bool:
    """What played alike in the trials may have differed in the review itself."""
    records, agent = data.unlimited.records[["score", "steps"]], plan.setup.agent
    if caveat.kind == "one_episode" and not (agent.sampled or agent.members or agent.kind == "random"):
        return bool((records == records[:, :1]).all())
    if "alike" in caveat.facts and caveat.facts["name"] == data.axis.param.name:
        line = data.lines[data.main]
        alike = line.records[["score", "steps"]][list(map(line.at, caveat.facts["alike"]))]
        return bool((alike == alike[0]).all())
    return True


def _of_profile(plan: Plan, data: ReviewData) -> list[Caveat]:
    """The doubts that the main player's episodes give."""
    line = data.lines[data.main]
    outcomes, on_normal = data.outcomes(line.records), data.on_normal(line)["score"]
    outcomes = outcomes[outcomes.scored.mean(axis=-1) > 0.5]
    doubts = support.of_failures(on_normal[None], TOLERANCE * np.abs(np.nan_to_num(on_normal)).max())
    doubts = doubts or support.of_saturation(outcomes, data.main, plan.game.is_timed)
    return doubts or support.of_endings(outcomes)


def _of_advice(data: ReviewData) -> list[Caveat]:
    """The doubts at the recommended values or, if no change is recommended, at any that was tried."""
    name, found = data.axis.param.name, data.advice.recommendations
    cells = [each.values for each in found if each.values.get(name) != data.axis.normal]
    cells = cells or [{name: value} for value in data.unlimited.values.tolist()]
    doubts = support.at_any_value(support.doubts(data.caveats, player=data.main, cells=cells))
    return doubts + [doubt for each in found for doubt in each.doubts]
