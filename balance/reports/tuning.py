"""Charts of an Optuna study."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from balance.params import show
from balance.reports import style
from balance.schema import GameInfo

_STATES = {"complete": "finished", "pruned": "pruned"}
_MAX_TRIALS, _MAX_SLICES = 2000, 6


def finals(rows: pd.DataFrame, label: str) -> Any:
    """Draw each finalist's scores on fresh seeds, and their mean with its interval."""
    means = style.chart(rows[["name", "mean", "low", "high"]]).encode(y=style.rows("name"))
    tooltip = style.tooltip({"mean:Q": "Mean"}, mean=",.4~g")
    layers = style.dots_with_intervals(means, "mean", label, size=130, width=3, tooltip=tooltip)
    ticks = style.chart(rows[["name", "scores"]].explode("scores").dropna()).mark_tick(color="black", size=16)
    layers += ticks.encode(alt.X("scores:Q", title=label).scale(zero=False, padding=12), style.rows("name"))
    note = "Each tick is one training. The dot is their mean, with its 95% interval."
    return style.finish(layers, "The best trials and the default, on fresh seeds", [note], 36 * len(rows))


def search(
    history: pd.DataFrame,
    importances: Mapping[str, float],
    logarithmic: Sequence[str],
    label: str,
    with_cost: bool,
    lower_is_better: bool,
) -> list[Any]:
    """Draw the trials' history, any Pareto front, the importances, and a plot for each main parameter."""
    table = history[history.state.isin(list(_STATES)) & history.value.notna()]
    texts = [", ".join(f"{name} {_short(value)}" for name, value in row.items()) for row in table.params]
    finished = table.value.where(table.state == "complete")
    best = (finished.cummin() if lower_is_better else finished.cummax()).ffill()
    table = table.assign(series=table.state.map(_STATES), text=texts, best=best)
    table = table.iloc[:: -(-len(table) // _MAX_TRIALS)]
    y = alt.Y("value:Q", title=label, scale=alt.Scale(zero=False, padding=8))
    drawn = table[["trial", "value", "series", "text", "best"]]
    line = style.chart(drawn).mark_line(interpolate="step-after", color=style.MUTED)
    layers = line.encode(x="trial:Q", y=alt.Y("best:Q", title=label))
    layers += _points(drawn, alt.X("trial:Q").axis(tickMinStep=1), y)
    note = "The line is the best so far. A pruned trial is drawn where it was stopped."
    charts = [style.finish(layers, "History", [note], 240)]
    if with_cost:
        charts.append(_front(table, y))
    if importances:
        charts.append(_importances(importances))
    for name in list(importances or table.params.iloc[0])[:_MAX_SLICES]:
        charts.append(_slice(drawn, name, [row[name] for row in table.params], name in logarithmic, y))
    return charts


def _short(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else show(value)


def _points(table: pd.DataFrame, x: alt.X, y: alt.Y) -> Any:
    tooltip = style.tooltip({"trial:Q": "Trial", "value:Q": "Value", "text:N": "With"}, value=",.4~g")
    return style.scatter(table, list(_STATES.values()), 0.8, grey="pruned", x=x, y=y, tooltip=tooltip)


def _front(table: pd.DataFrame, y: alt.Y) -> Any:
    ordered = table.sort_values("seconds")[["trial", "value", "series", "text", "seconds"]]
    x = alt.X("seconds:Q", title="seconds of training")
    front = style.chart(ordered[ordered.value == ordered.value.cummax()]).encode(x=x, y=y)
    layers = front.mark_line(interpolate="step-after", color=style.COLOURS[1]) + _points(ordered, x, y)
    note = "The line is the Pareto front: no trial was both better and quicker than one on it."
    return style.finish(layers, "Score against cost", [note], 240)


def _importances(importances: Mapping[str, float]) -> Any:
    bars = style.chart(pd.DataFrame(importances.items(), columns=["name", "share"]))
    x, tooltip = (
        alt.X("share:Q", title="importance", axis=style.PERCENT),
        alt.Tooltip("share:Q", format=".0%"),
    )
    bars = bars.mark_bar(color=style.COLOURS[0]).encode(x=x, y=style.rows("name"), tooltip=tooltip)
    note = "How far the best quarter of trials favour some of its values. From few trials, this is rough."
    return style.finish(bars, "What mattered", [note], 22 * len(importances))


def _slice(table: pd.DataFrame, name: str, values: list[Any], is_log: bool, y: alt.Y) -> Any:
    if is_log or (len(set(values)) > 6 and all(type(value) in (int, float) for value in values)):
        scale = alt.Scale(type="log", padding=8, nice=False) if is_log else alt.Scale(zero=False, padding=8)
        x = alt.X("x:Q", title=name, scale=scale).axis(format=".3~g", grid=False, labelOverlap=True)
    else:
        order = sorted(set(values), key=lambda value: (isinstance(value, str), value))
        x = alt.X("x:N", title=name, sort=list(map(_short, order))).axis(labelAngle=0)
        values = list(map(_short, values))
    return style.finish(_points(table.assign(x=values), x, y), f"Along {name}", [], 160)


def profiles(game: GameInfo, table: pd.DataFrame) -> list[Any]:
    """Draw a study's difficulty profiles as one chart, or as none if the table is empty."""
    if table.empty:
        return []
    name, series = table.parameter.iloc[0], table.series.unique().tolist()
    table, unit = table.fillna({"low": table["mean"], "high": table["mean"]}), game.param(name).unit
    x = alt.X("x:Q", title=style.labelled(name, unit)).scale(zero=False, nice=False, padding=10)
    y = alt.Y("mean:Q", title=style.labelled("mean score", game.score.unit))
    tooltip = style.tooltip({"series:N": "Line", "x:Q": name, "mean:Q": "Mean score"}, mean=",.4~g")
    layers = style.lines_with_bands(style.chart(table).encode(x=x), y, series, tooltip, size=55)
    note = "With 95% intervals. An episode that reached the cap counts at its score there."
    return [style.finish(alt.layer(*layers), "Difficulty profiles, before and after", [note])]
