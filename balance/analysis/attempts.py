"""The attempts and wins in a sheet whose rows are levels, games, a player's days, or events."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from balance.analysis import attempt_numbers, counts, headings, playtests, sheets, total_labels
from balance.analysis.attempt_numbers import Tally
from balance.analysis.headings import Columns
from balance.analysis.sheets import Sheet
from balance.errors import InputError, shorten

Record = tuple[int, dict[str, str]]  # a line, and its cells by column
Key = TypeVar("Key", bound=Hashable)


class _Row(NamedTuple):
    line: int
    cells: Mapping[str, str]
    level: Hashable


def read_sheet(path: Path) -> Sheet | None:
    """Return the table under the first header that tells of wins, losses, events or scores."""

    def is_header(cells: list[str]) -> bool:
        names = set(map(sheets.column_name, cells))
        # Unity's export has the event under `name`.
        if "score" in names or ("name" in names and names & {"level_index", "level_name"}):
            return True
        # A row of data may say "win" too.
        is_data = any(not math.isnan(sheets.roughly(cell)) for cell in cells)
        return not is_data and headings.has(cells, "wins", "losses", "event")

    return sheets.under(path, lambda cells: sum(map(bool, cells)) > 1 and is_header(cells))


def tells_wins(columns: Columns) -> bool:
    """Return whether the columns say which attempts were won."""
    return bool(columns.wins or columns.event or (columns.losses and columns.tries))


def records(
    sheet: Sheet,
    columns: Columns,
    game: Sequence[str],
    words: Sequence[str] = (),
    numbers: Sequence[str] = (),
) -> list[Record]:
    """Return the rows that tell of attempts at this game, and note the others.

    `words` and `numbers` are the columns of its parameters.
    """
    won = columns.wins or columns.losses or ("score" if "score" in sheet.columns else "")
    names = [*columns.naming[:1], *filter(None, [columns.player]), *words]
    keys = [sheet.columns.index(name) for name in (*names, *numbers)]
    outcome = sheet.columns.index(columns.event or won)
    tries = sheet.columns.index(columns.tries) if columns.tries else None
    label = cache(total_labels.label)
    every = [sheets.roughly(cells[tries]) for _, cells in sheet.rows if tries is not None and cells[tries:]]
    total = math.fsum(count for count in every if not math.isnan(count))

    def is_certain(cells: list[str]) -> bool:
        if playtests.is_recorded(sheet, cells):
            return True
        if cells[0].startswith("#"):  # as a drawn level may, and a comment does
            return sheet.columns[0] in words and cells[0].startswith("##") and all(cells[:2])
        if headings.event(cells[outcome]) or (columns.event and cells[outcome]):
            return True
        # Wins may halve from level to level, so the wins alone never make a row with a name a total.
        is_named = bool(keys) and all(cells[at] and not label(cells[at]) for at in keys)
        is_sum = tries is not None and 2 * sheets.roughly(cells[tries]) == total
        return is_named and (won != "score" or bool(columns.naming)) and not is_sum and not label(cells[0])

    data = sheet.data(won, [*names, "game"], numbers, is_certain)
    found, kept = [], playtests.of_game(sheet, data, game)
    for line, cells in kept:
        row = dict(zip(sheet.columns, cells, strict=True))
        if row.get("cause", "").casefold() == "quit":
            sheet.note("unfinished_rows", line)
        elif tries is not None and not columns.event and cells[tries] in ("0", "") and _is_blank(row[won]):
            sheet.note("unplayed_rows", line)
        else:
            found.append((line, row))
    return _events(sheet, columns, found) if columns.event else found


def tallies(
    sheet: Sheet,
    columns: Columns,
    rows: Sequence[Record],
    levels: Sequence[Key],
    reaches: Callable[[float], bool] | None = None,
) -> dict[Key, tuple[float, float]]:
    """Return the wins and attempts at each of the rows' `levels`, in the order in which they first come.

    In a sheet of scores, a game is won if it `reaches` the winning score. Without that only the rates are
    wanted, so a score is a share, and a share needs no attempts.
    """
    every = [_Row(*row, level) for row, level in zip(rows, levels, strict=True)]
    starts: dict[Hashable, float] = defaultdict(float)
    if columns.event:
        found = _of_events(sheet, columns, every, starts)
    elif tells_wins(columns) or not reaches:
        found = _of_counts(sheet, columns, every)
        if reaches and not columns.tries:
            _require_counts(sheet, columns, found)
    else:
        scores = [sheets.number(sheet, row.line, "score", row.cells["score"]) for row in every]
        found = _tallies(columns, every, [1.0] * len(every), [float(reaches(score)) for score in scores])
    totals: dict[Any, tuple[float, float]] = dict.fromkeys(levels, (0.0, 0.0))
    for row in found:
        wins, attempts = totals[row.level]
        totals[row.level] = (wins + row.wins, attempts + row.attempts)
        if not row.attempts:
            sheet.note("unplayed_rows", row.line)
    # An attempt that was started and never ended was not won.
    totals = {level: (wins, max(ended, starts.get(level, 0.0))) for level, (wins, ended) in totals.items()}
    return {level: total for level, total in totals.items() if total[1]}


def _is_blank(text: str) -> bool:
    """As a share of no attempts is."""
    return text.casefold() in ("", "-", "–", "—", "n/a", "nan") or text.startswith("#")


def _events(sheet: Sheet, columns: Columns, rows: list[Record]) -> list[Record]:
    """The rows that start or end an attempt. Refuses a sheet in which an unknown word may hide some."""
    column = columns.event
    kinds = {headings.event(row[column]) for _, row in rows}
    for line, row in rows:
        if not headings.event(text := row[column]):
            if headings.is_status(column) or (headings.is_of_level(text) and "start" not in kinds):
                raise InputError(
                    f"{sheet.path}, line {line}: {column} '{shorten(text)}' is not known to be a start, "
                    "a win or a loss. Write start, complete or fail, or remove such rows."
                )
            sheet.note("other_events", line, text.partition(":")[0])
    if "end" in kinds and not columns.wins and "won" not in kinds:
        raise InputError(
            f"{sheet.path} does not say which ends of a level were wins. Add a 'success' column."
        )
    if not kinds & {"won", "end"}:
        raise InputError(f"{sheet.path} has no wins in {column}. Export them too, as 'complete'.")
    if kinds <= {"won", None} and not (columns.tries or columns.losses):
        raise InputError(
            f"{sheet.path} has only wins, so the attempts of those who never won are missing. "
            "Export the starts or the fails too."
        )
    # Beside completions, an end with no word on success only repeats a completion or a fail.
    wanted = kinds - {None} if columns.wins else kinds - {None, "end"}
    return [(line, row) for line, row in rows if headings.event(row[column]) in wanted]


def _of_events(
    sheet: Sheet, columns: Columns, rows: list[_Row], starts: dict[Hashable, float]
) -> list[Tally]:
    """The tallies of the rows that end an attempt. The others are added to `starts`."""
    kinds = [headings.event(row.cells[columns.event]) for row in rows]
    weight, numbering = columns.weight, columns.tries or columns.number
    keys = {(row.level, kind) for row, kind in zip(rows, kinds, strict=True)}
    if columns.tries and not (weight or columns.player) and len({*dict(keys)}) < len(keys) == len(rows):
        if "start" not in kinds:
            raise InputError(
                f"{sheet.path}: {columns.tries} could count the attempts that ended so, or those that one "
                "player needed. For the first, call it 'count'; for the second, add a 'player' column."
            )
        weight = columns.tries
    weights = counts.whole(sheet, weight, _column(rows, weight)) if weight else [1.0] * len(rows)
    ends, sizes, won = [], [], []
    for row, kind, size in zip(rows, kinds, weights, strict=True):
        if kind == "start":
            starts[row.level] += size
            continue
        ends.append(row)
        sizes.append(size)
        is_won = _is_success(sheet, columns.wins, row) if kind == "end" else kind == "won"
        won.append(size if is_won else 0.0)
    if {"end", "won"} <= {*kinds}:
        raise InputError(
            f"{sheet.path} has both ends and completions of levels, so a win may be in it twice. "
            "Remove one kind."
        )
    # A log has a start for each attempt, where a table of days has one for each day.
    begun = [row for row, kind in zip(rows, kinds, strict=True) if kind == "start"]
    days = {(row.level, *(row.cells[at] for at in (columns.player, columns.day) if at)) for row in begun}
    is_log = bool(starts) and (len(days) < len(begun) or not columns.player)
    if weight or is_log or not numbering or not all(row.cells[numbering] for row in ends if columns.number):
        return _tallies(columns, ends, sizes, won)
    is_numbered = not columns.tries or bool(starts)
    return _numbered(
        sheet, columns, _tallies(columns, ends, _whole(sheet, ends, numbering), won), is_numbered
    )


def _is_success(sheet: Sheet, column: str, row: _Row) -> bool:
    text = row.cells[column]
    kind = headings.event(text) or {1.0: "won", 0.0: "lost"}.get(sheets.roughly(text))
    if kind not in ("won", "lost"):
        raise InputError(
            f"{sheet.path}, line {row.line}: {column} is '{shorten(text)}'. Write true or false."
        )
    return kind == "won"


def _of_counts(sheet: Sheet, columns: Columns, rows: list[_Row]) -> list[Tally]:
    won, lost, numbering = columns.wins, columns.losses, columns.tries or columns.number
    if won and lost and not columns.tries:
        wins, losses = _whole(sheet, rows, won), _whole(sheet, rows, lost)
        return _tallies(columns, rows, [sum(pair) for pair in zip(wins, losses, strict=True)], wins)
    attempts = _whole(sheet, rows, numbering) if numbering else [1.0] * len(rows)
    if not columns.tries:
        attempts = _from_one(attempts)
    column = won or (lost if columns.tries else "") or "score"
    given = counts.out_of(sheet, column, _column(rows, column), attempts)
    wins = [most - count for most, count in zip(attempts, given, strict=True)] if column == lost else given
    found = _tallies(columns, rows, attempts, wins)
    return _numbered(sheet, columns, found, not columns.tries) if numbering and found else found


def _require_counts(sheet: Sheet, columns: Columns, rows: list[Tally]) -> None:
    are_shares = any(
        headings.is_share(sheet.heading(name)) for name in (columns.wins, columns.losses) if name
    )
    if line := next((row.line for row in rows if are_shares or row.wins % 1), 0):
        raise InputError(
            f"{sheet.path}, line {line} does not say how many attempts there were. "
            "Give a whole number in a column called attempts."
        )


def _numbered(sheet: Sheet, columns: Columns, rows: list[Tally], is_numbered: bool) -> list[Tally]:
    if is_numbered:
        numbers = _from_one([row.attempts for row in rows])
        rows = [row._replace(attempts=number) for row, number in zip(rows, numbers, strict=True)]
    found = attempt_numbers.counted(sheet, columns, rows, is_numbered)
    if line := next((row.line for row in found if row.wins > row.attempts), 0):
        raise InputError(f"{sheet.path}, line {line} has a win and no attempt. Count the winning one too.")
    return found


def _from_one(numbers: list[float]) -> list[float]:
    return [number + 1 for number in numbers] if 0 in numbers else numbers


def _tallies(
    columns: Columns, rows: Sequence[_Row], attempts: Sequence[float], wins: Sequence[float]
) -> list[Tally]:
    player = cache(playtests.plain_name)
    return [
        Tally(row.line, row.level, player(row.cells[columns.player]) if columns.player else "", day, *numbers)
        for row, *numbers in zip(rows, attempts, wins, strict=True)
        for day in [row.cells[columns.day] if columns.day else ""]
    ]


def _whole(sheet: Sheet, rows: Sequence[_Row], column: str) -> list[float]:
    return counts.whole(sheet, column, _column(rows, column))


def _column(rows: Sequence[_Row], column: str) -> counts.Cells:
    return [(row.line, row.cells[column]) for row in rows]
