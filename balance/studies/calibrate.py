"""Fitting a player to a playtest, and saying how far the fit can be trusted."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from balance import files, progress
from balance.analysis import people, playtests
from balance.command_line import flags
from balance.errors import InputError, RunError, pick
from balance.isolation import child
from balance.params import Values
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Scenario, open_scenario, prepare
from balance.planning.request import Name, Names, Request
from balance.players import limits, player
from balance.reports import words
from balance.reports.caveats import sentences
from balance.schema import RESERVED
from balance.studies import fitting

MAX_CELLS = 200
_MIN_GAMES = 5
_NARROWED = 0.4  # of the prior's interval; a wider one owes more to the prior than to the playtest


class CalibrateRequest(Request):
    """The arguments of `calibrate`."""

    command = "calibrate"
    playtests: Names
    tester: str | None = None
    out: Name | None = None


@child.closing()
def calibrate(request: CalibrateRequest) -> dict[str, Any]:
    """Fit a player, write its file, and return the fit."""
    paths, tester, out = list(map(Path, request.playtests)), request.tester, request.out
    if not paths:
        raise InputError("No playtest is given. Give a CSV file with a score column.")
    scenario = open_scenario(request)
    if scenario.game.players == 2 and request.opponent is None:  # whom `balance play` gives people
        scenario = replace(scenario, request=request.model_copy(update={"opponent": "scripted"}))
    game = scenario.game
    path = (
        Path(out)
        if out
        else files.RUNS / f"{files.safe_name('-'.join(filter(None, [paths[0].stem, tester])))}.toml"
    )
    _require_output(path)
    game.require_timed()
    if limits.of_game(scenario.fixed) != scenario.fixed:
        raise InputError("calibrate finds the player's limits, so none can be set. Leave that --set out.")
    table, warnings = _read(scenario, paths, tester)
    cells = [scenario.cell(cell) for cell in table["cell"]]
    axes = {name: sorted({cell[name] for cell in table["cell"]}) for name in table["cell"][0]}
    plan = prepare(scenario, axes)
    with plan.evaluating():
        for warning in warnings:
            progress.listener().warn(warning)
        fresh_seeds = FreshSeeds(plan)

        def play(pairs: Sequence[tuple[dict[str, float], int]], episodes: int) -> np.ndarray:
            records = fresh_seeds.play([{**cells[cell], **own} for own, cell in pairs], episodes)
            return plan.scored(records)["score"]

        fit = fitting.fit(play, table["mean"].to_numpy(), table["worth"].to_numpy(), request.seed)
    if not fit.informed and fit.fits:
        raise RunError(
            "This playtest says nothing of the players: at its values, any limits give about the same "
            "scores. No player was written. Add games at values where people last a while and then fail."
        )
    rows = _rows(table, fit)
    errors = [abs(row["left_out_error"]) for row in rows if row["left_out_error"] is not None]
    agent = plan.setup.agent
    record = player.Calibration(
        game=game.name,
        agent=agent.name,
        agent_digest=agent.digest,
        limits_digest=player.digest(fit.limits),
        playtest=", ".join(one.name for one in paths),
        games_played=int(table["games"].sum()),
        fits=fit.fits,
        left_out_error=round(float(np.mean(errors)), 3) if errors else None,
        intervals=player.short_names(fit.intervals),
    )
    player.save(path, fit.limits, record)
    fitted = {
        name: {"value": value, "low": fit.intervals[name][0], "high": fit.intervals[name][1]}
        | {"informed": fit.narrowed[name] < _NARROWED}
        for name, value in fit.limits.items()
    }
    return {
        "player": path,
        "game": game.name,
        "agent": agent.name,
        "fits": fit.fits,
        "limits": player.short_names(fitted),
        "cells": rows,
        "left_out_error": record.left_out_error,
        "flags": flags(**game.arguments, agent=agent.source, player=path.as_posix()),
        "warnings": sentences(fresh_seeds.caveats)
        + warnings
        + ([] if fit.fits else [_misfit(table, fit, agent.name)]),
    }


def _require_output(path: Path) -> None:
    if path.suffix.lower() != ".toml":
        raise InputError(f"A player is a TOML file, so '{path}' should end in .toml.")
    files.require_writable(path)
    if path.exists() and "calibration" not in files.read_toml(path):
        raise InputError(f"{path} exists, and is not a calibrated player. Choose another --out.")


def _read(scenario: Scenario, paths: Sequence[Path], tester: str | None) -> tuple[pd.DataFrame, list[str]]:
    game = scenario.game
    defaults: dict[str, Any] = {
        param.name: scenario.fixed.get(param.name, param.default)
        for param in game.params
        if param.name.casefold() not in (*RESERVED, *playtests.OWN_COLUMNS)
    }
    sheets = [playtests.read(path, game.name, defaults, game.presets) for path in paths]
    unused = [(path, playtests.unused_columns(path, defaults, game.presets)) for path in paths]
    warnings = [words.unused_columns(path, names) for path, names in unused if names]
    rows = pd.concat(sheets, ignore_index=True)
    if tester is not None:
        rows = rows[
            rows["tester"].str.casefold() == pick("tester", tester, rows["tester"].unique()).casefold()
        ]
    names = [name for name in defaults if name in rows]
    rows = rows.fillna({name: defaults[name] for name in names if defaults[name] is not None})
    names = [name for name in names if rows[name].nunique() > 1 or (rows[name] != defaults[name]).any()]
    if len(rows) and names and (count := len(rows[names].drop_duplicates())) > MAX_CELLS:
        raise InputError(
            f"The playtest has {count:,} different settings; the limit is {MAX_CELLS}. Round them."
        )
    if both := scenario.fixed.keys() & names:
        raise InputError(f"{min(both)} is set, and the playtest has other values of it. Leave out --set.")
    if scenario.score == "score" and not rows["score"].between(game.score.low, game.score.high).all():
        raise InputError(
            f"The playtest has scores that {game.name} cannot give, such as {rows['score'].min():g}. "
            "Correct them."
        )
    table = people.by_cell(rows, names, bool(game.score.only_rises))
    if table["games"].sum() < _MIN_GAMES:
        raise InputError(
            f"The playtest has {table['games'].sum()} games of {game.name}; a fit needs {_MIN_GAMES} at the "
            "least. About 30 at each of three values is good. Rows whose `game` is another do not count."
        )
    table["cell"] = [_typed(scenario, cell, paths) for cell in table["cell"]]
    if table["testers"].nunique() > 1:
        warnings.append(
            "Different testers played different values, so their skill is mixed up with the game's "
            "difficulty. Have each play all values, or fit one with --tester."
        )
    if table["unfinished"].sum() > 0.1 * table["games"].sum():
        warnings.append(
            f"{table['unfinished'].sum()} games were cut short, so the people's means are less sure."
        )
    return table, warnings


def _typed(scenario: Scenario, cell: Values, paths: Sequence[Path]) -> Values:
    try:
        return scenario.game.checked(cell)
    except InputError as error:
        raise InputError(f"{', '.join(map(str, paths))}: {error}") from None


def _rows(table: pd.DataFrame, fit: fitting.Fit) -> list[dict[str, Any]]:
    # An error as a share of next to nothing would be huge, and mean nothing.
    least = 0.005 * table["mean"].abs().max()
    return [
        {
            "values": row.cell,
            "games": int(row.games),
            "people": float(row.mean),
            "fitted": float(fitted),
            "left_out": None if np.isnan(left_out) else float(left_out),
            "left_out_error": float((left_out - row.mean) / abs(row.mean))
            if abs(row.mean) > least and not np.isnan(left_out)
            else None,
        }
        for row, fitted, left_out in zip(table.itertuples(), fit.means, fit.left_out, strict=True)
    ]


def _misfit(table: pd.DataFrame, fit: fitting.Fit, agent: str) -> str:
    cause = (
        f"The people score more than {agent} can under any limits; try a better agent."
        if (table["mean"] >= fit.means).all()
        else "They may differ from the agent in strategy, or have learnt as they played."
    )
    return f"No limits reproduce this playtest, so do not rely on this player. {cause}"
