"""Telling running attempt numbers from counts of attempts, and turning the first into the second."""

import itertools
from collections import Counter, defaultdict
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
_STEPS_PER_CUT = 4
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
    is_log = all(row.wins in (0, 1) for row in rows) and (
        _is_log(rows, bool(said)) if columns.player else _is_nameless_log(sheet, column, rows, bool(said))
    )
    if is_log:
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


def _is_log(rows: Sequence[Tally], is_numbered: bool) -> bool:
    """Whether each player's numbers go up one by one, so that each row is one attempt."""
    if _go_on_across_levels(rows, is_numbered):
        return True
    steps = cut = skips = 0
    for run in _grouped(((row.player, row.level), row) for row in rows).values():
        numbers = {row.attempts for row in run}
        # A day's last failure is often just before its win, so only failures in a row are evidence.
        steps += sum(row.attempts - 1 in numbers for row in run if not row.wins)
        cut += min(numbers) > 1  # as where an export starts in the middle of a run
        skips += sum(number - 1 not in numbers for number in numbers) - 1
    return steps > _STEPS_PER_CUT * cut + skips / _FEW


def _is_nameless_log(sheet: Sheet, column: str, rows: Sequence[Tally], is_numbered: bool) -> bool:
    """With no players to go by: whether every later attempt has a lost one before it."""
    if _go_on_across_levels(rows, is_numbered):
        return True
    later = Counter((row.level, row.attempts) for row in rows if row.attempts > 1)
    followed = (later & Counter((row.level, row.attempts + 1) for row in rows if not row.wins)).total()
    if followed < (1 - _FEW) * later.total() or not (is_numbered or followed >= _POSSIBLE_RISES):
        return False
    # Many players' counts may look so too, but not in order.
    pairs = [(before, row) for before, row in itertools.pairwise(rows) if before.level == row.level]
    changes = Counter(row.attempts - before.attempts for before, row in pairs)
    if is_numbered or max(changes[1], changes[-1]) >= (1 - _FEW) * followed:
        return True
    raise InputError(
        f"{sheet.path}: {column} could be each attempt's number, or a count of attempts. For the first, call "
        "it 'attempt_number'; for the second, add a 'player' column."
    )


def _go_on_across_levels(rows: Sequence[Tally], is_numbered: bool) -> bool:
    """Whether each player's rows are numbered 1, 2, 3 and so on, whatever their levels."""
    repeats = len(rows) - len({(row.player, row.level) for row in rows})
    by_player = _grouped((row.player, row.attempts) for row in rows).values()
    are_in_turn = all(sorted(each) == list(range(1, len(each) + 1)) for each in by_player)
    return are_in_turn and (is_numbered or repeats >= _POSSIBLE_RISES)


def _differences(
    sheet: Sheet, columns: Columns, runs: list[list[Tally]], after_wins: list[tuple[Tally, Tally]]
) -> list[Tally]:
    changes = [row.attempts - before.attempts for before, row in after_wins]
    if columns.tries and not columns.event:  # a total, which stands still on a day without play
        starts_anew = any(change < 0 for change in changes)
    else:  # an attempt's number, which games usually start again after a win
        starts_anew = len(changes) < _POSSIBLE_RISES or min(changes) <= 0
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
        readings = [
            pd.to_datetime(texts, errors="coerce", utc=True, format=form, dayfirst=is_day_first)
            for form, is_day_first in (("ISO8601", False), ("mixed", False), ("mixed", True))
        ]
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
