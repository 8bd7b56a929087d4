"""People's playtest scores, matched to a sweep's score-against-parameter charts to be drawn over them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import intervals, levels, summary
from balance.caveats import Caveat
from balance.params import Value
from balance.sheets import playtests


class TesterPoint(NamedTuple):
    """One tester's mean score at one value of a parameter, with its 95% interval."""

    tester: str
    value: Value
    mean: float
    low: float
    high: float
    games: int
    unfinished_share: float
    has_spread: bool  # false if the rows are means of several games, which give no interval


@dataclass(frozen=True)
class Playtested:
    """Real testers' mean scores or win rates, ready to draw beside the simulated ones in a sweep's report."""

    points: dict[str, list[TesterPoint]] = field(default_factory=dict)  # by parameter
    by_level: levels.LevelSuccess | None = None  # in a sweep over levels, also if there is no playtest
    caveats: Sequence[Caveat] = ()  # on rows that are left out
    matches_nothing: bool = False


def profiled(result: xr.Dataset) -> list[str]:
    """Return the swept parameters that get a chart of score against value.

    A sampled sweep has none, and levels get no such chart.
    """
    if results.is_sampled(result):
        return []
    names = results.swept(result)
    varying = [name for name in names if result.sizes[name] > 1] or names[:1]
    return [name for name in varying if not (name == "level" and levels.is_swept(result))]


def read(result: xr.Dataset, paths: Sequence[Path]) -> Playtested:
    """Read playtest files, and match their rows to the parameter values or levels that the sweep played."""
    game = result.attrs["game"], result.attrs["game_title"]
    if levels.is_swept(result):
        names = result["level"].values.tolist()
        people, caveats = levels.playtested(paths, game, names) if paths else (None, [])
        return Playtested(by_level=levels.compare(result, people), caveats=caveats)
    if not paths:
        return Playtested()
    sheets = [playtests.read_sheet(path) for path in paths]
    examples = {name: result[name].values.tolist()[0] for name in results.swept(result)}
    parameters = results.stored(result, "parameters") | examples
    tables = playtests.games(sheets, game, parameters, results.stored(result, "presets"))
    matching = {name: [_matching(result, name, table) for table in tables] for name in profiled(result)}
    for at, (sheet, table) in enumerate(zip(sheets, tables, strict=True)):
        for line in {*table.index} - {line for rows in matching.values() for line in rows[at].index}:
            sheet.note("rows_not_drawn", line)
    bounds = intervals.bounds_of(result["score"].values, summary.score_bounds(result["score"]))
    points = {name: _points(rows, name, bounds) for name, rows in matching.items()}
    caveats = [caveat for sheet in sheets for caveat in sheet.caveats()]
    return Playtested(points, caveats=caveats, matches_nothing=not any(points.values()))


def _matching(result: xr.Dataset, name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Return the playtest rows whose other parameters have the values used in the chart of `name`."""
    held = results.stored(result, "parameters") | summary.held_in(summary.profile(result, name), result)
    normal = {other: result[other].attrs.get("normal") for other in results.swept(result) if other in held}
    changed = {*results.stored(result, "changed"), *(key for key in normal if held[key] != normal[key])}
    if not {name, *changed} <= set(table):  # a parameter with no column was left at Normal
        return table.iloc[:0]
    same = [_same(table[other], value) for other, value in held.items() if other in table]
    return table[np.all(same, axis=0)] if same else table


def _same(column: pd.Series, value: object) -> np.ndarray:
    if isinstance(value, float):
        return np.isclose(column.to_numpy(float), value)
    return (column == value).to_numpy()


def _points(tables: list[pd.DataFrame], name: str, bounds: intervals.Bounds) -> list[TesterPoint]:
    if not (tables := [table for table in tables if len(table)]):
        return []
    points = []
    for (tester, value), group in pd.concat(tables).groupby(["tester", name]):
        games = int(group["episodes"].sum())
        if has_spread := games == len(group):
            scale = bounds if group["score"].between(*bounds).all() else intervals.UNBOUNDED
            mean, low, high = map(float, intervals.within(group["score"].to_numpy(float), scale))
        else:
            mean, low, high = np.average(group["score"], weights=group["episodes"]), np.nan, np.nan
        unfinished = 1 - group["finished"].mean()
        points.append(TesterPoint(tester, value, mean, low, high, games, unfinished, has_spread))
    return points
