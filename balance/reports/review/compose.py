"""The review as a whole: what to ship first, and then the evidence."""

import numpy as np

from balance.analysis import summary
from balance.analysis.review import Provenance, ReviewData
from balance.caveats import wording
from balance.reports import support, words
from balance.reports.page import Section
from balance.reports.review import causes, cliff, difficulty, endings, first_screen, shipping, trust, what_if

_ONLY_MEASURED = ("Presets", "Length", "Trust")  # topics whose findings hold with no verdict
_QUESTIONS = {
    "Presets": difficulty.presets,
    "Doubling": difficulty.doubling,
    "The cliff": cliff.where,
    "Length": endings.section,
    "What matters": causes.parameters,
    "Skill or luck": causes.luck,
    "Game or agent": cliff.whose,
    "Trust": trust.section,
}


def sections(review: ReviewData, provenance: Provenance) -> list[Section]:
    """Return the opening, with its first screen, then the changes, the sliders and each question."""
    with summary.quiet_about_nan():
        answers = {topic: ask(review) for topic, ask in _QUESTIONS.items()}
        warnings = [*trust.skill_warnings(review), *wording.sentences(review.caveats)]
    answers["Trust"].facts = trust.facts(provenance)
    scores = np.concatenate([line.records["score"].ravel() for line in review.lines.values()])
    if failed := int(np.isnan(scores).sum()):
        warnings.append(
            f"The game crashed or hung in {failed:,} of {len(scores):,} games, which are left out. "
            "`balance sweep` shows why."
        )
    who = (
        f"A panel of {review.panel_size} programs, the agents, took turns at"
        if review.panel_size
        else "A program, the agent, played"
    )
    lead = f"No people played for this page. {who} the game"
    if limited := [name for name in review.lines if name != "perfect"]:
        flaws = "slips" if review.game.is_turn_based else "reaction times, timing errors and lapses"
        lead += f", given the {flaws} of {words.listed(limited)} players"
    if review.opponent:
        lead += f". It played p1, against {review.opponent} with the same limits"
    withheld = support.cannot_tell(review.doubts, provenance.command)
    topics = ["Trust"] if withheld else list(answers)
    for topic in answers.keys() - _ONLY_MEASURED if withheld else ():
        answers[topic].findings = []
    others = ", also for the mean score of another such agent" * bool(review.panel_size)
    said = [withheld["reason"]] if withheld else []
    warnings = list(dict.fromkeys([*said, *wording.sentences(review.doubts), *warnings]))
    with summary.quiet_about_nan():
        screen = first_screen.of(review, answers["Trust"].checks, withheld, len(warnings) - len(said))
        practical = [
            shipping.changes(review) if review.advice.recommendations else None,
            what_if.section(review),
        ]
    opening = Section(
        first_screen=screen,
        title=f"{review.game.title}: balance review",
        lead=f"{lead}. Ranges in brackets are 95% intervals: where the true figure very likely lies{others}.",
        warnings=warnings,
        links=[(topic, answers[topic].findings[0], answers[topic].anchor) for topic in topics],
    )
    return [opening, *filter(None, practical), *answers.values()]
