"""The `calibrate` command: fitting a simulated player's limits to real people's scores or wins."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from balance import files, progress
from balance.analysis import people
from balance.caveats import Caveat
from balance.caveats.wording import sentences, warn
from balance.errors import InputError, RunError, pick
from balance.isolation import child
from balance.params import Param
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan, Scenario, open_scenario, prepare
from balance.players import limits, player, skill
from balance.sheets import Sheet, attempts, headings, playtests, workbooks
from balance.sheets.settings import PRESET_COLUMNS, Settings
from balance.sheets.text import tester_key
from balance.studies import fitting
from balance.studies.population import stored
from balance.studies.population.calibrate import fit_to_wins
from balance.studies.population.fitted_player import CalibrateRequest, FittedPlayer
from balance.studies.population.levels import sheet_parameters

_MAX_CELLS = 200
_MIN_GAMES = 5
_SECONDS = 180.0  # of simulation in a fit to scores; a slow game plays fewer episodes to keep to it
_FEWEST_TESTERS = 3  # at a value, for their spread to show how far their mean may be off
_NARROW = 0.4  # as a share of the prior's interval; a wider one owes more to the prior than to the playtest


@child.closing()
def calibrate(request: CalibrateRequest) -> FittedPlayer:
    """Fit a simulated player to playtest data, save it as a TOML file, and return the fit.

    Scores are fitted by one player. Attempts and wins are fitted by a population of players of varying skill.
    """
    if not (paths := list(map(Path, request.playtests))):
        raise InputError("No playtest is given. Give a CSV file of scores, or of attempts and wins.")
    scenario = open_scenario(request)
    # In `balance play`, people face the scripted player.
    if scenario.game.players > 1 and scenario.game.has_scripted_player and request.opponent is None:
        scenario = replace(scenario, request=request.model_copy(update={"opponent": "scripted"}))
    path = _output_path(request)
    if limits.of_game(scenario.fixed) != scenario.fixed:
        raise InputError("calibrate finds the player's limits, so none can be set. Leave that --set out.")
    sheets = [_sheet_of_wins(scenario, request, each) for each in paths]
    if all(sheets):
        fit = fit_to_wins(scenario, request, list(filter(None, sheets)), path)
    elif any(sheets):
        playtests.read_sheet(other := paths[sheets.index(None)])
        raise InputError(f"{other} has scores, and another file has wins. Add --win-score, or leave it out.")
    else:
        fit = _fit_to_scores(scenario, request, path)
    fit.save()
    return fit


def _output_path(request: CalibrateRequest) -> Path:
    stem = "-".join(filter(None, [workbooks.file_of(Path(request.playtests[0])).stem, request.tester]))
    path = Path(request.out or request.owner().place(files.RUNS / f"{files.safe_name(stem)}.toml"))
    if path.suffix.lower() != ".toml":
        raise InputError(f"A player is a TOML file, so '{path}' should end in .toml.")
    files.require_writable(path)
    if path.exists() and "calibration" not in files.read_toml(path):
        raise InputError(f"{path} exists, and is not a calibrated player. Choose another --out.")
    return path


def _sheet_of_wins(scenario: Scenario, request: CalibrateRequest, path: Path) -> Sheet | None:
    """Return a playtest file's table if the fit should use its wins, or None if it should use its scores."""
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
    naming = {*columns.naming, *parameters, *PRESET_COLUMNS}.intersection(sheet.columns)
    levels = set(zip(*map(sheet.cells, naming), strict=True))
    can_be_won = bool(game.endings.wins) or game.endings.score is not None
    return sheet if can_be_won and len(levels) >= stored.FEWEST_LEVELS else None


def _fit_to_scores(scenario: Scenario, request: CalibrateRequest, path: Path) -> FittedPlayer:
    paths = list(map(Path, request.playtests))
    if request.level_file or request.episodes:
        playtests.read_sheet(paths[0])
        raise InputError("--level-file and --episodes are for a fit to wins. Add --win-score, or drop them.")
    game = scenario.game
    if not game.is_turn_based:
        game.require_timed()
    table, caveats = _read(scenario, paths, request.tester)
    cells = [scenario.cell(cell) for cell in table["cell"]]
    axes = {name: sorted({cell[name] for cell in cells}) for name in table["cell"][0]}
    plan = prepare(scenario, axes, adds_limits=not game.is_turn_based)
    fresh_seeds = FreshSeeds(plan)

    def seated(candidate: dict[str, float]) -> dict[str, float]:
        """With no opponent named, people played each other, so every seat has their limits."""
        if game.is_turn_based and scenario.request.opponent is None:
            return skill.for_all_seats(game, player.short_names(candidate))
        return candidate

    def play(pairs: Sequence[tuple[dict[str, float], int]], episodes: int) -> np.ndarray:
        records = fresh_seeds.play(
            [{**cells[cell], **seated(candidate)} for candidate, cell in pairs], episodes
        )
        return plan.scored(records)["score"]

    with plan.warn_and_evaluate():
        warn(*caveats)
        observed, games = table["mean"].to_numpy(), table["worth"].to_numpy()
        seconds = math.inf if game.is_fast else _SECONDS
        fit = fitting.fit(play, observed, games, request.seed, _limits_to_fit(plan), seconds)
    if not fit.informed and fit.fits:
        raise RunError(
            "This playtest says nothing of the players: at its values, any limits give about the same "
            "scores. No player was written. Add games at values where people last a while and then fail."
        )
    caveats = list(dict.fromkeys([*plan.caveats, *caveats, *fresh_seeds.caveats]))
    if not fit.fits:
        kind = "people_beat_agent" if (table["mean"] >= fit.means).all() else "people_unlike_agent"
        caveats.append(Caveat(kind, agent=plan.setup.agent.name))
    # An error relative to a mean near zero would be huge and meaningless.
    means = table["mean"].where(table["mean"].abs() > 0.005 * table["mean"].abs().max())
    errors = (fit.left_out - means) / means.abs()
    rows = table[["cell", "games", "mean"]].set_axis(["values", "games", "people"], axis=1)
    rows = rows.assign(fitted=fit.means, left_out=fit.left_out, left_out_error=errors)
    return FittedPlayer(
        request=request,
        path=path,
        game=scenario.game,
        agent=plan.setup.agent,
        limits=fit.limits,
        intervals=fit.intervals,
        informed=[name for name, width in fit.narrowed.items() if width < _NARROW],
        cells=rows.replace({np.nan: None}).to_dict("records"),
        left_out_error=round(float(errors.abs().mean()), 3) if errors.notna().any() else None,
        caveats=caveats,
    )


def _limits_to_fit(plan: Plan) -> Sequence[Param]:
    if not plan.game.is_turn_based:
        return limits.LIMITS
    budget, slip_rate = skill.PARAMS[:2]
    return (budget, slip_rate) if plan.setup.agent.copies_game else (slip_rate,)


def _read(scenario: Scenario, paths: list[Path], tester: str | None) -> tuple[pd.DataFrame, list[Caveat]]:
    """Read playtest files. Return people's mean score at each set of parameter values, and any warnings."""
    game, defaults = scenario.game, sheet_parameters(scenario)
    only_rises = bool(game.score.only_rises)
    sheets = list(map(playtests.read_sheet, paths))
    tables = playtests.games(sheets, [game.name, game.title], defaults, game.presets)
    for sheet in sheets:
        Settings(sheet, defaults, game.presets).note_unused_columns()
    rows = pd.concat(tables, keys=range(len(tables)))
    if tester is not None:
        rows = _of_tester(rows, tester)
    if not only_rises:
        for at, line in rows.index[~rows["finished"].astype(bool)]:
            sheets[at].note("unfinished_rows", line)
    caveats = [caveat for sheet in sheets for caveat in sheet.caveats()]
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
    table = people.by_cell(rows, names, only_rises)
    if table["games"].sum() < _MIN_GAMES:
        raise InputError(
            f"The playtest has {table['games'].sum()} games of {game.name}; a fit needs {_MIN_GAMES} at the "
            + " ".join(["least. About 30 at each of three values is good.", *sentences(caveats)])
        )
    try:
        table["cell"] = [game.checked(cell) for cell in table["cell"]]
    except InputError as error:
        raise InputError(f"{', '.join(map(str, paths))}: {error}") from None
    if table["testers"].nunique() > 1 and table["testers"].map(len).min() < _FEWEST_TESTERS:
        caveats.append(Caveat("testers_differ"))
    if unknown := people.unknown_endings(rows, names, only_rises):
        caveats.append(Caveat("games_cut_short", games=unknown))
    return table, caveats


def _of_tester(rows: pd.DataFrame, typed: str) -> pd.DataFrame:
    spellings = {tester_key(name): name for name in rows["tester"].unique()}
    tester = spellings.get(tester_key(typed)) or pick("tester", typed, spellings.values())
    own = rows[rows["tester"] == tester]
    if len(own) < len(rows):
        progress.listener().say(f"Of {len(rows):,} rows, {len(own):,} are {tester}'s.")
    return own
