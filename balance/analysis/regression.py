"""Bayesian linear regression with an effect for each group, and a known noise of counting in each row.

How much the rows differ otherwise, how much the groups do, and how far to shrink the minor features are
all unknown. Each is tried on a grid and weighted by its evidence, so the intervals allow for that doubt.
The errors have heavy tails, so that one odd row does not pull the others about.
"""

import itertools
from typing import NamedTuple

import numpy as np
import scipy  # which imports `special` on first use

_ROW_SPREADS = np.geomspace(0.015, 0.5, 12)
_GROUP_SPREADS = (0.0, 0.03, 0.06, 0.12, 0.24)
_MINOR_SPREADS = (0.004, 0.01, 0.025, 0.06)  # of the effect of one standard deviation
_LEAST_WEIGHT = 1e-3
_FREEDOM, _REFITS = 4, 2
_TAILS = np.array([[0.85, 1.0], [0.13, 4.0], [0.02, 25.0]])  # shares of rows, and how much more those vary


class Mixture(NamedTuple):
    """For each row, a mixture of normal distributions. All three are (component, row)."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def quantile(self, share: float, noise: float | np.ndarray = 0.0) -> np.ndarray:
        """Return each row's, with `noise` added to its variance."""
        spreads = np.sqrt(self.variances + noise)
        low, high = (self.means - 6 * spreads).min(axis=0), (self.means + 6 * spreads).max(axis=0)
        for _ in range(30):
            middle = (low + high) / 2
            is_below = (self.weights * scipy.special.ndtr((middle - self.means) / spreads)).sum(
                axis=0
            ) < share
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return (low + high) / 2


class Regression:
    """A fit. The first features have the prior `spreads`; the others are minor and standardised.

    `groups` numbers each row's from 0. A row that belongs to none has a number of its own.
    """

    def __init__(
        self,
        features: np.ndarray,
        spreads: np.ndarray,
        groups: np.ndarray,
        targets: np.ndarray,
        noise: np.ndarray,
    ) -> None:
        self._fit(features, spreads, groups, targets, noise)
        whole, self._widening = self._usual_variance, 1.0
        for _ in range(_REFITS):  # an outlier is given the variance that Student's t expects of it
            fitted = self.predict(features, groups, targets, np.full(len(targets), np.inf))
            misfits = (targets - (fitted.weights * fitted.means).sum(axis=0)) ** 2
            usual = self._usual_variance + noise
            self._fit(features, spreads, groups, targets, noise + (misfits - usual).clip(0) / (_FREEDOM + 1))

        # The tails must account for all the variance that was set aside.
        self._widening = max(whole / self._usual_variance / _TAILS.prod(axis=1).sum(), 1.0)

    @property
    def _usual_variance(self) -> float:
        return float(self._weights @ [part[0] for part in self._parts])

    def _fit(
        self,
        features: np.ndarray,
        spreads: np.ndarray,
        groups: np.ndarray,
        targets: np.ndarray,
        noise: np.ndarray,
    ) -> None:
        both, size = np.column_stack([features, targets]), features.shape[1]
        members = scipy.sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        has_groups = 1 < members.shape[0] < len(groups)
        minor = _MINOR_SPREADS[: 1 if size == len(spreads) else None]
        precisions = (
            np.array([np.append(spreads, [spread] * (size - len(spreads))) for spread in minor]) ** -2.0
        )
        parts = []
        for of_rows, of_groups in itertools.product(
            _ROW_SPREADS, _GROUP_SPREADS[: None if has_groups else 1]
        ):
            weights = 1 / (of_rows**2 + noise)
            sums, totals = members @ (weights[:, None] * both), members @ weights
            doubts = of_groups**2 / (1 + of_groups**2 * totals)  # the variance left in each group's effect
            products = (both.T * weights) @ both - (sums.T * doubts) @ sums
            volume = np.log1p(of_groups**2 * totals).sum() - np.log(weights).sum()
            for precision in precisions:
                covariance = np.linalg.inv(products[:size, :size] + np.diag(precision))
                slopes = covariance @ products[:size, size]
                misfit = products[size, size] - products[size, :size] @ slopes
                evidence = -(misfit + volume - np.linalg.slogdet(covariance * precision)[1]) / 2
                parts.append((evidence, of_rows**2, of_groups**2, slopes, covariance, doubts, sums))
        chances = scipy.special.softmax([part[0] for part in parts])
        self._parts = [
            part[1:] for part, chance in zip(parts, chances, strict=True) if chance > _LEAST_WEIGHT
        ]
        self._weights = (kept := chances[chances > _LEAST_WEIGHT]) / kept.sum()

    def predict(
        self, features: np.ndarray, groups: np.ndarray, seen: np.ndarray, noise: np.ndarray
    ) -> Mixture:
        """Return the true values of these rows. A new group is -1.

        For a row that was fitted to, `seen` and `noise` are as then; for any other, `noise` is infinite.
        """
        components, is_known = [], groups >= 0
        for weight, (of_rows, of_groups, slopes, covariance, doubts, sums) in zip(
            self._weights, self._parts, strict=True
        ):
            pulled = (is_known * doubts[groups])[:, None] * sums[groups]
            rest = features - pulled[:, :-1]
            mean = rest @ slopes + pulled[:, -1]
            doubt = ((rest @ covariance) * rest).sum(axis=1) + np.where(is_known, doubts[groups], of_groups)
            own = of_rows * self._widening * _TAILS[:, 1:]
            trust = own / (own + noise)
            chances = (
                _TAILS[:, :1] * np.exp(-((seen - mean) ** 2) / (own + noise) / 2) / np.sqrt(1 + own / noise)
                + 1e-300 * own
            )
            variances = (1 - trust) ** 2 * doubt + (1 - trust) * own
            components.append(
                (weight * chances / chances.sum(axis=0), mean + trust * (seen - mean), variances)
            )
        return Mixture(*map(np.concatenate, zip(*components, strict=True)))
