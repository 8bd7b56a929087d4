"""The kinds of chart that several of the review's questions share."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis.review import Line, ReviewData
from balance.reports import style, words
from balance.reports.review import phrases

_WIDE_RANGE = 30  # scores further apart than this factor are drawn on a logarithmic scale


class MeanScore(NamedTuple):
    """A mean score and its interval, as a chart's fields."""

    y: float
    low: float
    high: float
    text: str


def tooltip(title: str) -> list[alt.Tooltip]:
    """Return the tooltip of a row with `series`, `where` and `text`. `title` is that of its text."""
    return style.tooltip({"series:N": "Player", "where:N": "At", "text:N": title})


def mean_score(review: ReviewData, records: np.ndarray) -> MeanScore:
    """Return the mean of (episode,) records, with its interval."""
    mean, low, high = review.mean_score(records)
    low, high = (mean, mean) if np.isnan(low) else (low, high)
    text = phrases.score(review, records, unit=True) + words.bracketed_interval(low, high)
    return MeanScore(mean, low, high, text)


def line_rows(review: ReviewData, lines: Mapping[str, Line]) -> pd.DataFrame:
    """Return a row of chart data for each line and value."""
    rows = [
        (name, value, phrases.amount(review, value), *mean_score(review, records))
        for name, line in lines.items()
        for value, records in zip(line.values.tolist(), line.records, strict=True)
    ]
    return pd.DataFrame(rows, columns=["series", "x", "where", *MeanScore._fields])


def x_axis(review: ReviewData, field: str = "x") -> alt.X:
    """Encode the reviewed parameter, on a logarithmic scale if its values span over a factor of four."""
    least, most, param = review.unlimited.values[0], review.unlimited.values[-1], review.axis.param
    is_log = least > 0 and most / least > 4
    scale = alt.Scale(type="log" if is_log else "linear", domain=[least, most], nice=False, padding=12)
    axis = alt.Axis(grid=False, format=",.4~g", labelOverlap="greedy")
    if is_log:
        ticks = enumerate(review.axis.normal * 2.0 ** (np.arange(-12, 13) / 2))
        axis["values"] = [float(f"{x:.{2 if at % 2 else 4}g}") for at, x in ticks if least <= x <= most]
    return alt.X(f"{field}:Q", title=style.labelled(param.name, param.unit), scale=scale, axis=axis)


def along(
    review: ReviewData, table: pd.DataFrame, y: alt.Y, title: str, names: list[str], under: Sequence[Any] = ()
) -> Any:
    """Draw rows like those of `line_rows` along the parameter, over the presets' marks and `under`."""
    x = x_axis(review)
    lines = style.lines_with_bands(style.chart(table).encode(x=x), y, names, tooltip(title), 50, clip=True)
    return alt.layer(*style.preset_marks(review.axis.marks, "x", x), *under, *lines)


def at_presets(review: ReviewData, by_series: Mapping[str, np.ndarray], title: str, note: str) -> Any:
    """Draw mean scores side by side, from (preset, episode) records for each series."""
    rows = [
        (name, preset, *mean_score(review, records))
        for name, by_preset in by_series.items()
        for preset, records in zip(review.presets, by_preset, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["series", "where", *MeanScore._fields])
    y: dict[str, Any] = {"title": style.labelled("mean score", review.unit)}
    if table.low.min() >= 0 and table.y.max() > _WIDE_RANGE * max(table.y.min(), 1):
        ticks = [0, *(10**power for power in range(10) if 10**power <= 1.2 * table.high.max())]
        y |= {"scale": alt.Scale(type="symlog"), "axis": alt.Axis(values=ticks)}
        note += " Each gridline is ten times the last."
    names, picked = list(by_series), style.legend_pick()
    base = style.chart(table).encode(
        x=alt.X("where:N", sort=None, title=None)
        .axis(labelAngle=0, labelFontSize=13)
        .scale(paddingInner=0.45),
        xOffset=alt.XOffset("series:N", sort=None),
        color=style.colour(names),
        opacity=style.faded(picked),
    )
    bars = base.mark_rule(strokeWidth=2).encode(y=alt.Y("low:Q", **y), y2="high:Q")
    points = base.mark_point(filled=True, size=110).add_params(picked)
    points = points.encode(y=alt.Y("y:Q", **y), shape=style.shape(names), tooltip=tooltip("Mean score"))
    return style.finish(bars + points, title, [note], 260)
