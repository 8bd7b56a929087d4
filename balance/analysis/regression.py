"""Bayesian linear regression with a random effect for each group, and a known sampling variance in each row.

The residual spread of the rows, the spread of the groups and the shrinkage of the minor features are unknown.
They are tried on a grid and weighted by their evidence, so the intervals allow for that uncertainty.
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
    """A mixture of normal distributions for each row. Each array has the shape (component, row)."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def quantile(self, share: float, noise: float | np.ndarray = 0.0) -> np.ndarray:
        """Return each row's quantile at `share`, after adding `noise` to its variance."""
        spreads = np.sqrt(self.variances + noise)
        low, high = (self.means - 6 * spreads).min(axis=0), (self.means + 6 * spreads).max(axis=0)
        for _ in range(30):
            middle = (low + high) / 2
            cumulative = (self.weights * scipy.special.ndtr((middle - self.means) / spreads)).sum(axis=0)
            is_below = cumulative < share
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return (low + high) / 2


class _Posterior(NamedTuple):
    """The regression's posterior at one point of the grid of variance hyperparameters."""

    log_evidence: float
    slopes: np.ndarray
    covariance: np.ndarray  # of the slopes
    row_variance: float
    group_variance: float
    effect_variances: np.ndarray  # what remains unknown of each group's effect
    group_sums: np.ndarray  # each group's precision-weighted sums of the features, then of the target


class Regression:
    """A Bayesian linear regression with group random effects, where `noise` is each row's known variance.

    `spreads` are the prior standard deviations of the first features' slopes. The remaining features must be
    standardised, and are shrunk together. `groups` numbers each row's group from 0. A row that belongs to
    none has a number of its own.
    """

    def __init__(
        self,
        features: np.ndarray,
        spreads: np.ndarray,
        groups: np.ndarray,
        targets: np.ndarray,
        noise: np.ndarray,
    ) -> None:
        data = np.column_stack([features, targets])
        self._fit(data, spreads, groups, noise)
        whole, self._widening = self._row_variance, 1.0
        for _ in range(_REFITS):  # an outlier is given the variance that Student's t expects of it
            fitted = self.predict(features, groups, targets, np.full(len(targets), np.inf))
            misfits = (targets - (fitted.weights * fitted.means).sum(axis=0)) ** 2
            excess = (misfits - self._row_variance - noise).clip(0)
            self._fit(data, spreads, groups, noise + excess / (_FREEDOM + 1))
        # The tails must account for all the variance that was set aside.
        self._widening = max(whole / self._row_variance / _TAILS.prod(axis=1).sum(), 1.0)

    @property
    def _row_variance(self) -> float:
        return float(self._weights @ [posterior.row_variance for posterior in self._posteriors])

    def _fit(self, data: np.ndarray, spreads: np.ndarray, groups: np.ndarray, noise: np.ndarray) -> None:
        """Fit at each point of the hyperparameter grid, and keep the fits whose evidence is not negligible.

        `data` has a column for each feature, and then one for the target.
        """
        size, minor_features = data.shape[1] - 1, data.shape[1] - 1 - len(spreads)
        members = scipy.sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        group_spreads = _GROUP_SPREADS if 1 < members.shape[0] < len(groups) else _GROUP_SPREADS[:1]
        minor_spreads = _MINOR_SPREADS if minor_features else _MINOR_SPREADS[:1]
        priors = np.array([np.append(spreads, [each] * minor_features) for each in minor_spreads]) ** -2.0
        posteriors = []
        for row_variance in np.square(_ROW_SPREADS):
            weights = 1 / (row_variance + noise)
            sums, totals = members @ (weights[:, None] * data), members @ weights
            for group_variance in np.square(group_spreads):
                left = group_variance / (1 + group_variance * totals)
                products = (data.T * weights) @ data - (sums.T * left) @ sums
                volume = np.log1p(group_variance * totals).sum() - np.log(weights).sum()
                # From here on, arrays have a first axis for the priors.
                covariances = np.linalg.inv(products[:size, :size] + priors[:, None] * np.eye(size))
                slopes = covariances @ products[:size, size]
                misfits = products[size, size] - slopes @ products[size, :size]
                evidence = -(misfits + volume - np.linalg.slogdet(covariances * priors[:, None])[1]) / 2
                for at in range(len(priors)):
                    fit = evidence[at], slopes[at], covariances[at]
                    posteriors.append(_Posterior(*fit, row_variance, group_variance, left, sums))
        weights = scipy.special.softmax([posterior.log_evidence for posterior in posteriors])
        self._posteriors = list(itertools.compress(posteriors, weights > _LEAST_WEIGHT))
        self._weights = (kept := weights[weights > _LEAST_WEIGHT]) / kept.sum()

    def predict(
        self, features: np.ndarray, groups: np.ndarray, seen: np.ndarray, noise: np.ndarray
    ) -> Mixture:
        """Return the posterior of each row's noise-free target. In `groups`, -1 means an unseen group.

        For a training row, `seen` and `noise` are its target and sampling variance. For a new row, pass an
        infinite `noise`.
        """
        means, errors, is_known = [], [], groups >= 0
        for fit in self._posteriors:
            effect_variance = np.where(is_known, fit.effect_variances[groups], fit.group_variance)
            pulled = np.where(is_known, effect_variance, 0)[:, None] * fit.group_sums[groups]
            rest = features - pulled[:, :-1]
            means.append(rest @ fit.slopes + pulled[:, -1])
            errors.append(((rest @ fit.covariance) * rest).sum(axis=1) + effect_variance)
        # From here on, arrays are (posterior, tail, row).
        mean, error = np.array(means)[:, None], np.array(errors)[:, None]
        own = np.array([fit.row_variance * self._widening * _TAILS[:, 1:] for fit in self._posteriors])
        trust = own / (own + noise)
        likelihood = np.exp(-((seen - mean) ** 2) / (own + noise) / 2) / np.sqrt(1 + own / noise)
        shares = _TAILS[:, :1] * likelihood + 1e-300 * own
        weights = self._weights[:, None, None] * shares / shares.sum(axis=1, keepdims=True)
        variances = (1 - trust) ** 2 * error + (1 - trust) * own
        return Mixture(*map(np.concatenate, (weights, mean + trust * (seen - mean), variances)))
