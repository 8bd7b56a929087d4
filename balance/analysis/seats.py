"""Testing whether a game favours a seat (player 1, player 2 and so on), or whoever moves first."""

from typing import NamedTuple

import numpy as np

from balance.analysis import estimates, intervals
from balance.analysis.estimates import Estimate, Scores

_CONFIDENCE = 0.99  # since the seats are looked at twice, and most games that are reviewed are nearly even
_EVEN_WINS, _EVEN_SCORES = 0.2, 0.4  # the widest gap that is even: of the points, or in standard deviations


class Sides(NamedTuple):
    """The mean scores of a game's sides, such as player 1 and player 2, and which is favoured, if any."""

    means: list[Estimate]
    favoured: int | None  # from 1, if it is surely better than the worst
    is_even: bool  # none is favoured, and none could be by much


def by_seat(scores: Scores, bounds: intervals.Bounds, is_zero_sum: bool) -> Sides:
    """Test whether playing as player 1, player 2 and so on is an advantage, from (player, episode) scores."""
    return _compared([scores.at(seat) for seat in range(len(scores.values))], bounds, is_zero_sum)


def by_order(
    scores: Scores, starters: np.ndarray, bounds: intervals.Bounds, is_zero_sum: bool
) -> Sides | None:
    """Test whether moving first is an advantage; None if the same player starts every game.

    `starters` has the index of the player who moved first in each game.
    """
    is_known, is_first = np.isfinite(starters), starters == np.arange(len(starters))[:, None]
    if len(starters) < 2 or len(np.unique(starters[is_known])) < 2:
        return None
    return _compared([scores.at(is_first), scores.at(is_known & ~is_first)], bounds, is_zero_sum)


def _compared(sides: list[Scores], bounds: intervals.Bounds, is_zero_sum: bool) -> Sides:
    if is_zero_sum:  # each game then gives the scores of both sides
        first, second = sides
        pooled = Scores(np.append(first.values, 1 - second.values), np.append(*(x.is_unknown for x in sides)))
        middle, low, high = estimates.mean(pooled, bounds, _CONFIDENCE)
        means = [(middle, low, high), (1 - middle, 1 - high, 1 - low)]
    else:
        means = [estimates.mean(side, bounds, estimates.corrected(len(sides))) for side in sides]
    _, lows, highs = np.array(means).T
    if lows.max() > highs.min():
        return Sides(means, int(lows.argmax()) + 1, False)
    with intervals.quiet_about_nan():
        spread = np.nanstd(np.concatenate([side.values for side in sides]))
    widest = _EVEN_WINS if bounds == (0.0, 1.0) else _EVEN_SCORES * spread
    return Sides(means, None, bool(highs.max() - lows.min() <= widest))
