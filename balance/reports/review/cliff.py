"""Where the score falls away, and whether that is the game's doing or the agent's."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis import summary
from balance.analysis.cliffs import Cliff
from balance.analysis.review import PRESETS, Line, ReviewData
from balance.reports import style
from balance.reports.page import Section
from balance.reports.review import charts, phrases
from balance.reports.table import Table
from balance.schema import CAPPED

_SAME_PLACE = 0.1  # of the value
_TRAINED = (
    "The simulated players are one program, the agent, which taught itself on Normal only. Elsewhere it may "
    "fail just because things are unfamiliar. A scripted player follows written rules and needs no practice."
)
_BOT = "The simulated players are one program, the agent, which follows written rules."
_CAP_NOTE = "Games are stopped at a cap. If a player mostly reaches it, its cliff is where it stops doing so."


def where(review: ReviewData) -> Section:
    """Return the section on where each player's score is half way down."""
    cliffs = {name: review.axis.cliff(line) for name, line in review.lines.items()}
    rows = []
    for name, cliff in cliffs.items():
        margins = [_margin(review, cliff, value) if cliff else "–" for value in review.axis.marks.values()]
        shape = "none" if not cliff else "cliff" if cliff.is_steep else "slope"
        rows.append([name, shape, _place(review, cliff) if cliff else "–", *margins])
    apart = [label for label in review.presets if label in PRESETS and label not in review.axis.marks]
    notes = [f"{label} is not marked, since it changes other parameters too." for label in apart]
    if any((line.records["cause"] == CAPPED).mean(axis=1).max() > 0.5 for line in review.lines.values()):
        notes.append(_CAP_NOTE)
    steep = [name for name, cliff in cliffs.items() if cliff and cliff.is_steep and name != review.main]
    texts = [_text(review, name, cliffs[name]) for name in (review.main, *steep[:1])]
    return Section(
        title="Where is the cliff?",
        anchor="cliff",
        method="The half-way point is where a player's score has fallen half way from the easy side to "
        "the hardest value played. It is a cliff if most of the fall comes within a small change, and "
        "otherwise a slope.",
        findings=[" ".join(texts)],
        charts=[_chart(review, cliffs)],
        notes=notes,
        table=Table(["player", "shape", "half way at (95% interval)", *review.axis.marks], rows),
    )


def _place(review: ReviewData, cliff: Cliff) -> str:
    return phrases.amount_with_interval(review, cliff.value, cliff.low, cliff.high)


def _margin(review: ReviewData, cliff: Cliff, value: float) -> str:
    """How far a preset is from the half-way point, coming from the easy side."""
    if cliff.low <= value <= cliff.high:
        return "within that range"
    is_easier = (value > cliff.value) == (review.axis.easy > review.axis.normal)
    return (
        f"{phrases.amount(review, abs(value - cliff.value))} {'short of' if is_easier else 'past'} that point"
    )


def _text(review: ReviewData, name: str, cliff: Cliff | None) -> str:
    param = review.axis.param.name
    if cliff is None:
        reason = "the score shows no large fall towards the hard end"
        played = phrases.values_played(review, review.lines[name])
        return f"The {name} player meets no cliff: {reason} of {param} {played}."
    text, place = f"The {name} player meets a cliff", f"{param} = {_place(review, cliff)}"
    if not cliff.is_steep:
        text = f"For the {name} player the score slopes away with no cliff, and is half way down"
    normal, marks = review.axis.normal, review.axis.marks
    margins = f"Normal is {_margin(review, cliff, normal)}"
    if not cliff.low <= normal <= cliff.high and (normal > cliff.value) == (review.axis.easy > normal):
        change = f"{param} by {phrases.amount(review, abs(normal - cliff.value))}"
        margins = f"{'Lower' if normal > cliff.value else 'Raise'} {change} from Normal to get there"
    if "Hard" in marks:
        margins += f". Hard is {_margin(review, cliff, marks['Hard'])}"
    return f"{text} at {place}. {margins}."


def _chart(review: ReviewData, cliffs: dict[str, Cliff | None]) -> Any:
    table = charts.line_rows(review, review.lines)
    if review.game.score.lower_is_better:
        table[["y", "low", "high"]] = -table[["y", "high", "low"]].to_numpy()
    floor = min(table.y.min(), np.nanmean(review.random["score"]))
    most = table.groupby("series").y.max()
    tops = {name: cliff.top if cliff else most[name] for name, cliff in cliffs.items()}
    best = table.series.map(tops)
    heights = ["y", "low", "high"]
    table[heights] = (table[heights] - floor).div((best - floor).where(best > floor, 1), axis=0)
    y = alt.Y("y:Q", title="share of that player's score on the easy side", axis=style.PERCENT)
    y = y.scale(domain=[0, float(np.clip(table.high.max(), 1.05, 1.5))])
    bars = [
        {"series": name, "x": cliff.low, "x2": cliff.high, "at": cliff.value, "where": _place(review, cliff)}
        | {"y": ((cliff.top + cliff.bottom) / 2 - floor) / (cliff.top - floor), "text": "half way down"}
        for name, cliff in cliffs.items()
        if cliff
    ]
    note = "0% is random play or the worst score."
    layers = charts.along(review, table, y, "Mean score", list(review.lines))
    if bars:
        base = style.chart(pd.DataFrame(bars)).encode(y=y, tooltip=charts.tooltip("Score"))
        layers += base.mark_rule(strokeWidth=3, color="black").encode(x=charts.x_axis(review), x2="x2:Q")
        ticks = base.mark_tick(color="black", thickness=2, size=16, orient="vertical")
        layers += ticks.encode(x=charts.x_axis(review, "at"))
        note += " Black marks are the half-way points, with their intervals."
    return style.finish(layers, f"Score against {review.axis.param.name}", [note])


def whose(review: ReviewData) -> Section:
    """Return the section on whether a fall is the game's doing or the agent's."""
    lines = {"the agent": review.unlimited, "scripted player": review.scripted}
    lines["agent after practice"] = review.tuned
    drawn = {name: line for name, line in lines.items() if line}
    y = alt.Y("y:Q", title=style.labelled("mean score", review.unit))
    chart = charts.along(review, charts.line_rows(review, drawn), y, "Mean score", list(drawn))
    return Section(
        title="Is a fall the game's doing, or the agent's?",
        anchor="whose",
        method=_TRAINED if review.is_trained else _BOT,
        findings=[" ".join([*_blame(review), *_practice(review)])],
        charts=[style.finish(chart, "With perfect reflexes", [])],
    )


def _blame(review: ReviewData) -> list[str]:
    line, axis = review.unlimited, review.axis
    fallen = line.values[review.loses_lead(line)]
    if not review.leads(line)[0][line.at(axis.normal)] > 0:
        return ["The agent is no better than random play on Normal, so no fall can be seen."]
    if not len(fallen):
        text = "With perfect reflexes the agent does not clearly lose its lead over random play at any value"
        return [f"{text} of {axis.param.name}, so there is no such fall to explain."]
    texts = []
    for direction in (-1, 1):
        if len(side := fallen[np.sign(fallen - axis.normal) == direction]):
            edge = side[np.abs(side - axis.normal).argmin()]
            there = f"The agent loses its lead at {axis.param.name} = {phrases.amount(review, edge)}"
            is_easy_side = direction == np.sign(axis.easy - axis.normal) and "Easy" in axis.marks
            texts.append(f"{there}{_second_opinion(review, edge, direction, is_easy_side)}")
    return texts


def _second_opinion(review: ReviewData, edge: float, direction: int, is_easy_side: bool) -> str:
    bot = review.scripted
    if bot is None and not review.is_trained:
        return ". It is a bot, and there is no second opinion."
    if bot is None:
        guess = ", where the game is meant to be easier, so that is likely the agent's limit."
        advice = " To tell whether the game or the agent is the cause, add --fine-tune."
        return (guess if is_easy_side else ".") + ("" if review.tuned else advice)
    own = review.on_normal(bot)["score"]
    mean, low, _ = summary.mean_interval(own - review.random["score"][: len(own)], 0.99)
    if mean <= 0 or low <= 0:
        return ". The scripted player is no second opinion: even on Normal it hardly beats random play."
    fallen = bot.values[review.loses_lead(bot) & (np.sign(bot.values - review.axis.normal) == direction)]
    if not len(fallen):
        return ", and the scripted player does not: that is the agent's limit, not the game's."
    bot_edge = fallen[np.abs(fallen - review.axis.normal).argmin()]
    there = phrases.amount(review, bot_edge)
    if (bot_edge - edge) * direction > _SAME_PLACE * abs(edge):
        verdict = "between the two it is the agent's limit, and beyond them likely the game's"
        return f", but the scripted player lasts to {there}: {verdict}."
    verdict = "Two very different players fail there, so it is likely the game's"
    return f", and the scripted player at {there}. {verdict}."


def _practice(review: ReviewData) -> list[str]:
    if review.tuned is None:
        return []
    line, value = review.unlimited, review.tuned.values[0]
    before, usual = (line.records[line.at(at)] for at in (value, review.axis.normal))
    after = review.tuned.records[0]
    is_lost = review.loses_lead(
        Line(np.array([value, review.axis.normal]), np.stack([after[: len(usual)], usual[: len(after)]]))
    )[0]
    verdict = "practice does not cure it" if is_lost else "that value can be played with practice"
    there, score = phrases.amount(review, value), phrases.score(review, after, unit=True)
    text = f"After further training at {there} it scores {score} there"
    return [f"{text}, against {phrases.score(review, before)} before, so {verdict}."]
