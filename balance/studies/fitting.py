"""Fitting a simulated player's human limits, such as reaction time or slips, to people's mean scores.

A few means cannot fix six limits, so the fit is Bayesian: the posterior mode, under a wide prior round the
built-in players. Candidate players are simulated in rounds that close in on the data, and the optimiser works
on a smooth surrogate fitted to their scores.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import integrate, interpolate, optimize, stats

from balance.errors import RunError
from balance.params import Param
from balance.players import limits, player

# The spread of each limit's logarithm, apart from the skill that moves all of them together. The spread
# of jitter is wide, since testers are often sharper than any preset.
_SPREADS = {
    "reaction_ms": 0.3,
    "jitter_ms": 0.6,
    "inputs_per_second": 0.3,
    "lapses_per_minute": 0.8,
    "lapse_ms": 0.3,
    "noise_ms": 0.6,
    "search_budget": 0.8,
    "slip_rate": 0.7,
}
_FURTHEST = 4.5  # standard deviations of the prior
_ROUNDS = ((32, 6), (32, 10), (24, 24), (1, 300), (1, 300))  # candidates, and episodes of each in each cell
_CHECK_EPISODES = 300
_WORK = sum(count * episodes for count, episodes in _ROUNDS) + 2 * _CHECK_EPISODES  # episodes in each cell
_FEWEST_EPISODES, _FEWEST_TO_CHECK = 2, 12  # of each candidate in each cell, however slow the game
_USUAL_CELLS = 4  # more cells share the same work
_FOLDS = 5
_BENDS, _BEND_LENGTH = 0.4, 2.5  # of the surface: its departure from a plane, and over what distance
_SIGNIFICANCE = 0.01

# From (limits, cell) pairs and a number of episodes to (pair, episode) scores, NaN where an episode failed.
Play = Callable[[Sequence[tuple[dict[str, float], int]], int], np.ndarray]
_Tried = list[tuple[np.ndarray, np.ndarray]]  # each candidate's point, and its (cell, episode) scores


class Fit(NamedTuple):
    """A player's fitted limits (reaction time and so on), their 95% intervals, and the goodness of fit."""

    limits: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    narrowed: dict[str, float]  # each interval's width, as a share of the prior's
    means: np.ndarray  # by cell, on seeds that the fit did not see
    left_out: np.ndarray  # by cell, of a player fitted without it; NaN if there is no other cell
    fits: bool
    informed: bool  # whether the data moved the prior at all


class _Prior:
    """A log-normal prior over a player's limits, such as reaction time, in standard normal coordinates."""

    def __init__(self, params: Sequence[Param]) -> None:
        self._params, names = params, [param.name.removeprefix(limits.PREFIX) for param in params]
        presets = [
            {**player.short_names(each.limits), **each.skill} for each in map(player.load, player.PRESETS[1:])
        ]
        expert, self._centre, novice = np.log([[preset[name] for name in names] for preset in presets])
        skill, spreads = 0.6 * (novice - expert), np.array([_SPREADS[name] for name in names])
        self.cholesky = np.linalg.cholesky(np.outer(skill, skill) + np.diag(spreads**2))

    def limits(self, point: np.ndarray, shift: np.ndarray | float = 0.0) -> dict[str, float]:
        values = np.exp(self._centre + self.cholesky @ point + shift)
        clipped = np.clip(values, *np.transpose([(limit.low, limit.high) for limit in self._params]))
        return {
            limit.name: round(value) if limit.default is None else float(f"{value:.3g}")  # a budget is whole
            for limit, value in zip(self._params, clipped.tolist(), strict=True)
        }


class _Scale:
    """A variance-stabilising transform of mean scores, estimated from simulated episodes.

    A transformed score is called a *level*. One unit of it is one episode's standard deviation.
    """

    def __init__(self, means: np.ndarray, variances: np.ndarray, observed: np.ndarray) -> None:
        varied = variances > 0
        order = np.argsort(means[varied])
        groups = np.array_split(order, np.clip(len(order) // 10, 1, 12)) if varied.any() else []
        at = [means[varied][group].mean() for group in groups] or [0.0]
        spreads = [np.sqrt(variances[varied][group].mean()) for group in groups] or [1.0]
        known = np.unique([*means[np.isfinite(means)], *observed])
        reach = 10 * max(np.ptp(known), *spreads)
        knots = np.array([known[0] - reach, *known, known[-1] + reach])
        self._grid = np.unique(np.linspace(knots[:-1], knots[1:], 12))
        self._spread = np.interp(self._grid, at, spreads)
        self._level = integrate.cumulative_trapezoid(1 / self._spread, self._grid, initial=0)

    def level(self, means: np.ndarray) -> np.ndarray:
        return np.interp(means, self._grid, self._level)

    def linearised(self, means: np.ndarray, around: np.ndarray) -> np.ndarray:
        """Convert mean scores to this scale, on which their spread is even, along its tangent at `around`.

        A tangent adds no bias when the means are noisy. `around` is already on this scale.
        """
        mean, spread = (np.interp(around, self._level, table) for table in (self._grid, self._spread))
        return around + (means - mean) / spread

    def deviance_residual(self, observed: float) -> Callable[[float], float]:
        """Return a function from a predicted mean (transformed) to its residual against `observed`.

        The residual is the signed square root of one episode's quasi-likelihood deviance.
        """
        slope = (self._grid - observed) / self._spread**2
        area = integrate.cumulative_trapezoid(slope, self._grid, initial=0)
        roots = np.sign(self._grid - observed) * np.sqrt(2 * (area - area.min()))
        return lambda level: float(np.interp(level, self._level, roots))


class _Surfaces:
    """Surrogates that predict mean score from a player's limits: one for each game setting playtested."""

    def __init__(self, tried: _Tried, observed: np.ndarray, games: np.ndarray, checks: int) -> None:
        points = np.array([point for point, _ in tried])
        masked = [np.ma.masked_invalid(scores) for _, scores in tried]
        counts = np.array([scores.count(axis=1) for scores in masked])
        means = np.array([scores.mean(axis=1).filled(np.nan) for scores in masked])
        variances = np.array([scores.var(axis=1, ddof=1).filled(0) for scores in masked])
        self.scale = _Scale(means.ravel(), variances.ravel(), observed)
        self._residuals = [self.scale.deviance_residual(mean) for mean in observed]
        self._weights = (1 / games + 1 / checks) ** -0.5  # the surface has sampling error too
        self._surfaces = [self._surface(points, *cell) for cell in zip(means.T, counts.T, strict=True)]

    def _surface(self, points: np.ndarray, means: np.ndarray, counts: np.ndarray) -> Callable:
        points, means, counts = points[counts > 0], means[counts > 0], counts[counts > 0]
        levels = raw = self.scale.level(means)
        smoothing = 1 / counts / max(_BENDS * levels.std(), 1e-3) ** 2
        kernel = {"kernel": "gaussian", "epsilon": 0.5**0.5 / _BEND_LENGTH, "degree": 1}
        for _ in range(3):
            surface = interpolate.RBFInterpolator(points, levels, smoothing=smoothing, **kernel)
            levels = np.clip(self.scale.linearised(means, surface(points)), raw - 0.5, raw + 0.5)
        return surface

    def misses(self, levels: Sequence[float], cells: Sequence[int]) -> np.ndarray:
        """Return how far predictions are from people's mean scores, in standard errors.

        `levels` are the predicted means, variance-stabilised, at the playtested settings indexed by `cells`.
        """
        return np.array([self._weights[c] * self._residuals[c](levels[at]) for at, c in enumerate(cells)])

    def likeliest(self, start: np.ndarray, cells: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return the posterior mode and covariance, using only the playtested settings indexed by `cells`."""

        def residuals(point: np.ndarray) -> np.ndarray:
            return np.append(self.misses([self._surfaces[c](point[None])[0] for c in cells], cells), point)

        best = optimize.least_squares(residuals, start, bounds=(-_FURTHEST, _FURTHEST), ftol=1e-4)
        return best.x, np.linalg.inv(best.jac.T @ best.jac)


class _Effort:
    """Cuts the numbers of episodes, in a slow game, to what the time allows at the pace so far."""

    def __init__(self, seconds: float, cells: int) -> None:
        self._began, self._seconds = time.monotonic(), seconds
        self._share = min(_USUAL_CELLS / cells, 1) if math.isinf(seconds) else 0.0
        self._most, self._played, self._left = min(_USUAL_CELLS / cells, 1), 0, _WORK

    def episodes(self, candidates: int, usual: int) -> int:
        """Return how many episodes each candidate is to play in each cell, and count them as played."""
        if self._played:
            took = time.monotonic() - self._began
            self._share = min((self._seconds - took) / (took / self._played * self._left), self._most)
        fewest = _FEWEST_TO_CHECK if usual == _CHECK_EPISODES else _FEWEST_EPISODES
        episodes = max(round(usual * self._share), fewest)
        self._played, self._left = self._played + candidates * episodes, self._left - candidates * usual
        return episodes


def fit(
    play: Play,
    observed: np.ndarray,
    games: np.ndarray,
    seed: int,
    params: Sequence[Param] = limits.LIMITS,
    seconds: float = math.inf,
) -> Fit:
    """Fit a simulated player's limits, such as reaction time, so that its mean scores match people's.

    `observed` has people's mean score at each game setting, and `games` the effective sample size of each
    mean. `play` simulates candidate players, for about `seconds` at the most. `params` are the limits to fit.
    """
    prior, cells, size = _Prior(params), range(len(observed)), len(params)
    effort = _Effort(seconds, len(cells))
    normals = iter(stats.norm.ppf(stats.qmc.Sobol(size, rng=seed).random(128).clip(0.005, 0.995)))
    point, covariance = np.zeros(size), np.eye(size)
    tried: _Tried = []

    def scores_of(pairs: list[tuple[dict[str, float], int]], episodes: int) -> np.ndarray:
        """Play (limits, game setting) pairs, and return scores shaped (candidate, setting, episode)."""
        episodes = effort.episodes(len(pairs) // len(cells), episodes)
        scores = play(pairs, episodes).reshape(-1, len(cells), episodes)
        if (~np.isfinite(scores)).mean(axis=(0, 2)).max() > 0.5:
            raise RunError("Most episodes gave no score at one of the playtest's values. A sweep shows why.")
        return scores

    for count, episodes in _ROUNDS:
        reach = np.linalg.cholesky(0.9 * covariance + 0.1 * np.eye(size))
        if count == 1:  # a lone candidate is the best point itself
            reach[:] = 0
        points = [np.clip(point + reach @ next(normals), -_FURTHEST, _FURTHEST) for _ in range(count)]
        scores = scores_of([(prior.limits(near), cell) for near in points for cell in cells], episodes)
        tried += zip(points, scores, strict=True)
        # The surface is about as sure as the mean of one check, or less where time cut the episodes short.
        played = sum(each.shape[1] for _, each in tried)
        sureness = _CHECK_EPISODES if math.isinf(seconds) else min(played // 4, _CHECK_EPISODES)
        surfaces = _Surfaces(tried, observed, games, sureness)
        point, covariance = surfaces.likeliest(point, cells)

    checked = scores_of([(prior.limits(point), cell) for cell in cells], _CHECK_EPISODES)[0]
    means = np.nanmean(checked, axis=1)
    left_out = np.full(len(cells), np.nan)
    if len(cells) > 1:
        folds = [[cell for cell in cells if cell % _FOLDS != fold] for fold in range(min(_FOLDS, len(cells)))]
        others = [prior.limits(surfaces.likeliest(np.zeros(size), kept)[0]) for kept in folds]
        left_out = np.nanmean(scores_of([(others[c % _FOLDS], c) for c in cells], _CHECK_EPISODES)[0], axis=1)

    spread = np.sqrt(np.diag(prior.cholesky @ covariance @ prior.cholesky.T))
    lows, highs = (prior.limits(point, z * spread) for z in stats.norm.interval(0.95))
    misses = surfaces.misses(surfaces.scale.level(means).tolist(), cells)
    # These means have their own sampling error, beside that of the playtest and of the surface.
    misses *= np.sqrt((1 / games + 1 / sureness) / (1 / games + 1 / sureness + 1 / checked.shape[1]))
    return Fit(
        limits=prior.limits(point),
        intervals={name: (lows[name], highs[name]) for name in lows},
        narrowed=dict(zip(lows, (spread / np.linalg.norm(prior.cholesky, axis=1)).tolist(), strict=True)),
        means=means,
        left_out=left_out,
        fits=bool(stats.chi2.sf((misses**2).sum(), len(cells)) > _SIGNIFICANCE),
        informed=bool(np.linalg.eigvalsh(covariance).min() < 0.75) and _players_differ(tried),
    )


def _players_differ(tried: _Tried) -> bool:
    """Return whether the candidate players' scores differ by more than sampling error (Kruskal-Wallis)."""
    by_cell = zip(*(scores for _, scores in tried), strict=True)
    varied = [groups for groups in by_cell if np.nanstd(np.concatenate(groups)) > 0]
    scored = [[row[~np.isnan(row)] for row in groups if np.isfinite(row).any()] for groups in varied]
    p_values = [stats.kruskal(*groups).pvalue for groups in scored]
    return bool(varied) and bool(stats.combine_pvalues(np.clip(p_values, 1e-300, 1)).pvalue < _SIGNIFICANCE)
