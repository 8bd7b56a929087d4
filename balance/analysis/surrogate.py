"""A Gaussian process that predicts a metric between the played cells, with leave-one-out errors."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import linalg, spatial

from balance.analysis.agent_spread import NEW_RUN_EPISODES
from balance.analysis.scales import Scale

_SHRINKING = 3  # episodes' worth of the neighbours' variance, in that of each cell
_NEAR = 0.15  # of each range: how far a cell speaks for the noise and the errors round it
_AGENTS_APART = 0.15  # of one episode's standard deviation
_FLOOR = 1e-3  # of the spread between cells; no cell is known better


class Surrogate:
    """A model of a metric's mean as a function of parameters that are scaled to the unit cube."""

    def __init__(self, points: np.ndarray, samples: Sequence[np.ndarray], scale: Scale) -> None:
        """Fit to (cell, parameter) `points`, and to `samples` with each cell's episodes and no NaN."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.gaussian_process import GaussianProcessRegressor, kernels

        self.scale, self._points = scale, points
        self.means, counts = np.array([(each.mean(), len(each)) for each in samples]).T
        own = np.array([each.var(ddof=len(each) > 1) for each in samples]) * scale.slope(self.means) ** 2
        near = self._near(points, own, counts)
        self._variances = ((counts - 1) * own + _SHRINKING * near) / (counts - 1 + _SHRINKING)
        noise = self._variances / counts
        levels = scale.to(self.means)
        if scale.knee:  # the logarithm of a noisy mean is too low, by about half its variance
            levels = levels + noise / 2 * np.tanh(levels)
        self._centre, self._unit = levels.mean(), float(np.sqrt(levels.var() + noise.mean())) or 1.0
        shape = kernels.Matern(np.ones(points.shape[1]), (0.03, 30), nu=1.5)
        self._process = GaussianProcessRegressor(
            kernels.ConstantKernel(1.0, (1e-3, 100)) * shape, alpha=noise / self._unit**2 + _FLOOR**2
        )
        # A parameter with no effect drives its length scale to the bound, which would warn.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._process.fit(points, (levels - self._centre) / self._unit)
        # Each cell's prediction from all the others has a closed form (Rasmussen and Williams, 5.12).
        precisions = linalg.cho_solve((self._process.L_, True), np.eye(len(points))).diagonal()
        misses = self._process.alpha_ / precisions
        self.left_out = scale.back(levels - misses * self._unit)
        self._surprises = misses**2 * precisions
        self._is_constant = not (np.ptp(self.means) or own.any())

    def _near(self, points: np.ndarray, values: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Return at each point the mean of the cells' values, with more weight on the nearer."""
        squares = spatial.distance.cdist(points, self._points, "sqeuclidean") / _NEAR**2
        nearness = weights / (1 + squares) ** 3
        return np.asarray(nearness @ values / np.sum(nearness, axis=1))

    def levels(self, points: np.ndarray) -> np.ndarray:
        """Return the prediction at (point, parameter) points, on `scale`."""
        return np.asarray(self._centre + self._unit * self._process.predict(points))

    def errors(self, points: np.ndarray, is_trained: bool) -> np.ndarray:
        """Return the standard error of each of `levels`, as a forecast of a new run.

        It is larger where cells that were left out were predicted worse than expected, as at a cliff.
        """
        _, own = self._process.predict(points, return_std=True)
        fit = (self._unit * own) ** 2 * self._near(points, self._surprises).clip(1) * (not self._is_constant)
        share = 1 / NEW_RUN_EPISODES + _AGENTS_APART**2 * is_trained
        return np.asarray(np.sqrt(fit + share * self._near(points, self._variances)))
