"""Predicting people's pass rates on levels from simulated players of mixed skill, plus a regression.

Rates are modelled as angles, arcsin(sqrt(rate)), where sampling error is the same at any rate.
"""

import itertools
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # which imports `special` on first use

from balance.analysis.regression import Mixture, Regression

STATIC, SIMULATED = "static.", "simulated."  # how the names of measures start
_SPREADS = (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0)  # of skill, in grades
_USUAL_SPREAD, _USUAL_SLOPE = 1.2, 0.5
_ALIKE = 5  # a missing measure is the mean over this many levels of the most similar simulated rate


def angle(rates: np.ndarray) -> np.ndarray:
    """Convert pass rates to angles, arcsin(sqrt(rate))."""
    return np.arcsin(np.sqrt(np.clip(rates, 0, 1)))


def rate(angles: np.ndarray) -> np.ndarray:
    """Convert angles back to pass rates."""
    return np.sin(np.clip(angles, 0, np.pi / 2)) ** 2


@dataclass(frozen=True)
class Levels:
    """Simulated and observed results, as arrays with a row per level. An unplayed level has 0 attempts."""

    groups: np.ndarray  # their names; empty for none
    by_grade: np.ndarray  # the simulated pass rate, as (level, grade)
    measures: pd.DataFrame  # NaN where one could not be taken
    attempts: np.ndarray
    wins: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Levels":
        measures = self.measures.iloc[rows]
        return Levels(self.groups[rows], self.by_grade[rows], measures, self.attempts[rows], self.wins[rows])

    @property
    def rates(self) -> np.ndarray:
        """People's pass rate on each level."""
        return self.wins / self.attempts.clip(1)

    @property
    def noise(self) -> np.ndarray:
        """The sampling variance of arcsin(sqrt(pass rate)) on each level; infinite if nobody played it."""
        return np.where(self.attempts > 0, 0.25 / self.attempts.clip(1), np.inf)


class Population(NamedTuple):
    """A normal distribution of players' skill, over discrete skill grades numbered from 0.

    The lowest and the highest grade take its tails.
    """

    centre: float
    spread: float

    def shares(self, grades: int) -> np.ndarray:
        """Return the share of players in each of `grades` skill grades. Shares under 1% are set to zero."""
        edges = scipy.special.ndtr((np.arange(grades - 1) + 0.5 - self.centre) / self.spread)
        shares = np.diff(edges, prepend=0, append=1)
        return (kept := np.where(shares < 0.01, 0, shares)) / kept.sum()


def fit(known: Levels) -> Population:
    """Return the distribution of player skill whose simulated pass rates best match people's."""
    tried, shares = _candidates(known.by_grade.shape[1])
    misfit = (angle(shares @ known.by_grade.T) - angle(known.rates)) ** 2 + known.noise
    prior_penalty = np.log(tried[:, 1] / _USUAL_SPREAD) ** 2 / 0.7**2
    best = np.argmin(len(known.wins) * np.log(misfit.mean(axis=1)) + prior_penalty)
    return Population(*tried[best].tolist())


@cache
def _candidates(grades: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid of skill distributions as (centre, spread) rows, and their weights per skill grade."""
    tried = np.array(list(itertools.product(np.arange(-10, 10 * grades) / 10, _SPREADS)))
    return tried, np.array([Population(*each).shares(grades) for each in tried])


class Model:
    """Predicts people's pass rates on levels, by a regression fitted to the `known` ones.

    `population` is the mix of skill to simulate. If it is None, only static measures of a level are used.
    """

    def __init__(self, known: Levels, population: Population | None, has_groups: bool = True) -> None:
        self._known, self._population = known, population
        measures = known.measures if population else known.measures.filter(like=STATIC)
        self._measures = [name for name, values in measures.items() if values.nunique() > 1]
        self._scaled = np.arcsinh(measures[self._measures].to_numpy(float))
        self._simulated = self.simulated(known)
        names = known.groups if has_groups and len(set(known.groups)) > 1 else [""] * len(known.groups)
        self._groups = {name: at for at, name in enumerate(dict.fromkeys(filter(None, names)))}
        alone = itertools.count(len(self._groups))
        self._numbers = np.array([self._groups[name] if name else next(alone) for name in names])
        targets = angle(known.rates) - _USUAL_SLOPE * self._simulated
        spreads = np.array([1.5, 0.5, 0.5])
        self._regression = Regression(self._features(known), spreads, self._numbers, targets, known.noise)

    def simulated(self, levels: Levels) -> np.ndarray:
        """Return arcsin(sqrt(pass rate)) on each level, for the simulated mix of player skill."""
        if self._population is None:
            return np.zeros(len(levels.groups))
        return angle(levels.by_grade @ self._population.shares(levels.by_grade.shape[1]))

    def _features(self, levels: Levels) -> np.ndarray:
        simulated, groups = self.simulated(levels), self._group_numbers(levels)
        # Whoever chooses a hard pack is good at the game, so the pack's difficulty counts too.
        is_new = levels.attempts == 0
        totals, sizes = (np.bincount(self._numbers, each)[groups] for each in (self._simulated, None))
        of_group = np.where(groups < 0, simulated, (totals + is_new * simulated) / (sizes + is_new))
        minor = np.arcsinh(levels.measures.reindex(columns=self._measures).to_numpy(float))
        for row, column in np.argwhere(np.isnan(minor)):
            nearest = self._scaled[np.argsort(np.abs(self._simulated - simulated[row])), column]
            minor[row, column] = nearest[~np.isnan(nearest)][:_ALIKE].mean()
        minor = (minor - np.nanmean(self._scaled, axis=0)) / np.nanstd(self._scaled, axis=0, ddof=1)
        centre = self._simulated.mean()
        of_group = of_group - centre if self._groups else np.zeros(len(groups))
        return np.column_stack([np.ones(len(groups)), simulated - centre, of_group, minor])

    def _group_numbers(self, levels: Levels) -> np.ndarray:
        return np.array([self._groups.get(name, -1) for name in levels.groups])

    def predict(self, levels: Levels) -> Mixture:
        """Return the posterior of arcsin(sqrt(pass rate)) for people on each level.

        A level that has people's attempts must be one of those that the model was fitted to.
        """
        base, groups = _USUAL_SLOPE * self.simulated(levels), self._group_numbers(levels)
        seen = angle(levels.rates) - base
        rest = self._regression.predict(self._features(levels), groups, seen, levels.noise)
        return rest._replace(means=rest.means + base)

    def is_unlike_known(self, levels: Levels) -> np.ndarray:
        """Return whether each level has a feature far outside the range that the model was fitted to."""
        known, new = self._features(self._known), self._features(levels)
        margin = np.maximum(np.ptp(known, axis=0) / 2, 0.1)
        return ((new < known.min(axis=0) - margin) | (new > known.max(axis=0) + margin)).any(axis=1)


def with_interval(angles: Mixture, attempts: float) -> np.ndarray:
    """Return each level's predicted pass rate, with a 95% interval for the rate seen in `attempts` tries.

    `angles` is the posterior of arcsin(sqrt(pass rate)). The result's rows are the median, low and high.
    """
    return rate(np.array([angles.quantile(share, 0.25 / attempts) for share in (0.5, 0.025, 0.975)]))
