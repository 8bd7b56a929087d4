"""The section on which parameters move the score."""

from typing import Any

import altair as alt
import pandas as pd

from balance.analysis.sensitivity import LITTLE, Influence
from balance.reports import style, words
from balance.reports.page import Question, Section
from balance.reports.review import phrases
from balance.reports.table import Table
from balance.studies.review.result import Difficulty

_VERDICTS = {
    "matters": "matters",
    "little": "matters little",
    "unclear": "unclear",
    "nothing": "does nothing",
}
_DIRECTIONS = {1: "more raises it", -1: "more lowers it", 0: ""}


def _section(review: Difficulty) -> Section:
    sensitivity, ranges, untested, stale = review.parameters
    influences, pairs, findings = sensitivity.influences, sensitivity.pairs or [], []
    if pairs[1:]:
        findings.append(f"These also work together: {'; '.join(' and '.join(pair) for pair in pairs[1:6])}.")
    notes = [f"Not varied: {words.listed(untested)}."] if untested else []
    if sensitivity.pairs is None:
        notes.append("The game is too slow to look for parameters that change each other's effect.")
    elif not pairs and len(influences) > 1:
        notes.append("No two parameters were seen to change each other's effect.")
    if review.is_trained:
        notes.append("The agent learnt on Normal, so a small effect may be its unfamiliarity with a value.")
    if stale:
        notes.append(
            f"{words.listed(stale)}: set after the game is made, so values that it works out from "
            "them do not follow, and they may matter more than is shown."
        )
    rows = []
    for effect in influences:
        span, verdict = phrases.span(*ranges[effect.name]), _VERDICTS[effect.verdict]
        rows.append([effect.name, span, _share(effect), verdict, _DIRECTIONS[effect.direction]])
    return Section(
        title="Which parameters matter?",
        method="All were varied at once, each by about a fifth either way. One that does little here may "
        "still matter further out.",
        findings=findings,
        charts=[_influence_chart(influences)] if influences else [],
        table=Table(["parameter", "varied over", "share (95% interval)", "verdict", "direction"], rows),
        notes=notes,
    )


def _finding(review: Difficulty) -> str:
    sensitivity, score = review.parameters.sensitivity, f"the score of the {review.main} player"
    named = {verdict: [x for x in sensitivity.influences if x.verdict == verdict] for verdict in _VERDICTS}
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
    if review.at_presets[review.main]["Normal"].capped_share > 0.5:
        text += " Most of its games reach the cap, so this shows how fast it scores, not how long it lasts."
    if idle := [effect.name for effect in named["nothing"]]:
        text += f" Changing {words.listed(idle)} by a fifth does nothing: no score changed at all."
    if pairs := sensitivity.pairs:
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


QUESTION = Question("What matters", "parameters", _finding, _section, is_verdict=True)
