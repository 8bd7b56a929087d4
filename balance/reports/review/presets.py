"""The review's section on how hard Easy, Normal and Hard are for each player."""

from balance.analysis.answers.presets import Flaw
from balance.analysis.review import PRESETS
from balance.params import Values, show_all
from balance.reports import words
from balance.reports.page import Question, Section
from balance.reports.review import charts, phrases
from balance.reports.table import Table
from balance.studies.review.result import Difficulty

_FLAWS = {
    "reversed": "{} is harder than {}",
    "alike": "{} is not clearly easier than {}",
    "unplayable": "{} is next to unplayable",
}


def clause(flaw: Flaw) -> str:
    """Describe a problem with the difficulty presets, such as "Easy is harder than Normal"."""
    return _FLAWS[flaw.kind].format(*flaw.presets)


def _finding(review: Difficulty) -> str:
    scores = [
        f"{phrases.ranged(review, score, not at, words.number)} "
        f"{'on' if preset in PRESETS else 'at'} {preset}"
        for at, (preset, score) in enumerate(review.at_presets[review.main].items())
    ]
    text = f"On average the {review.main} player scores {words.listed(scores)}."
    return " ".join([text, *_flaws(review, of_main=True)])


def _flaws(review: Difficulty, of_main: bool) -> list[str]:
    """Return a sentence for each problem with the presets, such as "Easy is harder than Normal for ...".

    `of_main` chooses the problems that affect the player whom the review is tuned for; otherwise, those that
    affect only other players.
    """
    texts = []
    for flaw in dict.fromkeys(flaw for flaws in review.flaws.values() for flaw in flaws):
        names = [name for name, flaws in review.flaws.items() if flaw in flaws]
        who = f"the {words.listed(names)} {'players' if names[1:] else 'player'}"
        if len(names) == len(review.at_presets) > 1:
            who = "any player" if flaw.kind == "alike" else "every player"
        if (review.main in names) == of_main:
            texts.append(f"{clause(flaw)} for {who}.")
    return texts


def _section(review: Difficulty) -> Section:
    cells = [(name, *pair) for name, scores in review.at_presets.items() for pair in scores.items()]
    columns = ["player", "setting", "mean score (95% interval)", "wins"]
    rows = [[name, at, charts.score_text(review, x), words.share_text(x.win_share)] for name, at, x in cells]
    if not any(score.win_share for *_, score in cells):
        columns, rows = columns[:-1], [row[:-1] for row in rows]
    normal: Values = {review.axis.param.name: review.axis.normal}
    settings = {label: row or normal for label, row in review.presets.items() if label in PRESETS}
    of_others, note = _flaws(review, of_main=False), "Bars show how far the true mean may lie from the dot."
    return Section(
        title="How hard is it, and for whom?",
        lead=" ".join(f"{label} has {show_all(values)}." for label, values in settings.items()),
        findings=[" ".join(of_others)] if of_others else [],
        charts=[charts.at_presets(review, review.at_presets, "Mean score", note)],
        table=Table(columns, rows),
    )


QUESTION = Question("Presets", "presets", _finding, _section)
