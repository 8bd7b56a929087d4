"""Rank correlation with a confidence interval."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # which imports `stats` on first use

from balance.analysis.intervals import Z

FEWEST_PAIRS = 4


class Agreement(NamedTuple):
    """A rank correlation with its 95% interval, and the number of pairs that it was computed from."""

    value: float
    low: float
    high: float
    pairs: int


def rank_correlation(first: np.ndarray, second: np.ndarray) -> Agreement | None:
    """Return Spearman's correlation of two (n,) arrays; None for too few pairs, or no variation.

    The interval is Bonett and Wright's, since SciPy gives none.
    """
    both = np.isfinite(first + second)
    first, second = first[both], second[both]
    if len(first) < FEWEST_PAIRS or not np.ptp(first) or not np.ptp(second):
        return None
    value = float(scipy.stats.spearmanr(first, second).statistic)
    # A perfect match of a few things proves little, so it gets the interval of one swap of neighbours.
    nearly = 1 - 12 / (len(first) ** 3 - len(first))
    centre = math.atanh(min(max(value, -nearly), nearly))
    half = Z * math.sqrt((1 + value**2 / 2) / (len(first) - 3))
    low, high = min(math.tanh(centre - half), value), max(math.tanh(centre + half), value)
    return Agreement(value, low, high, len(first))
