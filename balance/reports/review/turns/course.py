"""The sections on how games go: how much skill pays, and length, draws and comebacks."""

import numpy as np

from balance.analysis.turns import TurnsData
from balance.reports import words
from balance.reports.page import Section
from balance.reports.review.turns import phrases, sides
from balance.reports.table import Table
from balance.schema import CAPPED

_FEWEST_LEADS = 10


def skill(data: TurnsData) -> Section:
    """Return the section on each player's score."""
    labels = {"random": "random play", "perfect": "the agent"}
    found = {labels.get(name, name): data.estimate(scores) for name, scores in data.by_player.items()}
    scores = words.listed(f"{name} {phrases.estimate(data, each)}" for name, each in found.items())
    against = f" against {data.opponent}" * bool(data.opponent)
    _, low, high = lead = data.skill_lead
    verdict = (
        "Skill pays" if low > 0 else "Random play is better" if high < 0 else "Skill does not clearly pay"
    )
    verdict += f": the agent's lead over random play is {phrases.cost(data, lead)}"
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
        texts.append(
            f"{phrases.share_of(draws)} are drawn." if draws.any() else f"None of {len(records):,} was drawn."
        )
    if (capped := records["cause"] == CAPPED).any():
        texts.append(f"{phrases.share_of(capped)} were stopped at a cap.")
    if len(comebacks := data.comebacks) >= _FEWEST_LEADS:
        won = phrases.share_of(comebacks)
        texts.append(f"Of the quarter of games that look worst half way, {won} are still won.")
    elif data.budgets and data.counts_wins:
        texts.append("Too few games differ half way to count comebacks.")
    else:
        texts.append("Comebacks are counted only for tree search, and a score of wins.")
    method = "How a game looks is what search expects of it at the agent's middle move."
    return Section("How do games go?", anchor="length", findings=[" ".join(texts)], method=method)
