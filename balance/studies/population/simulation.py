"""Simulating each game level with players from weak to strong. Each step of skill is called a *grade*."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from balance.agents.agent import AUTO, SEARCH, SOLVER
from balance.analysis import metrics
from balance.analysis.population import SIMULATED, STATIC, Levels
from balance.caveats import Caveat
from balance.errors import RunError, shorten
from balance.evaluation import general, paths
from balance.evaluation.setup import Setup
from balance.evaluation.solver_trial import CannotSolve
from balance.params import Values
from balance.planning import agent_checks
from balance.planning.plan import Plan, Scenario, prepare
from balance.players import grades
from balance.players.grades import Grades
from balance.seeds import sweep_seeds, validation_seeds
from balance.sheets.pass_rates import Level
from balance.studies.population import levels as level_checks
from balance.studies.population.measures import of_episode

MOST_EPISODES = 10_000
_FEWEST, _USUAL_MOST = 24, 1000  # bounds on the default number of episodes
_FIRST, _MEASURED, _TRIED = 12, 4, 6  # episodes for a checksum, for a level's measures, and for the trial
_WIDTH = 1.5  # in grades, of the range that gets most episodes
_STEPS, _FAST_STEPS, _STEPS_TO_START = 6_000_000, 400_000_000, 100
_MOST_FAILED = 0.02  # of a level's episodes; no more can move its rate by more points than that
_UNSOLVABLE = SIMULATED + "unsolvable"
# Caveats to drop: limits make every episode differ, and the fit itself says how well it is calibrated.
_BESIDE_THE_POINT = ("one_episode", "not_calibrated", "behind_scripted")


class _Task(NamedTuple):
    setup: Setup
    cell: Values
    grades: Grades
    seeds: dict[int, np.ndarray]  # of the grades to play
    win: metrics.Metric
    known: str  # the stored checksum, if people played the level


class _Outcome(NamedTuple):
    rates: dict[int, float]
    sums: dict[int, int]  # a checksum of each grade's first episodes
    measures: dict[str, float]
    errors: list[str]
    failed: float  # the share of its episodes


class Simulated(NamedTuple):
    """Simulated win rates and features for a list of levels, with flags for the unwinnable or crashing."""

    levels: Levels
    is_unsolvable: np.ndarray
    is_unwon: np.ndarray  # no simulated player won it, though it may be winnable
    is_failing: np.ndarray  # enough episodes failed to change its rate
    sums: list[dict[int, int]]  # by grade, a checksum of its first episodes
    caveats: list[Caveat]


def plan_for(scenario: Scenario, levels: Sequence[Level], win_score: float | None) -> Plan:
    """Validate the levels, and return a plan for playing them.

    If the user named no agent, it prefers one that copes with unseen levels, such as a scripted player or
    solver.
    """
    game, request, axes = scenario.game, scenario.request, level_checks.axes(levels)
    metrics.find(game, "win_rate", scenario.score, win_score)
    level_checks.require_playable(scenario, levels)
    if win_score is not None:
        scenario = replace(scenario, game=game.with_win_score(win_score))

    def played_by(agents: list[str]) -> Plan:
        asked = replace(scenario, request=request.model_copy(update={"agents": agents}))
        plan = prepare(asked, axes, adds_limits=True)
        return replace(plan, caveats=[each for each in plan.caveats if each.kind not in _BESIDE_THE_POINT])

    if "agents" in request.model_fields_set:
        return played_by(request.agents)
    if game.has_scripted_player and any(isinstance(values[0], str) for values in axes.values()):
        return played_by(["scripted"])
    if not game.is_turn_based:
        return played_by([AUTO])
    try:
        return played_by([SOLVER])
    except CannotSolve:
        return played_by([SEARCH])


def allot_episodes(plan: Plan, levels: Sequence[Level], table: Grades, most: int | None) -> list[int]:
    """Return how many episodes to play on each game level, for each grade of player skill in `table`.

    The grade whose win rate is nearest to people's gets `most` episodes, and the others get fewer. If `most`
    is None, it is chosen so that play takes a few minutes at most.
    """
    count, seeds = grades.count(table), validation_seeds(_TRIED)
    if plan.setup.agent.search:  # too slow to try
        return [most or _FEWEST] * count
    some, win = levels[:: -(-len(levels) // _TRIED)], metrics.find(plan.game, "win_rate", plan.score)
    cells = [{**plan.cell(level.values), **grades.at(table, at)} for level in some for at in range(count)]
    trials = [plan.game.oriented(paths.trial(plan.setup, cell, seeds).records) for cell in cells]
    rates = np.array([np.nan_to_num(win.values(records)).mean() for records in trials]).reshape(-1, count)
    steps = np.array([records["steps"].mean() for records in trials]).reshape(-1, count).mean(axis=0)
    likeliest = (rates.mean(axis=0) < np.mean([level.wins / level.attempts for level in levels])).sum() - 0.5
    shares = np.exp(-0.5 * ((np.arange(count) - likeliest) / _WIDTH) ** 2)
    shares /= shares.max()
    budget = _FAST_STEPS if plan.path == "compiled" else _STEPS
    most = most or int(
        np.clip(budget / len(levels) / (shares @ (steps + _STEPS_TO_START)), _FEWEST, _USUAL_MOST)
    )
    return [max(round(most * share), min(most, _FIRST)) for share in shares]


def simulate(
    plan: Plan, levels: Sequence[Level], table: Grades, episodes: Sequence[int], known: Sequence[str] = ()
) -> Simulated:
    """Play every game level at each grade of player skill in `table`, and return the win rates.

    `episodes` has a count for each grade. To skip unchanged levels, pass their checksums from an earlier fit
    as `known`. A skipped level's win rates are returned as 0.
    """
    count, win = grades.count(table), metrics.find(plan.game, "win_rate", plan.score)
    every = sweep_seeds(plan.request.seed, count * MOST_EPISODES).reshape(count, -1)
    seeds = {grade: every[grade, :number].copy() for grade, number in enumerate(episodes) if number}
    tasks = [
        _Task(plan.setup, plan.cell(level.values), table, seeds, win, checksum)
        for level, checksum in zip(levels, known or [""] * len(levels), strict=True)
    ]
    outcomes = plan.evaluator.map(_play, tasks, [plan.game], "levels")
    failed = {level.name: each.errors[0] for level, each in zip(levels, outcomes, strict=True) if each.errors}
    by_grade = np.array([[each.rates.get(grade, 0.0) for grade in range(count)] for each in outcomes])
    for level, rates in zip(levels, by_grade, strict=True):
        if np.isnan(rates).any():
            raise RunError(f"The level '{shorten(level.name)}' cannot be simulated: {failed[level.name]}.")
    measures = pd.DataFrame([each.measures for each in outcomes], dtype=float)
    is_unsolvable = measures.get(_UNSOLVABLE, pd.Series(0, measures.index)).to_numpy() == 1
    is_unwon = np.array([bool(each.rates) and SIMULATED + "steps" not in each.measures for each in outcomes])
    is_unwon &= ~by_grade.any(axis=1) & ~is_unsolvable
    caveats = level_checks.caveats_naming(levels, levels_unsolvable=is_unsolvable, levels_never_won=is_unwon)
    is_failing = np.array([each.failed > _MOST_FAILED for each in outcomes])
    if failed:
        caveats.append(Caveat("levels_failed", levels=list(failed), error=next(iter(failed.values()))))
    groups, attempts, wins = (
        np.array([getattr(level, key) for level in levels]) for key in ("group", "attempts", "wins")
    )
    measured = Levels(groups, by_grade, measures.drop(columns=_UNSOLVABLE, errors="ignore"), attempts, wins)
    return Simulated(measured, is_unsolvable, is_unwon, is_failing, [each.sums for each in outcomes], caveats)


def checksum(sums: Mapping[int, int], played: Iterable[int]) -> str:
    """Return one checksum of a level's first episodes, which shows whether the level has changed.

    `sums` has a checksum for each step of player skill, and `played` says which of them to combine.
    """
    return f"{zlib.crc32(repr([sums[grade] for grade in played]).encode()):08x}"


def _measure(setup: Setup, cell: Values) -> tuple[dict[str, float], list[str]]:
    """Return numeric features of one level, averaged over a few episodes of perfect play, and any errors."""
    seeds = validation_seeds(_MEASURED).tolist()
    taken, errors = general.inspect_episodes(agent_checks.for_checks(setup), cell, seeds, of_episode)
    values = {param.name: param.default for param in setup.game.params} | dict(cell)
    found = {STATIC + name: float(value) for name, value in values.items() if isinstance(value, int | float)}
    for at, prefix in enumerate((STATIC, SIMULATED)):
        found |= pd.DataFrame([each[at] for each in taken], dtype=float).mean().add_prefix(prefix).to_dict()
    # Rounded as they will be stored, so that a fit is the same when it is made again from its file.
    return {name: float(f"{value:.4g}") for name, value in found.items() if np.isfinite(value)}, errors


def _play(task: _Task) -> _Outcome:
    measures, errors = _measure(task.setup, task.cell)

    def play(grade: int, seeds: np.ndarray) -> np.ndarray:
        played = paths.trial(task.setup, {**task.cell, **grades.at(task.grades, grade)}, seeds)
        errors.extend(played.errors.values())
        return task.setup.game.oriented(played.records)  # back to the game's own scores

    records = {grade: play(grade, seeds[:_FIRST]) for grade, seeds in task.seeds.items()}
    sums = {
        grade: zlib.crc32(repr(each[["score", "steps", "cause"]].tolist()).encode())
        for grade, each in records.items()
    }
    rates, failed, count = {}, 0, 0
    for grade, seeds in task.seeds.items() if checksum(sums, task.seeds) != task.known else ():
        won = task.win.values(np.append(records[grade], play(grade, seeds[_FIRST:])))
        rates[grade] = round(float(np.nanmean(won)), 3) if np.isfinite(won).any() else np.nan
        failed, count = failed + np.isnan(won).sum(), count + len(won)
    return _Outcome(rates, sums, measures, errors[:1], failed / max(count, 1))
