"""Running a difficulty review in stages, from a pilot run and sensitivity analysis to recommended values."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balance.analysis import difficulty, support
from balance.analysis.recommendations import Advice
from balance.analysis.review import Profiles
from balance.analysis.targets import TOLERANCE, Target
from balance.analysis.what_if import Slider
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.errors import TRY_PLAINLY, RunError
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import REFUTABLE, Plan, Scenario, checked_along, prepare
from balance.players.player import Player
from balance.seeds import sweep_seeds
from balance.studies.review import collector, fine_tuning, influence, judging, what_if, widening
from balance.studies.review.budget import Budget, Lengths, effort_for
from balance.studies.review.collector import Collector
from balance.studies.review.grid import Grid, choose_grid, grid_around, named_sliders
from balance.studies.review.overall_progress import OverallProgress
from balance.studies.review.recommend import Recommender
from balance.studies.review.request import ReviewRequest
from balance.studies.review.result import Difficulty

_VALUES, _FEWER_VALUES = 11, 7  # beside the presets'
_OTHERS_LAST = 3  # times as long as the main player, each, until a pilot tells
_USED_SEEDS = 20_000  # by the profiles and the sensitivity, at most


def play(
    request: ReviewRequest, scenario: Scenario, targets: Sequence[Target], bar: OverallProgress
) -> tuple[Plan, Difficulty, Budget]:
    """Run a whole difficulty review. Return the plan used, the findings, and the numbers of episodes."""
    count = _VALUES if scenario.game.is_fast else _FEWER_VALUES
    named, grid = named_sliders(scenario, request.params), choose_grid(scenario, request.params, count)
    plan = _for_review(request, prepare(scenario, _axes(scenario, grid, named)))
    if request.fine_tune:
        fine_tuning.require_tunable(plan.setup)
    main = _main_player(plan, bool(request.players), may_replace=not targets)
    steps = _steps_on_normal(plan, main)
    design = influence.design_for(plan, steps, bool(main.limits), effort_for(plan, request.episodes, steps))

    sensitivity = None
    if grid is None:  # only the sensitivity can say which parameter is worth following
        lengths = Lengths(steps, _OTHERS_LAST * steps * (len(plan.players) - 1), count)
        budget = Budget.of(plan, request.episodes, lengths)
        bar.announce(design.steps + budget.steps(lengths), request.fine_tune)
        sensitivity = influence.play(plan, design, main.limits)
        followed = influence.worth_following(plan, design, sensitivity, main.limits)
        grid = grid_around(scenario, plan.game.param(followed), count)
        plan = _for_review(request, checked_along(plan, _axes(scenario, grid, named)))
    warn(*(caveat for caveat in collector.caveats_of(plan) if caveat.kind not in REFUTABLE))
    lengths = collector.pilot(plan, grid, main)
    budget = Budget.of(plan, request.episodes, lengths)
    if sensitivity is None:
        bar.announce(design.steps + budget.steps(lengths), request.fine_tune)

    plan, doubts = _choose_metric(Collector(plan, grid, main, budget), targets)
    if sensitivity is None or plan.judged_by:
        sensitivity = influence.play(plan, design, main.limits)
    parameters = influence.described(plan, design, sensitivity)

    bar.expect(budget.steps(lengths))
    if not (named or plan.doubts(main.name)):
        grid = widening.widened(Collector(plan, grid, main, budget), targets)
    profiler = Collector(plan, grid, main, budget)
    played = profiler.collect()
    doubts = doubts or _doubts_of_profile(plan, played)

    advice, forecasts = Advice(), None
    if not doubts:
        seeds = FreshSeeds(plan, _USED_SEEDS, allow_failures=True)
        bar.expect(budget.what_if_steps(lengths) + budget.advice_steps(lengths))
        cells = what_if.play(plan, played, parameters, named[1:], budget, seeds)
        on_normal = float(played.on_normal(played.line)["steps"].mean())
        bar.expect(budget.advice_steps(lengths._replace(main=on_normal)))
        found = Recommender(plan, played, main, budget, seeds, named, cells.get(main.name)).advice(targets)
        if not (doubts := _doubts_of_advice(played, found)):
            advice, forecasts = found, what_if.tabulate(plan, played, cells)
    tuned = fine_tuning.play(profiler, played) if request.fine_tune else None
    return plan, judging.judge(plan, played, main, doubts, advice, forecasts, parameters, tuned), budget


def _axes(scenario: Scenario, grid: Grid | None, named: Sequence[Slider]) -> dict[str, Any]:
    """Return, by parameter, the values at which to test the game before the review plays it.

    Raises InputError if the game rejects a preset.
    """
    for preset in grid.presets.values() if grid else ():
        scenario.cell(preset)
    axes: dict[str, Any] = {grid.param.name: grid.values} if grid else {}
    axes |= {each.param.name: sorted({each.low, each.normal, each.high}) for each in named[1:]}
    return axes


def _for_review(request: ReviewRequest, plan: Plan) -> Plan:
    if request.win_score is not None:
        plan = replace(plan, game=plan.game.with_win_score(request.win_score))
    if plan.setup.agent.is_trivial:  # it may stand for a player only where play makes no difference
        plan = replace(plan, caveats=plan.baselines.of_trivial(plan.setup) + plan.caveats)
    return plan


def _main_player(plan: Plan, is_named: bool, may_replace: bool) -> Player:
    """Choose the player that a review focuses on: the first human-like one the user named, else casual.

    With `may_replace`, one who cannot play the game is passed over for the next human-like player.
    """
    order = sorted(plan.players, key=lambda who: (not who.limits, not is_named and who.name != "casual"))
    able = (who for who in order if may_replace and who.limits and not plan.doubts(who.name))
    return next(able, order[0])


def _steps_on_normal(plan: Plan, main: Player) -> float:
    seeds = sweep_seeds(plan.request.seed, 48 if plan.path == "compiled" else 6)
    usual = plan.play([{**main.limits, **plan.fixed}], seeds, store=False)
    if len(usual.errors) == len(seeds):
        raise RunError(f"Every episode on Normal failed, the first with: {usual.errors[0]}. {TRY_PLAINLY}")
    return float(usual.records["steps"].mean())


def _choose_metric(profiler: Collector, targets: Sequence[Target]) -> tuple[Plan, list[Caveat]]:
    """Return the plan, and any reasons for the review to answer "cannot tell".

    If the score does not track difficulty, the plan is switched where possible to a metric such as the win
    rate.
    """
    plan = profiler.plan
    outcomes = plan.outcomes(profiler.main_line(profiler.grid.values).records)
    metric, doubts = difficulty.in_place_of_score(outcomes, plan.game), plan.doubts(profiler.main.name)
    on_score = [target.name for target in targets if target.metric.name in ("score", "median")]
    if metric and on_score not in ([], ["Normal"]):
        doubts.append(Caveat("score_is_no_target", name=profiler.grid.param.name))
    metrics = {metric, *(target.metric.name for target in targets)}
    wins_need_score = plan.game.endings.score is not None and "win_rate" in metrics
    if metric and not (doubts or on_score or wins_need_score):
        plan = plan.by_failures(metric)
    return plan, doubts


def _doubts_of_profile(plan: Plan, played: Profiles) -> list[Caveat]:
    """Return reasons to answer "cannot tell", such as crashes or a top score at every parameter value."""
    outcomes, on_normal = plan.outcomes(played.line.records), played.on_normal(played.line)["score"]
    outcomes = outcomes[outcomes.scored.mean(axis=-1) > 0.5]
    doubts = support.of_failures(on_normal[None], TOLERANCE * np.abs(np.nan_to_num(on_normal)).max())
    doubts = doubts or support.of_saturation(outcomes, played.main, plan.game.is_timed)
    return doubts or support.of_endings(outcomes)


def _doubts_of_advice(played: Profiles, advice: Advice) -> list[Caveat]:
    """Return reasons to distrust the review's advice on which parameter values to ship."""
    name, found = played.axis.param.name, advice.recommendations
    cells = [each.values for each in found if each.values.get(name) != played.axis.normal]
    cells = cells or [{name: value} for value in played.unlimited.values.tolist()]
    doubts = support.at_any_value(support.doubts(played.caveats, player=played.main, cells=cells))
    return doubts + [doubt for each in found for doubt in each.doubts]
