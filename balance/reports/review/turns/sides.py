"""The sections on seats and on match-ups."""

from typing import Any

import numpy as np
import pandas as pd

from balance.analysis.choices import STARTER
from balance.analysis.matchups import Matchups
from balance.analysis.recommendations import Recommendation
from balance.analysis.seats import Sides
from balance.analysis.turns import TurnsData
from balance.caveats import wording
from balance.params import show, show_all
from balance.reports import grids, style, words
from balance.reports.page import Section
from balance.reports.review.turns import phrases
from balance.reports.table import Table

_RARE = 0.02  # in a mix


def headline(data: TurnsData) -> str:
    """Return whether play favours a seat or the first to move, or why that cannot be told."""
    seats, order, play = data.seats, data.order, _play(data)
    if len(seats.means) < 2:
        return "The seat was set, so no seats were compared."
    if data.seat_doubt:
        return f"Cannot tell whether a seat is favoured. {wording.sentence(data.seat_doubt)}"
    texts = []
    if order and order.favoured:
        who = "whoever moves first" if order.favoured == 1 else "whoever does not move first"
        texts.append(f"{play} favours {who}, who {_gets(data, order, 'the others')}.")
    if seats.favoured:
        verb = "also favours" if texts else "favours"
        texts.append(f"{play} {verb} seat {seats.favoured}, which {_gets(data, seats, 'the worst')}.")
    elif texts:
        texts.append(f"That is not always the same seat, and over all games seat 1 {_gets(data, seats)}.")
    else:
        texts.append(f"{play} favours no seat clearly: seat 1 {_gets(data, seats)}.")
    return " ".join([*texts, *_starters(data)])


def _play(data: TurnsData) -> str:
    if data.agent == "random":
        return "Random play"
    return "Good play" if data.skill_pays or not data.choices_matter else "Play no better than random"


def _gets(data: TurnsData, found: Sides, rival: str = "") -> str:
    own = phrases.estimate(data, found.means[(found.favoured or 1) - 1])
    text = f"takes {own} of the points" if data.counts_wins else f"scores {own}"
    if rival and not data.is_zero_sum:
        return f"{text}, against {phrases.estimate(data, min(found.means))} for {rival}"
    return text


def _starters(data: TurnsData) -> list[str]:
    """Who moves first, where that bears on a favoured seat and is not simply seat 1."""
    starters = data.by_seat[STARTER][np.isfinite(data.by_seat[STARTER])]
    if not (data.favoured_seat and starters.any()):
        return []
    if not data.order:
        return [f"Seat {starters[0] + 1:.0f} moves first."]
    share = phrases.share_of(starters == data.favoured_seat - 1)
    return [f"That seat moves first in {share} of the games."]


def outcome(each: Recommendation) -> str:
    """Write what a recommendation gave, with its range."""
    metric = each.target.metric
    write = words.share_text if metric.bounds == (0, 1) or metric.kind == "share" else words.number
    return f"{write(each.predicted)} ({write(each.low)} to {write(each.high)})"


def remedy(data: TurnsData) -> str:
    """Return the values that even the seats out or meet the targets, or why there are none."""
    advice = data.advice
    if not advice.is_proposed:
        met = [f"{show_all(each.values)} on {each.target.name}" for each in advice.recommendations]
        texts = [f"To meet your targets, set {words.listed(met)}."] if met else []
        texts += [
            f"No value meets {each.target.name}'s target: the nearest is {show_all(each.nearest)}."
            for each in advice.unmet
        ]
        return " ".join(texts)
    changed = [
        each.values for each in advice.recommendations if not each.values.items() <= data.normal.items()
    ]
    if changed:
        return (
            "To even it out, set "
            + ", or ".join(f"{n} to {show(v)}" for one in changed for n, v in one.items())
            + "."
        )
    if advice.recommendations:
        return f"Keep {show_all(advice.recommendations[0].values)}."
    if advice.unmet:
        return f"No value tried makes it even; the nearest is {show_all(advice.unmet[0].nearest)}."
    return "No number was found that evens it out." if data.favoured_seat and data.is_zero_sum else ""


def seat_chart(data: TurnsData) -> Any:
    """Draw each side's score."""
    return score_chart(data, _sides(data), f"Each seat under {_play(data).lower()}")


def _sides(data: TurnsData) -> dict[str, Any]:
    found = {f"seat {number}": each for number, each in enumerate(data.seats.means, 1)}
    return found | (
        dict(zip(("moves first", "moves later"), data.order.means, strict=True)) if data.order else {}
    )


def score_chart(data: TurnsData, estimates: dict[str, Any], title: str) -> Any:
    """Draw a row for each estimate of a mean score."""
    scale = 100 if data.counts_wins else data.game.score.sign
    rows = [
        (name, *(scale * x for x in found), phrases.estimate(data, found))
        for name, found in estimates.items()
    ]
    base = style.chart(pd.DataFrame(rows, columns=["who", "mean", "low", "high", "text"])).encode(
        y=style.rows("who")
    )
    tips, axis = (
        style.tooltip({"who:N": "Who", "text:N": "Gets"}),
        "% of the points" if data.counts_wins else "mean score",
    )
    return style.finish(
        style.dots_with_intervals(base, "mean", axis, tooltip=tips), title, [], 34 * max(len(rows), 2)
    )


def seats(data: TurnsData) -> Section:
    """Return the section on the seats."""
    rows = [[name, phrases.estimate(data, found)] for name, found in _sides(data).items()]
    return Section(
        "Who should go first?",
        anchor="seats",
        findings=[f"{headline(data)} {remedy(data)}".strip()],
        charts=[seat_chart(data)],
        table=Table(["side", phrases.what(data)], rows),
        method="A win is a point, for each of a team too, and a draw a half. Between two sides the intervals "
        "are 99% ones, and all allow for any result of a game that failed or was stopped undecided. A value "
        "is guessed from games on each side of Normal, tried twice, and then played on seeds that had no "
        "part in finding it.",
    )


def matchups(data: TurnsData, found: Matchups) -> Section:
    """Return the section on classes against classes."""
    mix = sorted(zip(found.mix, found.rows, strict=True), reverse=True)
    used, unused = (
        [f"{name} {words.share_text(share)}" for share, name in mix if share > _RARE],
        [name for share, name in mix if share <= _RARE],
    )
    text = (
        f"The mix that is hardest to beat is {words.listed(used)}"
        + f", and never {words.listed(unused)}" * bool(unused)
        + "."
    )
    if found.cycle:
        first, *rest = found.cycle
        text += f" There is a cycle: {first} beats {', which beats '.join([*rest, first])}."
    elif found.is_mirrored and len(found.rows) > 2:
        text += " No cycle is clear."
    if found.is_mirrored and not (found.low > 0.5).any():
        text = "No class clearly beats another, so the mix may be luck. " + text
    rows = [
        [
            row,
            *(
                phrases.estimate(data, each)
                for each in zip(*(part[at] for part in (found.mean, found.low, found.high)), strict=True)
            ),
        ]
        for at, row in enumerate(found.rows)
    ]
    note = (
        "Games from both seats are pooled."
        if found.is_mirrored
        else f"Rows are {found.params[0]}, and columns {found.params[1]}."
    )
    frame = pd.DataFrame(found.mean, list(found.rows), list(found.columns))
    return Section(
        "Which class beats which?",
        anchor="matchups",
        findings=[text],
        charts=[grids.shares(frame, "Each row's share of the points", "against", [note])] * data.counts_wins,
        table=Table([found.params[0], *found.columns], rows, [note]),
        method="The mix is the equilibrium of the table of means, by linear programming. A cycle counts only "
        "wins that are sure after correcting for the number of pairs.",
    )
