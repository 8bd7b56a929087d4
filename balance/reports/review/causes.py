"""What decides a score: which parameters, and whether skill or the luck of the level."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis import summary, variance
from balance.analysis.evidence import Evidence
from balance.analysis.sensitivity import LITTLE, Influence
from balance.analysis.table import Table
from balance.reports import style
from balance.reports.page import Section
from balance.reports.review import words
from balance.schema import CAPPED

_VERDICTS = {
    "matters": "matters",
    "little": "matters little",
    "unclear": "unclear",
    "nothing": "does nothing",
}
_DIRECTIONS = {1: "more raises it", -1: "more lowers it", 0: ""}


def parameters(found: Evidence) -> Section:
    influences, pairs = found.sensitivity.influences, found.sensitivity.pairs
    named = {verdict: [one.name for one in influences if one.verdict == verdict] for verdict in _VERDICTS}
    top = [
        f"{one.name} ({_DIRECTIONS[one.direction]})".removesuffix(" ()")
        for one in influences
        if one.verdict == "matters"
    ][:3]
    who = words.player(found.main)
    likely = [
        one.name for one in influences if one.verdict == "unclear" and (one.low > LITTLE or one.direction)
    ]
    if top:
        texts = [f"Near Normal, the score of {who} depends most on {words.listed(top)}."]
    elif likely:
        texts = [
            f"Near Normal, the score of {who} seems to depend most on {likely[0]}, but these games are too "
            "few to be sure."
        ]
    elif named["unclear"]:
        texts = [f"These games are too few to tell what the score of {who} depends on most."]
    else:
        texts = [f"Near Normal, no parameter was seen to move the score of {who}."]
    if not top and named["unclear"]:
        texts.append("`balance sweep` tells more surely, one parameter at a time.")
    if (found.at_presets[found.main][found.normal]["cause"] == CAPPED).mean() > 0.5:
        texts.append(
            "Most of its games reach the cap, so this shows how fast it scores, not how long it lasts."
        )
    if named["nothing"]:
        texts.append(
            f"Changing {words.listed(named['nothing'])} by a fifth does nothing: no score changed at all."
        )
    if pairs:
        texts.append(f"Tune {' and '.join(pairs[0])} together: each changes what the other does.")
    more = [f"These also work together: {'; '.join(' and '.join(pair) for pair in pairs[1:6])}."] * bool(
        pairs[1:]
    )
    notes = [f"Not varied: {words.listed(found.untested)}."] * bool(found.untested)
    notes += (
        [] if pairs or len(influences) < 2 else ["No two parameters were seen to change each other's effect."]
    )
    if found.is_trained:
        notes.append("The agent learnt on Normal, so a small effect may be its unfamiliarity with a value.")
    if found.stale:
        notes.append(
            f"{words.listed(found.stale)}: set after the game is made, so values that it works out from them "
            "do not follow, and they may matter more than is shown."
        )
    rows = [
        [
            one.name,
            words.span(*found.ranges[one.name]),
            _share(one),
            _VERDICTS[one.verdict],
            _DIRECTIONS[one.direction],
        ]
        for one in influences
    ]
    return Section(
        title="Which parameters matter?",
        anchor="parameters",
        lead=(
            "All were varied at once, each by about a fifth either way. One that does little here may still "
            "matter further out."
        ),
        findings=[" ".join(texts), *more],
        charts=[_bars(influences)] if influences else [],
        table=Table(["parameter", "varied over", "share (95% interval)", "verdict", "direction"], rows),
        notes=notes,
    )


def _share(one: Influence) -> str:
    return "0%" if one.verdict == "nothing" else f"{one.total:.0%} ({one.low:.0%} to {one.high:.0%})"


def _bars(influences: list[Influence]) -> Any:
    rows = [
        vars(one)
        | {
            "series": (one.verdict == "matters" and _DIRECTIONS[one.direction]) or _VERDICTS[one.verdict],
            "text": _share(one),
        }
        for one in influences
    ]
    table, picked = pd.DataFrame(rows), style.legend_pick()
    names = list(dict.fromkeys([_DIRECTIONS[1], _DIRECTIONS[-1], *table.series]))
    title = "share of the parameters' effect"
    base = style.chart(table).encode(
        y=alt.Y("name:N", sort=None, title=None),
        tooltip=[
            alt.Tooltip("name:N", title="Parameter"),
            alt.Tooltip("text:N", title="Share"),
            alt.Tooltip("series:N", title="Verdict"),
        ],
    )
    x = alt.X("total:Q", title=title, axis=alt.Axis(format="%"))
    bars = (
        base.mark_bar()
        .encode(x=x, color=style.colour(names, grey="unclear"), opacity=style.faded(picked))
        .add_params(picked)
    )
    layers = alt.layer(bars, base.mark_rule().encode(x=alt.X("low:Q", title=title), x2="high:Q"))
    note = (
        "Lines are 95% intervals. What two parameters do together counts for both, so shares may add to "
        "over 100%."
    )
    return style.finish(layers, "Each parameter's influence on the score", [note], 22 * len(table))


def luck(found: Evidence) -> Section:
    section = Section(title="Is it skill or luck?", anchor="luck")
    scores = np.array([own["score"].T for own in found.attempts.values()])
    scores = scores[:, np.isfinite(scores).all(axis=(0, 2))] if found.attempts else scores
    if not found.attempts or scores.shape[1] < 5 or not np.ptp(scores):
        own = found.at_presets[found.main][found.normal]["score"]
        varies = np.nanmax(own) > np.nanmin(own)
        section.findings = [
            f"On the same level, the agent beats random play in {_wins(own, found.random['score'])}. "
            + (
                "With no slips of its own, all the variation between its games is the luck of the level."
                if varies
                else "It scores the same on every level."
            )
        ]
        return section
    names = list(found.attempts)
    one = names.index(found.main) if found.main in names else 0
    share, low, high = variance.level_share(variance.normal_scores(scores[one]))
    verdict = (
        "The level decides little"
        if high < 0.2
        else "The level decides most of it"
        if low > 0.5
        else "The level plays a part"
        if low > 0.05
        else "The level's part is unclear"
    )
    text = (
        f"{verdict}: its luck explains {share:.0%} ({low:.0%} to {high:.0%}) of why the games of "
        f"{words.player(names[one])} differ, and the player's own slips the rest."
    )
    order = scores.mean(axis=(1, 2)).argsort()
    if len(names) > 1 and not found.opponent:  # each met an opponent with its own limits
        best, worst = order[-1], order[0]
        text += (
            f" On the same level, {names[best]} beats {names[worst]} in "
            f"{_wins(scores[best], np.roll(scores[worst], 1, axis=1))}."
        )
    parts = variance.shares(variance.normal_scores(scores))
    table = pd.DataFrame(
        {
            "cause": ["who is playing", "the level's luck", "slips on the day"],
            "share": [parts.skill, parts.level, parts.slips],
        }
    )
    bars = (
        style.chart(table if names[1:] else table[1:])
        .mark_bar(color=style.COLOURS[0])
        .encode(
            x=alt.X(
                "share:Q",
                title="share of the variation in scores",
                axis=alt.Axis(format="%"),
                scale=alt.Scale(domain=[0, 1]),
            ),
            y=alt.Y("cause:N", sort=None, title=None),
            tooltip=[
                alt.Tooltip("cause:N", title="Cause"),
                alt.Tooltip("share:Q", title="Share", format=".0%"),
            ],
        )
    )
    section.lead = (
        f"Each player had {scores.shape[2]} attempts at each of {scores.shape[1]} levels on Normal. A level "
        "is all that the game draws at random."
    )
    section.findings = [text]
    section.charts = [
        style.finish(
            bars, "Why one game scores more than another", [f"Among {words.listed(names)} players."], 90
        )
    ]
    return section


def _wins(first: np.ndarray, second: np.ndarray) -> str:
    both = np.isfinite(first + second)
    won, tied = ((compare(first[both], second[both])).mean() for compare in (np.greater, np.equal))
    return f"{summary.share_text(won)} of games" + (
        f", and ties in {summary.share_text(tied)}" if tied > 0.05 else ""
    )
