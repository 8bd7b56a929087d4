"""The review of a game of turns as a whole: the verdict first, and then the evidence."""

from dataclasses import replace

from balance.analysis import intervals, support
from balance.analysis.review import Provenance
from balance.analysis.turns import TurnsData
from balance.caveats import wording
from balance.params import show
from balance.reports.page import Check, FirstScreen, Section
from balance.reports.review import trust
from balance.reports.review.turns import course, options, phrases, sides
from balance.reports.support import cannot_tell, headline
from balance.reports.table import Table

_FINDINGS, _MOST_ROWS = 3, 7
_PEEKING = ("search_sees", "search_may_see", "spiel_not_resampled")


def sections(data: TurnsData, provenance: Provenance) -> list[Section]:
    """Return the opening, with its first screen, and then each question."""
    with intervals.quiet_about_nan():
        answers = {"Options": options.section(data)}
        answers |= {"Seats": sides.seats(data)} if len(data.by_seat) else {}
        answers |= {"Match-ups": sides.matchups(data, data.matchups)} if data.matchups else {}
        answers |= {"Skill": course.skill(data), "Length": course.length(data)}
        answers["Trust"] = _trust(data, provenance)
        screen = _first_screen(data, answers, provenance.command)
    opening = Section(
        first_screen=screen,
        title=f"{data.game.title}: balance review",
        lead="A program, the agent, played for this page, and no people. Brackets hold 95% intervals.",
        warnings=wording.sentences(data.caveats),
        links=[(topic, answers[topic].findings[0], answers[topic].anchor) for topic in answers],
    )
    note = "Nothing has been edited for you." + " Make one of these changes, not all." * (
        data.advice.is_proposed and len(data.advice.recommendations) > 1
    )
    changes = Section("What do I change?", anchor="changes", findings=[note], edits=data.advice.edits)
    return [opening, *[changes] * bool(data.advice.edits), *answers.values()]


def with_options(others: list[Section], data: TurnsData) -> list[Section]:
    """Return the sections of a review of difficulty, with one on the options before the last."""
    with intervals.quiet_about_nan():
        added = options.section(data)
    opening, *middle, last = others
    links = [*opening.links[:-1], ("Options", added.findings[0], added.anchor), opening.links[-1]]
    return [replace(opening, links=links), *middle, added, last]


def _first_screen(data: TurnsData, answers: dict[str, Section], command: str) -> FirstScreen:
    of_seats = [sides.headline(data), sides.remedy(data)] if len(data.by_seat) else []
    verdict = " ".join(filter(None, [*of_seats, options.headline(data)]))
    flagged = [each for kind in ("dominant", "dead") for each in data.flagged(kind)[:2]]
    findings = [(options.evidence(data, each), "options") for each in flagged]
    findings += [
        (answers[topic].findings[0], answers[topic].anchor)
        for topic in ("Match-ups", "Skill", "Length")
        if topic in answers
    ]
    has_bans = any(option.cost for option in data.options)
    chart = options.cost_chart(data) if has_bans else answers["Skill"].charts[0]
    heading, table = (
        ("Values to ship", _values(data)) if data.advice.recommendations else ("The options", _options(data))
    )
    if withheld := cannot_tell(support.doubts(data.caveats), command):
        verdict, findings = headline(withheld), []
    if not data.seat_doubt and any(each.favoured for each in data.sides):
        chart = sides.seat_chart(data)
    return FirstScreen(
        verdict,
        table,
        findings[:_FINDINGS],
        _how_sure(data),
        chart,
        data.advice.edits,
        heading,
        False,
        withheld,
    )


def _values(data: TurnsData) -> Table:
    is_even = data.advice.is_proposed
    rows = [
        [
            name if is_even else f"{each.target.name}: {name}",
            show(data.normal.get(name)),
            show(value),
            sides.outcome(each),
        ]
        for each in data.advice.recommendations
        for name, value in each.values.items()
    ]
    notes = [
        "The likely range of a new check is in brackets.",
        *["Any one of these will do."] * (is_even and len(rows) > 1),
    ]
    return Table(
        ["Value", "Today", "To ship", "Seat 1 then gets" if is_even else "The agent then gets"], rows, notes
    )


def _options(data: TurnsData) -> Table:
    order = list(options.VERDICTS)
    ranked = sorted(
        (one for one in data.options if one.verdict != "pass"), key=lambda one: order.index(one.verdict)
    )
    rows = [
        [
            phrases.name(one),
            phrases.share(one.usage.chosen),
            options.VERDICTS[one.verdict],
            options.ban_cost(data, one),
        ]
        for one in ranked[:_MOST_ROWS]
    ]
    notes = [f"The cost is the fall in the {phrases.what(data)}, with its likely range in brackets."]
    return Table(["Option", "Chosen when legal", "Verdict", "A ban costs"], rows, notes)


def _how_sure(data: TurnsData) -> list[str]:
    if data.is_withheld:
        return ["The figures are what was measured, and support no verdict."]
    who = "a program that searches ahead" if data.budgets else f"the agent {data.agent}"
    texts = [f"Each ban was tried in {data.episodes:,} games, by {who}."]
    if found := data.advice.recommendations:
        texts.append(f"Each value was checked in {min(each.episodes for each in found):,} new games.")
    if not data.skill_pays:
        texts.append("It does not clearly beat random play, so its choices may say little.")
    texts.append("The ranges allow for luck alone: stronger play, or people's, can shift the balance.")
    return [*texts, "Read the warnings too."] if data.caveats else texts


def _trust(data: TurnsData, provenance: Provenance) -> Section:
    random, own = (
        phrases.estimate(data, data.estimate(data.by_player[name])) for name in ("random", "perfect")
    )
    checks = [Check("Does the agent beat random play?", data.skill_pays, f"It gets {own}, against {random}.")]
    if data.budgets:
        doubts = [each for each in data.caveats if each.kind in _PEEKING]
        is_fair = None if any(each.kind == "search_may_see" for each in doubts) else not doubts
        notes = wording.sentences(doubts)
        answer = " ".join(["It rolls dice of its own.", *notes])
        checks.append(Check("Does search know only what a player can?", is_fair, answer))
    checks.append(
        Check("Are the players fitted to people?", False, "Trust the order of things more than the figures.")
    )
    facts = trust.facts(provenance)
    if data.budgets:
        quick, fair = data.budgets
        facts["Search here"] = f"{quick:,} playouts a move" + f"; {fair:,} for the seats" * bool(
            len(data.by_seat)
        )
    passed = sum(check.passed is True for check in checks)
    finding = f"{passed} of {len(checks)} checks on this review pass."
    return Section(
        "How far can I trust this?", anchor="trust", findings=[finding], checks=checks, facts=facts
    )
