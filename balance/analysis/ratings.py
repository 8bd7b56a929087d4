"""Ratings from games between pairs, on Elo's scale: 400 points ahead is ten wins to one."""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from balance.analysis.intervals import Z

START, K = 1000.0, 32.0
_POINTS = 400 / math.log(10)  # Elo points per unit of log odds
_PRIOR = 1000 / _POINTS  # a spread so wide that it matters only to one who never lost or never won


class Rated(NamedTuple):
    """Ratings and their 95% intervals, each as (entrant,)."""

    rating: np.ndarray
    low: np.ndarray
    high: np.ndarray


def elo_gain(rating: float, other: float, points: float) -> float:
    """Return a player's change in Elo after a game. `points` is 1 for a win, 0.5 for a draw, or else 0."""
    return K * (points - float(special.expit((rating - other) / _POINTS)))


def bradley_terry(points: np.ndarray) -> Rated:
    """Fit Bradley-Terry ratings with 95% intervals, from the points that entrants took from each other.

    `points` has the shape (entrant, opponent). The ratings average START, and the intervals are relative to
    that average. An entrant with no games is rated START, with a wide interval.
    """
    played = (points + points.T).any(axis=1)
    rating, half = np.full(len(points), START), np.full(len(points), Z * _POINTS * _PRIOR)
    if played.any():
        rating[played], half[played] = _fit(points[np.ix_(played, played)])
    return Rated(rating, rating - half, rating + half)


def _fit(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Bradley-Terry ratings for a matrix of points won, and the half-width of each 95% interval."""
    games, count = points + points.T, len(points)

    def cost(skill: np.ndarray) -> tuple[float, np.ndarray]:
        lead = skill[:, None] - skill
        slope = (games * special.expit(lead) - points).sum(axis=1) + skill / _PRIOR**2
        return -(points * special.log_expit(lead)).sum() + skill @ skill / (2 * _PRIOR**2), slope

    def curvature(skill: np.ndarray) -> np.ndarray:
        chance = special.expit(skill[:, None] - skill)
        weights = games * chance * (1 - chance)
        return np.diag(weights.sum(axis=1) + _PRIOR**-2) - weights

    start = np.zeros(count)
    skill = optimize.minimize(cost, start, jac=True, hess=curvature, method="trust-exact", tol=1e-8).x
    centring = np.eye(count) - 1 / count
    half = Z * _POINTS * np.sqrt(np.diag(centring @ np.linalg.inv(curvature(skill)) @ centring))
    return START + _POINTS * (centring @ skill), half
