"""Spikes in a campaign: levels that are clearly harder than those before and after them."""

import numpy as np

_NEIGHBOURS = 2
_LEAST_DROP = 0.15  # as an angle: from 50% to 35%, or from 90% to 79%


def find(angles: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Return whether each level is clearly harder than its neighbours in the campaign.

    `angles` are arcsin(sqrt(pass rate)), and `highs` are their upper confidence bounds.
    """
    count, expected = len(angles), np.full(len(angles), -np.inf)
    for at in range(count) if count > _NEIGHBOURS else ():
        before, after = angles[max(at - _NEIGHBOURS, 0) : at], angles[at + 1 : at + 1 + _NEIGHBOURS]
        if len(before) and len(after):
            expected[at] = min(before.mean(), after.mean())
        else:  # a steady slope that runs to either end is no spike
            near, far = after if len(after) else before[::-1]
            expected[at] = min((near + far) / 2, 2 * near - far)
    return (angles <= expected - _LEAST_DROP) & (highs < expected)


def near(marked: np.ndarray) -> np.ndarray:
    """Return whether each level is within two places of one that is true in `marked`, itself included."""
    windows = (marked[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1] for at in range(len(marked)))
    return np.array([window.any() for window in windows])
