"""A turn-based review's sections on how much skill matters, and on game length, draws and comebacks."""

from typing import Any

from balance.reports import words
from balance.reports.page import Question, Section
from balance.reports.review.turns import phrases, sides
from balance.reports.table import Table
from balance.studies.review.result import Turns

_LABELS = {"random": "random play", "perfect": "the agent"}


def skill_chart(data: Turns) -> Any:
    """Draw the mean scores of random play, of the simulated players who make mistakes, and of the agent."""
    means = {_LABELS.get(name, name): mean for name, mean in data.by_player.items()}
    return sides.score_chart(data, means, f"Each player{_against(data)}")


def _against(data: Turns) -> str:
    return f" against {data.opponent}" if data.opponent else ""


def _skill_rows(data: Turns) -> list[list[str]]:
    return [[_LABELS.get(name, name), phrases.estimate(data, mean)] for name, mean in data.by_player.items()]


def _skill_finding(data: Turns) -> str:
    verdict = "Random play is better" if data.skill_lead[2] < 0 else "Skill does not clearly pay"
    text = f"{'Skill pays' if data.skill_pays else verdict}: the agent's lead over random play is "
    scores = words.listed(map(" ".join, _skill_rows(data)))
    lead = phrases.cost(data, data.skill_lead)
    return f"{text}{lead}. The {phrases.what(data)}{_against(data)} is: {scores}."


def _skill_section(data: Turns) -> Section:
    return Section(
        "How much does skill pay?",
        charts=[skill_chart(data)],
        table=Table(["player", phrases.what(data)], _skill_rows(data)),
        method="A weaker player makes no more playouts than the agent, and sometimes a random move.",
    )


def _length_finding(data: Turns) -> str:
    games, (short, usual, long), drawn, capped, comebacks = data.course
    texts = [f"A typical game lasts {usual:,} of the agent's moves; eight in ten last {short:,} to {long:,}."]
    if drawn:
        texts.append(f"{phrases.share(drawn)} are drawn." if drawn[0] else f"None of {games:,} was drawn.")
    if capped[0]:
        texts.append(f"{phrases.share(capped)} were stopped at a cap.")
    if comebacks:
        won = phrases.share(comebacks)
        texts.append(f"Of the quarter of games that look worst half way, {won} are still won.")
    elif data.budgets and data.counts_wins:
        texts.append("Too few games differ half way to count comebacks.")
    else:
        texts.append("Comebacks are counted only for tree search, and a score of wins.")
    return " ".join(texts)


def _length_section(data: Turns) -> Section:
    method = "How a game looks is what search expects of it at the agent's middle move."
    return Section("How do games go?", method=method)


SKILL = Question("Skill", "skill", _skill_finding, _skill_section)
LENGTH = Question("Length", "length", _length_finding, _length_section)
