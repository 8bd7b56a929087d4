"""Win rates in a sweep over levels: by level, by design pattern (such as a gap), and for real people."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import agreement, scenes, summary
from balance.analysis.scenes import Scenes
from balance.caveats import Caveat
from balance.errors import InputError
from balance.sheets import attempts, headings
from balance.sheets.level_names import Names, spelling

PEOPLE = "playtest (people)"


class LevelWins(NamedTuple):
    """The share of games that one agent and player won over a sweep's levels."""

    share: float
    levels: int
    groups: list[tuple[str, float, int]]  # each one's name, share won and number of levels
    hardest: dict[str, float]


class LevelSuccess(NamedTuple):
    """The share of games won, with a column for each agent and player, and one for any playtest."""

    by_level: pd.DataFrame  # the hardest in simulation first
    by_pattern: pd.DataFrame  # likewise
    agreements: dict[str, agreement.Agreement | None]  # of each simulated column with the playtest, if any


def is_swept(result: xr.Dataset) -> bool:
    """Return whether the result is a sweep over several levels."""
    return "level_patterns" in result.coords and result.sizes.get("level", 0) > 1


def success(result: xr.Dataset) -> pd.DataFrame:
    """Return win rates with a row per level and a column per agent and player.

    Any other swept parameter is held at its value nearest to Normal.
    """
    line = summary.profile(result[["score", "won", "failed"]], "level")
    won = line["won"].where(~line["failed"]).mean("episode")
    columns = {
        results.series_name(result, agent, player): won.sel(agent=agent, player=player).values
        for player in result["player"].values.tolist()
        for agent in result["agent"].values.tolist()
    }
    return pd.DataFrame(columns, result["level"].values.tolist())


def scenes_of(result: xr.Dataset) -> Scenes:
    """Return a table of the swept levels, with each one's design patterns and its share of games lost."""
    names, patterns = (result[name].values.tolist() for name in ("level", "level_patterns"))
    tagged = list(zip(names, map(json.loads, patterns), strict=True))
    return scenes.of_levels(tagged, 1 - success(result).mean(axis=1).values)


def by_pattern(result: xr.Dataset, table: pd.DataFrame) -> pd.DataFrame:
    """Average a table of win rates by level over the levels with each design pattern, such as a gap."""
    tagged = scenes_of(result)
    rows = {name: table[holds].mean() for name, holds in zip(tagged.patterns, tagged.holds.T, strict=True)}
    return pd.DataFrame(rows).T


def compare(result: xr.Dataset, people: pd.Series | None) -> LevelSuccess:
    """Tabulate simulated win rates by level and by design pattern, beside `people`'s win rates if given."""
    table, agreements = success(result), {}
    simulated = list(table)
    if people is not None:
        table[PEOPLE] = people
        theirs = table[PEOPLE].to_numpy(float)
        for who in simulated:
            agreements[who] = agreement.rank_correlation(table[who].to_numpy(float), theirs)

    def hardest_first(shares: pd.DataFrame) -> pd.DataFrame:
        if shares.empty:
            return shares
        return shares.loc[shares[simulated].mean(axis=1).sort_values(kind="stable").index]

    return LevelSuccess(hardest_first(table), hardest_first(by_pattern(result, table)), agreements)


def wins(result: xr.Dataset, series: str) -> LevelWins:
    """Return the win rate of one agent and player: overall, by group of levels, and on the three hardest.

    `series` is the pair's label, such as "ppo (casual)".
    """
    shares = success(result)[series]
    by_group = shares.groupby(result["level_group"].values, sort=False)
    groups = [(name, group.mean(), len(group)) for name, group in by_group if name]
    return LevelWins(shares.mean(), len(shares), groups, shares[shares < shares.max()].nsmallest(3).to_dict())


def playtested(
    paths: Sequence[Path], game: Sequence[str], names: Sequence[str]
) -> tuple[pd.Series, list[Caveat]]:
    """Read people's win rate on each level from playtest files, with warnings about any rows left out."""
    spellings = {_spelt(Path(name).name): name for name in names} | {_spelt(name): name for name in names}
    totals = pd.DataFrame(0.0, list(names), ["wins", "tries"])
    caveats = []
    for path in paths:
        sheet = attempts.read_sheet(path)
        columns = sheet and headings.find(sheet)
        if not (sheet and columns and (columns.naming or columns.event)) or not (
            attempts.tells_wins(columns) or "score" in sheet.columns
        ):
            advice = "Give it those, or 'level', 'clears' and 'attempts'."
            raise InputError(f"{path} has no header with 'level' and 'success'. {advice}")
        if "scene" in sheet.columns:  # then the level column names a group of scenes
            columns = replace(columns, naming=("scene",))
        rows, swept = attempts.records(sheet, columns, game), {}
        named = Names(sheet, columns, rows, ())
        for line, row in rows:
            name = named.shown(row)
            respelt = spellings.get(_spelt(name), spellings.get(_spelt(Path(name).name)))
            found = name if name in names else respelt
            if found is None:
                sheet.note("rows_of_other_levels", line, name)
            else:
                swept[line] = found
        rows = [row for row in rows if row[0] in swept]
        for level, total in attempts.tallies(sheet, columns, rows, list(swept.values())).items():
            totals.loc[level] += list(total)
        caveats += sheet.caveats()
    return totals.wins / totals.tries, caveats


def _spelt(name: str) -> str:
    return spelling(re.sub(r"\.txt$", "", name, flags=re.IGNORECASE))
