"""From simulated play to people's pass rates: a spread of skill, and a small regression on top of it.

Rates are worked on as angles, arcsin(sqrt(rate)), where the noise of counting is the same at any rate.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # which imports `special` on first use

from balance.analysis.regression import Mixture, Regression

STATIC, SIMULATED = "static.", "simulated."  # how the names of measures start
_SPREADS = (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0)  # of skill, in grades
_USUAL_SPREAD, _USUAL_SLOPE = 1.2, 0.5
_ALIKE = 5  # levels that lend a measure to one that lacks it


def angle(rates: np.ndarray) -> np.ndarray:
    """Return rates as angles."""
    return np.arcsin(np.sqrt(np.clip(rates, 0, 1)))


def rate(angles: np.ndarray) -> np.ndarray:
    """Return angles as rates."""
    return np.sin(np.clip(angles, 0, np.pi / 2)) ** 2


@dataclass(frozen=True)
class Levels:
    """What is known of some levels. One that nobody has played has no attempts."""

    groups: np.ndarray  # their names; empty for none
    by_grade: np.ndarray  # the simulated pass rate, as (level, grade)
    measures: pd.DataFrame  # NaN where one could not be taken
    attempts: np.ndarray
    wins: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Levels":
        return Levels(
            self.groups[rows],
            self.by_grade[rows],
            self.measures.iloc[rows],
            self.attempts[rows],
            self.wins[rows],
        )

    @property
    def rates(self) -> np.ndarray:
        """People's."""
        return self.wins / self.attempts.clip(1)

    @property
    def noise(self) -> np.ndarray:
        """The variance of each angle that comes of counting."""
        return np.where(self.attempts > 0, 0.25 / self.attempts.clip(1), np.inf)


class Population(NamedTuple):
    """A normal distribution of skill, in grades from 0. Those past either end count as at that end."""

    centre: float
    spread: float

    def shares(self, grades: int) -> np.ndarray:
        """Return the share of attempts that each grade makes. One with under a hundredth is left out."""
        edges = scipy.special.ndtr((np.arange(grades - 1) + 0.5 - self.centre) / self.spread)
        shares = np.diff(edges, prepend=0, append=1)
        return (kept := np.where(shares < 0.01, 0, shares)) / kept.sum()


def fit(known: Levels) -> Population:
    """Return the population whose simulated pass rates are nearest to people's."""
    grades = known.by_grade.shape[1]
    tried = list(itertools.starmap(Population, itertools.product(np.arange(-10, 10 * grades) / 10, _SPREADS)))
    simulated = np.array([each.shares(grades) for each in tried]) @ known.by_grade.T
    misfit = (angle(simulated) - angle(known.rates)) ** 2 + known.noise
    oddness = np.log([each.spread / _USUAL_SPREAD for each in tried]) ** 2 / 0.7**2
    centre, spread = tried[np.argmin(len(known.wins) * np.log(misfit.mean(axis=1)) + oddness)]
    return Population(float(centre), spread)


class Model:
    """Predicts people's pass rates. Without a `population`, it has only the levels' static measures."""

    def __init__(self, known: Levels, population: Population | None, has_groups: bool = True) -> None:
        self._known, self._population = known, population
        measures = known.measures if population else known.measures.filter(like=STATIC)
        self._scaled = np.arcsinh(measures.loc[:, measures.nunique() > 1])
        self._simulated = self.simulated(known)
        names = known.groups if has_groups and len(set(known.groups)) > 1 else [""] * len(known.groups)
        self._groups = {name: at for at, name in enumerate(dict.fromkeys(filter(None, names)))}
        alone = itertools.count(len(self._groups))
        self._numbers = np.array([self._groups[name] if name else next(alone) for name in names])
        targets = angle(known.rates) - _USUAL_SLOPE * self._simulated
        spreads = np.array([1.5, 0.5, 0.5])
        self._regression = Regression(self._features(known), spreads, self._numbers, targets, known.noise)

    def simulated(self, levels: Levels) -> np.ndarray:
        """Return the population's simulated pass rates, as angles."""
        if self._population is None:
            return np.zeros(len(levels.groups))
        return angle(levels.by_grade @ self._population.shares(levels.by_grade.shape[1]))

    def _features(self, levels: Levels) -> np.ndarray:
        simulated, groups, centre = (
            self.simulated(levels),
            self._group_numbers(levels),
            self._simulated.mean(),
        )
        # Whoever chooses a hard pack is good at the game, so the pack's difficulty counts too.
        is_new = levels.attempts == 0
        totals, sizes = (np.bincount(self._numbers, each)[groups] for each in (self._simulated, None))
        of_group = np.where(groups < 0, simulated, (totals + is_new * simulated) / (sizes + is_new))
        minor = np.arcsinh(levels.measures.reindex(columns=self._scaled.columns)).to_numpy(float, copy=True)
        for row, column in np.argwhere(np.isnan(minor)):
            lenders = self._scaled.iloc[np.argsort(np.abs(self._simulated - simulated[row])), column]
            minor[row, column] = lenders.dropna().iloc[:_ALIKE].mean()
        minor = (minor - self._scaled.mean().to_numpy()) / self._scaled.std().to_numpy()
        major = [np.ones(len(groups)), simulated - centre, (of_group - centre) * bool(self._groups)]
        return np.column_stack([*major, minor])

    def _group_numbers(self, levels: Levels) -> np.ndarray:
        return np.array([self._groups.get(name, -1) for name in levels.groups])

    def predict(self, levels: Levels) -> Mixture:
        """Return the levels' true angles. Any attempts must be those that it was fitted to."""
        base, groups = _USUAL_SLOPE * self.simulated(levels), self._group_numbers(levels)
        rest = self._regression.predict(
            self._features(levels), groups, angle(levels.rates) - base, levels.noise
        )
        return rest._replace(means=rest.means + base)

    def is_unlike_known(self, levels: Levels) -> np.ndarray:
        """Return whether each level has a measure far outside the range of those that were played."""
        known, new = self._features(self._known), self._features(levels)
        margin = np.maximum(np.ptp(known, axis=0) / 2, 0.1)
        return ((new < known.min(axis=0) - margin) | (new > known.max(axis=0) + margin)).any(axis=1)


def with_interval(angles: Mixture, attempts: float) -> np.ndarray:
    """Return the pass rates, and the 95% intervals of what so many attempts would show, as (3, level)."""
    return rate(np.array([angles.quantile(share, 0.25 / attempts) for share in (0.5, 0.025, 0.975)]))
