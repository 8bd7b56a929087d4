"""The review's section on cliffs: the parameter value at which each player's score is half way down."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis.cliffs import Cliff
from balance.analysis.review import PRESETS
from balance.reports import style
from balance.reports.page import Question, Section
from balance.reports.review import charts, phrases
from balance.reports.table import Table
from balance.studies.review.result import Difficulty

_CAP_NOTE = "Games are stopped at a cap. If a player mostly reaches it, its cliff is where it stops doing so."


def _finding(review: Difficulty) -> str:
    steep = [who for who, cliff in review.cliffs.items() if cliff and cliff.is_steep and who != review.main]
    return " ".join(_text(review, name) for name in (review.main, *steep[:1]))


def _text(review: Difficulty, name: str) -> str:
    axis, param, cliff = review.axis, review.axis.param.name, review.cliffs[name]
    if cliff is None:
        reason = "the score shows no large fall towards the hard end"
        return f"The {name} player meets no cliff: {reason} of {param} {phrases.values_played(review, name)}."
    text = f"The {name} player meets a cliff"
    if not cliff.is_steep:
        text = f"For the {name} player the score slopes away with no cliff, and is half way down"
    margins = f"Normal is {_margin(review, cliff, axis.normal)}"
    if not cliff.low <= axis.normal <= cliff.high and axis.is_easier(axis.normal, cliff.value):
        change = f"{param} by {phrases.amount(review, abs(axis.normal - cliff.value))}"
        margins = f"{'Lower' if axis.normal > cliff.value else 'Raise'} {change} from Normal to get there"
    if "Hard" in axis.marks:
        margins += f". Hard is {_margin(review, cliff, axis.marks['Hard'])}"
    return f"{text} at {param} = {_place(review, cliff)}. {margins}."


def _place(review: Difficulty, cliff: Cliff) -> str:
    return phrases.amount_with_interval(review, cliff.value, cliff.low, cliff.high)


def _margin(review: Difficulty, cliff: Cliff, value: float) -> str:
    """Write how far `value` is from the midpoint of a drop in score, as in "20 px past that point"."""
    if cliff.low <= value <= cliff.high:
        return "within that range"
    side = "short of" if review.axis.is_easier(value, cliff.value) else "past"
    return f"{phrases.amount(review, abs(value - cliff.value))} {side} that point"


def _section(review: Difficulty) -> Section:
    rows = []
    for name, cliff in review.cliffs.items():
        margins = [_margin(review, cliff, value) if cliff else "–" for value in review.axis.marks.values()]
        shape = "none" if not cliff else "cliff" if cliff.is_steep else "slope"
        rows.append([name, shape, _place(review, cliff) if cliff else "–", *margins])
    apart = [label for label in review.presets if label in PRESETS and label not in review.axis.marks]
    notes = [f"{label} is not marked, since it changes other parameters too." for label in apart]
    if any(score.capped_share > 0.5 for line in review.lines.values() for score in line.values()):
        notes.append(_CAP_NOTE)
    return Section(
        title="Where is the cliff?",
        method="The half-way point is where a player's score has fallen half way from the easy side to "
        "the hardest value played. It is a cliff if most of the fall comes within a small change, and "
        "otherwise a slope.",
        charts=[_chart(review)],
        notes=notes,
        table=Table(["player", "shape", "half way at (95% interval)", *review.axis.marks], rows),
    )


def _chart(review: Difficulty) -> Any:
    table, heights = charts.line_rows(review, review.lines), ["y", "low", "high"]
    if review.game.score.lower_is_better:
        table[heights] = -table[["y", "high", "low"]].to_numpy()
    floor = min(table.y.min(), review.game.score.sign * review.random.mean)
    most = table.groupby("series").y.max()
    best = table.series.map({who: cliff.top if cliff else most[who] for who, cliff in review.cliffs.items()})
    table[heights] = (table[heights] - floor).div((best - floor).where(best > floor, 1), axis=0)
    y = alt.Y("y:Q", title="share of that player's score on the easy side", axis=style.PERCENT)
    y = y.scale(domain=[0, float(np.clip(table.high.max(), 1.05, 1.5))])
    bars = [
        {"series": name, "x": cliff.low, "x2": cliff.high, "at": cliff.value, "where": _place(review, cliff)}
        | {"y": ((cliff.top + cliff.bottom) / 2 - floor) / (cliff.top - floor), "text": "half way down"}
        for name, cliff in review.cliffs.items()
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


QUESTION = Question("The cliff", "cliff", _finding, _section, is_verdict=True)
