"""Fitting a player to a playtest's scores, and saying how far the fit can be trusted."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
import tomli_w
from pydantic import Field

from balance import files, progress
from balance.analysis import attempts, headings, people, playtests, support, workbooks
from balance.analysis.sheets import Sheet
from balance.caveats import Caveat
from balance.caveats.wording import sentences, warn
from balance.command_line import flags
from balance.errors import InputError, RunError, pick
from balance.files import outputs
from balance.isolation import child
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Scenario, open_scenario, prepare
from balance.planning.request import Name, Names, Request
from balance.players import limits, player
from balance.reports.support import CannotTell, cannot_tell
from balance.schema import RESERVED
from balance.studies import fitting
from balance.studies.population import calibrate as population
from balance.studies.population import stored
from balance.studies.population.simulation import MOST_EPISODES

_MAX_CELLS = 200
_MIN_GAMES = 5
_FEWEST_TESTERS = 3  # at a value, for their spread to show how far their mean may be off
_NARROW = 0.4  # of the prior's interval; a wider one owes more to the prior than to the playtest


class CalibrateRequest(Request):
    """The arguments of `calibrate`."""

    command = "calibrate"
    playtests: Names
    level_file: Name | None = None
    tester: str | None = None
    win_score: float | None = None
    episodes: int | None = Field(None, ge=1, le=MOST_EPISODES)
    out: Name | None = None


class CalibrateResult(TypedDict):
    """What `calibrate` returns."""

    player: Path
    game: str
    agent: str
    fits: bool
    cannot_tell: CannotTell | None
    limits: dict[str, dict[str, float]]  # each one's value, low, high, and whether the playtest informed it
    cells: list[dict[str, Any]]  # the rows of its table
    left_out_error: float | None
    flags: str
    warnings: list[str]
    report: NotRequired[Path]  # these two only for a population
    validation: NotRequired[population.Validation]


@child.closing()
def calibrate(request: CalibrateRequest) -> CalibrateResult:
    """Fit a player to scores or a population to wins, write its file, and return the fit."""
    if not (paths := list(map(Path, request.playtests))):
        raise InputError("No playtest is given. Give a CSV file of scores, or of attempts and wins.")
    scenario = open_scenario(request)
    if (
        scenario.game.players > 1 and scenario.game.has_scripted_player and request.opponent is None
    ):  # whom `balance play` gives people
        scenario = replace(scenario, request=request.model_copy(update={"opponent": "scripted"}))
    game, stem = scenario.game, "-".join(filter(None, [workbooks.file_of(paths[0]).stem, request.tester]))
    path = Path(request.out or files.RUNS / f"{files.safe_name(stem)}.toml")
    owner = _owner(request, game.name, paths)
    path = path if request.out else owner.place(path)
    if path.suffix.lower() != ".toml":
        raise InputError(f"A player is a TOML file, so '{path}' should end in .toml.")
    files.require_writable(path)
    if path.exists() and "calibration" not in files.read_toml(path):
        raise InputError(f"{path} exists, and is not a calibrated player. Choose another --out.")
    if limits.of_game(scenario.fixed) != scenario.fixed:
        raise InputError("calibrate finds the player's limits, so none can be set. Leave that --set out.")
    sheets = [_sheet_of_wins(scenario, request, each) for each in paths]
    if all(sheets):
        return population.calibrate(scenario, request, list(filter(None, sheets)), path, owner)
    if any(sheets):
        playtests.read_sheet(other := paths[sheets.index(None)])
        raise InputError(f"{other} has scores, and another file has wins. Add --win-score, or leave it out.")
    return _fit_to_scores(scenario, request, path, owner)


def _sheet_of_wins(scenario: Scenario, request: CalibrateRequest, path: Path) -> Sheet | None:
    """The file's table, unless it is one of scores.

    One with both is of wins if it counts attempts, or if a fit to wins can be made of it.
    """
    if (sheet := attempts.read_sheet(path)) is None:
        return None
    game, has_scores = scenario.game, "score" in sheet.columns
    parameters = [param.name.casefold() for param in game.params]
    columns = headings.find(sheet, parameters)
    if not attempts.tells_wins(columns):
        return sheet if has_scores and request.win_score is not None else None
    is_counted = columns.tries not in ("", "episodes")
    if not has_scores or is_counted or request.level_file or request.win_score is not None:
        return sheet
    names = {*columns.naming, *parameters, *playtests.PRESET_COLUMNS}
    places = [at for at, name in enumerate(sheet.columns) if name in names]
    levels = {tuple(cells[at] for at in places if at < len(cells)) for _, cells in sheet.rows}
    can_be_won = bool(game.wins) or game.win_score is not None
    return sheet if can_be_won and len(levels) >= stored.FEWEST_LEVELS else None


def _fit_to_scores(
    scenario: Scenario, request: CalibrateRequest, path: Path, owner: outputs.Owner
) -> CalibrateResult:
    game, paths = scenario.game, list(map(Path, request.playtests))
    if request.level_file or request.episodes:
        playtests.read_sheet(paths[0])
        raise InputError("--level-file and --episodes are for a fit to wins. Add --win-score, or drop them.")
    game.require_timed()
    table, caveats = _read(scenario, paths, request.tester)
    cells = [scenario.cell(cell) for cell in table["cell"]]
    axes = {name: sorted({cell[name] for cell in cells}) for name in table["cell"][0]}
    plan = prepare(scenario, axes, adds_limits=True)
    fresh_seeds = FreshSeeds(plan)

    def play(pairs: Sequence[tuple[dict[str, float], int]], episodes: int) -> np.ndarray:
        records = fresh_seeds.play([{**cells[cell], **candidate} for candidate, cell in pairs], episodes)
        return plan.scored(records)["score"]

    with plan.warn_and_evaluate():
        warn(*caveats)
        fit = fitting.fit(play, table["mean"].to_numpy(), table["worth"].to_numpy(), request.seed)
    if not fit.informed and fit.fits:
        raise RunError(
            "This playtest says nothing of the players: at its values, any limits give about the same "
            "scores. No player was written. Add games at values where people last a while and then fail."
        )
    agent, rows = plan.setup.agent, _beside_fit(table, fit)
    error = float(rows["left_out_error"].abs().mean())
    caveats = list(dict.fromkeys(plan.caveats + caveats + fresh_seeds.caveats))
    if not fit.fits:
        kind = "people_beat_agent" if (table["mean"] >= fit.means).all() else "people_unlike_agent"
        caveats.append(Caveat(kind, agent=agent.name))
    withheld = cannot_tell(
        support.at_any_value(caveats),
        f"{request.command_line(playtests=None)} {shlex.join(request.playtests)}",
    )
    record = player.Calibration(
        game=game.name,
        agent=agent.name,
        agent_digest=agent.digest,
        limits_digest=player.digest(fit.limits),
        playtest=", ".join(playtest.name for playtest in paths),
        games_played=int(table["games"].sum()),
        fits=not withheld,
        left_out_error=None if np.isnan(error) else round(error, 3),
        intervals=player.short_names(fit.intervals),
    )
    player.save(path, fit.limits, record, owner)
    fitted = {
        name: {"value": fit.limits[name], "low": low, "high": high, "informed": fit.narrowed[name] < _NARROW}
        for name, (low, high) in fit.intervals.items()
    }
    return {
        "player": path,
        "game": game.name,
        "agent": agent.name,
        "fits": not withheld,
        "cannot_tell": withheld,
        "limits": player.short_names(fitted),
        "cells": rows.replace({np.nan: None}).to_dict("records"),
        "left_out_error": record.left_out_error,
        "flags": flags(**game.arguments, agent=agent.source, player=path.as_posix()),
        "warnings": sentences(caveats),
    }


def _owner(request: CalibrateRequest, game: str, paths: list[Path]) -> outputs.Owner:
    """A player may replace one that was fitted to the same files, for the same game and agent."""
    fitted_to = {"game": game, "playtest": ", ".join(path.name for path in paths)}
    lines = tomli_w.dumps(fitted_to).splitlines()
    name = request.command_line(
        playtests=[path.as_posix() for path in paths], seed=None, max_steps=None, episodes=None
    )
    return outputs.Owner(name, lambda text: {"[calibration]", *lines} <= {*text.splitlines()})


def _read(scenario: Scenario, paths: list[Path], tester: str | None) -> tuple[pd.DataFrame, list[Caveat]]:
    """Return the playtests as `people.by_cell` has them, and reasons to doubt them."""
    game = scenario.game
    params = [
        param for param in game.params if param.name.casefold() not in (*RESERVED, *playtests.OWN_COLUMNS)
    ]
    defaults: dict[str, Any] = {param.name: scenario.fixed.get(param.name, param.default) for param in params}
    sheets = list(map(playtests.read_sheet, paths))
    tables = playtests.games(sheets, [game.name, game.title], defaults, game.presets)
    unused = [
        (sheet.path, playtests.unused_columns(sheet, playtests.Settings(sheet, defaults, game.presets)))
        for sheet in sheets
    ]
    caveats = [Caveat("unused_columns", path=path, columns=columns) for path, columns in unused if columns]
    rows = pd.concat(tables, keys=range(len(tables)))
    if tester is not None:
        spellings = {playtests.plain_name(name): name for name in rows["tester"].unique()}
        tester = spellings.get(playtests.plain_name(tester)) or pick("tester", tester, spellings.values())
        others, rows = rows[rows["tester"] != tester], rows[rows["tester"] == tester]
        if len(others):
            progress.listener().say(f"Of {len(rows) + len(others):,} rows, {len(rows):,} are {tester}'s.")
    for at, line in () if game.score.only_rises else rows.index[~rows["finished"].astype(bool)]:
        sheets[at].note("unfinished_rows", line)
    left_out = [caveat for sheet in sheets for caveat in sheet.caveats()]
    caveats += left_out
    names = [name for name in defaults if name in rows]
    rows = rows.fillna({name: defaults[name] for name in names if defaults[name] is not None})
    names = [name for name in names if rows[name].nunique() > 1 or (rows[name] != defaults[name]).any()]
    if len(rows) and names and (count := len(rows[names].drop_duplicates())) > _MAX_CELLS:
        limit = f"the limit is {_MAX_CELLS}"
        raise InputError(f"The playtest has {count:,} different settings; {limit}. Round them.")
    if both := scenario.fixed.keys() & names:
        raise InputError(f"{min(both)} is set, and the playtest has other values of it. Leave out --set.")
    if scenario.score == "score" and not rows["score"].between(game.score.low, game.score.high).all():
        example = f"such as {rows['score'].min():g}"
        raise InputError(f"The playtest has scores that {game.name} cannot give, {example}. Correct them.")
    table = people.by_cell(rows, names, bool(game.score.only_rises))
    if table["games"].sum() < _MIN_GAMES:
        raise InputError(
            f"The playtest has {table['games'].sum()} games of {game.name}; a fit needs {_MIN_GAMES} at the "
            + " ".join(["least. About 30 at each of three values is good.", *sentences(left_out)])
        )
    try:
        table["cell"] = [game.checked(cell) for cell in table["cell"]]
    except InputError as error:
        raise InputError(f"{', '.join(map(str, paths))}: {error}") from None
    if table["testers"].nunique() > 1 and table["testers"].map(len).min() < _FEWEST_TESTERS:
        caveats.append(Caveat("testers_differ"))
    if unknown := people.unknown_endings(rows, names, bool(game.score.only_rises)):
        caveats.append(Caveat("games_cut_short", games=unknown))
    return table, caveats


def _beside_fit(table: pd.DataFrame, fit: fitting.Fit) -> pd.DataFrame:
    """Return the people's mean score in each cell, beside those of players fitted with and without it."""
    # An error as a share of next to nothing would be huge, and mean nothing.
    means = table["mean"].where(table["mean"].abs() > 0.005 * table["mean"].abs().max())
    rows = table[["cell", "games", "mean"]].set_axis(["values", "games", "people"], axis=1)
    errors = (fit.left_out - means) / means.abs()
    return rows.assign(fitted=fit.means, left_out=fit.left_out, left_out_error=errors)
