"""The review's section on which of a game's options, such as cards or moves, are too strong or useless."""

from typing import Any

import altair as alt
import pandas as pd

from balance.analysis.options import Option, Verdict, flagged
from balance.caveats import wording
from balance.reports import style, words
from balance.reports.page import Question, Section
from balance.reports.review.turns import phrases
from balance.reports.table import Table
from balance.studies.review.result import Turns

_MOST_DRAWN = 24
_FLAGGED: tuple[Verdict, ...] = ("dominant", "dead")
VERDICTS = {
    "dominant": "too strong",
    "dead": "dead",
    "harmful": "better left out",
    "needed": "needed",
    "helpful": "a small help",
    "fine": "no concern",
    "unclear": "cannot tell",
    "pass": "a way to pass",
    "rare": "too rare to tell",
}
_METHOD = (
    "Each ban is played on the same seeds as the game without it. It binds the agent alone, and gives way "
    "when nothing else is legal. Intervals are widened for the number of options, so that all in a column "
    "hold together 19 times in 20. An option is needed if its ban surely costs something. It is too strong, "
    "or dominant, if it is also chosen clearly more often than by chance, and used in at least 85% of the "
    "stretches of moves in which it can be; or if its ban costs much, and twice as much as any other. It is "
    "dead if its ban costs nothing clear, and it is surely chosen under 0.4 times as often as by chance. "
    "Where good play always ends alike, the bans are played again with random slips."
)


def headline(data: Turns) -> str:
    """Say which options (such as cards) are too strong and which useless, or why that cannot be told."""
    texts = [
        f"{_listed(found)} {'are' if found[1:] else 'is'} {VERDICTS[verdict]}."
        for verdict in _FLAGGED
        if (found := flagged(data.options, verdict))
    ]
    if data.option_doubt:
        texts += ["Cannot tell whether an option is too strong.", wording.sentence(data.option_doubt)]
    elif not texts and (harmful := flagged(data.options, "harmful")):
        texts.append(f"No option is too strong, and the agent does better without {_listed(harmful)}.")
    return " ".join(texts) or "No option stands out as overpowered or useless."


def _listed(found: list[Option]) -> str:
    return words.listed(map(phrases.name, found), most=4)


def evidence(data: Turns, most: int) -> list[str]:
    """Return sentences that say why options, such as cards, were judged too strong or useless.

    At most `most` options of each kind are covered.
    """
    return [_evidence(data, one) for verdict in _FLAGGED for one in flagged(data.options, verdict)[:most]]


def _evidence(data: Turns, option: Option) -> str:
    """Say why an option, such as a card, is judged too strong or useless, and what parameter to try."""
    usage, name = option.usage, phrases.name(option)
    cost = f", and banning it costs {phrases.cost(data, option.cost)}." if option.cost else "."
    if option.cost_with_slips:
        with_slips = phrases.cost(data, option.cost_with_slips)
        text = f"Banning {name} costs a player who makes mistakes {with_slips}"
        text += f", far more than any other ban; it costs good play {phrases.cost(data, option.cost)}."
    elif option.verdict == "dominant":
        text = f"{name} is used {words.share_text(usage.used_share)} of the times that it comes up{cost}"
    else:
        text = f"{name} is chosen at {phrases.share(usage.chosen)} of the moves that allow it{cost}"
    own = [
        key
        for key, value in data.normal.items()
        if usage.name.casefold() in key.casefold().replace(".", "_").split("_")
        and not isinstance(value, str | bool)
    ]
    return f"{text} Try another {' or '.join(own[:2])}." if own else text


def ban_cost(data: Turns, option: Option) -> str:
    """Write how much score the agent loses when it is forbidden an option, such as a card.

    The text ends in "with slips" if the loss was measured in games with random mistakes added.
    """
    if option.cost_with_slips:
        return f"{phrases.cost(data, option.cost_with_slips)} with slips"
    return phrases.cost(data, option.cost)


def _table(data: Turns) -> Table:
    rows = [
        [
            phrases.name(option),
            phrases.share(option.usage.chosen),
            words.share_text(option.usage.by_chance),
            words.share_text(option.usage.used_share),
            ban_cost(data, option),
            VERDICTS[option.verdict],
        ]
        for option in data.options
        if option.usage.offers or len(data.options) <= _MOST_DRAWN
    ]
    columns = ["option", "chosen when legal", "by chance", "used when it comes up", "a ban costs", "verdict"]
    return Table(columns, rows, [f"The cost is the fall in the {phrases.what(data)}."])


def cost_chart(data: Turns) -> Any:
    """Draw how much score the agent loses when it is forbidden each option, such as a card."""
    costs = [(one, cost) for one in data.options if (cost := one.cost_with_slips or one.cost)]
    rows = [(_label(one), *cost, ban_cost(data, one)) for one, cost in sorted(costs, key=lambda x: -x[1][0])]
    base = style.chart(pd.DataFrame(rows, columns=["option", "cost", "low", "high", "text"]))
    scale = 100 if data.counts_wins else 1
    base = base.transform_calculate(**{name: f"datum.{name} * {scale}" for name in ("cost", "low", "high")})
    title = "points of win rate lost" if data.counts_wins else "score lost"
    tips = style.tooltip({"option:N": "Option", "text:N": "A ban costs"})
    dots = style.dots_with_intervals(base.encode(y=style.rows("option")), "cost", title, tooltip=tips)
    notes = [f"{phrases.name(one)}: for a player who slips." for one, _ in costs if one.cost_with_slips]
    zero = style.chart(pd.DataFrame({"cost": [0]})).mark_rule(color=style.MUTED)
    zero = zero.encode(x=alt.X("cost:Q", title=title))
    return style.finish(zero + dots, "What banning each option costs", notes, 28 * max(len(rows), 2))


def _usage_chart(data: Turns) -> Any:
    seen = sorted((option for option in data.options if option.usage.offers), key=lambda one: -one.usage.lift)
    half = _MOST_DRAWN // 2
    seen = seen if len(seen) <= _MOST_DRAWN else seen[:half] + seen[-half:]
    rows = []
    for each in seen:
        percents = [100 * x for x in (*each.usage.chosen, each.usage.by_chance)]
        rows.append((_label(each), *percents, phrases.share(each.usage.chosen)))
    frame = pd.DataFrame(rows, columns=["option", "chosen", "low", "high", "chance", "text"])
    base, title = style.chart(frame).encode(y=style.rows("option")), "% of the moves that allow it"
    tips = style.tooltip({"option:N": "Option", "text:N": "Chosen"})
    chance = alt.X("chance:Q", title=title).scale(nice=False)
    ticks = base.mark_tick(color=style.MUTED, thickness=2).encode(x=chance)
    layers = ticks + style.dots_with_intervals(base, "chosen", title, tooltip=tips)
    notes = ["The grey tick is how often random play would choose it."]
    return style.finish(layers, "How often each option is chosen", notes, 28 * max(len(rows), 2))


def _label(option: Option) -> str:
    name = phrases.name(option)
    return f"{name} ({VERDICTS[option.verdict]})" if option.verdict in _FLAGGED else name


def _finding(data: Turns) -> str:
    return " ".join([headline(data), *evidence(data, 4)])


def _section(data: Turns) -> Section:
    charts = [_usage_chart(data)] if data.options else []
    if any(one.cost for one in data.options):
        charts.append(cost_chart(data))
    title = "Which options are too strong, and which are dead?"
    return Section(title, charts=charts, table=_table(data) if data.options else None, method=_METHOD)


QUESTION = Question("Options", "options", _finding, _section)
