"""The report on what a patch changed."""

from typing import Any

import altair as alt
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import changes as analysis
from balance.analysis import summary
from balance.analysis.changes import Changes
from balance.analysis.table import Table
from balance.errors import shorten
from balance.params import show, show_all
from balance.reports import style
from balance.reports.page import Section

_MAX_ROWS, _MAX_DRAWN = 500, 40


def table(changes: Changes, result: xr.Dataset, max_rows: int) -> Table:
    """Every cell if they fit, else those that changed most."""
    only_rises = result["score"].attrs.get("only_rises", 0)
    rows = [
        [
            results.series_name(result, row["agent"], row["player"]),
            *(show(row[name]) for name in changes.parameters),
            *(summary.score_text(row[side], row[f"{side}_capped"], only_rises) for side in ("old", "new")),
            summary.number(row["change"]),
            f"{summary.number(row['low'])} to {summary.number(row['high'])}"
            if row["low"] < row["high"]
            else "",
            f"{row['effect_size']:+.2f}" if abs(row["effect_size"]) < float("inf") else "",
            _verdict(row),
        ]
        for row in _foremost(changes.cells, max_rows).to_dict("records")
    ]
    notes = [f"{len(rows):,} of {len(changes.cells):,} cells: those that changed most."] * (
        len(rows) < len(changes.cells)
    )
    columns = ["agent", *changes.parameters, "old", "new", "change", "95% interval", "effect size", "verdict"]
    return Table(columns, rows, notes)


def method(changes: Changes) -> str:
    pairing = "paired by seed" if changes.paired else "not paired, since their seeds differ"
    edits = f" Between them, {'; '.join(changes.edits)}." if changes.edits else ""
    return f"The two results are {pairing}.{edits}"


def section(changes: Changes, result: xr.Dataset) -> Section:
    return Section(
        title=f"{result.attrs['game_title']}: what changed",
        lead=method(changes),
        warnings=changes.warnings,
        findings=analysis.sentences(changes, result),
        charts=[_chart(changes, result)],
        table=table(changes, result, _MAX_ROWS),
        notes=[
            "An effect size is the change in the mean, in standard deviations of one episode's score: 0.2 is "
            "small and 0.8 large.",
            "An interval is of its own cell. "
            "A verdict allows for all the cells, so that an unchanged game raises "
            f"an alarm in at most {analysis.FALSE_ALARMS:.0%} of runs. A higher score counts as easier.",
        ],
        data=changes.cells,
    )


def _verdict(row: dict[str, Any]) -> str:
    if not row["changed"]:
        return "at the cap" if row["at_cap"] else ""
    if row["old_failed"] != row["new_failed"]:
        return "fails more" if row["new_failed"] > row["old_failed"] else "fails less"
    return "easier" if row["change"] > 0 else "harder"


def _foremost(cells: pd.DataFrame, count: int) -> pd.DataFrame:
    ranked = cells.assign(size=cells.effect_size.abs()).sort_values(["changed", "size"], ascending=False)
    return cells.loc[ranked.index[:count].sort_values()]


def _chart(changes: Changes, result: xr.Dataset) -> Any:
    rows = [
        {
            "cell": shorten(
                f"{results.series_name(result, row['agent'], row['player'])}, "
                + show_all({name: row[name] for name in changes.parameters}),
                60,
            ),
            "verdict": _verdict(row) or "no change found",
            "scores": f"{summary.number(row['old'])} to {summary.number(row['new'])}",
            **{key: row[key] for key in ("change", "low", "high")},
        }
        for row in _foremost(changes.cells, _MAX_DRAWN).to_dict("records")
    ]
    drawn, title = (
        pd.DataFrame(rows),
        style.labelled("change in the mean", result["score"].attrs.get("units")),
    )
    verdicts = list(dict.fromkeys(["easier", "harder", "no change found", *drawn.verdict]))
    base = style.chart(drawn).encode(
        y=alt.Y("cell:N", sort=None, title=None, axis=alt.Axis(labelLimit=220)),
        color=style.colour(verdicts, "verdict", grey="no change found"),
        tooltip=[alt.Tooltip("cell:N", title="At"), alt.Tooltip("scores:N", title="Mean score")],
    )
    layers = [
        style.chart(pd.DataFrame({"change": [0]})).mark_rule(color=style.MUTED).encode(x="change:Q"),
        base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q"),
        base.mark_point(filled=True, opacity=1, size=70).encode(x=alt.X("change:Q", title=title)),
    ]
    return style.finish(alt.layer(*layers), "New less old", ["With 95% intervals."], 22 * len(drawn) + 20)
