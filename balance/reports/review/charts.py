"""The kinds of chart that several of the review's questions share."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis import summary
from balance.analysis.evidence import Evidence, Line
from balance.reports import style
from balance.reports.review import words

_WIDE_RANGE = 30  # scores further apart than this factor are drawn on a logarithmic scale


def tooltip(what: str) -> list[alt.Tooltip]:
    return [
        alt.Tooltip("series:N", title="Player"),
        alt.Tooltip("where:N", title="At"),
        alt.Tooltip("text:N", title=what),
    ]


def mean_row(found: Evidence, records: np.ndarray) -> dict[str, Any]:
    mean, low, high = (float(part) for part in summary.mean_interval(records["score"]))
    low, high = (
        (mean, mean)
        if np.isnan(low)
        else (max(low, np.nanmin(records["score"])), min(high, np.nanmax(records["score"])))
    )
    interval = f" ({summary.number(low)} to {summary.number(high)})" if low < high else ""
    return {"y": mean, "low": low, "high": high, "text": words.score(found, records, unit=True) + interval}


def line_rows(found: Evidence, lines: Mapping[str, Line]) -> pd.DataFrame:
    return pd.DataFrame(
        {"series": name, "x": value, "where": words.amount(found, value), **mean_row(found, records)}
        for name, line in lines.items()
        for value, records in zip(line.values.tolist(), line.records, strict=True)
    )


def x_axis(found: Evidence, field: str = "x") -> alt.X:
    values, param = found.unlimited.values, found.axis.param
    is_log = values[0] > 0 and values[-1] / values[0] > 4
    scale = alt.Scale(
        type="log" if is_log else "linear", domain=[values[0], values[-1]], nice=False, padding=12
    )
    ticks = sorted({float(f"{value:.2g}") for value in (values[0], values[-1], *found.axis.marks.values())})
    axis = alt.Axis(grid=False, format=",.4~g", labelOverlap="greedy")
    if is_log:
        ladder = found.axis.normal * 2.0 ** (np.arange(-12, 13) / 2)
        ticks = [
            float(f"{value:.{2 if at % 2 else 4}g}")
            for at, value in enumerate(ladder)
            if values[0] <= value <= values[-1]
        ]
        axis = alt.Axis(grid=False, format=",.4~g", labelOverlap="greedy", values=ticks)
    return alt.X(f"{field}:Q", title=style.labelled(param.name, param.unit), scale=scale, axis=axis)


def along(
    found: Evidence, table: pd.DataFrame, y: alt.Y, what: str, names: Sequence[str], under: Sequence[Any] = ()
) -> Any:
    """Lines with their bands along the parameter, and the presets marked. `table` is as from `line_rows`."""
    x, picked = x_axis(found), style.legend_pick()
    base = style.chart(table).encode(x=x, color=style.colour(names))
    band = y.copy()
    band.shorthand = "low:Q"
    return alt.layer(
        *style.preset_marks(found.axis.marks, "x", x),
        *under,
        base.mark_area(clip=True).encode(y=band, y2="high:Q", opacity=style.faded(picked, 0.18)),
        base.mark_line(clip=True).encode(y=y, opacity=style.faded(picked)).add_params(picked),
        base.mark_point(filled=True, size=50, clip=True).encode(
            y=y, shape=style.shape(names), opacity=style.faded(picked), tooltip=tooltip(what)
        ),
    )


def at_presets(found: Evidence, by_series: Mapping[str, np.ndarray], title: str, note: str) -> Any:
    """Mean scores side by side. Each series has records by preset."""
    table = pd.DataFrame(
        {"series": name, "where": preset, **mean_row(found, records)}
        for name, own in by_series.items()
        for preset, records in zip(found.presets, own, strict=True)
    )
    is_wide = table.low.min() >= 0 and table.y.max() > _WIDE_RANGE * max(table.y.min(), 1)
    ticks = [0, *(10**power for power in range(10) if 10**power <= 1.2 * table.high.max())]
    label = style.labelled("mean score", found.unit)
    y = (
        {"title": label, "scale": alt.Scale(type="symlog"), "axis": alt.Axis(values=ticks)}
        if is_wide
        else {"title": label}
    )
    names, picked = list(by_series), style.legend_pick()
    base = style.chart(table).encode(
        x=alt.X(
            "where:N",
            sort=None,
            title=None,
            axis=alt.Axis(labelAngle=0, labelFontSize=13),
            scale=alt.Scale(paddingInner=0.45),
        ),
        xOffset=alt.XOffset("series:N", sort=None),
        color=style.colour(names),
        opacity=style.faded(picked),
    )
    points = base.mark_point(filled=True, size=110).encode(
        y=alt.Y("y:Q", **y), shape=style.shape(names), tooltip=tooltip("Mean score")
    )
    layers = alt.layer(
        base.mark_rule(strokeWidth=2).encode(y=alt.Y("low:Q", **y), y2="high:Q"), points.add_params(picked)
    )
    return style.finish(layers, title, [note + " Each gridline is ten times the last." * bool(is_wide)], 260)
