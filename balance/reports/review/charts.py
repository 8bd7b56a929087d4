"""The kinds of chart that several of the review's questions share."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis.review import MeanScore
from balance.reports import style, words
from balance.reports.review import phrases
from balance.studies.review.result import ByPreset, ByValue, Difficulty

_WIDE_RANGE = 30  # scores further apart than this factor are drawn on a logarithmic scale


def tooltip(title: str) -> list[alt.Tooltip]:
    """Return a chart tooltip that shows the player, the parameter value, and a figure labelled `title`."""
    return style.tooltip({"series:N": "Player", "where:N": "At", "text:N": title})


def score_text(review: Difficulty, score: MeanScore) -> str:
    """Write a mean score with its unit and interval, for a table or a tooltip."""
    return phrases.score(review, score, unit=True) + words.bracketed_interval(score.low, score.high)


def _fields(review: Difficulty, score: MeanScore) -> dict[str, Any]:
    low, high = (score.mean, score.mean) if np.isnan(score.low) else (score.low, score.high)
    return {"y": score.mean, "low": low, "high": high, "text": score_text(review, score)}


def line_rows(review: Difficulty, lines: Mapping[str, ByValue]) -> pd.DataFrame:
    """Return chart data with a row for each named curve in `lines` and each parameter value on it."""
    return pd.DataFrame(
        {"series": name, "x": value, "where": phrases.amount(review, value), **_fields(review, score)}
        for name, line in lines.items()
        for value, score in line.items()
    )


def x_axis(review: Difficulty, field: str = "x") -> alt.X:
    """Return the x axis for the reviewed parameter: logarithmic if its values span over a factor of four."""
    least, most, param = min(review.unlimited), max(review.unlimited), review.axis.param
    is_log = least > 0 and most / least > 4
    scale = alt.Scale(type="log" if is_log else "linear", domain=[least, most], nice=False, padding=12)
    axis = alt.Axis(grid=False, format=",.4~g", labelOverlap="greedy")
    if is_log:
        ticks = enumerate(review.axis.normal * 2.0 ** (np.arange(-12, 13) / 2))
        axis["values"] = [float(f"{x:.{2 if at % 2 else 4}g}") for at, x in ticks if least <= x <= most]
    return alt.X(f"{field}:Q", title=style.labelled(param.name, param.unit), scale=scale, axis=axis)


def along(
    review: Difficulty, table: pd.DataFrame, y: alt.Y, title: str, names: list[str], under: Sequence[Any] = ()
) -> Any:
    """Draw a curve with an interval band against the reviewed parameter, for each series in `table`.

    Dashed lines that mark Easy, Normal and Hard, and any chart layers in `under`, go behind the curves.
    """
    x = x_axis(review)
    lines = style.lines_with_bands(style.chart(table).encode(x=x), y, names, tooltip(title), 50, clip=True)
    return alt.layer(*style.preset_marks(review.axis.marks, "x", x), *under, *lines)


def at_presets(review: Difficulty, by_series: Mapping[str, ByPreset], title: str, note: str) -> Any:
    """Draw the mean scores of several players or agents side by side, at Easy, Normal and Hard."""
    table = pd.DataFrame(
        {"series": name, "where": preset, **_fields(review, score)}
        for name, scores in by_series.items()
        for preset, score in scores.items()
    )
    y: dict[str, Any] = {"title": style.labelled("mean score", review.unit)}
    if table.low.min() >= 0 and table.y.max() > _WIDE_RANGE * max(table.y.min(), 1):
        ticks = [0, *(10**power for power in range(10) if 10**power <= 1.2 * table.high.max())]
        y |= {"scale": alt.Scale(type="symlog"), "axis": alt.Axis(values=ticks)}
        note += " Each gridline is ten times the last."
    names, picked = list(by_series), style.legend_pick()
    x = alt.X("where:N", sort=None, title=None).axis(labelAngle=0, labelFontSize=13)
    base = style.chart(table).encode(
        x=x.scale(paddingInner=0.45),
        xOffset=alt.XOffset("series:N", sort=None),
        color=style.colour(names),
        opacity=style.faded(picked),
    )
    bars = base.mark_rule(strokeWidth=2).encode(y=alt.Y("low:Q", **y), y2="high:Q")
    points = base.mark_point(filled=True, size=110).add_params(picked)
    points = points.encode(y=alt.Y("y:Q", **y), shape=style.shape(names), tooltip=tooltip("Mean score"))
    return style.finish(bars + points, title, [note], 260)
