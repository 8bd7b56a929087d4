"""Fitting simulated players of varying skill to people's attempts and wins, with cross-validation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from balance.analysis import left_out, population, support
from balance.analysis.people import MOST_UNFINISHED
from balance.caveats import Caveat
from balance.caveats.wording import sentence, sentences, warn
from balance.errors import InputError
from balance.planning.plan import Scenario
from balance.players import grades
from balance.sheets import Sheet
from balance.sheets.pass_rates import Level
from balance.studies.population import levels as level_checks
from balance.studies.population import simulation, stored
from balance.studies.population.fitted_player import CalibrateRequest, FittedPlayer, FittedPopulation

_FEW_ATTEMPTS = 5  # at the median level; with fewer, the intervals' normal approximation fails


def fit_to_wins(
    scenario: Scenario, request: CalibrateRequest, sheets: Sequence[Sheet], path: Path
) -> FittedPlayer:
    """Fit a distribution of player skill to playtest tables of attempts and wins on each level.

    Returns the player of median skill, with the distribution attached, to be saved later at `path`.
    """
    levels, caveats = _read(scenario, request, sheets)
    report = request.owner().place(path.with_suffix(".html"))
    plan = simulation.plan_for(scenario, levels, request.win_score)
    agent, opponent = plan.setup.agent, plan.setup.opponent
    table = grades.of_agent(plan.game, agent)
    with plan.warn_and_evaluate():
        warn(*caveats)
        episodes = simulation.allot_episodes(plan, levels, table, request.episodes)
        simulated = simulation.simulate(plan, levels, table, episodes)
    measures = simulated.levels.measures
    varying = measures.loc[:, measures.nunique() > 1]
    known = replace(simulated.levels, measures=varying.iloc[:, : stored.MOST_MEASURES])
    people, test = population.fit(known), left_out.validate(known)
    played = np.flatnonzero(people.shares(len(episodes))).tolist()
    checksums = [simulation.checksum(sums, played) for sums in simulated.sums]
    caveats = [*caveats, *_fit_caveats(test, levels, simulated), *plan.caveats, *simulated.caveats]
    doubts = support.at_any_value(caveats)
    kept = stored.Stored(
        agent=agent.source,
        opponent=opponent and opponent.source,
        score=request.score,
        set=dict(plan.fixed),
        win_score=request.win_score,
        max_steps=plan.setup.max_steps,
        seed=request.seed,
        episodes=episodes,
        beats_mean=test.beats_mean,
        doubt=sentence(doubts[0]) if doubts else None,
        centre=people.centre,
        spread=people.spread,
        grades={name: list(row) for name, row in table.items()},
        measures=list(known.measures),
        levels=stored.rows(_keys(plan, levels), checksums, known),
    )
    weak, strong = (grades.at(table, people.centre + side * people.spread) for side in (-1, 1))
    median_fits = test.simulation_beats_mean and not _people_are_better(known)
    return FittedPlayer(
        request=request,
        path=path,
        game=plan.game,
        agent=agent,
        limits=grades.at(table, people.centre),
        intervals={name: (min(weak[name], strong[name]), max(weak[name], strong[name])) for name in weak},
        informed=(),
        cells=_cells(levels, known, people, test),
        left_out_error=round(test.methods[left_out.FIT]["error"], 3),
        caveats=caveats,
        population=FittedPopulation(kept, test, report, median_fits),
    )


def _read(
    scenario: Scenario, request: CalibrateRequest, sheets: Sequence[Sheet]
) -> tuple[list[Level], list[Caveat]]:
    """Return the levels in the playtest tables, each with its total attempts and wins, and any warnings."""
    reader, sign = level_checks.reader(scenario), scenario.game.score.sign
    listed = reader.listed(Path(request.level_file)) if request.level_file else []

    def is_win(score: float) -> bool:
        return sign * score >= sign * (request.win_score or 0.0)

    rows = [row for sheet in sheets for row in reader.played(sheet, listed, request.tester, is_win)]
    caveats = reader.caveats()
    if (count := len({(row.key, repr(row.values)) for row in rows})) > stored.MOST_LEVELS:
        limit = f"the limit is {stored.MOST_LEVELS:,}"
        raise InputError(f"There are {count:,} different levels; {limit}. Keep the most played.")
    totals: dict[tuple[str, str], Level] = {}  # rows are one level only if both name and values match
    for level in level_checks.checked(scenario, rows):
        if first := totals.get(key := (level.key, level_checks.identity(scenario, level))):
            level = replace(first, attempts=first.attempts + level.attempts, wins=first.wins + level.wins)
        totals[key] = level
    if (count := len({identity for _, identity in totals})) < stored.FEWEST_LEVELS:
        raise InputError(
            f"There are too few levels or settings: {count}, where a fit needs {stored.FEWEST_LEVELS} with "
            + " ".join(["different values at the least. Add more; 30 is good.", *sentences(caveats)])
        )
    unfinished = sum(caveat.facts["rows"] for caveat in caveats if caveat.kind == "unfinished_rows")
    if unfinished > MOST_UNFINISHED * (unfinished + sum(level.attempts for level in rows)):
        caveats.append(Caveat("games_cut_short", games=unfinished))
    return list(totals.values()), caveats


def _keys(scenario: Scenario, levels: Sequence[Level]) -> list[str]:
    """Return a storage key for each level: a hash of its parameter values, so that it survives renaming.

    If several levels have the same values, their names are hashed too.
    """
    identities = [level_checks.identity(scenario, level) for level in levels]
    uses = Counter(identities)
    return [
        stored.key(identity, level.key if uses[identity] > 1 else "")
        for identity, level in zip(identities, levels, strict=True)
    ]


def _cells(
    levels: Sequence[Level], known: population.Levels, people: population.Population, test: left_out.LeftOut
) -> list[dict[str, Any]]:
    simulated = known.by_grade @ people.shares(known.by_grade.shape[1])
    figures = np.array([known.rates, simulated, *test.rates, test.rates[0] - known.rates]).T.tolist()
    keys = ("people", "fitted", "left_out", "low", "high", "left_out_error")
    return [
        {"level": level.name, "values": dict(level.values), "games": int(level.attempts)}
        | dict(zip(keys, row, strict=True))
        for level, row in zip(levels, figures, strict=True)
    ]


def _fit_caveats(
    test: left_out.LeftOut, levels: Sequence[Level], simulated: simulation.Simulated
) -> list[Caveat]:
    known = simulated.levels
    caveats = level_checks.caveats_naming(
        levels,
        won_though_unsolvable=simulated.is_unsolvable & (known.wins > 0),
        levels_failing=simulated.is_failing,
    )
    if np.median(known.attempts) < _FEW_ATTEMPTS:
        caveats.append(Caveat("few_attempts"))
    if not test.beats_mean:
        caveats.append(Caveat("no_better_than_mean"))
    if _people_are_better(known):  # no doubt, since the regression corrects it and the validation tests that
        caveats.append(Caveat("people_beat_grades"))
    return caveats


def _people_are_better(known: population.Levels) -> bool:
    return bool(known.rates.mean() > known.by_grade.mean(axis=0).max() + 0.05)
