"""The review's section on whether the score drops because the game gets harder or the agent is unprepared."""

import altair as alt

from balance.analysis.answers.falls import Fall
from balance.reports import style
from balance.reports.page import Question, Section
from balance.reports.review import charts, phrases
from balance.studies.review.result import Difficulty

_TRAINED = (
    "The simulated players are one program, the agent, which taught itself on Normal only. Elsewhere it may "
    "fail just because things are unfamiliar. A scripted player follows written rules and needs no practice."
)
_BOT = "The simulated players are one program, the agent, which follows written rules."
_SCRIPTED = {
    "too_weak": ". The scripted player is no second opinion: even on Normal it hardly beats random play.",
    "keeps_lead": ", and the scripted player does not: that is the agent's limit, not the game's.",
    "falls_later": ", but the scripted player lasts to {}: between the two it is the agent's limit, and "
    "beyond them likely the game's.",
    "falls_too": ", and the scripted player at {}. Two very different players fail there, so it is likely "
    "the game's.",
}


def _finding(review: Difficulty) -> str:
    name = review.axis.param.name
    texts = [
        f"The agent loses its lead at {name} = {phrases.amount(review, fall.value)}{_cause(review, fall)}"
        for fall in review.falls or ()
    ]
    if review.falls is None:
        texts.append("The agent is no better than random play on Normal, so no fall can be seen.")
    elif not review.falls:
        text = "With perfect reflexes the agent does not clearly lose its lead over random play at any value"
        texts.append(f"{text} of {name}, so there is no such fall to explain.")
    if tuned := review.fine_tuning:
        verdict = (
            "that value can be played with practice" if tuned.regains_lead else "practice does not cure it"
        )
        there, score = phrases.amount(review, tuned.value), phrases.score(review, tuned.after, unit=True)
        text = f"After further training at {there} it scores {score} there"
        texts.append(f"{text}, against {phrases.score(review, tuned.before)} before, so {verdict}.")
    return " ".join(texts)


def _cause(review: Difficulty, fall: Fall) -> str:
    """Return a clause that says whether a drop in score is due to the game's difficulty or to the agent."""
    if fall.bot != "none":
        return _SCRIPTED[fall.bot].format(phrases.amount(review, fall.bot_value))
    if not review.is_trained:
        return ". It is a bot, and there is no second opinion."
    guess = ", where the game is meant to be easier, so that is likely the agent's limit."
    advice = " To tell whether the game or the agent is the cause, add --fine-tune."
    return (guess if fall.is_easy_side else ".") + ("" if review.fine_tuning else advice)


def _section(review: Difficulty) -> Section:
    lines = {"the agent": review.unlimited}
    if review.scripted:
        lines["scripted player"] = review.scripted
    if tuned := review.fine_tuning:
        lines["agent after practice"] = {tuned.value: tuned.after}
    y = alt.Y("y:Q", title=style.labelled("mean score", review.unit))
    chart = charts.along(review, charts.line_rows(review, lines), y, "Mean score", list(lines))
    return Section(
        title="Is a fall the game's doing, or the agent's?",
        method=_TRAINED if review.is_trained else _BOT,
        charts=[style.finish(chart, "With perfect reflexes", [])],
    )


QUESTION = Question("Game or agent", "whose", _finding, _section, is_verdict=True)
