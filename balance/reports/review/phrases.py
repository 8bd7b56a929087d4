"""Writing the scores, lengths and parameter values of a review of difficulty as text."""

import math
from collections.abc import Callable

import numpy as np

from balance.analysis.review import MeanScore
from balance.reports import words
from balance.studies.review.result import Difficulty


def figure(value: float) -> str:
    """Write a number to three significant figures, without an exponent."""
    return np.format_float_positional(value, 3, unique=False, fractional=False, trim="-")


def rough(value: float) -> str:
    """Write a number to two significant figures, or as a whole number if its size is 10 or more."""
    return f"{value:,.0f}" if abs(value) >= 10 else figure(float(f"{value:.2g}"))


def span(low: float, high: float) -> str:
    """Write "low to high", or one number if they round to the same."""
    return figure(low) if figure(low) == figure(high) else f"{figure(low)} to {figure(high)}"


def amount(review: Difficulty, value: float) -> str:
    """Write a value of the reviewed parameter with its unit, rounded if it takes whole numbers."""
    param = review.axis.param
    is_whole = all(played % 1 == 0 for played in review.unlimited) and isinstance(param.default, int)
    return f"{figure(round(value) if is_whole and abs(value) >= 0.5 else value)} {param.unit}".strip()


def amount_with_interval(review: Difficulty, value: float, low: float, high: float) -> str:
    """Write an estimated value of the reviewed parameter, with its interval in brackets."""
    return f"{amount(review, value)} ({span(low, high)})"


def values_played(review: Difficulty, player: str) -> str:
    """Write the range of the parameter's values at which a player played."""
    return f"{figure(min(review.lines[player]))} to {amount(review, max(review.lines[player]))}"


def score(
    review: Difficulty, found: MeanScore, unit: bool = False, write: Callable[[float], str] = words.number
) -> str:
    """Write a mean score, prefixed "at least" if over 2% of its episodes were cut short by the step limit."""
    at_least = "at least " if review.only_rises and found.capped_share > 0.02 else ""
    return f"{at_least}{write(found.mean)} {review.unit if unit else ''}".strip()


def ranged(
    review: Difficulty, found: MeanScore, unit: bool = False, write: Callable[[float], str] = rough
) -> str:
    """Write a mean score with its interval in brackets, unless the two ends would look the same."""
    text = score(review, found, unit, write)
    if found.low < found.high and write(found.low) != write(found.high):
        return f"{text} ({write(found.low)} to {write(found.high)})"
    return text


def length(review: Difficulty, value: float) -> str:
    """Write the length of a game in steps, seconds or minutes."""
    if math.isinf(value):
        return "past the cap"
    if not review.is_timed:
        return f"{value:,.0f} steps"
    return f"{value:.1f} s" if value < 10 else f"{value:.0f} s" if value < 100 else f"{value / 60:.1f} min"
