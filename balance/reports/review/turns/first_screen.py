"""The summary at the top of a turn-based game's review, and the order of the sections below it."""

from typing import Any

from balance.analysis.recommendations import Recommendation
from balance.caveats import wording
from balance.params import show
from balance.reports import words
from balance.reports.page import Check, Question, Section
from balance.reports.review.turns import course, options, phrases, sides
from balance.reports.table import Table
from balance.studies.review.result import Turns

_MOST_ROWS = 7
_PEEKING = ("search_sees", "search_may_see", "spiel_not_resampled")


def questions(data: Turns) -> list[Question]:
    """Return the questions that the page answers, in order."""
    found = [options.QUESTION]
    if data.seating:
        found.append(sides.SEATS)
    if data.matchups:
        found.append(sides.MATCHUPS)
    return [*found, course.SKILL, course.LENGTH, Question("Trust", "trust", _trust_finding, _trust_section)]


def practical_sections(data: Turns) -> list[Section]:
    """Return a list with the page's section on which source lines to edit, or [] if no edit is advised."""
    advice, note = data.advice, "Nothing has been edited for you."
    if advice.is_proposed and len(advice.recommendations) > 1:
        note += " Make one of these changes, not all."
    section = Section("What do I change?", "changes", findings=[note], edits=advice.edits)
    return [section] if advice.edits else []


def lead(data: Turns) -> str:
    """Return the page's introduction, which says that no people played and what the intervals mean."""
    return "A program, the agent, played for this page, and no people. Brackets hold 95% intervals."


def warnings(data: Turns) -> list[str]:
    """Return the review's warnings as sentences."""
    return wording.sentences(data.caveats)


def verdict(data: Turns) -> str:
    """Say which player the game favours, and which options (such as cards) are too strong or useless."""
    return f"{sides.finding(data)} {options.headline(data)}".strip()


def highlights(data: Turns) -> list[tuple[str, str]]:
    """Return short findings, most important first, each with the HTML anchor of the section behind it."""
    others = [each for each in questions(data) if each in (sides.MATCHUPS, course.SKILL, course.LENGTH)]
    of_options = [(text, "options") for text in options.evidence(data, 2)]
    return of_options + [(each.finding(data), each.anchor) for each in others]


def chart(data: Turns) -> Any:
    """Draw the chart for the top of the review's page.

    It shows the first of these that the review found: an advantage from turn order, the cost of banning each
    option (such as a card), or the score at each level of skill.
    """
    seating = data.seating
    is_uneven = seating and (seating.seats.favoured or (seating.order and seating.order.favoured))
    if seating and is_uneven and not seating.doubt:
        return sides.seat_chart(data, seating)
    return options.cost_chart(data) if any(one.cost for one in data.options) else course.skill_chart(data)


def table(data: Turns) -> Table:
    """Tabulate the recommended parameter values or, if there are none, the verdict on each card or move."""
    return _values(data) if data.advice.recommendations else _options(data)


def _outcome(each: Recommendation) -> str:
    metric = each.target.metric
    write = words.share_text if metric.bounds == (0, 1) or metric.kind == "share" else words.number
    return f"{write(each.predicted)} ({write(each.low)} to {write(each.high)})"


def _values(data: Turns) -> Table:
    is_even = data.advice.is_proposed
    rows = []
    for each in data.advice.recommendations:
        for name, value in each.values.items():
            label = name if is_even else f"{each.target.name}: {name}"
            rows.append([label, show(data.normal.get(name)), show(value), _outcome(each)])
    notes = ["The likely range of a new check is in brackets."]
    if is_even and len(rows) > 1:
        notes.append("Any one of these will do.")
    outcome = "Seat 1 then gets" if is_even else "The agent then gets"
    return Table(["Value", "Today", "To ship", outcome], rows, notes)


def _options(data: Turns) -> Table:
    order = list(options.VERDICTS)
    judged, rows = [one for one in data.options if one.verdict != "pass"], []
    for one in sorted(judged, key=lambda one: order.index(one.verdict))[:_MOST_ROWS]:
        chosen, cost = phrases.share(one.usage.chosen), options.ban_cost(data, one)
        rows.append([phrases.name(one), chosen, options.VERDICTS[one.verdict], cost])
    notes = [f"The cost is the fall in the {phrases.what(data)}, with its likely range in brackets."]
    return Table(["Option", "Chosen when legal", "Verdict", "A ban costs"], rows, notes)


def how_far_to_trust(data: Turns) -> list[str]:
    """Return a few sentences on how reliable the review is, such as how many games it rests on."""
    if data.doubts:
        return ["The figures are what was measured, and support no verdict."]
    who = "a program that searches ahead" if data.budgets else f"the agent {data.agent}"
    texts = [f"Each ban was tried in {data.episodes:,} games, by {who}."]
    if found := data.advice.recommendations:
        texts.append(f"Each value was checked in {min(each.episodes for each in found):,} new games.")
    if not data.skill_pays:
        texts.append("It does not clearly beat random play, so its choices may say little.")
    texts.append(
        "The ranges allow only for sampling error: stronger play, or people's, can shift the balance."
    )
    return [*texts, "Read the warnings too."] if data.caveats else texts


def _checks(data: Turns) -> list[Check]:
    random, own = (phrases.estimate(data, data.by_player[name]) for name in ("random", "perfect"))
    checks = [Check("Does the agent beat random play?", data.skill_pays, f"It gets {own}, against {random}.")]
    if data.budgets:
        doubts = [each for each in data.caveats if each.kind in _PEEKING]
        is_fair = None if any(each.kind == "search_may_see" for each in doubts) else not doubts
        notes = wording.sentences(doubts)
        answer = " ".join(["It draws its own random numbers, and not the game's.", *notes])
        checks.append(Check("Does search know only what a player can?", is_fair, answer))
    advice = "Trust the order of things more than the figures."
    return [*checks, Check("Are the players fitted to people?", False, advice)]


def _trust_finding(data: Turns) -> str:
    checks = _checks(data)
    return f"{sum(check.passed is True for check in checks)} of {len(checks)} checks on this review pass."


def _trust_section(data: Turns) -> Section:
    facts = {}
    if data.budgets:
        for_options, for_seats = data.budgets
        more = f"; {for_seats:,} for the seats" if data.seating else ""
        facts["Search here"] = f"{for_options:,} playouts a move{more}"
    return Section("How far can I trust this?", checks=_checks(data), facts=facts)
