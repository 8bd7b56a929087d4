"""Fitting a population to people's attempts and wins, and measuring it on levels left out."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from balance.analysis import left_out, population, support
from balance.analysis.pass_rates import Level
from balance.analysis.people import MOST_UNFINISHED
from balance.analysis.sheets import Sheet
from balance.caveats import Caveat
from balance.caveats.wording import sentences, warn
from balance.command_line import flags
from balance.errors import InputError
from balance.files import outputs
from balance.planning.plan import Scenario
from balance.players import grades, player
from balance.reports.support import cannot_tell
from balance.studies.population import levels as level_checks
from balance.studies.population import simulation, stored

if TYPE_CHECKING:
    from balance.studies.calibrate import CalibrateRequest, CalibrateResult

_FEW_ATTEMPTS = 5  # of the usual level; with fewer, the intervals' normal approximation fails


class Validation(TypedDict):
    """How a population did on the levels left out. Errors are mean absolute ones, as shares."""

    verdict: str
    spearman: float | None
    coverage: float
    noise_floor: float
    methods: list[left_out.Method]


def calibrate(
    scenario: Scenario, request: "CalibrateRequest", sheets: Sequence[Sheet], path: Path, owner: outputs.Owner
) -> "CalibrateResult":
    """Fit a population to the sheets, write it to `path` with a page beside it, and return the fit."""
    from balance.reports import page, pass_rates  # late, since Altair is slow to import

    levels, caveats = _read(scenario, request, sheets)
    report = owner.place(path.with_suffix(".html"))
    plan = simulation.planned(scenario, levels, request.win_score)
    game, agent, opponent = plan.game, plan.setup.agent, plan.setup.opponent
    table = grades.of_agent(game, agent)
    with plan.warn_and_evaluate():
        warn(*caveats)
        episodes = simulation.allotted(plan, levels, table, request.episodes)
        simulated = simulation.simulate(plan, levels, table, episodes)
    measures = simulated.levels.measures
    known = replace(
        simulated.levels, measures=measures.loc[:, measures.nunique() > 1].iloc[:, : stored.MOST_MEASURES]
    )
    people, test = population.fit(known), left_out.validate(known)
    played = np.flatnonzero(people.shares(len(episodes))).tolist()
    checksums = [simulation.checksum(sums, played) for sums in simulated.sums]
    fit = test.methods[left_out.FIT]
    command = f"{request.command_line(playtests=None)} {shlex.join(request.playtests)}"
    caveats = [*caveats, *_doubts(test, levels, simulated), *plan.caveats, *simulated.caveats]
    withheld = cannot_tell(support.at_any_value(caveats), command)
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
        doubt=withheld["reason"] if withheld else None,
        centre=people.centre,
        spread=people.spread,
        grades={name: list(row) for name, row in table.items()},
        measures=list(known.measures),
        levels=stored.rows(_keys(plan, levels), checksums, known),
    )
    limits = _limits(kept)
    record = player.Calibration(
        game=game.name,
        agent=agent.name,
        agent_digest=agent.digest,
        limits_digest=player.digest(kept.median_player()),
        playtest=", ".join(sheet.path.name for sheet in sheets),
        games_played=int(known.attempts.sum()),
        # As a player it has no regression to lean on.
        fits=test.simulation_beats_mean and not (withheld or _people_are_better(known)),
        left_out_error=round(fit["error"], 3),
        intervals={name: (limit["low"], limit["high"]) for name, limit in limits.items()},
    )
    player.save(path, kept.median_player(), record, owner, kept.model_dump(exclude_none=True))
    result: CalibrateResult = {
        "player": path,
        "game": game.name,
        "agent": agent.name,
        "fits": not withheld,
        "cannot_tell": withheld,
        "limits": limits,
        "cells": _cells(levels, known, people, test),
        "left_out_error": record.left_out_error,
        "flags": flags(**game.arguments, agent=agent.source, player=path.as_posix()),
        "warnings": sentences(caveats),
        "report": report,
        "validation": {
            "verdict": pass_rates.verdict(test, withheld),
            "spearman": fit["spearman"],
            "coverage": test.coverage,
            "noise_floor": test.noise_floor,
            "methods": list(test.methods.values()),
        },
    }
    section = pass_rates.of_fit(game.title, result, max(episodes), command)
    page.write(section.title, [section], report, owner)
    return result


def _read(
    scenario: Scenario, request: "CalibrateRequest", sheets: Sequence[Sheet]
) -> tuple[list[Level], list[Caveat]]:
    """The levels that people played, with the rows of each added up."""
    reader, sign = level_checks.reader(scenario), scenario.game.score.sign
    listed = reader.listed(Path(request.level_file)) if request.level_file else []

    def reaches(score: float) -> bool:
        return sign * score >= sign * (request.win_score or 0.0)

    rows = [row for sheet in sheets for row in reader.played(sheet, listed, request.tester, reaches)]
    caveats = level_checks.caveats_of(reader)
    # First as typed, since checking takes longer.
    alike = _added_up(rows, [repr(row.values) for row in rows])
    if len(alike) > stored.MOST_LEVELS:
        limit = f"the limit is {stored.MOST_LEVELS:,}"
        raise InputError(f"There are {len(alike):,} different levels; {limit}. Keep the most played.")
    alike = level_checks.checked(scenario, alike)
    identities = [level_checks.identity(scenario, level) for level in alike]
    if (count := len(set(identities))) < stored.FEWEST_LEVELS:
        raise InputError(
            f"There are too few levels or settings: {count}, where a fit needs {stored.FEWEST_LEVELS} with "
            + " ".join(["different values at the least. Add more; 30 is good.", *sentences(caveats)])
        )
    levels = _added_up(alike, identities)
    unfinished = sum(caveat.facts["rows"] for caveat in caveats if caveat.kind == "unfinished_rows")
    if unfinished > MOST_UNFINISHED * (unfinished + sum(level.attempts for level in levels)):
        caveats.append(Caveat("games_cut_short", games=unfinished))
    return levels, caveats


def _added_up(levels: Sequence[Level], identities: Sequence[str]) -> list[Level]:
    """Levels are one only if they have the same name as well as the same values."""
    totals: dict[tuple[str, str], Level] = {}
    for identity, level in zip(identities, levels, strict=True):
        if first := totals.get(key := (level.key, identity)):
            level = replace(first, attempts=first.attempts + level.attempts, wins=first.wins + level.wins)
        totals[key] = level
    return list(totals.values())


def _keys(scenario: Scenario, levels: Sequence[Level]) -> list[str]:
    """A level is kept by its values, so that it may be renamed; and by its name too if another has them."""
    identities = [level_checks.identity(scenario, level) for level in levels]
    uses = Counter(identities)
    return [
        stored.key(identity, level.key if uses[identity] > 1 else "")
        for identity, level in zip(identities, levels, strict=True)
    ]


def _limits(kept: stored.Stored) -> dict[str, dict[str, float]]:
    """The median member's, and the range that holds two thirds of the population."""
    ends = [grades.at(kept.grades, kept.centre + side * kept.spread) for side in (-1, 1)]
    ranges = {name: sorted(end[name] for end in ends) for name in ends[0]}
    return player.short_names(
        {
            name: {"value": value, "low": ranges[name][0], "high": ranges[name][1], "informed": False}
            for name, value in kept.median_player().items()
        }
    )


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


def _doubts(test: left_out.LeftOut, levels: Sequence[Level], simulated: simulation.Simulated) -> list[Caveat]:
    known, names = simulated.levels, np.array([level.name for level in levels])
    of_levels = {
        "won_though_unsolvable": simulated.is_unsolvable & (known.wins > 0),
        "levels_failing": simulated.is_failing,
    }
    doubts = [Caveat(kind, levels=names[which].tolist()) for kind, which in of_levels.items() if which.any()]
    if np.median(known.attempts) < _FEW_ATTEMPTS:
        doubts.append(Caveat("few_attempts"))
    if not test.beats_mean:
        doubts.append(Caveat("no_better_than_mean"))
    if _people_are_better(known):  # which the regression corrects, and the levels left out put to the test
        doubts.append(Caveat("people_beat_grades"))
    return doubts


def _people_are_better(known: population.Levels) -> bool:
    return bool(known.rates.mean() > known.by_grade.mean(axis=0).max() + 0.05)
