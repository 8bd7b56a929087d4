"""The section on a game's options: which are too strong, and which are dead."""

from typing import Any

import altair as alt
import pandas as pd

from balance.analysis.options import Option
from balance.analysis.turns import TurnsData
from balance.reports import style, words
from balance.reports.page import Section
from balance.reports.review.turns import phrases
from balance.reports.table import Table

_MOST_DRAWN = 24
VERDICTS = {
    "dominant": "too strong",
    "dead": "dead",
    "needed": "needed",
    "fine": "no concern",
    "pass": "a way to pass",
    "rare": "too rare to tell",
}
_METHOD = (
    "Each ban is played on the same seeds as the game without it. It binds the agent alone, and gives way "
    "when nothing else is legal. Intervals are widened for the number of options, so that all in a column "
    "hold together 19 times in 20. An option is needed if its ban surely costs something. It is too strong, "
    "or dominant, if it is also chosen clearly more often than by chance, and used in at least 85% of the "
    "stretches of moves in which it can be. It is dead if it is not needed, and surely chosen under 0.4 "
    "times as often as by chance."
)


def flagged(data: TurnsData, verdict: str) -> list[Option]:
    """Return the options with that verdict, the costliest to ban first."""
    found = [option for option in data.options if option.verdict == verdict]
    return sorted(found, key=lambda option: -option.cost[0] if option.cost else 0)


def headline(data: TurnsData) -> str:
    """Return which options are too strong and which dead, in a sentence or two."""
    if not data.options:
        return "The game has too many actions to judge each. Group them into options in a spec."
    if all(option.verdict in ("rare", "pass") for option in data.options):
        return "The options came up too seldom to judge. Try more --episodes."
    texts = []
    for verdict in ("dominant", "dead"):
        if names := list(map(phrases.name, flagged(data, verdict))):
            shown = words.listed([*names[:4], *[f"{len(names) - 4} more"] * (len(names) > 4)])
            texts.append(f"{shown} {'are' if names[1:] else 'is'} {VERDICTS[verdict]}.")
    return " ".join(texts) or "No option stands out as overpowered or useless."


def evidence(data: TurnsData, option: Option) -> str:
    """Return why an option is flagged, and any number of the game's that bears its name."""
    usage, name = option.usage, phrases.name(option)
    if option.verdict == "dominant":
        text = f"{name} is used {words.share_text(usage.used_share)} of the times that it comes up"
    else:
        text = f"{name} is chosen at {words.share_text(usage.chosen[0])} of the moves that allow it"
    text += f", and banning it costs {phrases.cost(data, option.cost)}." if option.cost else "."
    own = [
        key
        for key, value in data.normal.items()
        if usage.name.casefold() in key.casefold().replace(".", "_").split("_")
        and not isinstance(value, str | bool)
    ]
    return text + f" Try another {' or '.join(own[:2])}." * bool(own)


def table(data: TurnsData) -> Table:
    """Return a row for each option."""
    rows = [
        [
            phrases.name(option),
            phrases.share(option.usage.chosen),
            words.share_text(option.usage.by_chance),
            words.share_text(option.usage.used_share),
            phrases.cost(data, option.cost),
            VERDICTS[option.verdict],
        ]
        for option in data.options
        if option.usage.offers or len(data.options) <= _MOST_DRAWN
    ]
    columns = ["option", "chosen when legal", "by chance", "used when it comes up", "a ban costs", "verdict"]
    return Table(columns, rows, [f"The cost is the fall in the {phrases.what(data)}."])


def cost_chart(data: TurnsData) -> Any:
    """Draw what each ban costs."""
    banned = sorted((option for option in data.options if option.cost), key=lambda one: -(one.cost or [0])[0])
    rows = [(_label(option), *(option.cost or ()), phrases.cost(data, option.cost)) for option in banned]
    base = style.chart(pd.DataFrame(rows, columns=["option", "cost", "low", "high", "text"]))
    scale = 100 if data.counts_wins else 1
    base = base.transform_calculate(**{name: f"datum.{name} * {scale}" for name in ("cost", "low", "high")})
    title = "points of win rate lost" if data.counts_wins else "score lost"
    tips = style.tooltip({"option:N": "Option", "text:N": "A ban costs"})
    dots = style.dots_with_intervals(base.encode(y=style.rows("option")), "cost", title, tooltip=tips)
    zero = (
        style.chart(pd.DataFrame({"cost": [0]}))
        .mark_rule(color=style.MUTED)
        .encode(x=alt.X("cost:Q", title=title))
    )
    return style.finish(zero + dots, "What banning each option costs", [], 28 * max(len(rows), 2))


def usage_chart(data: TurnsData) -> Any:
    """Draw how often each option is chosen, beside chance."""
    seen = sorted((option for option in data.options if option.usage.offers), key=lambda one: -one.usage.lift)
    half = _MOST_DRAWN // 2
    seen = seen if len(seen) <= _MOST_DRAWN else seen[:half] + seen[-half:]
    rows = [
        (
            _label(each),
            *(100 * x for x in (*each.usage.chosen, each.usage.by_chance)),
            phrases.share(each.usage.chosen),
        )
        for each in seen
    ]
    frame = pd.DataFrame(rows, columns=["option", "chosen", "low", "high", "chance", "text"])
    base, title = style.chart(frame).encode(y=style.rows("option")), "% of the moves that allow it"
    tips = style.tooltip({"option:N": "Option", "text:N": "Chosen"})
    ticks = base.mark_tick(color=style.MUTED, thickness=2).encode(
        x=alt.X("chance:Q", title=title).scale(nice=False)
    )
    layers = ticks + style.dots_with_intervals(base, "chosen", title, tooltip=tips)
    notes = ["The grey tick is how often random play would choose it."]
    return style.finish(layers, "How often each option is chosen", notes, 28 * max(len(rows), 2))


def _label(option: Option) -> str:
    return phrases.name(option) + f" ({VERDICTS[option.verdict]})" * (option.verdict in ("dominant", "dead"))


def section(data: TurnsData) -> Section:
    """Return the section on the options."""
    details = [
        evidence(data, option) for verdict in ("dominant", "dead") for option in flagged(data, verdict)[:4]
    ]
    charts = [usage_chart(data)] * bool(data.options) + [cost_chart(data)] * any(
        one.cost for one in data.options
    )
    return Section(
        "Which options are too strong, and which are dead?",
        anchor="options",
        findings=[" ".join([headline(data), *details])],
        charts=charts,
        table=table(data) if data.options else None,
        method=_METHOD,
    )
