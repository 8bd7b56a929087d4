"""Where the score falls away, and whether that is the game's doing or the agent's."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis import summary
from balance.analysis.cliffs import Cliff
from balance.analysis.evidence import PRESETS, Evidence, Line
from balance.analysis.table import Table
from balance.reports import style
from balance.reports.page import Section
from balance.reports.review import charts, words
from balance.schema import CAPPED

_SAME_PLACE = 0.1  # of the value
_TRAINED = (
    "The simulated players are one program, the agent, which taught itself on Normal only. Elsewhere it may "
    "fail just because things are unfamiliar. A scripted player follows written rules and needs no practice."
)
_CAP_NOTE = "Games are stopped at a cap. For a player who mostly reaches it, the cliff is where that ceases."


def where(found: Evidence) -> Section:
    cliffs = {name: found.axis.cliff(line) for name, line in found.lines.items()}
    rows = [
        [
            name,
            "cliff" if cliff.is_steep else "slope",
            _place(found, cliff),
            *(_distance(found, cliff, v) for v in found.axis.marks.values()),
        ]
        if cliff
        else [name, "none", "–", *["–"] * len(found.axis.marks)]
        for name, cliff in cliffs.items()
    ]
    apart = [label for label in found.presets if label in PRESETS and label not in found.axis.marks]
    notes = [f"{label} is not marked, since it changes other parameters too." for label in apart]
    steep = [name for name, cliff in cliffs.items() if cliff and cliff.is_steep and name != found.main]
    texts = [_text(found, name, cliffs[name]) for name in (found.main, *steep[:1])]
    return Section(
        title="Where is the cliff?",
        anchor="cliff",
        lead="The half-way point is where a player's score has fallen half way from the easy side to "
        "the hardest value played. It is a cliff if most of the fall comes within a small change, and "
        "otherwise a slope.",
        findings=[" ".join(texts)],
        charts=[_chart(found, cliffs)],
        notes=notes
        + [_CAP_NOTE]
        * any((line.records["cause"] == CAPPED).mean(axis=1).max() > 0.5 for line in found.lines.values()),
        table=Table(["player", "shape", "half way at (95% interval)", *found.axis.marks], rows),
    )


def _place(found: Evidence, cliff: Cliff) -> str:
    return f"{words.amount(found, cliff.value)} ({words.span(cliff.low, cliff.high)})"


def _distance(found: Evidence, cliff: Cliff, value: float) -> str:
    if cliff.low <= value <= cliff.high:
        return "right there"
    is_easier = (value > cliff.value) == (found.axis.easy > found.axis.normal)
    return (
        f"{words.amount(found, abs(value - cliff.value))} away on the {'easy' if is_easier else 'hard'} side"
    )


def _text(found: Evidence, name: str, cliff: Cliff | None) -> str:
    line, param, who = found.lines[name], found.axis.param.name, words.player(name)
    if cliff is None:
        reach = f"{words.figure(line.values[0])} to {words.amount(found, line.values[-1])}"
        return (
            f"{words.sentence(who)} meets no cliff: the score shows no large fall towards the hard end of "
            f"{param} {reach}."
        )
    distances = words.listed(
        f"{label} is {_distance(found, cliff, value)}"
        for label, value in found.axis.marks.items()
        if label != "Easy"
    )
    if cliff.is_steep:
        return f"{words.sentence(who)} meets a cliff at {param} = {_place(found, cliff)}: {distances}."
    return (
        f"For {who} the score slopes away with no cliff, and is half way down at {param} = "
        f"{_place(found, cliff)}: {distances}."
    )


def _chart(found: Evidence, cliffs: dict[str, Cliff | None]) -> Any:
    table = charts.line_rows(found, found.lines)
    floor = min(table.y.min(), np.nanmean(found.random["score"]))
    most = table.groupby("series").y.max()
    tops = {name: cliff.top if cliff else most[name] for name, cliff in cliffs.items()}
    best = table.series.map(tops)
    table[["y", "low", "high"]] = (table[["y", "low", "high"]] - floor).div(
        (best - floor).where(best > floor, 1), axis=0
    )
    y = alt.Y(
        "y:Q",
        title="share of that player's score on the easy side",
        axis=alt.Axis(format="%"),
        scale=alt.Scale(domain=[0, float(np.clip(table.high.max(), 1.05, 1.5))]),
    )
    bars = [
        {
            "series": name,
            "x": cliff.low,
            "x2": cliff.high,
            "at": cliff.value,
            "y": ((cliff.top + cliff.bottom) / 2 - floor) / (tops[name] - floor),
        }
        | {"where": _place(found, cliff), "text": "half way down"}
        for name, cliff in cliffs.items()
        if cliff
    ]
    layers = charts.along(found, table, y, "Mean score", list(found.lines))
    if bars:
        base = style.chart(pd.DataFrame(bars)).encode(y=y, tooltip=charts.tooltip("Score"))
        layers += base.mark_rule(strokeWidth=3, color="black").encode(x=charts.x_axis(found), x2="x2:Q")
        layers += base.mark_tick(color="black", thickness=2, size=16, orient="vertical").encode(
            x=charts.x_axis(found, "at")
        )
    note = (
        "0% is random play or the lowest score."
        + " Black marks are the half-way points, with their intervals." * bool(bars)
    )
    return style.finish(layers, f"Score against {found.axis.param.name}", [note])


def whose(found: Evidence) -> Section:
    lines = {
        "the agent": found.unlimited,
        "scripted player": found.scripted,
        "agent after practice": found.tuned,
    }
    drawn = {name: line for name, line in lines.items() if line}
    y = alt.Y("y:Q", title=style.labelled("mean score", found.unit))
    chart = charts.along(found, charts.line_rows(found, drawn), y, "Mean score", list(drawn))
    return Section(
        title="Is a collapse the game's, or the agent's?",
        anchor="whose",
        lead=_TRAINED
        if found.is_trained
        else "The simulated players are one program, the agent, which follows written rules.",
        findings=[" ".join([*_blame(found), *_practice(found)])],
        charts=[style.finish(chart, "With perfect reflexes", [])],
    )


def _blame(found: Evidence) -> list[str]:
    line, axis = found.unlimited, found.axis
    fallen = line.values[found.collapses(line)]
    if not len(fallen):
        return [
            "With perfect reflexes the agent stays well ahead of random play at every value of "
            f"{axis.param.name}, so there is no collapse to explain."
        ]
    texts = []
    for direction in (-1, 1):
        if len(side := fallen[np.sign(fallen - axis.normal) == direction]):
            edge = side[np.abs(side - axis.normal).argmin()]
            there = f"The agent collapses at {axis.param.name} = {words.amount(found, edge)}"
            is_easy_side = direction == np.sign(axis.easy - axis.normal) and "Easy" in axis.marks
            texts.append(f"{there}{_second_opinion(found, edge, direction, is_easy_side)}")
    return texts


def _second_opinion(found: Evidence, edge: float, direction: int, is_easy_side: bool) -> str:
    bot = found.scripted
    if bot is None:
        guess = (
            ", where the game is meant to be easier, so that is likely the agent's limit"
            if is_easy_side
            else ""
        )
        advice = (
            "" if found.tuned else " To tell whether the game or the agent is the cause, add --fine-tune."
        )
        return f"{guess}.{advice}" if found.is_trained else ". It is a bot, and there is no second opinion."
    mean, low, _ = summary.mean_interval(found.on_normal(bot)["score"] - found.random["score"], 0.99)
    if mean <= 0 or low <= 0:
        return ". The scripted player is no second opinion: even on Normal it hardly beats random play."
    fallen = bot.values[found.collapses(bot) & (np.sign(bot.values - found.axis.normal) == direction)]
    if not len(fallen):
        return ", and the scripted player does not: that is the agent's limit, not the game's."
    own = fallen[np.abs(fallen - found.axis.normal).argmin()]
    if (own - edge) * direction > _SAME_PLACE * abs(edge):
        return (
            f", but the scripted player lasts to {words.amount(found, own)}: between the two it is the "
            "agent's limit, and beyond them likely the game's."
        )
    return (
        f", and the scripted player at {words.amount(found, own)}. Two very different players fail there, "
        "so it is likely the game's."
    )


def _practice(found: Evidence) -> list[str]:
    if found.tuned is None:
        return []
    line, value = found.unlimited, found.tuned.values[0]
    before, usual = (line.records[line.at(at)] for at in (value, found.axis.normal))
    with_it = Line(np.array([value, found.axis.normal]), np.stack([found.tuned.records[0], usual]))
    verdict = (
        "so practice does not cure it"
        if found.collapses(with_it)[0]
        else "so that value can be played with practice"
    )
    return [
        f"After further training at {words.amount(found, value)} it scores "
        f"{words.score(found, found.tuned.records[0], unit=True)} "
        f"there, against {words.score(found, before)} before, {verdict}."
    ]
