"""The review's section on whether doubling the parameter doubles or halves how often players fail."""

from typing import Any

import altair as alt
import pandas as pd

from balance.analysis.answers.doubling import Doubling, Effect, SignOfWins
from balance.analysis.hazard import Estimate
from balance.reports import style, words
from balance.reports.page import Question, Section
from balance.reports.review import charts, phrases
from balance.reports.table import Table
from balance.studies.review.result import Difficulty

_NAME_A_WIN = "If the game can be won, say at what score: --win-score N."
_HOW_OFTEN = {
    "same": "about as often",
    "unclear": "not clearly more or less often",
    "more": "{} times as often",
    "less": "{} times less often",
    "at least less": "at least {} times less often",
}


def _finding(review: Difficulty) -> str:
    found = review.doubling
    if isinstance(found, SignOfWins):
        sign = _sign_of_wins(review, found)
        return f"How often players fail cannot be told: {sign}, so an ending may be no failure. {_NAME_A_WIN}"
    rates, name, texts = found.rates[review.main], review.axis.param.name, []
    if found.effects:
        texts.append(f"In the same time played, {'; '.join(_effect(review, x) for x in found.effects)}.")
    crossings = {"half": rates.half, "twice": rates.twice}
    if reached := {factor: phrases.amount(review, at.value) for factor, at in crossings.items() if at}:
        places = (f"{factor} as often at {name} = {amount}" for factor, amount in reached.items())
        texts.append(f"Failures would come {' and '.join(places)}.")
    if not rates.fails_on_normal:
        texts.append(
            f"The {review.main} player hardly ever fails on Normal, so there is nothing to double or halve."
        )
    elif missing := [factor for factor in crossings if factor not in reached]:
        played = phrases.values_played(review, review.main)
        texts.append(f"No value from {played} surely makes failures come {' or '.join(missing)} as often.")
    if not found.knows_wins:
        texts.append(f"This takes every ending for a failure. {_NAME_A_WIN}")
    return " ".join(texts)


def _sign_of_wins(review: Difficulty, sign: SignOfWins) -> str:
    if sign.kind == "top_score":
        return f"many games end at a score of {words.number(sign.value)}, and none better"
    if sign.kind == "top_length":
        return f"many games end after {phrases.length(review, sign.value)}, and none later"
    return "games that end sooner do not score worse here"


def _effect(review: Difficulty, effect: Effect) -> str:
    times = f"{effect.times:,.0f}" if effect.times >= 10 else f"{effect.times:.1f}"
    text = f"with {review.axis.param.name} {effect.change}, the {review.main} player fails "
    text += _HOW_OFTEN[effect.verdict].format(times)
    # A timer bounds how often games can be lost, so the rate alone would understate a change.
    before, after = map(words.share_text, effect.wins)
    return text if before == after else f"{text} (wins go from {before} to {after})"


def _section(review: Difficulty) -> Section:
    game, per = review.game, "a minute" if review.is_timed else "in 1,000 steps"
    title = f"Does doubling {review.axis.param.name} double or halve the difficulty?"
    setbacks = game.endings.setbacks
    failure = f"a rise in {game.metrics[setbacks]}" if setbacks else "a game that ends without a win"
    method = (
        f"Difficulty here is how often a player fails: the number of failures {per}. A failure is {failure}."
    )
    if isinstance(review.doubling, SignOfWins):
        return Section(title, method=method)
    columns, rows = ["player", f"failures {per} on Normal", "half as hard at", "twice as hard at"], []
    for name, rates in review.doubling.rates.items():
        cells = [phrases.amount_with_interval(review, *at) if at else "–" for at in (rates.half, rates.twice)]
        rows.append([name, _rate(rates.on_normal), *cells])
    note = "Ranges are 95% intervals. A dash: not within the values that were played."
    table = Table(columns, rows, [note])
    return Section(title, method=method, charts=[_chart(review, review.doubling, per)], table=table)


def _rate(rate: Estimate) -> str:
    value = phrases.figure(rate.value) if rate.value else "none seen"
    return f"{value} ({phrases.span(rate.low, rate.high)})"


def _chart(review: Difficulty, found: Doubling, per: str) -> Any:
    rows = [
        (name, value, phrases.amount(review, value), _rate(rate), *rate)
        for name, rates in found.rates.items()
        for value, rate in rates.by_value.items()
        if rate.value
    ]
    table = pd.DataFrame(rows, columns=["series", "x", "where", "text", "y", "low", "high"])
    y = alt.Y("y:Q", title=f"failures {per}").scale(type="log").axis(format=",.3~g", tickCount=5)
    notes, under = ["Higher is harder. Values at which nobody failed are left out."], []
    if (main := found.rates[review.main]).fails_on_normal:
        guides = style.chart(pd.DataFrame({"y": [main.on_normal.value / 2, main.on_normal.value * 2]}))
        under = [guides.encode(y=y).mark_rule(color=style.MUTED, strokeDash=[1, 3])]
        notes.append(f"The dotted lines are half and twice Normal's for the {review.main} player.")
    layers = charts.along(review, table, y, f"Failures {per}", list(found.rates), under)
    return style.finish(layers, "How often players fail", notes)


QUESTION = Question("Doubling", "doubling", _finding, _section, is_verdict=True)
