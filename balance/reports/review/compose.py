"""The review as a whole: its findings first, each linked to the section that it comes from."""

import numpy as np

from balance.analysis import summary
from balance.analysis.evidence import Evidence
from balance.reports.page import Section
from balance.reports.review import causes, cliff, difficulty, endings, trust, words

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


def sections(found: Evidence) -> list[Section]:
    with summary.quiet_about_nan():
        answers = {topic: ask(found) for topic, ask in _QUESTIONS.items()}
        warnings = [*filter(None, [trust.skill_warning(found)]), *found.warnings]
    scores = np.concatenate([line.records["score"].ravel() for line in found.lines.values()])
    if failed := int(np.isnan(scores).sum()):
        warnings.append(
            f"The game crashed or hung in {failed:,} of {len(scores):,} games, which are left out. "
            "`balance sweep` shows why."
        )
    limited = [name for name, standing in found.calibration.items() if standing]
    lead = "No people played for this page. A program, the agent, played the game"
    if limited:
        lead += f", given the reaction times, timing errors and lapses of {words.listed(limited)} players"
    if found.opponent:
        lead += f". It played p1, against {found.opponent} with the same limits"
    # From an agent that cannot play, the answers are about the agent, so none is put forward.
    foremost = ["Trust"] if found.is_incompetent else list(answers)
    opening = Section(
        title=f"{found.game.title}: balance review",
        lead=f"{lead}. Ranges in brackets are 95% intervals: where the true figure very likely lies.",
        warnings=warnings,
        links=[(topic, answers[topic].findings[0], answers[topic].anchor) for topic in foremost],
    )
    return [opening, *answers.values()]
