"""Formatting the numbers of a turn-based game's review. A win rate is written as a percentage."""

import math

from balance.analysis.estimates import Estimate
from balance.analysis.options import Option
from balance.reports import words
from balance.studies.review.result import Turns


def score(data: Turns, value: float) -> str:
    """Write a mean score: as a percentage if it is a win rate, and otherwise as the game reports it.

    Pass a `value` for which higher is better. The game's own sign is restored here.
    """
    return words.share_text(value) if data.counts_wins else words.number(data.game.score.sign * value)


def estimate(data: Turns, found: Estimate) -> str:
    """Write a mean score with its interval."""
    if math.isnan(found[0]):
        return "no result"
    low, high = found[1:][:: data.game.score.sign]
    return score(data, found[0]) + _range(found, score(data, low), score(data, high))


def _range(found: Estimate, low: str, high: str) -> str:
    if found[1] < found[2]:
        return f" ({low} to {high})"
    return " in every game" if found[1] == found[2] else " in one game"


def share(found: Estimate) -> str:
    """Write a proportion and its interval as percentages, such as "40% (35% to 45%)"."""
    mean, low, high = map(words.share_text, found)
    return "–" if math.isnan(found[0]) else f"{mean} ({low} to {high})"


def cost(data: Turns, found: Estimate | None) -> str:
    """Write a difference of mean scores with its interval, such as the loss from forbidding a card."""
    if found is None:
        return "not tried"
    if math.isnan(found[0]):
        return "no result"
    if not data.counts_wins:
        return words.number(found[0]) + _range(found, *map(words.number, found[1:]))
    mean, low, high = (_points(100 * x) for x in found)
    return mean + (" point" if mean.lstrip("-") == "1" else " points") + _range(found, low, high)


def _points(value: float) -> str:
    """Write a number of percentage points, never rounding a small one to zero."""
    return f"{value:.1g}" if 0 < abs(value) < 1 else f"{value + 0.0:.0f}"


def what(data: Turns) -> str:
    """Return the name for a mean score in this game: "share of wins" or "mean score"."""
    return "share of wins" if data.counts_wins else "mean score"


def name(option: Option) -> str:
    """Return an option's name, with "action" before one that is only a number."""
    own = option.usage.name
    return f"action {own}" if own.lstrip("-").isdecimal() else own
