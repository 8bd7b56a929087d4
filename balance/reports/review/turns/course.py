"""The sections on how games go: how much skill pays, and length, draws and comebacks."""

import numpy as np

from balance.analysis import curves, intervals
from balance.analysis.turns import TurnsData
from balance.reports import words
from balance.reports.page import Section
from balance.reports.review.turns import phrases, sides
from balance.reports.table import Table
from balance.schema import CAPPED

_FEWEST_LEADS = 10


def skill_pays(data: TurnsData) -> bool:
    """Return whether the agent surely does better than random play."""
    return curves.direction_of(data.by_player["random"], data.by_player["perfect"]) > 0


def skill(data: TurnsData) -> Section:
    """Return the section on each player's score."""
    labels = {"random": "random play", "perfect": "the agent"}
    found = {labels.get(name, name): data.estimate(scores) for name, scores in data.by_player.items()}
    scores = words.listed(f"{name} {phrases.score(data, each[0])}" for name, each in found.items())
    against = f" against {data.opponent}" * bool(data.opponent)
    verdict = "Skill pays" if skill_pays(data) else "Skill does not clearly pay"
    return Section(
        "How much does skill pay?",
        anchor="skill",
        findings=[f"{verdict}. The {phrases.what(data)}{against} is: {scores}."],
        charts=[sides.score_chart(data, found, "Each player" + against)],
        table=Table(
            ["player", phrases.what(data)], [[n, phrases.estimate(data, each)] for n, each in found.items()]
        ),
        method="A weaker player makes no more playouts than the agent, and sometimes a random move.",
    )


def length(data: TurnsData) -> Section:
    """Return the section on length, draws and comebacks."""
    records = data.usual[np.isfinite(data.usual["score"])]
    short, usual, long = np.quantile(records["steps"], [0.1, 0.5, 0.9], method="nearest")
    texts = [f"A typical game lasts {usual:,} of the agent's moves; eight in ten last {short:,} to {long:,}."]
    if "drawn" in data.game.causes:
        draws = records["cause"] == data.game.cause_names.index("drawn")
        texts.append(f"{_share(draws)} are drawn." if draws.any() else f"None of {len(records):,} was drawn.")
    if (capped := records["cause"] == CAPPED).any():
        texts.append(f"{_share(capped)} were stopped before their end.")
    if len(comebacks := data.comebacks) >= _FEWEST_LEADS:
        texts.append(f"Of the quarter of games that look worst half way, {_share(comebacks)} are still won.")
    elif data.budgets and data.counts_wins:
        texts.append("Too few games differ half way to count comebacks.")
    else:
        texts.append("Comebacks are counted only for tree search, and a score of wins.")
    method = "How a game looks is what search expects of it at the agent's middle move."
    return Section("How do games go?", anchor="length", findings=[" ".join(texts)], method=method)


def _share(flags: np.ndarray) -> str:
    mean, low, high = intervals.of_shares(flags.astype(float))
    return phrases.share((float(mean), float(low), float(high)))
