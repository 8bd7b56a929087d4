"""Telling running attempt numbers from counts of attempts, and turning the first into the second."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from balance.analysis import headings
from balance.analysis.headings import Columns
from balance.analysis.sheets import Sheet
from balance.errors import InputError

# Times that a column rises from one of a player's days to the next, and never falls. Daily counts do so
# by chance less than half of the time.
_SURE_RISES, _POSSIBLE_RISES = 10, 4
_FEW = 0.05  # of a log's events may have been lost


class Tally(NamedTuple):
    """What one row says of a player's attempts at a level."""

    line: int
    level: Hashable
    player: str
    day: str
    attempts: float  # or the attempt's number
    wins: float


def counted(sheet: Sheet, columns: Columns, rows: list[Tally], is_numbered: bool) -> list[Tally]:
    """Return the rows, each with the attempts and wins that it adds to those before it.

    Where the sheet `is_numbered`, `attempts` is known to be a running number. Elsewhere the rows decide.
    """
    column = columns.tries or columns.number
    said = is_numbered or headings.is_running(sheet.heading(column))
    if said is False:
        return rows
    if _has_every_attempt(rows):
        return [row._replace(attempts=1.0) for row in rows]
    if not columns.player:
        if said:
            raise InputError(
                f"{sheet.path}: {column} is a running number, and no column says whose. Add a 'player' "
                f"column; or, if each row is one attempt, remove {column}."
            )
        return rows
    runs = _in_order(rows)
    pairs = [pair for run in runs for pair in itertools.pairwise(run)]
    after_losses = [(before, row) for before, row in pairs if not before.wins]
    falls = [(before, row) for before, row in after_losses if row.attempts < before.attempts]
    if not said:
        rises = sum(before.attempts < row.attempts for before, row in after_losses)
        if falls or rises < _POSSIBLE_RISES:
            return rows
        if rises < _SURE_RISES:
            raise _unclear(sheet, column, "attempts")
    if len(falls) > _FEW * len(after_losses):
        before, row = falls[0]
        raise InputError(
            f"{sheet.path}, line {row.line}: {column} falls from {before.attempts:g} to {row.attempts:g} "
            "with no win between, so it is no running number. If it counts that row's own attempts, call it "
            "'attempts_today'."
        )
    return _differences(sheet, columns, runs, [(before, row) for before, row in pairs if before.wins])


def _has_every_attempt(rows: Sequence[Tally]) -> bool:
    """Whether the numbers go up one by one, so that each row is one attempt."""
    if any(row.wins not in (0, 1) for row in rows):
        return False
    by_player = _grouped((row.player, row.attempts) for row in rows).values()
    if all(
        min(each) <= 1 and sorted(each) == [min(each) + at for at in range(len(each))] for each in by_player
    ):
        return True  # they go on from one level to the next
    steps = cut = skips = 0
    runs = _grouped(((row.player, row.level), row) for row in rows)
    for run in runs.values():
        numbers = {row.attempts for row in run}
        # A day's last failure is often just before its win, so only failures in a row are evidence.
        steps += sum(row.attempts - 1 in numbers for row in run if not row.wins)
        cut += min(numbers) > 1  # as where an export starts in the middle of a run
        skips += sum(number - 1 not in numbers for number in numbers) - 1
    return steps > cut + skips / _FEW


def _differences(
    sheet: Sheet, columns: Columns, runs: list[list[Tally]], after_wins: list[tuple[Tally, Tally]]
) -> list[Tally]:
    # A count that stands still is a day without play, but an event is always an attempt.
    starts_anew = any(
        row.attempts < before.attempts or (row.attempts == before.attempts and columns.event)
        for before, row in after_wins
    )
    wins_run_on = not starts_anew and not columns.event and _wins_run_on(sheet, columns.wins, after_wins)
    added = []
    for run in runs:
        added.append(run[0])
        for before, row in itertools.pairwise(run):
            if row.attempts >= before.attempts and not (before.wins and starts_anew):
                wins = row.wins - before.wins if wins_run_on else row.wins
                row = row._replace(attempts=max(row.attempts - before.attempts, wins), wins=wins)
            added.append(row)
    return added


def _wins_run_on(sheet: Sheet, column: str, after_wins: list[tuple[Tally, Tally]]) -> bool:
    """Whether the wins are running totals too."""
    said = headings.is_running(sheet.heading(column)) if column else False
    if said is False or not after_wins or any(row.wins < before.wins for before, row in after_wins):
        return False
    if said or any(row.wins > row.attempts - before.attempts for before, row in after_wins):
        return True
    if sum(row.wins > before.wins for before, row in after_wins) >= _SURE_RISES:
        return True
    raise _unclear(sheet, column, "wins")


def _in_order(rows: list[Tally]) -> list[list[Tally]]:
    """Each player's rows at each level, from the earliest."""
    runs = list(_grouped(((row.player, row.level), row) for row in rows).values())
    if times := _times({row.day for row in rows}):
        return [sorted(run, key=lambda row: (times[row.day], row.attempts)) for run in runs]
    changes = [row.attempts - before.attempts for run in runs for before, row in itertools.pairwise(run)]
    is_newest_first = sum(change < 0 for change in changes) > sum(change > 0 for change in changes)
    return [run[::-1] for run in runs] if is_newest_first else runs


def _times(days: set[str]) -> dict[str, float]:
    """Each day as a number; nothing if they cannot all be read."""
    texts = pd.Series(sorted(days), dtype=str)
    readings = [pd.to_numeric(texts, errors="coerce")]
    if readings[0].isna().any():
        ways = [{"format": "ISO8601"}, {"format": "mixed"}, {"format": "mixed", "dayfirst": True}]
        readings = [pd.to_datetime(texts, errors="coerce", utc=True, **way) for way in ways]
    if not (readings := [each for each in readings if each.notna().all()]):
        return {}
    # With day and month swapped, the days of one export would lie months apart.
    return dict(zip(texts, min(readings, key=lambda each: each.max() - each.min()).rank(), strict=True))


def _grouped(pairs: Iterable[tuple]) -> dict[Hashable, list]:
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups


def _unclear(sheet: Sheet, column: str, name: str) -> InputError:
    return InputError(
        f"{sheet.path}: {column} never falls from one of a player's rows to the next, so it may be a running "
        f"total. If it is, call it '{name}_so_far'; if it counts each row's own, call it '{name}_today'."
    )
