"""The report on an appearance study."""

from typing import Any

import altair as alt
import pandas as pd

from balance.analysis import agreement, summary
from balance.analysis.looks import STOCK, Evidence
from balance.analysis.table import Table
from balance.reports import style
from balance.reports.page import Picture, Section

_THUMBNAIL = 160


def sections(title: str, found: Evidence, warnings: list[str]) -> list[Section]:
    data = found.table()
    table = data.assign(
        series=data.trained_on.map(_agent), text=[_text(*row) for row in data[["mean", "low", "high"]].values]
    )
    effects = found.effects()
    distinct = table[(table.changed != STOCK) | (table.scene == table.scene.iloc[0])]
    episodes = next(iter(found.scores.values())).shape[1]
    overview = Section(
        title=title,
        lead=f"Only the art changes, so a fall in score is the agent's, and is not difficulty. {episodes:,} "
        "episodes at each point, on the same seeds.",
        warnings=warnings,
        findings=[
            _finding(agent, own, found.unit) for agent, own in distinct.groupby("trained_on", sort=False)
        ],
        charts=[_against_pixels(distinct, found.unit)],
        data=data,
    )
    scenes = [
        _scene(found, str(scene), own, effects[effects.scene == scene])
        for scene, own in table.groupby("scene", sort=False)
    ]
    return [overview, *scenes]


def _agent(scene: str) -> str:
    return f"trained on {scene}"


def _text(mean: float, low: float, high: float) -> str:
    return summary.number(mean) + f" ({summary.number(low)} to {summary.number(high)})" * bool(low < high)


def _finding(agent: str, own: pd.DataFrame, unit: str) -> str:
    home = own[(own.scene == agent) & (own.blend == 1)].tail(1) if agent != STOCK else own.head(1)
    worst = own.loc[own["mean"].idxmin()]
    where = "on the stock scene" if worst.changed == STOCK else f"with {worst.scene}: {worst.changed}"
    text = (
        f"The agent {_agent(agent)} scores {summary.number(home['mean'].item())} {unit} there. "
        f"Its worst is {summary.number(worst['mean'])}, {where}."
    )
    ranks = agreement.rank_correlation(own.pixel_change.to_numpy(), own["mean"].to_numpy())
    if ranks and agent == STOCK:
        text += f" The rank correlation of its score with the pixel change is {ranks}."
    return text


def _tooltip(*names: str) -> list[Any]:
    return [
        alt.Tooltip("series:N", title="agent"),
        *(f"{name}:N" for name in names),
        alt.Tooltip("text:N", title="score"),
    ]


def _against_pixels(table: pd.DataFrame, unit: str) -> Any:
    names, picked = list(dict.fromkeys(table.series)), style.legend_pick()
    points = style.chart(table).mark_point(filled=True, size=70)
    points = points.encode(
        x=alt.X("pixel_change:Q", title="pixel change from stock", axis=alt.Axis(format="%")),
        y=alt.Y("mean:Q", title=style.labelled("mean score", unit)),
        color=style.colour(names),
        shape=style.shape(names),
        opacity=style.faded(picked, 0.8),
        tooltip=_tooltip("scene", "changed"),
    )
    note = "The mean difference in what the agent sees, under the same actions. Black to white is 100%."
    return style.finish(points.add_params(picked), "Score against the measured pixel change", [note])


def _scene(found: Evidence, scene: str, table: pd.DataFrame, effects: pd.DataFrame) -> Section:
    names = list(dict.fromkeys(table.series))
    own = [at for at, look in enumerate(found.looks) if look.scene == scene]
    by_agent = [table[table.series == name].text.tolist() for name in names]
    rows = [
        [found.looks[at].label, f"{found.pixel_changes[at]:.1%}", *texts]
        for at, *texts in zip(own, *by_agent, strict=True)
    ]
    charts = [_effects(effects, names, found.unit)]
    if (table.blend % 1).any():
        charts.append(_blends(table[table.objects.isin([0, table.objects.max()])], names, found.unit))
    return Section(
        title=f"From stock to {scene}",
        anchor=f"scene-{own[0]}",
        thumbnails=[Picture.of(found.pictures[at], _THUMBNAIL, found.looks[at].label) for at in own],
        charts=charts,
        table=Table(["changed", "pixel change", *names], rows, ["Ranges are 95% intervals."]),
    )


def _effects(effects: pd.DataFrame, names: list[str], unit: str) -> Any:
    texts = [_text(*row) for row in effects[["effect", "low", "high"]].values]
    title = style.labelled("change in score", unit)
    base = style.chart(effects.assign(series=effects.trained_on.map(_agent), text=texts)).encode(
        y=alt.Y("object:N", sort=None, title=None),
        yOffset=alt.YOffset("series:N", sort=None),
        tooltip=_tooltip("object"),
    )
    layers = alt.layer(
        base.mark_bar().encode(x=alt.X("effect:Q", title=title), color=style.colour(names)),
        base.mark_rule().encode(x=alt.X("low:Q", title=title), x2="high:Q"),
    )
    note = "With its skin against without, over every combination of the others. Lines are 95% intervals."
    return style.finish(layers, "Each object's effect", [note], 22 * len(effects) + 10)


def _blends(table: pd.DataFrame, names: list[str], unit: str) -> Any:
    title = style.labelled("mean score", unit)
    base = style.chart(table).encode(
        x=alt.X("blend:Q", title="blend", axis=alt.Axis(format="%", values=sorted(set(table.blend)))),
        color=style.colour(names),
    )
    mean = alt.Y("mean:Q", title=title)
    layers = alt.layer(
        base.mark_area(opacity=0.2).encode(y=alt.Y("low:Q", title=title), y2="high:Q"),
        base.mark_line().encode(y=mean),
        base.mark_point(filled=True, size=60).encode(
            y=mean, shape=style.shape(names), tooltip=_tooltip("changed")
        ),
    )
    return style.finish(layers, "All its objects, part of the way", [], 200)
