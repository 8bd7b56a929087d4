"""A sweep over levels: success by level and by pattern, and people's success in a playtest."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import scenes, sheets, summary
from balance.analysis.scenes import Scenes
from balance.errors import InputError, shorten

_NAMING = ("level", "scene")
_WON = ("success", "success_rate", "clear_rate", "win_rate", "cleared", "clears", "wins", "won", "score")
_TRIES = ("attempts", "tries", "plays", "episodes")
_RATES = ("success_rate", "clear_rate", "win_rate", "score")  # never counts
_WORDS = dict.fromkeys(("yes", "y", "true", "x", "✓", "won"), "1")
_WORDS |= dict.fromkeys(("no", "n", "false", "lost"), "0")


class LevelWins(NamedTuple):
    """The share of games that one agent and player won over a sweep's levels."""

    share: float
    levels: int
    groups: list[tuple[str, float, int]]  # each one's name, share won and number of levels
    hardest: dict[str, float]


def is_swept(result: xr.Dataset) -> bool:
    """Return whether the result is a sweep over several levels."""
    return "level_patterns" in result.coords and result.sizes.get("level", 0) > 1


def success(result: xr.Dataset) -> pd.DataFrame:
    """Return the share of games won, by level and by who played, with all else nearest to Normal."""
    line = summary.profile(result[["score", "won", "failed"]], "level")
    won = line["won"].where(~line["failed"]).mean("episode")
    columns = {
        results.series_name(result, agent, player): won.sel(agent=agent, player=player).values
        for player in result["player"].values.tolist()
        for agent in result["agent"].values.tolist()
    }
    return pd.DataFrame(columns, result["level"].values.tolist())


def scenes_of(result: xr.Dataset) -> Scenes:
    """Return the swept levels as scenes, whose difficulty is the share of games lost by all who played."""
    names, patterns = (result[name].values.tolist() for name in ("level", "level_patterns"))
    tagged = list(zip(names, map(json.loads, patterns), strict=True))
    return scenes.of_levels(tagged, 1 - success(result).mean(axis=1).values)


def by_pattern(result: xr.Dataset, table: pd.DataFrame) -> pd.DataFrame:
    """Average a table of success by level over the levels that hold each pattern."""
    tagged = scenes_of(result)
    rows = {name: table[holds].mean() for name, holds in zip(tagged.patterns, tagged.holds.T, strict=True)}
    return pd.DataFrame(rows).T


def wins(result: xr.Dataset, series: str) -> LevelWins:
    """Return the wins of one column of `success`: overall, by group, and on its three hardest levels."""
    shares = success(result)[series]
    by_group = shares.groupby(result["level_group"].values, sort=False)
    groups = [(name, group.mean(), len(group)) for name, group in by_group if name]
    return LevelWins(shares.mean(), len(shares), groups, shares[shares < shares.max()].nsmallest(3).to_dict())


def playtested(paths: Sequence[Path], game: str, names: Sequence[str]) -> tuple[pd.Series, list[str]]:
    """Return people's share of wins on each level, and the levels of theirs that are not among `names`."""
    spellings = {_plain(Path(name).stem): name for name in names} | {_plain(name): name for name in names}
    tries = [row for path in paths for row in _tries(path, game)]
    rows = pd.DataFrame(tries, columns=["level", "wins", "tries"])
    known = rows.level.map(lambda name: spellings.get(_plain(name), spellings.get(_plain(Path(name).stem))))
    totals = rows.groupby(known)[["wins", "tries"]].sum()
    return (totals.wins / totals.tries).reindex(names), list(dict.fromkeys(rows.level[known.isna()]))


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _tries(path: Path, game: str) -> list[tuple[str, float, float]]:
    def header_in(rows: list[list[str]]) -> int | None:
        headings = [set(map(sheets.column_name, cells)) for cells in rows]
        return next((at for at, names in enumerate(headings) if names & {*_NAMING} and names & {*_WON}), None)

    if (sheet := sheets.read(path, header_in)) is None:
        advice = "Give it those, or 'level', 'clears' and 'attempts'."
        raise InputError(f"{path} has no header with 'level' and 'success'. {advice}")
    naming, won, tries = sheet.first_of(_NAMING[::-1]), sheet.first_of(_WON), sheet.first_of(_TRIES)
    sheets.require_distinct(sheet, sheet.columns)
    in_percent = "%" in sheet.headings[sheet.columns.index(won)]
    records = []
    for line, cells in sheet.data():
        row = dict(zip(sheet.columns, cells, strict=True))
        if row.get("game", "").casefold() not in ("", game) or row.get("cause", "").casefold() == "quit":
            continue
        text = _WORDS.get(row[won].casefold(), row[won])
        count = sheets.number(sheet, line, tries, row[tries]) if tries else 1.0
        clears = sheets.number(sheet, line, won, text.removesuffix("%"))
        is_rate = won in _RATES or (won == "success" and (clears % 1 or not tries))
        clears *= count / 100 if in_percent or text.endswith("%") else count if is_rate else 1
        if not 0 <= clears <= count or not count:
            raise InputError(
                f"{path}, line {line}: {won} '{shorten(row[won])}' is not from none to all of {count:g} "
                "attempts. Write a share as 0.4 or 40%, or give clears beside a column of attempts."
            )
        records.append((row[naming], clears, count))
    return records
