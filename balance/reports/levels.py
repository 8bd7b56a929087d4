"""What a sweep over levels adds to its report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd
import xarray as xr

from balance.analysis import agreement, levels
from balance.caveats.wording import sentences, warn
from balance.reports import grids, style, words

_PEOPLE = "playtest (people)"


def parts(result: xr.Dataset, playtests: Sequence[Path]) -> tuple[list[Any], list[str], list[str]]:
    """Return the charts, findings and warnings on levels, set against any playtests."""
    table = levels.success(result)
    simulated, order = list(table), table.mean(axis=1).sort_values(kind="stable").index
    findings, warnings, beside = [], [], []
    if playtests:
        game = result.attrs["game"], result.attrs["game_title"]
        table[_PEOPLE], caveats = levels.playtested(playtests, game, list(table.index))
        findings = [_agreement(who, table[who], table[_PEOPLE]) for who in simulated]
        warn(*caveats)
        warnings = sentences(caveats)
        beside = [_against_people(table, simulated)] if table[_PEOPLE].notna().any() else []
    charts = [grids.shares(table.loc[order], "Games won, by level", None, ["The hardest come first."])]
    if len(patterns := levels.by_pattern(result, table)):
        hardest_first = patterns[simulated].mean(axis=1).sort_values(kind="stable").index
        note = "The mean over the levels that hold a pattern. Most hold others too."
        charts.append(grids.shares(patterns.loc[hardest_first], "Games won, by pattern", None, [note]))
    return [*charts, *beside], findings, warnings


def _agreement(who: str, simulated: pd.Series, people: pd.Series) -> str:
    ranks = agreement.rank_correlation(simulated.to_numpy(float), people.to_numpy(float))
    if ranks is None:
        needs = f"{agreement.FEWEST_PAIRS} levels that both played, and differences in success on both sides"
        return f"{who} cannot be ranked against the playtest: that takes {needs}."
    doubt = "contradicts" if ranks.high < 0 else "is not shown to agree with"
    verdict = "agrees with" if ranks.low > 0 else doubt
    figures = f"over {ranks.pairs} levels, the rank correlation is {words.correlation(ranks)}"
    return f"{who} {verdict} the playtest on which levels are hard: {figures}."


def _against_people(table: pd.DataFrame, simulated: list[str]) -> Any:
    points = pd.DataFrame(
        {"series": who, "level": level, "x": row[_PEOPLE], "y": row[who]}
        for level, row in table.dropna(subset=_PEOPLE).iterrows()
        for who in simulated
    )
    x = alt.X("x:Q", title="won by people", axis=style.PERCENT, scale=style.UNIT_RANGE)
    y = alt.Y("y:Q", title="won in simulation", axis=style.PERCENT, scale=style.UNIT_RANGE)
    marks = style.scatter(points, simulated, 0.7, x=x, y=y, tooltip=["series:N", "level:N"])
    return style.finish(marks, "Simulated players against the playtest", ["Each mark is a level."])
