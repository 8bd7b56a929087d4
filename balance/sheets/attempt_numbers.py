"""Detecting cumulative attempt numbers in a sheet (attempt 1, 2, 3), and converting them to counts.

In this module, a log is a table indexed by line, with the columns `player`, `level`, `day`, `attempts` and
`wins`.
"""

from collections import Counter

import pandas as pd

from balance.errors import InputError
from balance.sheets import Sheet, headings
from balance.sheets.headings import Columns

# Times that a column must rise from one of a player's days to the next, without ever falling, to be taken
# or suspected as running. Daily counts rise by chance less than half of the time.
_SURE_RISES, _POSSIBLE_RISES = 10, 4
_STEPS_PER_CUT = 4  # steps of one that outweigh a run which does not start at 1
_MISSING = 0.05  # the share of a log's events that may have been lost
_RUN = ["player", "level"]


def as_counts(sheet: Sheet, columns: Columns, log: pd.DataFrame, is_numbered: bool) -> pd.DataFrame:
    """Convert any cumulative attempts and wins in `log`, such as attempt 1, 2, 3, to each row's own counts.

    `is_numbered` says that `attempts` is known to be cumulative. Otherwise the heading or the data decide.
    """
    column = columns.tries or columns.number
    is_running = is_numbered or headings.is_running(sheet.heading(column))
    if is_running is False or log.empty:
        return log
    if log["wins"].isin((0, 1)).all() and (
        _is_numbered_across_levels(log, bool(is_running))
        or (_steps_by_one(log) if columns.player else _follows_losses(sheet, column, log, bool(is_running)))
    ):
        return log.assign(attempts=1.0)
    if not columns.player and is_running:
        raise sheet.error(
            f"{column} is a running number, and no column says whose. Add a 'player' column; or, if each "
            f"row is one attempt, remove {column}."
        )
    if not columns.player:
        return log
    log = _earliest_first(log)
    before = log.groupby(_RUN)[["attempts", "wins"]].shift()
    after_losses = (log["attempts"] - before["attempts"])[before["wins"] == 0]
    falls, rises = after_losses.index[after_losses < 0], (after_losses > 0).sum()
    if not is_running and (len(falls) or rises < _POSSIBLE_RISES):
        return log
    if not is_running and rises < _SURE_RISES:
        raise _may_be_running(sheet, column, "attempts")
    if len(falls) > _MISSING * len(after_losses):
        raise sheet.error(
            f"{column} falls from {before['attempts'][falls[0]]:g} to {log['attempts'][falls[0]]:g} with no "
            "win between, so it is no running number. If it counts that row's own attempts, call it "
            "'attempts_today'.",
            falls[0],
        )
    return _differences(sheet, columns, log, before)


def _is_numbered_across_levels(log: pd.DataFrame, is_running: bool) -> bool:
    """Return whether each player's rows are numbered 1, 2, 3 and so on, whatever their levels."""
    is_in_turn = (log.groupby("player")["attempts"].rank("first") == log["attempts"]).all()
    return bool(is_in_turn and (is_running or log.duplicated(_RUN).sum() >= _POSSIBLE_RISES))


def _steps_by_one(log: pd.DataFrame) -> bool:
    """Return whether each player's attempt numbers at a level rise by one, so that a row is one attempt."""
    numbers = pd.MultiIndex.from_frame(log[[*_RUN, "attempts"]])
    has_previous = pd.MultiIndex.from_arrays([log["player"], log["level"], log["attempts"] - 1]).isin(numbers)
    # A day's last loss is often just before its win, so only losses in a row are evidence.
    steps = (has_previous & (log["wins"] == 0)).sum()
    firsts = log.groupby(_RUN)["attempts"].min()
    skips = (~has_previous & ~numbers.duplicated()).sum() - len(firsts)
    return bool(steps > _STEPS_PER_CUT * (firsts > 1).sum() + skips / _MISSING)


def _follows_losses(sheet: Sheet, column: str, log: pd.DataFrame, is_running: bool) -> bool:
    """Return whether each row seems to be one numbered attempt, in a log with no player column.

    If so, nearly every attempt number n > 1 at a level has a matching lost attempt n - 1.
    """
    later, lost = log[log["attempts"] > 1], log[log["wins"] == 0]
    expected = Counter(zip(lost["level"], lost["attempts"] + 1, strict=True))
    followed = (Counter(zip(later["level"], later["attempts"], strict=True)) & expected).total()
    if followed < (1 - _MISSING) * len(later) or not (is_running or followed >= _POSSIBLE_RISES):
        return False
    # Many players' counts may look like this too, but would not be listed in order.
    changes = log["attempts"].diff()[log["level"].diff() == 0]
    if is_running or max((changes == 1).sum(), (changes == -1).sum()) >= (1 - _MISSING) * followed:
        return True
    raise sheet.error(
        f"{column} could be each attempt's number, or a count of attempts. For the first, call it "
        "'attempt_number'; for the second, add a 'player' column."
    )


def _differences(sheet: Sheet, columns: Columns, log: pd.DataFrame, before: pd.DataFrame) -> pd.DataFrame:
    """Turn cumulative attempts and wins into each row's own, by subtracting the player's previous row.

    `before` holds that previous row, at the same level, for each row of `log`.
    """
    added, follows_win = log[["attempts", "wins"]] - before, before["wins"] > 0
    after_wins = added[follows_win]
    if columns.tries and not columns.event:  # a total, which stands still on a day without play
        restarts = (after_wins["attempts"] < 0).any()
    else:  # an attempt's number, which games usually start again after a win
        restarts = len(after_wins) < _POSSIBLE_RISES or (after_wins["attempts"] <= 0).any()
    continues, wins = (added["attempts"] >= 0) & ~(follows_win & restarts), log["wins"]
    may_be_running = not (restarts or columns.event)
    if may_be_running and _wins_are_running(sheet, columns.wins, wins[follows_win], after_wins):
        wins = wins.mask(continues, added["wins"])
    return log.assign(attempts=log["attempts"].mask(continues, added["attempts"].clip(wins)), wins=wins)


def _wins_are_running(sheet: Sheet, column: str, wins: pd.Series, added: pd.DataFrame) -> bool:
    """Return whether the wins column holds running totals. Raises InputError if that is ambiguous."""
    is_running = headings.is_running(sheet.heading(column)) if column else False
    if is_running is False or added.empty or (added["wins"] < 0).any():
        return False
    if is_running or (wins > added["attempts"]).any() or (added["wins"] > 0).sum() >= _SURE_RISES:
        return True
    raise _may_be_running(sheet, column, "wins")


def _earliest_first(log: pd.DataFrame) -> pd.DataFrame:
    days = log["day"].drop_duplicates().sort_values()
    readings = [pd.to_numeric(days, errors="coerce")]
    if readings[0].isna().any():
        readings = [
            pd.to_datetime(days, errors="coerce", utc=True, format=form, dayfirst=is_day_first)
            for form, is_day_first in (("ISO8601", False), ("mixed", False), ("mixed", True))
        ]
    if readings := [each for each in readings if each.notna().all()]:
        # With day and month swapped, the days of one export would lie months apart.
        ranks = min(readings, key=lambda each: each.max() - each.min()).rank().set_axis(days)
        return log.assign(day=log["day"].map(ranks)).sort_values(["day", "attempts"])
    changes = log.groupby(_RUN)["attempts"].diff()
    return log.iloc[::-1] if (changes < 0).sum() > (changes > 0).sum() else log


def _may_be_running(sheet: Sheet, column: str, name: str) -> InputError:
    return sheet.error(
        f"{column} never falls from one of a player's rows to the next, so it may be a running total. "
        f"If it is, call it '{name}_so_far'; if it counts each row's own, call it '{name}_today'."
    )
