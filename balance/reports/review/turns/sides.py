"""The review's sections on turn-order advantage, and on which character class beats which."""

from typing import Any

import numpy as np
import pandas as pd

from balance.analysis.estimates import Estimate
from balance.analysis.seats import Sides
from balance.analysis.turns import Seating
from balance.caveats import wording
from balance.params import show, show_all
from balance.reports import style, words
from balance.reports.page import Question, Section
from balance.reports.review.turns import phrases
from balance.reports.table import Table
from balance.studies.review.result import Turns

_RARE = 0.02  # in a mix


def _headline(data: Turns, seating: Seating) -> str:
    """Say whether the game favours one player position or whoever moves first, or why that cannot be told."""
    seats, order, play = seating.seats, seating.order, _play(data, seating)
    if len(seats.means) < 2:
        return "The seat was set, so no seats were compared."
    if seating.doubt:
        return f"Cannot tell whether a seat is favoured. {wording.sentence(seating.doubt)}"

    def gets(found: Sides, rival: str) -> str:
        own = phrases.estimate(data, found.means[(found.favoured or 1) - 1])
        text = f"takes {own} of the points" if data.counts_wins else f"scores {own}"
        if rival and not seating.is_zero_sum:
            return f"{text}, against {phrases.estimate(data, min(found.means))} for {rival}"
        return text

    texts = []
    if order and order.favoured:
        who = "whoever moves first" if order.favoured == 1 else "whoever does not move first"
        texts.append(f"{play} favours {who}, who {gets(order, 'the others')}.")
    if seats.favoured:
        verb = "also favours" if texts else "favours"
        texts.append(f"{play} {verb} seat {seats.favoured}, which {gets(seats, 'the worst')}.")
    elif texts:
        texts.append(f"That is not always the same seat, and over all games seat 1 {gets(seats, '')}.")
    else:
        texts.append(f"{play} favours no seat clearly: seat 1 {gets(seats, '')}.")
    if seating.starter:
        texts.append(f"Seat {seating.starter} moves first.")
    if seating.starts:
        texts.append(f"That seat moves first in {phrases.share(seating.starts)} of the games.")
    return " ".join(texts)


def _play(data: Turns, seating: Seating) -> str:
    if data.agent == "random":
        return "Random play"
    return "Good play" if seating.is_good_play else "Play no better than random"


def finding(data: Turns) -> str:
    """Say which player position the game favours and how to even that out; "" for a one-player game."""
    return f"{_headline(data, data.seating)} {_remedy(data, data.seating)}".strip() if data.seating else ""


def _remedy(data: Turns, seating: Seating) -> str:
    """Say which parameter values make the game fair or meet the user's targets, or that none do."""
    advice = data.advice
    if not advice.is_proposed:
        met = [f"{show_all(each.values)} on {each.target.name}" for each in advice.recommendations]
        texts = [f"To meet your targets, set {words.listed(met)}."] if met else []
        texts += [
            f"No value meets {each.target.name}'s target: the nearest is {show_all(each.nearest)}."
            for each in advice.unmet
        ]
        return " ".join(texts)
    changed = [one.values for one in advice.recommendations if not one.values.items() <= data.normal.items()]
    if changes := [f"{name} to {show(value)}" for values in changed for name, value in values.items()]:
        return f"To even it out, set {', or '.join(changes)}."
    if advice.recommendations:
        return f"Keep {show_all(advice.recommendations[0].values)}."
    if advice.unmet:
        return f"No value tried makes it even; the nearest is {show_all(advice.unmet[0].nearest)}."
    needs_one = seating.seats.favoured and not seating.doubt and seating.is_zero_sum
    return "No number was found that evens it out." if needs_one else ""


def seat_chart(data: Turns, seating: Seating) -> Any:
    """Draw the mean score of each player position (player 1, 2, ...), and of moving first or later."""
    return score_chart(data, _sides(seating), f"Each seat under {_play(data, seating).lower()}")


def _sides(seating: Seating) -> dict[str, Estimate]:
    found = {f"seat {number}": each for number, each in enumerate(seating.seats.means, 1)}
    if seating.order:
        found["moves first"], found["moves later"] = seating.order.means
    return found


def score_chart(data: Turns, estimates: dict[str, Estimate], title: str) -> Any:
    """Draw each of the named mean scores in `estimates` as a dot with its interval, one below another."""
    scale = 100 if data.counts_wins else data.game.score.sign
    rows = [(who, *(scale * x for x in one), phrases.estimate(data, one)) for who, one in estimates.items()]
    base = style.chart(pd.DataFrame(rows, columns=["who", "mean", "low", "high", "text"]))
    tips = style.tooltip({"who:N": "Who", "text:N": "Gets"})
    axis = "% of the points" if data.counts_wins else "mean score"
    dots = style.dots_with_intervals(base.encode(y=style.rows("who")), "mean", axis, tooltip=tips)
    return style.finish(dots, title, [], 34 * max(len(rows), 2))


def _seats_section(data: Turns) -> Section:
    assert data.seating
    rows = [[name, phrases.estimate(data, found)] for name, found in _sides(data.seating).items()]
    return Section(
        "Who should go first?",
        charts=[seat_chart(data, data.seating)],
        table=Table(["side", phrases.what(data)], rows),
        method="A win is a point, for each of a team too, and a draw a half. Between two sides the intervals "
        "are 99% ones, and all allow for any result of a game that failed or was stopped undecided. A value "
        "is guessed from games on each side of Normal, tried twice, and then played on seeds that had no "
        "part in finding it.",
    )


def _matchups_finding(data: Turns) -> str:
    found = data.matchups
    assert found
    mix = sorted(zip(found.mix, found.rows, strict=True), reverse=True)
    used = words.listed(f"{name} {words.share_text(share)}" for share, name in mix if share > _RARE)
    unused = words.listed(name for share, name in mix if share <= _RARE)
    text = f"The mix that is hardest to beat is {used}{f', and never {unused}' if unused else ''}."
    if found.cycle:
        first, *rest = found.cycle
        text += f" There is a cycle: {first} beats {', which beats '.join([*rest, first])}."
    elif found.is_mirrored and len(found.rows) > 2:
        text += " No cycle is clear."
    if found.is_mirrored and not found.has_clear_win:
        return f"No class clearly beats another, so the mix may be down to sampling error. {text}"
    return text


def _matchups_section(data: Turns) -> Section:
    found = data.matchups
    assert found
    cells = np.dstack([found.mean, found.low, found.high])
    rows = [[row, *(phrases.estimate(data, x) for x in cells[at])] for at, row in enumerate(found.rows)]
    note = f"Rows are {found.params[0]}, and columns {found.params[1]}."
    if found.is_mirrored:
        note = "Games from both seats are pooled."
    frame = pd.DataFrame(found.mean, list(found.rows), list(found.columns))
    title = "Each row's share of the points"
    return Section(
        "Which class beats which?",
        charts=[style.share_grid(frame, title, "against", [note])] if data.counts_wins else [],
        table=Table([found.params[0], *found.columns], rows, [note]),
        method="The mix is the equilibrium of the table of means, by linear programming. A cycle counts only "
        "wins that are sure after correcting for the number of pairs.",
    )


SEATS = Question("Seats", "seats", finding, _seats_section)
MATCHUPS = Question("Match-ups", "matchups", _matchups_finding, _matchups_section)
