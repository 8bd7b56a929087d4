"""Predicting a metric at parameter values that were not played, for the sliders on a review's page."""

import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, spatial

from balance.analysis.agent_spread import NEW_RUN_EPISODES
from balance.analysis.intervals import Z
from balance.analysis.metrics import Metric
from balance.analysis.scales import Scale
from balance.params import Param, Values

MAX_SLIDERS = 4
_FIRST_NODES, _OTHER_NODES = 25, 5
_LEAST_SHARE_ERROR = 0.015  # where no game was won, or all were, a few might still have been
_SHRINKING = 3  # episodes' worth of the neighbours' variance, in that of each cell
_NEAR = 0.15  # of each range: how far a cell speaks for the noise and the errors round it
_AGENTS_APART = 0.15  # of one episode's standard deviation
_FLOOR = 1e-3  # of the spread between cells; no cell is known better


class Slider(NamedTuple):
    """A parameter that has a slider on the review's page, with its range and its value on Normal."""

    param: Param
    low: float
    high: float
    normal: float

    @property
    def scale(self) -> Scale:
        """The scale, linear or logarithmic, on which equal steps in the range have about equal effect."""
        return Scale.of_range(self.low, self.high)

    def share_of(self, values: np.ndarray | float) -> np.ndarray:
        """Return how far along the range these values are, from 0 to 1."""
        low, high = self.scale.to([self.low, self.high])
        return np.asarray((self.scale.to(values) - low) / (high - low))

    def value_at(self, share: float) -> float:
        """Return the rounded value at a share of the way along the range."""
        low, high = self.scale.to([self.low, self.high])
        return min(max(self.rounded(float(self.scale.back(low + share * (high - low)))), self.low), self.high)

    def step_at(self, value: float) -> float:
        """Return the slider's step at a value: about a hundredth of that value or of the range."""
        width = self.high - self.low
        size = min(abs(value), width) if self.scale.knee else width
        return 1 if self.param.is_whole else 10.0 ** math.floor(math.log10(size / 100))

    def rounded(self, value: float) -> float:
        """Return the nearest value that a designer would type."""
        if self.param.is_whole:
            return round(value)
        return round(float(value), -round(math.log10(self.step_at(value))))


class Surrogate:
    """A Gaussian process that predicts a metric's mean from parameters that are scaled to the unit cube."""

    def __init__(self, points: np.ndarray, samples: Sequence[np.ndarray], scale: Scale) -> None:
        """Fit the model to the episodes played at several parameter settings.

        `points` has a row per setting. `samples` has the metric's values in that setting's episodes, with no
        NaN.
        """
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
        """Return at each point a distance-weighted mean of `values`, which has one per training point."""
        squares = spatial.distance.cdist(points, self._points, "sqeuclidean") / _NEAR**2
        nearness = weights / (1 + squares) ** 3
        return np.asarray(nearness @ values / np.sum(nearness, axis=1))

    def levels(self, points: np.ndarray) -> np.ndarray:
        """Return the predicted mean at each row of `points`, on the model's linear or log-like scale."""
        return np.asarray(self._centre + self._unit * self._process.predict(points))

    def errors(self, points: np.ndarray, is_trained: bool) -> np.ndarray:
        """Return the standard error of the prediction at each point, as a forecast of a new run's mean.

        It is larger where leave-one-out predictions were worse than expected, as at a sudden drop in score.
        """
        _, own = self._process.predict(points, return_std=True)
        fit = (self._unit * own) ** 2 * self._near(points, self._surprises).clip(1) * (not self._is_constant)
        share = 1 / NEW_RUN_EPISODES + _AGENTS_APART**2 * is_trained
        return np.asarray(np.sqrt(fit + share * self._near(points, self._variances)))


@dataclass(frozen=True)
class PlayedCells:
    """One player's episodes at several combinations of parameter values.

    Scores are as the game gave them, even if lower is better.
    """

    sliders: Sequence[Slider]
    values: np.ndarray  # (cell, slider)
    records: Sequence[np.ndarray]

    def surrogate(self, metric: Metric) -> Surrogate:
        """Fit a model of a metric's mean to these episodes."""
        samples = [values[np.isfinite(values)] for values in map(metric.values, self.records)]
        points = shares_of(self.sliders, self.values)
        normal = shares_of(self.sliders, np.array([[slider.normal for slider in self.sliders]]))
        usual = float(samples[int(np.abs(points - normal).sum(axis=1).argmin())].mean())
        bounds = (0.0, 1.0) if metric.kind == "share" else metric.bounds
        return Surrogate(points, samples, Scale.of_metric(np.concatenate(samples), usual, bounds))


def shares_of(sliders: Sequence[Slider], values: np.ndarray) -> np.ndarray:
    """Scale rows of parameter values, a column per slider, to the range 0 to 1 of each slider."""
    return np.column_stack([each.share_of(column) for each, column in zip(sliders, values.T, strict=True)])


def cell_at(sliders: Sequence[Slider], point: np.ndarray) -> Values:
    """Return the parameters' values at a point of the unit cube."""
    return {
        each.param.name: each.value_at(share) for each, share in zip(sliders, point.tolist(), strict=True)
    }


def nodes_of(sliders: Sequence[Slider]) -> list[list[float]]:
    """Return the values of each slider at which forecasts are tabulated."""
    counts = [2 * _FIRST_NODES if len(sliders) < 3 else _FIRST_NODES, *[_OTHER_NODES] * (len(sliders) - 1)]
    return [
        sorted({each.low, each.normal, each.high, *map(each.value_at, np.linspace(0, 1, count)[1:-1])})
        for each, count in zip(sliders, counts, strict=True)
    ]


class Forecasts(NamedTuple):
    """A metric's predictions at every combination of the sliders' values.

    The arrays are flat, with the last slider changing fastest.
    """

    metric: Metric
    scale: Scale
    levels: np.ndarray  # on that scale
    margins: np.ndarray  # half the width of their 95% intervals
    bounds: tuple[float, float]  # that no mean can pass
    left_out_error: float  # the median over the cells: a share of the value if the scale has a knee


def forecasts(cells: PlayedCells, metric: Metric, is_trained: bool) -> Forecasts:
    """Predict a metric on a grid of parameter values, by a Gaussian process fitted to the episodes played.

    If the agent `is_trained`, the intervals also allow for how a retrained agent might differ.
    """
    surrogate, seen = cells.surrogate(metric), metric.values(np.concatenate(cells.records))
    points = shares_of(cells.sliders, np.array(list(itertools.product(*nodes_of(cells.sliders)))))
    scale, is_share = surrogate.scale, metric.kind == "share"
    miss = float(np.median(np.abs(scale.to(surrogate.left_out) - scale.to(surrogate.means))))
    return Forecasts(
        metric,
        scale,
        surrogate.levels(points),
        Z * surrogate.errors(points, is_trained).clip(_LEAST_SHARE_ERROR if is_share else 0),
        (0.0, 1.0) if is_share else (float(np.nanmin(seen)), float(np.nanmax(seen))),
        math.expm1(miss) if scale.knee else miss,
    )


@dataclass(frozen=True)
class WhatIf:
    """The tables of forecasts behind the page's sliders."""

    sliders: Sequence[Slider]
    nodes: Sequence[list[float]]  # by slider
    is_playable: Sequence[bool]  # at each combination of the nodes
    forecasts: Mapping[str, Sequence[Forecasts]]  # by player, for each metric
    cells: int  # that the main player played
