"""What a sweep over levels adds to its report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd
import xarray as xr

from balance.analysis import levels
from balance.errors import shorten
from balance.reports import grids, style

_PEOPLE = "playtest (people)"


def parts(result: xr.Dataset, playtests: Sequence[Path]) -> tuple[list[Any], list[str], list[str]]:
    """Charts, findings and warnings."""
    table = levels.success(result)
    simulated, order = list(table), table.mean(axis=1).sort_values(kind="stable").index
    findings, warnings, beside = [], [], []
    if playtests:
        table[_PEOPLE], unknown = levels.playtested(playtests, result.attrs["game"], list(table.index))
        findings = [levels.agreement_text(who, table[who], table[_PEOPLE]) for who in simulated]
        warnings = [
            f"These playtested levels are not in the sweep: {shorten(', '.join(unknown), 200)}."
        ] * bool(unknown)
        beside = [_beside(table, simulated)] * bool(table[_PEOPLE].notna().any())
    charts = [grids.shares(table.loc[order], "Games won, by level", None, ["The hardest come first."])]
    if len(patterns := levels.by_pattern(result, table)):
        hardest_first = patterns[simulated].mean(axis=1).sort_values(kind="stable").index
        note = "The mean over the levels that hold a pattern. Most hold others too."
        charts.append(grids.shares(patterns.loc[hardest_first], "Games won, by pattern", None, [note]))
    return [*charts, *beside], findings, warnings


def _beside(table: pd.DataFrame, simulated: list[str]) -> Any:
    points = pd.DataFrame(
        {"series": who, "level": level, "x": row[_PEOPLE], "y": row[who]}
        for level, row in table.dropna(subset=_PEOPLE).iterrows()
        for who in simulated
    )
    share: dict[str, Any] = {"axis": alt.Axis(format="%"), "scale": alt.Scale(domain=[0, 1])}
    picked = style.legend_pick()
    marks = style.chart(points).mark_point(filled=True, size=70)
    marks = marks.encode(
        x=alt.X("x:Q", title="won by people", **share),
        y=alt.Y("y:Q", title="won in simulation", **share),
        color=style.colour(simulated),
        shape=style.shape(simulated),
        opacity=style.faded(picked, 0.7),
        tooltip=["series:N", "level:N"],
    )
    return style.finish(
        marks.add_params(picked), "Simulated players against the playtest", ["Each mark is a level."]
    )
