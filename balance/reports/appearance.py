"""The report on an appearance study, which measures how an agent's score changes with the game's art."""

from typing import Any

import altair as alt
import pandas as pd

from balance.analysis import agreement
from balance.analysis.looks import STOCK, AppearanceScores
from balance.caveats.wording import sentences
from balance.reports import style, words
from balance.reports.page import Picture, Section
from balance.reports.table import Table

_THUMBNAIL = 160


def sections(study: AppearanceScores) -> list[Section]:
    """Return the report's sections: an overview, then one for each alternative set of art that was tested."""
    data = study.table()
    table = data.assign(series=data.trained_on.map(_agent), text=_texts(data, "mean"))
    effects = study.effects()
    distinct = table[(table.objects > 0) | (table.scene == table.scene.iloc[0])]
    episodes = next(iter(study.scores.values())).shape[1]
    by_agent = distinct.groupby("trained_on", sort=False)
    overview = Section(
        title=study.title,
        lead=f"Only the art changes, so a fall in score is the agent's, and is not difficulty. {episodes:,} "
        "episodes at each point, on the same seeds.",
        warnings=sentences(study.caveats),
        findings=[_finding(agent, rows, study.unit) for agent, rows in by_agent],
        charts=[_against_pixels(distinct, study.unit)],
        data=data,
    )
    by_scene = table.groupby("scene", sort=False)
    return [overview, *(_scene(study, name, rows, effects[effects.scene == name]) for name, rows in by_scene)]


def _agent(scene: str) -> str:
    return f"trained on {scene}"


def _texts(table: pd.DataFrame, column: str) -> list[str]:
    estimates = table[[column, "low", "high"]].values
    return [words.number(value) + words.bracketed_interval(low, high) for value, low, high in estimates]


def _finding(agent: str, rows: pd.DataFrame, unit: str) -> str:
    home = rows[(rows.scene == agent) & (rows.blend == 1)].tail(1) if agent != STOCK else rows.head(1)
    worst = rows.loc[rows["mean"].idxmin()]
    where = "on the stock scene" if worst.objects == 0 else f"with {worst.scene}: {worst.changed}"
    text = (
        f"The agent {_agent(agent)} scores {words.number(home['mean'].item())} {unit} there. "
        f"Its worst is {words.number(worst['mean'])}, {where}."
    )
    ranks = agreement.rank_correlation(rows.pixel_change.to_numpy(), rows["mean"].to_numpy())
    if ranks and agent == STOCK:
        text += f" The rank correlation of its score with the pixel change is {words.correlation(ranks)}."
    return text


def _tooltip(*names: str) -> list[Any]:
    return style.tooltip({"series:N": "agent", **{f"{name}:N": "" for name in names}, "text:N": "score"})


def _against_pixels(table: pd.DataFrame, unit: str) -> Any:
    x = alt.X("pixel_change:Q", title="pixel change from stock", axis=style.PERCENT)
    y, names = alt.Y("mean:Q", title=style.labelled("mean score", unit)), list(dict.fromkeys(table.series))
    points = style.scatter(table, names, 0.8, x=x, y=y, tooltip=_tooltip("scene", "changed"))
    note = "The mean difference in what the agent sees, under the same actions. Black to white is 100%."
    return style.finish(points, "Score against the measured pixel change", [note])


def _scene(study: AppearanceScores, scene: str, table: pd.DataFrame, effects: pd.DataFrame) -> Section:
    names = list(dict.fromkeys(table.series))
    places = [at for at, look in enumerate(study.looks) if look.scene == scene]
    by_agent = [table[table.series == name].text.tolist() for name in names]
    rows = [
        [study.looks[at].label, f"{study.pixel_changes[at]:.1%}", *texts]
        for at, *texts in zip(places, *by_agent, strict=True)
    ]
    charts = [_effects(effects, names, study.unit)]
    if (table.blend % 1).any():
        charts.append(_blends(table[table.objects.isin([0, table.objects.max()])], names, study.unit))
    return Section(
        title=f"From stock to {scene}",
        anchor=f"scene-{places[0]}",
        thumbnails=[Picture.of(study.pictures[at], _THUMBNAIL, study.looks[at].label) for at in places],
        charts=charts,
        table=Table(["changed", "pixel change", *names], rows, ["Ranges are 95% intervals."]),
    )


def _effects(effects: pd.DataFrame, names: list[str], unit: str) -> Any:
    table = effects.assign(series=effects.trained_on.map(_agent), text=_texts(effects, "effect"))
    title, offset = style.labelled("change in score", unit), alt.YOffset("series:N", sort=None)
    base = style.chart(table).encode(y=style.rows("object"), yOffset=offset, tooltip=_tooltip("object"))
    layers = base.mark_bar().encode(x=alt.X("effect:Q", title=title), color=style.colour(names))
    layers += base.mark_rule().encode(x=alt.X("low:Q", title=title), x2="high:Q")
    note = "With its skin against without, over every combination of the others. Lines are 95% intervals."
    return style.finish(layers, "Each object's effect", [note], 22 * len(effects) + 10)


def _blends(table: pd.DataFrame, names: list[str], unit: str) -> Any:
    title = style.labelled("mean score", unit)
    x = alt.X("blend:Q", title="blend").axis(format="%", values=sorted(set(table.blend)))
    base, y = style.chart(table).encode(x=x, color=style.colour(names)), alt.Y("mean:Q", title=title)
    band = base.mark_area(opacity=0.2).encode(y=alt.Y("low:Q", title=title), y2="high:Q")
    points = base.mark_point(filled=True, size=60).encode(y=y, shape=style.shape(names))
    layers = band + base.mark_line().encode(y=y) + points.encode(tooltip=_tooltip("changed"))
    return style.finish(layers, "All its objects, part of the way", [], 200)
