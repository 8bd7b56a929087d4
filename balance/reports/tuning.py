"""Charts of an Optuna study."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis import summary
from balance.params import Values, show
from balance.reports import style
from balance.schema import GameInfo

_STATES = {"complete": "finished", "pruned": "pruned"}
_MAX_TRIALS, _MAX_SLICES = 2000, 6
_TOOLTIP = [
    alt.Tooltip("trial:Q", title="Trial"),
    alt.Tooltip("value:Q", title="Value", format=",.4~g"),
    alt.Tooltip("text:N", title="With"),
]


def finals(rows: pd.DataFrame, label: str) -> Any:
    y = alt.Y("name:N", sort=None, title=None)
    x: dict[str, Any] = {"title": label, "scale": alt.Scale(zero=False, padding=12)}
    means = style.chart(rows[["name", "mean", "low", "high"]]).encode(y=y)
    each = style.chart(rows[["name", "scores"]].explode("scores").dropna())
    layers = alt.layer(
        means.mark_rule(strokeWidth=3, color=style.COLOURS[0]).encode(x=alt.X("low:Q", **x), x2="high:Q"),
        means.mark_point(filled=True, size=130, opacity=1, color=style.COLOURS[0]).encode(
            x=alt.X("mean:Q", **x), tooltip=[alt.Tooltip("mean:Q", title="Mean", format=",.4~g")]
        ),
        each.mark_tick(color="black", size=16).encode(x=alt.X("scores:Q", **x), y=y),
    )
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
    """The history or the Pareto front, the importances, and a slice along each of the most important."""
    table = history[history.state.isin(list(_STATES)) & history.value.notna()]
    table = table.assign(
        series=table.state.map(_STATES),
        text=[", ".join(f"{name} {_short(value)}" for name, value in own.items()) for own in table.params],
    )
    finished = table.value.where(table.state == "complete")
    table = table.assign(best=(finished.cummin() if lower_is_better else finished.cummax()).ffill())
    table = table.iloc[:: -(-len(table) // _MAX_TRIALS)]
    y = alt.Y("value:Q", title=label, scale=alt.Scale(zero=False, padding=8))
    drawn = table[["trial", "value", "series", "text", "best"]]
    best = (
        style.chart(drawn)
        .mark_line(interpolate="step-after", color=style.MUTED)
        .encode(x="trial:Q", y=alt.Y("best:Q", title=label))
    )
    note = "The line is the best so far. A pruned trial is drawn where it was stopped."
    charts = [
        style.finish(
            best + _points(drawn, alt.X("trial:Q", axis=alt.Axis(tickMinStep=1)), y), "History", [note], 240
        )
    ]
    if with_cost:
        charts.append(_front(table, y))
    if importances:
        bars = style.chart(
            pd.DataFrame({"name": list(importances), "share": list(importances.values())})
        ).mark_bar(color=style.COLOURS[0])
        bars = bars.encode(
            x=alt.X("share:Q", title="importance", axis=alt.Axis(format="%")),
            y=alt.Y("name:N", sort=None, title=None),
            tooltip=alt.Tooltip("share:Q", format=".0%"),
        )
        note = "How far the best quarter of trials favour some of its values. From few trials, this is rough."
        charts.append(style.finish(bars, "What mattered", [note], 22 * len(importances)))
    for name in list(importances or table.params.iloc[0])[:_MAX_SLICES]:
        values = [own[name] for own in table.params]
        if name in logarithmic or (
            len(set(values)) > 6 and all(type(value) in (int, float) for value in values)
        ):
            x = alt.X(
                "x:Q",
                title=name,
                scale=alt.Scale(type="log", padding=8, nice=False)
                if name in logarithmic
                else alt.Scale(zero=False, padding=8),
                axis=alt.Axis(format=".3~g", grid=False, labelOverlap=True),
            )
        else:
            order = sorted(set(values), key=lambda value: (isinstance(value, str), value))
            values, x = (
                list(map(_short, values)),
                alt.X("x:N", title=name, sort=list(map(_short, order)), axis=alt.Axis(labelAngle=0)),
            )
        charts.append(style.finish(_points(drawn.assign(x=values), x, y), f"Along {name}", [], 160))
    return charts


def _short(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else show(value)


def _points(table: pd.DataFrame, x: alt.X, y: alt.Y) -> Any:
    names, picked = list(_STATES.values()), style.legend_pick()
    points = style.chart(table).mark_point(filled=True, size=70)
    return points.encode(
        x=x,
        y=y,
        color=style.colour(names, grey="pruned"),
        shape=style.shape(names),
        opacity=style.faded(picked, 0.8),
        tooltip=_TOOLTIP,
    ).add_params(picked)


def _front(table: pd.DataFrame, y: alt.Y) -> Any:
    ordered = table.sort_values("seconds")[["trial", "value", "series", "text", "seconds"]]
    x = alt.X("seconds:Q", title="seconds of training")
    front = style.chart(ordered[ordered.value == ordered.value.cummax()]).mark_line(
        interpolate="step-after", color=style.COLOURS[1]
    )
    note = "The line is the Pareto front: no trial was both better and quicker than one on it."
    return style.finish(front.encode(x=x, y=y) + _points(ordered, x, y), "Score against cost", [note], 240)


def profiles(game: GameInfo, cells: Sequence[Values], lines: Mapping[str, np.ndarray]) -> list[Any]:
    """Each line has scores by cell and episode."""
    if not cells or not lines:
        return []
    (name,) = cells[0]
    table = pd.concat(
        pd.DataFrame(dict(zip(("mean", "low", "high"), summary.mean_interval(scores), strict=True))).assign(
            series=series, x=[cell[name] for cell in cells]
        )
        for series, scores in lines.items()
    )
    table = table.reset_index(drop=True)
    table = table.fillna({"low": table["mean"], "high": table["mean"]})
    label, picked, names = style.labelled("mean score", game.score.unit), style.legend_pick(), list(lines)
    base = style.chart(table).encode(
        x=alt.X(
            "x:Q",
            title=style.labelled(name, game.param(name).unit),
            scale=alt.Scale(zero=False, nice=False, padding=10),
        ),
        color=style.colour(names),
    )
    y, tooltip = (
        alt.Y("mean:Q", title=label),
        [
            alt.Tooltip("series:N", title="Line"),
            alt.Tooltip("x:Q", title=name),
            alt.Tooltip("mean:Q", title="Mean score", format=",.4~g"),
        ],
    )
    layers = alt.layer(
        base.mark_area().encode(
            y=alt.Y("low:Q", title=label), y2="high:Q", opacity=style.faded(picked, 0.18)
        ),
        base.mark_line().encode(y=y, opacity=style.faded(picked)).add_params(picked),
        base.mark_point(filled=True, size=55).encode(
            y=y, shape=style.shape(names), opacity=style.faded(picked), tooltip=tooltip
        ),
    )
    return [
        style.finish(
            layers,
            "Difficulty profiles, before and after",
            ["With 95% intervals. An episode that reached the cap counts at its score there."],
        )
    ]
