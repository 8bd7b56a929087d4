"""Predicting people's pass rates on a list of levels, and finding sudden spikes in difficulty."""

import itertools
import math
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from pydantic import Field

from balance import files
from balance.agents import bots
from balance.analysis import population, spikes, support
from balance.analysis.population import Levels, Model, Population
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.command_line import command_line
from balance.errors import InputError
from balance.files import outputs
from balance.isolation import child
from balance.params import join_values, show
from balance.planning.plan import Scenario, open_scenario, parse_axes
from balance.planning.request import Request
from balance.players import limits
from balance.players.player import Calibration
from balance.sheets import workbooks
from balance.sheets.pass_rates import Level
from balance.studies.population import levels as level_checks
from balance.studies.population import simulation, stored
from balance.workspace import listing

MOST_LEVELS = 20_000
_SPIKE_CERTAINTY = 0.9
_Asked = files.PathLike | Sequence[Mapping[str, Any]] | None  # a file of levels, or each one's values


class PredictRequest(Request):
    """The arguments of `predict` that say how to play."""

    command = "predict"
    params: dict[str, Any] = Field(default_factory=dict)
    attempts: int | None = Field(None, ge=1)


class Prediction(TypedDict):
    """One level's predicted pass rate, with a 95% interval for the rate that a playtest would observe."""

    level: str
    values: dict[str, Any]
    pass_rate: float
    low: float
    high: float
    is_spike: bool
    is_supported: bool  # if not, the rate is the model's guess, and its interval may not hold
    observed: float | None  # people's rate, if the population was fitted to this very level


@dataclass(frozen=True)
class Predictions:
    """The result of `predict`: each level's pass rate, in the order given."""

    title: str  # of the game
    levels: list[Prediction]
    attempts: int  # the size of the playtest that the intervals are for
    calibration: Calibration  # of the population
    caveats: Sequence[Caveat]
    doubts: Sequence[Caveat]  # the caveats that withhold a verdict on every level
    command: str
    report: Path  # where its page belongs


@child.closing()
def predict(fitted: Path, asked: _Asked, out: files.PathLike | None, **arguments: Any) -> Predictions:
    """Predict people's pass rate on each `asked` level, from the file `fitted` that `calibrate` wrote."""
    kept, calibration = stored.load(fitted)
    request = _as_fitted(kept, fitted, arguments)
    scenario = open_scenario(request)
    if limits.of_game(scenario.fixed) != scenario.fixed:
        raise InputError("The population has its own limits, so none can be set. Leave that --set out.")
    if scenario.game.name != calibration.game:
        raise InputError(f"{fitted} is for {calibration.game}, not {scenario.game.name}. Calibrate it anew.")
    levels, caveats = _levels(scenario, asked, request.params)
    file = os.fspath(asked) if isinstance(asked, str | os.PathLike) else None
    swept = {name: join_values(values) for name, values in request.params.items()}
    command = command_line("predict", game=request.game, population=fitted.as_posix(), params=swept)
    command += f" {shlex.quote(file)}" if file else ""
    report = _report_path(scenario, file, out, command)
    refit = f"{command_line('calibrate', game=request.game)} {shlex.join(calibration.playtest.split(', '))}"
    if kept.doubt:
        caveats.insert(0, Caveat("fit_in_doubt", reason=kept.doubt, command=refit))
    elif not kept.beats_mean:
        caveats.insert(0, Caveat("no_better_than_mean", command=refit))
    warn(*caveats)
    plan, people = simulation.plan_for(scenario, levels, kept.win_score), Population(kept.centre, kept.spread)
    if not listing.agree(plan.setup.agent.digest, calibration.agent_digest):
        raise InputError(
            f"{fitted} was fitted with another {calibration.agent} agent. Give that as --agent, "
            "or run `balance calibrate` again."
        )

    shares, known, rows = people.shares(len(kept.episodes)), kept.known(), _known_rows(kept, plan, levels)
    before = [kept.levels[row].checksum if row >= 0 else "" for row in rows]
    with plan.warn_and_evaluate():
        episodes = [number if share else 0 for number, share in zip(kept.episodes, shares, strict=True)]
        simulated = simulation.simulate(plan, levels, kept.grades, episodes, before)
    is_same = np.array([simulation.checksum(sums, sums) for sums in simulated.sums]) == np.array(before)
    new, is_changed = _with_own_attempts(simulated.levels, known[rows], is_same), (rows >= 0) & ~is_same
    model, attempts = Model(known, people), request.attempts or round(np.median(known.attempts))
    is_unlike = model.is_unlike_known(new) & ~simulated.is_unsolvable
    is_unsure = (is_unlike | simulated.is_unwon | simulated.is_failing) & (new.attempts == 0)

    caveats += [*plan.caveats, *simulated.caveats]
    caveats += level_checks.caveats_naming(
        levels, levels_unlike_known=is_unlike, levels_changed=is_changed, levels_failing=simulated.is_failing
    )
    if 2 * is_changed.sum() > max((rows >= 0).sum(), 2):
        caveats.append(Caveat("rules_changed", command=refit))
    if is_unsure.all():
        caveats.append(Caveat("no_level_supported", command=refit))
    # A failing level is marked as unsure, and casts no doubt on the others.
    doubts = support.at_any_value([caveat for caveat in caveats if caveat.kind != "levels_failing"])
    predictions = _predictions(levels, new, simulated, model, attempts, is_unsure, bool(doubts))
    return Predictions(plan.game.title, predictions, attempts, calibration, caveats, doubts, command, report)


def _report_path(scenario: Scenario, file: str | None, out: files.PathLike | None, command: str) -> Path:
    name = files.safe_name(f"{scenario.game.name}-{Path(file or 'levels').stem}")
    report = Path(out or outputs.Owner(command).place(files.RUNS / f"{name}-pass-rates.html"))
    files.require_writable(report)
    if file and report.exists() and report.samefile(workbooks.file_of(Path(file))):
        raise InputError(f"{report} is the file of levels. Choose another --out.")
    return report


def _predictions(
    levels: Sequence[Level],
    new: Levels,
    simulated: simulation.Simulated,
    model: Model,
    attempts: int,
    is_unsure: np.ndarray,
    is_withheld: bool,
) -> list[Prediction]:
    def if_solvable(values: np.ndarray) -> np.ndarray:
        return np.where(simulated.is_unsolvable, 0.0, values)

    angles, simulation_alone = model.predict(new), if_solvable(model.simulated(new))
    rates, lows, highs = if_solvable(population.with_interval(angles, attempts)).tolist()
    is_spike = spikes.find(if_solvable(angles.quantile(0.5)), if_solvable(angles.quantile(_SPIKE_CERTAINTY)))
    # Near a level where the regression cannot be trusted, the simulation alone must show the spike too.
    is_spike &= spikes.find(simulation_alone, simulation_alone) | ~spikes.near(is_unsure)
    is_spike &= ~spikes.near(simulated.is_failing)
    return [
        Prediction(
            level=level.name,
            values=dict(level.values),
            pass_rate=rates[at],
            low=lows[at],
            high=highs[at],
            is_spike=bool(is_spike[at]) and not is_withheld,
            is_supported=not (is_unsure[at] or is_withheld),
            observed=float(new.rates[at]) if new.attempts[at] else None,
        )
        for at, level in enumerate(levels)
    ]


def _known_rows(kept: stored.Stored, scenario: Scenario, levels: Sequence[Level]) -> np.ndarray:
    """Return each level's index among the levels that people played, or -1 if it is new."""
    places, found = {level.key: at for at, level in enumerate(kept.levels)}, []
    for level in levels:
        identity = level_checks.identity(scenario, level)
        found.append(places.get(stored.key(identity, level.key), places.get(stored.key(identity), -1)))
    return np.array(found)


def _as_fitted(kept: stored.Stored, path: Path, arguments: dict[str, Any]) -> PredictRequest:
    """Build the `predict` request, filling in omitted arguments, such as the agent, from the stored fit."""
    for key, source in (("agent", kept.agent), ("opponent", kept.opponent)):
        if source and arguments[key] is None and bots.is_reference(source):  # a data file must not run code
            raise InputError(f"{path} was fitted with a bot. To run it, add --{key} {source}")
        arguments[key] = arguments[key] or source
    given = {name.strip().casefold() for name in arguments["set"] or ()}
    held = {name: value for name, value in kept.set.items() if name.casefold() not in given}
    arguments["set"] = held | dict(arguments["set"] or {})
    return PredictRequest.of(**arguments, score=kept.score, max_steps=kept.max_steps, seed=kept.seed)


def _levels(scenario: Scenario, asked: _Asked, params: Mapping[str, Any]) -> tuple[list[Level], list[Caveat]]:
    game, reader = scenario.game, level_checks.reader(scenario)
    if (asked is None) == (not params):
        raise InputError("Give the levels in one way: as a CSV file with a row for each, or with --param.")
    if isinstance(asked, str | os.PathLike):
        rows = reader.listed(Path(asked))
    elif asked is not None:
        rows = [_level(scenario, row) for row in asked]
    else:
        axes = parse_axes(game, params)
        _require_few(math.prod(map(len, axes.values())))
        combinations = itertools.product(*axes.values())
        rows = [_level(scenario, dict(zip(axes, row, strict=True))) for row in combinations]
    _require_few(len(rows))
    return level_checks.checked(scenario, rows), reader.caveats()


def _require_few(count: int) -> None:
    if not 1 <= count <= MOST_LEVELS:
        raise InputError(f"Give from 1 to {MOST_LEVELS:,} levels, not {count:,}.")


def _level(scenario: Scenario, row: Mapping[str, Any]) -> Level:
    """Make a level from a dict of values, which may also hold its `level` name and its `group`."""
    if not isinstance(row, Mapping):
        raise InputError('Give each level as a dict of its values, such as {"level": "Cave 1", "gap": 120}.')
    labels = {"level", "group"} - {param.name for param in scenario.game.params}
    values = {name: value for name, value in row.items() if name not in labels}
    name, group = show(row.get("level", "")), show(row.get("group", ""))
    return Level.of(values, name, group, (group, name) if group else (name,))


def _with_own_attempts(new: Levels, old: Levels, is_same: np.ndarray) -> Levels:
    """Return the `new` levels, with results copied from `old` for those that people have already played.

    `is_same` marks those levels. The others get zero attempts and wins.
    """
    groups = np.where(is_same, old.groups, new.groups)
    by_grade = np.where(is_same[:, None], old.by_grade, new.by_grade)
    return Levels(groups, by_grade, new.measures, old.attempts * is_same, old.wins * is_same)
