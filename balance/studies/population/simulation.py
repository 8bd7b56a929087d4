"""Playing levels with each grade of skill, and taking their measures. One process plays all of a level."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from balance.agents.agent import ALGORITHMS, SEARCH, SOLVER
from balance.analysis import metrics
from balance.analysis.pass_rates import Level
from balance.analysis.population import SIMULATED, STATIC, Levels
from balance.caveats import Caveat
from balance.errors import RunError, shorten
from balance.evaluation import general, paths
from balance.evaluation.search.solver_trial import CannotSolve
from balance.evaluation.setup import Setup
from balance.game import answers
from balance.game.episode import Episode
from balance.params import Values
from balance.planning import agent_checks
from balance.planning.plan import Plan, Scenario, prepare
from balance.players import grades
from balance.players.grades import Grades
from balance.seeds import sweep_seeds
from balance.studies.population import levels as level_checks

MOST_EPISODES = 10_000
_FEWEST, _USUAL_MOST, _FIRST, _MEASURED = 24, 400, 12, 4  # episodes
_STEPS, _FAST_STEPS, _STEPS_TO_START = 4_000_000, 400_000_000, 50
_UNSOLVABLE = SIMULATED + "unsolvable"
# Limits make every episode differ, and the fit itself says how well it is calibrated.
_BESIDE_THE_POINT = ("one_episode", "not_calibrated", "behind_scripted")


class _Task(NamedTuple):
    setup: Setup
    cell: Values
    limits: dict[int, dict[str, float]]  # of the grades to play
    seeds: np.ndarray  # (grade, episode)
    win: metrics.Metric


class _Outcome(NamedTuple):
    rates: dict[int, float]
    measures: dict[str, float]
    errors: list[str]


class Simulated(NamedTuple):
    """The levels with what simulation showed of them."""

    levels: Levels
    is_unsolvable: np.ndarray
    caveats: list[Caveat]


def planned(scenario: Scenario, levels: Sequence[Level], win_score: float | None) -> Plan:
    """Check the levels and find the agent. With none named, it is the first that can play unseen levels."""
    game, request, axes = scenario.game, scenario.request, level_checks.axes(levels)
    metrics.find(game, "win_rate", scenario.score, win_score)
    level_checks.require_playable(scenario, levels)
    if win_score is not None:
        scenario = replace(scenario, game=replace(game, win_score=win_score))

    def played_by(agents: list[str]) -> Plan:
        asked = replace(scenario, request=request.model_copy(update={"agents": agents}))
        plan = prepare(asked, axes, adds_limits=True)
        return replace(plan, caveats=[each for each in plan.caveats if each.kind not in _BESIDE_THE_POINT])

    if "agents" in request.model_fields_set:
        return played_by(request.agents)
    if game.has_scripted_player and any(isinstance(values[0], str) for values in axes.values()):
        return played_by(["scripted"])
    if not game.is_turn_based:
        return played_by([ALGORITHMS[0]])
    try:
        return played_by([SOLVER])
    except CannotSolve:
        return played_by([SEARCH])


def affordable_episodes(plan: Plan, levels: Sequence[Level], table: Grades) -> int:
    """Return how many episodes each grade can play of each level in a few minutes, by their length."""
    if plan.setup.agent.search:
        return _FEWEST
    middle, seeds = grades.at(table, grades.count(table) // 2), sweep_seeds(0, 3)
    trials = [paths.trial(plan.setup, {**plan.cell(level.values), **middle}, seeds) for level in levels[:3]]
    steps = np.mean([trial.records["steps"].mean() for trial in trials]) + _STEPS_TO_START
    budget = _FAST_STEPS if plan.path == "compiled" else _STEPS
    return int(np.clip(budget / (len(levels) * grades.count(table) * steps), _FEWEST, _USUAL_MOST))


def simulate(
    plan: Plan, levels: Sequence[Level], table: Grades, episodes: int, played: Sequence[int]
) -> Simulated:
    """Play each level with the grades in `played`; the others' rates are left at 0."""
    count, win = grades.count(table), metrics.find(plan.game, "win_rate", plan.score)
    seeds = sweep_seeds(plan.request.seed, count * episodes).reshape(count, episodes)
    limits = {grade: grades.at(table, grade) for grade in played}
    tasks = [_Task(plan.setup, plan.cell(level.values), limits, seeds, win) for level in levels]
    outcomes = plan.evaluator.map(_play, tasks, [plan.game], "levels")
    failed = {level.name: each.errors[0] for level, each in zip(levels, outcomes, strict=True) if each.errors}
    by_grade = np.array([[each.rates.get(grade, 0.0) for grade in range(count)] for each in outcomes])
    for level, rates in zip(levels, by_grade, strict=True):
        if np.isnan(rates).any():
            raise RunError(f"The level '{shorten(level.name)}' cannot be simulated: {failed[level.name]}.")
    measures = pd.DataFrame([each.measures for each in outcomes], dtype=float)
    is_unsolvable = measures.get(_UNSOLVABLE, pd.Series(0, measures.index)).to_numpy() == 1
    names = np.array([level.name for level in levels])
    doubts = {"levels_unsolvable": is_unsolvable, "levels_never_won": ~by_grade.any(axis=1) & ~is_unsolvable}
    caveats = [Caveat(kind, levels=names[rows].tolist()) for kind, rows in doubts.items() if rows.any()]
    if failed:
        caveats.append(Caveat("levels_failed", levels=list(failed), error=next(iter(failed.values()))))
    groups, attempts, wins = (
        np.array([getattr(level, key) for level in levels]) for key in ("group", "attempts", "wins")
    )
    measured = Levels(groups, by_grade, measures.drop(columns=_UNSOLVABLE, errors="ignore"), attempts, wins)
    return Simulated(measured, is_unsolvable, caveats)


def _play(task: _Task) -> _Outcome:
    """Figures are rounded as they will be stored, so that a level played again can be recognised."""
    quick, seeds = agent_checks.for_checks(task.setup), task.seeds[0, :_MEASURED].tolist()
    taken, errors = general.inspect_episodes(quick, task.cell, seeds, _measures)
    numbers = {STATIC + name: float(value) for name, value in task.cell.items() if not isinstance(value, str)}
    measures = numbers | pd.DataFrame(taken, dtype=float).mean().to_dict()
    rates = {}
    for grade, limits in task.limits.items():
        won = np.zeros(0)
        for seeds in np.split(task.seeds[grade], [_FIRST]):
            # A grade that nearly always wins has the longest episodes, and the least to tell.
            if len(seeds) and (not len(won) or (won == 0).sum() > 1):
                played = paths.trial(task.setup, {**task.cell, **limits}, seeds)
                won = np.append(won, task.win.values(task.setup.game.oriented(played.records)))
                errors += played.errors.values()
        rates[grade] = round(float(np.nanmean(won)), 3) if np.isfinite(won).any() else np.nan
    rounded = {name: float(f"{value:.4g}") for name, value in measures.items() if np.isfinite(value)}
    return _Outcome(rates, rounded, errors[:1])


def _measures(episode: Episode) -> dict[str, float]:
    """The numbers that the game gives on reset, what the agent finds, and those of a win without limits."""
    static, simulated = answers.numbers_in(episode.info), episode.measured()
    for _ in episode.play():
        pass
    if episode.terminated and episode.is_won:
        record = dict(zip(episode.game.episode_dtype.names or (), episode.record(), strict=True))
        simulated = simulated | {name: record[name] for name in ("steps", "score", *episode.game.metrics)}
        if simulated.get("reward") == simulated["score"]:
            del simulated["reward"]
    named = ((STATIC, static), (SIMULATED, simulated))
    return {prefix + name: value for prefix, values in named for name, value in values.items()}
