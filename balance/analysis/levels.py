"""A sweep over levels: success by level and by pattern, and people's success in a playtest."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import pass_rates, playtests, scenes, sheets, summary
from balance.analysis.scenes import Scenes
from balance.caveats import Caveat
from balance.errors import InputError

_NAMING = pass_rates.NAMING[:2]
_WON = (*pass_rates.WON[: pass_rates.WON.index("won") + 1], "score", *pass_rates.WON)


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


def playtested(
    paths: Sequence[Path], game: Sequence[str], names: Sequence[str]
) -> tuple[pd.Series, list[Caveat]]:
    """Return people's share of wins on each level, and caveats on the rows that are left out."""
    spellings = {_plain(Path(name).stem): name for name in names} | {_plain(name): name for name in names}

    def level_of(name: str) -> str | None:
        return spellings.get(_plain(name), spellings.get(_plain(Path(name).stem)))

    read = list(map(_read_sheet, paths))
    tries = [row for sheet in read for row in _tries(sheet, game, level_of)]
    totals = pd.DataFrame(tries, columns=["level", "wins", "tries"]).groupby("level").sum()
    caveats = [caveat for sheet in read for caveat in sheet.caveats()]
    return (totals.wins / totals.tries).reindex(names).astype(float), caveats


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _read_sheet(path: Path) -> sheets.Sheet:
    def header_in(rows: list[list[str]]) -> int | None:
        headings = [set(map(sheets.column_name, cells)) for cells in rows]
        return next((at for at, names in enumerate(headings) if names & {*_NAMING} and names & {*_WON}), None)

    if (sheet := sheets.read(path, header_in)) is None:
        advice = "Give it those, or 'level', 'clears' and 'attempts'."
        raise InputError(f"{path} has no header with 'level' and 'success'. {advice}")
    return sheet


def _tries(
    sheet: sheets.Sheet, game: Sequence[str], level_of: Callable[[str], str | None]
) -> list[tuple[str, float, float]]:
    naming, won = sheet.first_of(_NAMING[::-1]), sheet.first_of(_WON)
    sheets.require_distinct(sheet, sheet.columns)
    records = []

    def is_certain(cells: list[str]) -> bool:
        row = dict(zip(sheet.columns, cells, strict=False))
        is_one_game = "tester" not in row or pass_rates.is_word(row[won])
        is_of_a_level = level_of(row[naming]) is not None and not cells[0].startswith("#")
        return playtests.is_recorded(sheet, cells) or (is_of_a_level and is_one_game)

    rows = sheet.data(won, [naming, "tester", "game"], is_certain=is_certain)
    for line, cells in playtests.of_game(sheet, rows, game):
        row = dict(zip(sheet.columns, cells, strict=True))
        if row.get("cause", "").casefold() == "quit":
            sheet.note("unfinished_rows", line)
            continue
        if (level := level_of(row[naming])) is None:
            sheet.note("rows_of_other_levels", line, row[naming])
            continue
        wins, attempts = pass_rates.wins_and_tries(sheet, line, row, won)
        if not attempts:
            sheet.note("unplayed_rows", line)
            continue
        records.append((level, wins, attempts))
    return records
