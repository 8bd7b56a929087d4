"""The review's numbers as a designer would say them."""

import math
from collections.abc import Callable

import numpy as np

from balance.analysis import summary
from balance.analysis.review import Line, ReviewData
from balance.reports import words
from balance.schema import CAPPED


def figure(value: float) -> str:
    """Write a number to three figures, without an exponent."""
    return np.format_float_positional(value, 3, unique=False, fractional=False, trim="-")


def rough(value: float) -> str:
    """Write an estimate to two figures, or as a whole number if it has more before the point."""
    return f"{value:,.0f}" if abs(value) >= 10 else figure(float(f"{value:.2g}"))


def span(low: float, high: float) -> str:
    """Write "low to high", or one number if they round to the same."""
    return figure(low) if figure(low) == figure(high) else f"{figure(low)} to {figure(high)}"


def amount(review: ReviewData, value: float) -> str:
    """Write a value of the reviewed parameter with its unit, rounded if it takes whole numbers."""
    param = review.axis.param
    is_whole = (review.unlimited.values % 1 == 0).all() and isinstance(param.default, int)
    return f"{figure(round(value) if is_whole and abs(value) >= 0.5 else value)} {param.unit}".strip()


def amount_with_interval(review: ReviewData, value: float, low: float, high: float) -> str:
    """Write an estimated value of the reviewed parameter, with its interval in brackets."""
    return f"{amount(review, value)} ({span(low, high)})"


def values_played(review: ReviewData, line: Line) -> str:
    """Write the range of a line's values."""
    return f"{figure(line.values[0])} to {amount(review, line.values[-1])}"


def score(
    review: ReviewData, records: np.ndarray, unit: bool = False, write: Callable[[float], str] = words.number
) -> str:
    """Write the mean score, with "at least" if the cap cut many of its games short."""
    with summary.quiet_about_nan():
        text = write(float(np.nanmean(review.scores(records))))
    at_least = "at least " if review.only_rises and (records["cause"] == CAPPED).mean() > 0.02 else ""
    return f"{at_least}{text} {review.unit if unit else ''}".strip()


def ranged(
    review: ReviewData, records: np.ndarray, unit: bool = False, write: Callable[[float], str] = rough
) -> str:
    """Write the mean score with its interval, to be set beside another."""
    _, low, high = review.mean_score(records)
    text = score(review, records, unit, write)
    return f"{text} ({write(low)} to {write(high)})" if low < high and write(low) != write(high) else text


def length(review: ReviewData, value: float) -> str:
    """Write the length of a game in steps, seconds or minutes."""
    if math.isinf(value):
        return "past the cap"
    if not review.is_timed:
        return f"{value:,.0f} steps"
    return f"{value:.1f} s" if value < 10 else f"{value:.0f} s" if value < 100 else f"{value / 60:.1f} min"
