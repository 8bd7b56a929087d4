"""Turning a review's measurements into text for the API and the terminal, and into its page's sections."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from balance.params import show_all
from balance.reports import support
from balance.reports.page import FirstScreen, Question, Section
from balance.reports.review import first_screen
from balance.reports.review.turns import first_screen as turns_first_screen
from balance.reports.review.turns import options
from balance.reports.table import Table
from balance.studies.review.result import Difficulty, Provenance, Review
from balance.version import __version__

_HIGHLIGHTS = 3


class Summary(NamedTuple):
    """What a review says, without its charts and evidence."""

    verdict: str
    cannot_tell: support.CannotTell | None
    table: Table
    highlights: Sequence[tuple[str, str]]  # the findings that matter most, each with an anchor
    trust: Sequence[str]
    warnings: list[str]
    findings: list[tuple[str, str, str]]  # for each question: its topic, finding and anchor


def summary(review: Review) -> Summary:
    """Put a review into words."""
    main, screen = review.main, _screen(review)
    withheld, questions = support.cannot_tell(main.doubts, review.provenance.command), _questions(review)
    if withheld and isinstance(main, Difficulty):
        questions = [(each, data) for each, data in questions if each.anchor in ("options", "trust")]
    return Summary(
        verdict=support.headline(withheld) if withheld else screen.verdict(main),
        cannot_tell=withheld,
        table=screen.table(main),
        highlights=[] if withheld else screen.highlights(main)[:_HIGHLIGHTS],
        trust=screen.how_far_to_trust(main),
        warnings=screen.warnings(main),
        findings=[(question.topic, question.finding(data), question.anchor) for question, data in questions],
    )


def terminal_text(review: Review, said: Summary) -> dict[str, Any]:
    """Return a review's summary for the terminal: a table's columns and rows, and lines to print below it."""
    edits = [f"{edit.preset}: {edit.place}: {edit.new}" for edit in review.main.advice.edits]
    paragraphs = [edits, [text for text, _ in said.highlights], [" ".join(said.trust)]]
    lines = [*said.table.notes, *(line for texts in paragraphs if texts for line in ("", *texts))]
    return {"columns": said.table.columns, "rows": said.table.rows, "lines": lines}


def sections(review: Review, said: Summary) -> list[Section]:
    """Return the sections of a review's page: summary, changes to make, and each finding's evidence."""
    main, screen = review.main, _screen(review)
    practical: list[Section] = screen.practical_sections(main)
    has_values = main.advice.recommendations or isinstance(main, Difficulty)
    opening = Section(
        title=f"{main.game.title}: balance review",
        first_screen=FirstScreen(
            verdict=said.verdict,
            table=said.table,
            findings=said.highlights,
            trust=said.trust,
            chart=screen.chart(main),
            edits=main.advice.edits,
            heading="Values to ship" if has_values else "The options",
            has_sliders=any(section.sliders for section in practical),
        ),
        lead=screen.lead(main),
        warnings=said.warnings,
        links=said.findings,
    )
    *answers, trust = (_answer(question, data) for question, data in _questions(review))
    return [opening, *practical, *answers, replace(trust, facts=_facts(review.provenance) | trust.facts)]


def _screen(review: Review) -> Any:
    """Return the module that writes the review's opening summary. Turn-based games have their own."""
    return first_screen if isinstance(review.main, Difficulty) else turns_first_screen


def _questions(review: Review) -> list[tuple[Question, Any]]:
    """Return the questions that the review's page answers, in order, each with the data that answers it."""
    questions = [(question, review.main) for question in _screen(review).questions(review.main)]
    if review.turns and review.turns is not review.main:
        questions.insert(-1, (options.QUESTION, review.turns))
    return questions


def _answer(question: Question, data: Any) -> Section:
    section = question.section(data)
    findings = [] if question.is_verdict and data.doubts else [question.finding(data), *section.findings]
    return replace(section, anchor=question.anchor, findings=findings)


def _facts(source: Provenance) -> dict[str, str]:
    now, cap = datetime.now(UTC).isoformat(timespec="seconds"), f"{source.max_steps:,} steps"
    episodes = f"{source.episodes:,} at each value"
    if source.episodes_of_others < source.episodes:
        episodes += f" ({source.episodes_of_others} for the other players)"
    return {
        "Command": source.command,
        "Agent": f"{source.agent}: {source.agent_origin}",
        **{f"Player {name}": limits for name, limits in source.players.items()},
        "Normal": show_all(source.normal) or "the game's defaults",
        "Episodes": f"{episodes}, on the same seeds, of at most {cap}",
        "Run": f"{source.steps:,} steps in {source.seconds:.0f} s, by balance {__version__}; {now}",
    }
