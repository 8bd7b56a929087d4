"""Scores in a game of turns, in words: as shares of wins where that is what they are."""

import math

from balance.analysis.options import Estimate, Option
from balance.analysis.turns import TurnsData
from balance.reports import words


def score(data: TurnsData, value: float) -> str:
    """Write a mean score, of which more is better, as the game has it."""
    return words.share_text(value) if data.counts_wins else words.number(data.game.score.sign * value)


def estimate(data: TurnsData, found: Estimate) -> str:
    """Write a mean score with its interval."""
    low, high = found[1:][:: data.game.score.sign]
    return score(data, found[0]) + f" ({score(data, low)} to {score(data, high)})" * bool(found[1] < found[2])


def share(found: Estimate) -> str:
    """Write a share with its interval."""
    mean, low, high = map(words.share_text, found)
    return "–" if math.isnan(found[0]) else f"{mean} ({low} to {high})"


def cost(data: TurnsData, found: Estimate | None) -> str:
    """Write what a ban costs, with its interval."""
    if found is None:
        return "not tried"
    mean, low, high = (str(round(100 * x)) if data.counts_wins and x == x else words.number(x) for x in found)
    unit = " point" if mean.lstrip("-") == "1" else " points"
    return mean + unit * data.counts_wins + f" ({low} to {high})" * (found[1] < found[2])


def what(data: TurnsData) -> str:
    """Return what a mean score is."""
    return "share of wins" if data.counts_wins else "mean score"


def name(option: Option) -> str:
    """Return an option's name, which may be only a number."""
    own = option.usage.name
    return f"action {own}" if own.lstrip("-").isdecimal() else own
