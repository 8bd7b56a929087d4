"""Counting the attempts and wins in a sheet whose rows are levels, games, a player's days, or events."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from balance import sheets
from balance.errors import InputError, shorten
from balance.sheets import Record, Sheet, attempt_numbers, counts, headings, total_labels
from balance.sheets.headings import Columns
from balance.sheets.settings import Settings
from balance.sheets.text import column_name, is_number, number_or_nan, tester_key

Key = TypeVar("Key", bound=Hashable)


def read_sheet(path: Path) -> Sheet | None:
    """Read the table under the first header that names wins, losses, events or scores; None if none does."""

    def is_header(cells: list[str]) -> bool:
        names = set(map(column_name, cells))
        # Unity's export has the event under `name`.
        if "score" in names or ("name" in names and names & {"level_index", "level_name"}):
            return True
        # A row of data may say "win" too, but it also holds numbers.
        return not any(map(is_number, cells)) and headings.has(cells, "wins", "losses", "event")

    return sheets.read_under(path, lambda cells: sum(map(bool, cells)) > 1 and is_header(cells))


def tells_wins(columns: Columns) -> bool:
    """Return whether the columns say which attempts were won."""
    return bool(columns.wins or columns.event or (columns.losses and columns.tries))


def records(
    sheet: Sheet, columns: Columns, game: Sequence[str], settings: Settings | None = None
) -> list[Record]:
    """Return the rows that record attempts at the game, whose names are listed in `game`.

    Skipped rows are recorded as warnings on the sheet.
    """
    settings = settings or Settings(sheet, {}, {})
    won = columns.wins or columns.losses or ("score" if "score" in sheet.columns else "")
    names = [*columns.naming[:1], *filter(None, [columns.player])]
    keys = [sheet.columns.index(name) for name in (*names, *settings.texts, *settings.numbers)]
    outcome, label = sheet.columns.index(columns.event or won), cache(total_labels.label)
    tries = sheet.columns.index(columns.tries) if columns.tries else None
    all_tries = np.nansum(list(map(number_or_nan, sheet.cells(columns.tries)))) if columns.tries else 0

    def is_data(cells: list[str]) -> bool:
        if headings.event(cells[outcome]) or (columns.event and cells[outcome]):
            return True
        # Wins may halve from level to level, so the wins alone never make a row with a name a total.
        is_named = bool(keys) and all(cells[at] and not label(cells[at]) for at in keys)
        is_sum = tries is not None and 2 * number_or_nan(cells[tries]) == all_tries
        return is_named and (won != "score" or bool(columns.naming)) and not is_sum and not label(cells[0])

    found = []
    for line, row in settings.records(game, won, names, is_data):
        if row.get("cause", "").casefold() == "quit":
            sheet.note("unfinished_rows", line)
        elif columns.tries and not columns.event and row[columns.tries] in ("0", "") and _is_blank(row[won]):
            sheet.note("unplayed_rows", line)
        else:
            found.append((line, row))
    return _starts_and_ends(sheet, columns, found) if columns.event else found


def _is_blank(cell: str) -> bool:
    """Return whether a cell is empty or holds a placeholder, such as `-`, `n/a` or `#DIV/0!`."""
    return cell.casefold() in ("", "-", "–", "—", "n/a", "nan") or cell.startswith("#")


def _starts_and_ends(sheet: Sheet, columns: Columns, rows: list[Record]) -> list[Record]:
    """Return the event rows that start or end an attempt. Raises InputError if they give no pass rate."""
    column = columns.event
    kinds = {headings.event(row[column]) for _, row in rows}
    for line, row in rows:
        if not headings.event(text := row[column]):
            if headings.is_status(column) or (headings.is_level_event(text) and "start" not in kinds):
                advice = "Write start, complete or fail, or remove such rows."
                problem = f"{column} '{shorten(text)}' is not known to be a start, a win or a loss."
                raise sheet.error(f"{problem} {advice}", line)
            sheet.note("other_events", line, text.partition(":")[0])
    if "end" in kinds and not columns.wins and "won" not in kinds:
        raise sheet.error("it does not say which ends of a level were wins. Add a 'success' column.")
    if not kinds & {"won", "end"}:
        raise sheet.error(f"it has no wins in {column}. Export them too, as 'complete'.")
    if kinds <= {"won", None} and not (columns.tries or columns.losses):
        advice = "Export the starts or the fails too."
        raise sheet.error(f"it has only wins, so the attempts of those who never won are missing. {advice}")
    # With no column for success, an end only repeats a completion or a fail.
    wanted = kinds - {None} if columns.wins else kinds - {None, "end"}
    return [(line, row) for line, row in rows if headings.event(row[column]) in wanted]


def tallies(
    sheet: Sheet,
    columns: Columns,
    rows: Sequence[Record],
    levels: Sequence[Key],
    is_win: Callable[[float], bool] | None = None,
) -> dict[Key, tuple[float, float]]:
    """Return each level's (wins, attempts). `levels` gives the level of each row.

    `is_win` says which scores count as wins. Without it, a score is read as a pass rate, and the sheet need
    not give numbers of attempts.
    """
    cells = pd.DataFrame([row for _, row in rows], [line for line, _ in rows], sheet.columns, dtype=object)
    numbers = {level: at for at, level in enumerate(dict.fromkeys(levels))}
    log = pd.DataFrame({"level": [numbers[level] for level in levels], "attempts": 1.0}, cells.index)
    log["player"] = cells[columns.player].map(cache(tester_key)) if columns.player else ""
    log["day"] = cells[columns.day] if columns.day else ""
    starts = log.iloc[:0]
    if columns.event:
        starts, log = _count_events(sheet, columns, cells, log)
    elif tells_wins(columns) or not is_win:
        log = _count_results(sheet, columns, cells, log)
        if is_win and not columns.tries:
            _refuse_shares(sheet, columns, log)
    else:
        log["wins"] = [float(is_win(sheets.number(sheet, line, "score", row["score"]))) for line, row in rows]
    for line in log.index[log["wins"] > log["attempts"]]:
        raise sheet.error("it has a win and no attempt. Count the winning one too.", line)
    for line in log.index[log["attempts"] == 0]:
        sheet.note("unplayed_rows", line)
    wins, ended, started = (
        np.bincount(table["level"].astype(int), table[column], len(numbers)).tolist()
        for table, column in ((log, "wins"), (log, "attempts"), (starts, "attempts"))
    )
    attempts = list(map(max, ended, started))  # an attempt that started and never ended was not won
    return {level: (wins[at], attempts[at]) for level, at in numbers.items() if attempts[at]}


def _count_events(
    sheet: Sheet, columns: Columns, cells: pd.DataFrame, log: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the log's rows that start attempts and those that end them, with their attempts and wins."""
    kinds, weight = cells[columns.event].map(headings.event), columns.weight
    is_start, is_won = kinds == "start", kinds == "won"
    repeats_event = log.assign(kind=kinds).duplicated(["level", "kind"]).any()
    is_summary = log["level"].duplicated().any() and not repeats_event
    if columns.tries and is_summary and not (weight or columns.player):
        if not is_start.any():
            raise sheet.error(
                f"{columns.tries} could count the attempts that ended so, or those that one player needed. "
                "For the first, call it 'count'; for the second, add a 'player' column."
            )
        weight = columns.tries
    if weight:
        log["attempts"] = counts.whole(sheet, cells[weight])
    for line in cells.index[kinds == "end"]:
        is_won[line] = _is_success(sheet, line, columns.wins, cells.at[line, columns.wins])
    if {"end", "won"} <= {*kinds}:
        raise sheet.error("it has both ends and completions, so a win may be in it twice. Remove one kind.")
    log["wins"] = log["attempts"].where(is_won, 0.0)
    starts, ends, numbering = log[is_start], log[~is_start], columns.tries or columns.number
    # A log of attempts has a start for each one, where a table of days has one start for each day.
    is_by_attempt = len(starts) and (
        not columns.player or starts.duplicated(["level", "player", "day"]).any()
    )
    if weight or is_by_attempt or not numbering or (columns.number and not all(cells[numbering][~is_start])):
        return starts, ends
    is_numbered = not columns.tries or not starts.empty
    ends = ends.assign(attempts=_attempts(sheet, cells[numbering][~is_start], is_numbered))
    return starts, attempt_numbers.as_counts(sheet, columns, ends, is_numbered)


def _is_success(sheet: Sheet, line: int, column: str, text: str) -> bool:
    kind = headings.event(text) or {1.0: "won", 0.0: "lost"}.get(number_or_nan(text))
    if kind not in ("won", "lost"):
        raise sheet.error(f"{column} is '{shorten(text)}'. Write true or false.", line)
    return kind == "won"


def _count_results(sheet: Sheet, columns: Columns, cells: pd.DataFrame, log: pd.DataFrame) -> pd.DataFrame:
    """Return the log with each row's attempts and wins, from columns of wins, losses or scores."""
    won, lost, numbering = columns.wins, columns.losses, columns.tries or columns.number
    if won and lost and not columns.tries:
        wins = counts.whole(sheet, cells[won])
        return log.assign(wins=wins, attempts=wins + counts.whole(sheet, cells[lost]))
    if numbering:
        log["attempts"] = _attempts(sheet, cells[numbering], not columns.tries)
    if lost and columns.tries and not won:
        log["wins"] = log["attempts"] - counts.out_of(sheet, cells[lost], log["attempts"])
    else:
        log["wins"] = counts.out_of(sheet, cells[won or "score"], log["attempts"])
    return attempt_numbers.as_counts(sheet, columns, log, not columns.tries) if numbering else log


def _attempts(sheet: Sheet, cells: pd.Series, is_numbered: bool) -> pd.Series:
    """Read a column of attempts. Attempt numbers that start from 0 are shifted to start from 1."""
    numbers = counts.whole(sheet, cells)
    return numbers + 1 if is_numbered and (numbers == 0).any() else numbers


def _refuse_shares(sheet: Sheet, columns: Columns, log: pd.DataFrame) -> None:
    is_share = any(headings.is_share(sheet.heading(name)) for name in (columns.wins, columns.losses) if name)
    for line in log.index[(log["wins"] % 1 > 0) | is_share]:
        raise InputError(
            f"{sheet.path}, line {line} does not say how many attempts there were. "
            "Give a whole number in a column called attempts."
        )
