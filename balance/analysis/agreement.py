"""Whether two measures put things in the same order."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

FEWEST = 4


class Agreement(NamedTuple):
    value: float
    low: float
    high: float
    pairs: int

    def __str__(self) -> str:
        return f"{self.value:.2f} (95% interval {self.low:.2f} to {self.high:.2f})"


def rank_correlation(first: np.ndarray, second: np.ndarray) -> Agreement | None:
    """Spearman's, with Bonett and Wright's interval. None for too few pairs, or no variation."""
    both = np.isfinite(first + second)
    first, second = first[both], second[both]
    if len(first) < FEWEST or not np.ptp(first) or not np.ptp(second):
        return None
    value = float(stats.spearmanr(first, second).statistic)
    # A perfect match of a few things proves little, so it gets the interval of one swap of neighbours.
    nearly = 1 - 12 / (len(first) ** 3 - len(first))
    centre = math.atanh(min(max(value, -nearly), nearly))
    half = 1.96 * math.sqrt((1 + value**2 / 2) / (len(first) - 3))
    return Agreement(
        value, min(math.tanh(centre - half), value), max(math.tanh(centre + half), value), len(first)
    )
