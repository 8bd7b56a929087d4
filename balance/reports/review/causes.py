"""What decides a score: which parameters, and whether skill or the luck of the level."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis import variance
from balance.analysis.review import ReviewData
from balance.analysis.sensitivity import LITTLE, Influence
from balance.reports import style, words
from balance.reports.page import Section
from balance.reports.review import phrases
from balance.reports.table import Table
from balance.schema import CAPPED

_VERDICTS = {
    "matters": "matters",
    "little": "matters little",
    "unclear": "unclear",
    "nothing": "does nothing",
}
_DIRECTIONS = {1: "more raises it", -1: "more lowers it", 0: ""}


def parameters(review: ReviewData) -> Section:
    """Return the section on which parameters move the score."""
    influences, pairs = review.sensitivity.influences, review.sensitivity.pairs or []
    findings = [_headline(review)]
    if pairs[1:]:
        findings.append(f"These also work together: {'; '.join(' and '.join(pair) for pair in pairs[1:6])}.")
    notes = [f"Not varied: {words.listed(review.untested)}."] if review.untested else []
    if review.sensitivity.pairs is None:
        notes.append("The game is too slow to look for parameters that change each other's effect.")
    elif not pairs and len(influences) > 1:
        notes.append("No two parameters were seen to change each other's effect.")
    if review.is_trained:
        notes.append("The agent learnt on Normal, so a small effect may be its unfamiliarity with a value.")
    if review.stale:
        notes.append(
            f"{words.listed(review.stale)}: set after the game is made, so values that it works out from "
            "them do not follow, and they may matter more than is shown."
        )
    rows = []
    for effect in influences:
        span, verdict = phrases.span(*review.ranges[effect.name]), _VERDICTS[effect.verdict]
        rows.append([effect.name, span, _share(effect), verdict, _DIRECTIONS[effect.direction]])
    return Section(
        title="Which parameters matter?",
        anchor="parameters",
        method="All were varied at once, each by about a fifth either way. One that does little here may "
        "still matter further out.",
        findings=findings,
        charts=[_influence_chart(influences)] if influences else [],
        table=Table(["parameter", "varied over", "share (95% interval)", "verdict", "direction"], rows),
        notes=notes,
    )


def _headline(review: ReviewData) -> str:
    influences, score = review.sensitivity.influences, f"the score of the {review.main} player"
    named = {verdict: [effect for effect in influences if effect.verdict == verdict] for verdict in _VERDICTS}
    likely = [effect.name for effect in named["unclear"] if effect.low > LITTLE or effect.direction]
    if named["matters"]:
        top = (style.labelled(effect.name, _DIRECTIONS[effect.direction]) for effect in named["matters"][:3])
        text = f"Near Normal, {score} depends most on {words.listed(top)}."
    elif likely:
        text = f"Near Normal, {score} seems to depend most on {likely[0]}, "
        text += "but these games are too few to be sure."
    elif named["unclear"]:
        text = f"These games are too few to tell what {score} depends on most."
    else:
        text = f"Near Normal, no parameter was seen to move {score}."
    if named["unclear"] and not named["matters"]:
        text += " `balance sweep` tells more surely, one parameter at a time."
    if (review.at_presets[review.main][review.normal]["cause"] == CAPPED).mean() > 0.5:
        text += " Most of its games reach the cap, so this shows how fast it scores, not how long it lasts."
    if idle := [effect.name for effect in named["nothing"]]:
        text += f" Changing {words.listed(idle)} by a fifth does nothing: no score changed at all."
    if pairs := review.sensitivity.pairs:
        text += f" Tune {' and '.join(pairs[0])} together: each changes what the other does."
    return text


def _share(effect: Influence) -> str:
    share = f"{effect.total:.0%} ({effect.low:.0%} to {effect.high:.0%})"
    return "0%" if effect.verdict == "nothing" else share


def _influence_chart(influences: list[Influence]) -> Any:
    table = pd.DataFrame(influences).assign(text=list(map(_share, influences)))
    has_direction = (table.verdict == "matters") & (table.direction != 0)
    table["series"] = table.direction.map(_DIRECTIONS).where(has_direction, table.verdict.map(_VERDICTS))
    names = list(dict.fromkeys([_DIRECTIONS[1], _DIRECTIONS[-1], *table.series]))
    title, picked = "share of the parameters' effect", style.legend_pick()
    tooltip = style.tooltip({"name:N": "Parameter", "text:N": "Share", "series:N": "Verdict"})
    base = style.chart(table).encode(y=style.rows("name"), tooltip=tooltip)
    bars = base.mark_bar().encode(color=style.colour(names, grey="unclear"), opacity=style.faded(picked))
    layers = bars.encode(x=alt.X("total:Q", title=title, axis=style.PERCENT)).add_params(picked)
    layers += base.mark_rule().encode(x=alt.X("low:Q", title=title), x2="high:Q")
    note = "Lines are 95% intervals. What two parameters do together counts for both, "
    note += "so shares may add to over 100%."
    return style.finish(layers, "Each parameter's influence on the score", [note], 22 * len(table))


def luck(review: ReviewData) -> Section:
    """Return the section on how far the level, rather than the player, decides a score."""
    section = Section(title="Is it skill or luck?", anchor="luck")
    scores = np.array([records["score"].T for records in review.attempts.values()])  # player, level, attempt
    scores = scores[:, np.isfinite(scores).all(axis=(0, 2))] if review.attempts else scores
    if not review.attempts or scores.shape[1] < 5 or not np.ptp(scores):
        normal = review.at_presets[review.main][review.normal]["score"]
        wins = _wins(normal, review.random["score"][: len(normal)])
        text = f"On the same level, the agent beats random play in {wins}."
        if np.nanmax(normal) > np.nanmin(normal):
            text += " With no slips of its own, all the variation between its games is the luck of the level."
        else:
            text += " It scores the same on every level."
        section.findings = [text]
        return section
    names = list(review.attempts)
    main = names.index(review.main) if review.main in names else 0
    share, low, high = variance.level_share(variance.normal_scores(scores[main]))
    verdict = "The level plays a part" if low > 0.05 else "The level's part is unclear"
    if high < 0.2 or low > 0.5:
        verdict = "The level decides little" if high < 0.2 else "The level decides most of it"
    text = f"{verdict}: its luck explains {share:.0%} ({low:.0%} to {high:.0%}) of why the games of "
    text += f"the {names[main]} player differ, and the player's own slips the rest."
    if len(names) > 1 and not review.opponent:  # each met an opponent with its own limits
        worst, *_, best = scores.mean(axis=(1, 2)).argsort()
        wins = _wins(scores[best], np.roll(scores[worst], 1, axis=1))
        text += f" On the same level, {names[best]} beats {names[worst]} in {wins}."
    section.method = f"Each player had {scores.shape[2]} attempts at each of {scores.shape[1]} levels "
    section.method += "on Normal. A level is all that the game draws at random."
    section.findings, section.charts = [text], [_variance_chart(scores, names)]
    return section


def _variance_chart(scores: np.ndarray, players: list[str]) -> Any:
    parts = variance.shares(variance.normal_scores(scores))
    shares = {"who is playing": parts.skill, "the level's luck": parts.level, "slips on the day": parts.slips}
    table = pd.DataFrame(shares.items(), columns=["cause", "share"])
    x = alt.X("share:Q", title="share of the variation in scores", axis=style.PERCENT, scale=style.UNIT_RANGE)
    tooltip = style.tooltip({"cause:N": "Cause", "share:Q": "Share"}, share=".0%")
    bars = style.chart(table if players[1:] else table[1:]).mark_bar(color=style.COLOURS[0])
    bars = bars.encode(x=x, y=style.rows("cause"), tooltip=tooltip)
    note = f"Among {words.listed(players)} players."
    return style.finish(bars, "Why one game scores more than another", [note], 90)


def _wins(first: np.ndarray, second: np.ndarray) -> str:
    both = np.isfinite(first + second)
    won, tied = (first > second)[both].mean(), (first == second)[both].mean()
    ties = f", and ties in {words.share_text(tied)}" if tied > 0.05 else ""
    return f"{words.share_text(won)} of games{ties}"
