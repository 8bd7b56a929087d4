"""Fitting a player's limits to mean scores.

A few means cannot fix six limits, so the fit is Bayesian: the likeliest player, given a wide prior round the
presets. Candidates are played in rounds that close in on the data, and a smooth surface through their scores
stands in for the game while the optimiser works.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import integrate, interpolate, optimize, stats

from balance.players import limits, player

# Of each limit's logarithm: the spread that is its own, beside the skill that moves all of them together.
_OWN_SPREAD = np.array([0.2, 0.35, 0.2, 0.8, 0.2, 0.5])
_FURTHEST = 4.5  # standard deviations of the prior
_ROUNDS = ((32, 6), (32, 10), (24, 24), (1, 300), (1, 300))  # candidates, and episodes of each in each cell
_CHECK_EPISODES = 300
_USUAL_CELLS = 4  # more cells share the same work
_FOLDS = 5
_BENDS, _BEND_LENGTH = 0.4, 2.5  # of the surface: its departure from a plane, and over what distance
_MISFIT = 0.01

Play = Callable[
    [Sequence[tuple[dict[str, float], int]], int], np.ndarray
]  # (limits, cell)s, episodes -> scores


@dataclass(frozen=True)
class Fit:
    limits: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    narrowed: dict[str, float]  # each interval's width, as a share of the prior's
    means: np.ndarray  # by cell, on seeds that the fit did not see
    left_out: np.ndarray  # by cell, of a player fitted without it; NaN if there is no other cell
    fits: bool
    informed: bool  # whether the data moved the prior at all


class _Prior:
    """Players as points whose coordinates are independent and standard normal."""

    def __init__(self) -> None:
        expert, self._centre, novice = (
            np.log(list(limits.of_player(player.load(name).limits).values())) for name in player.PRESETS[1:]
        )
        skill = 0.6 * (novice - expert)
        self.shape = np.linalg.cholesky(np.outer(skill, skill) + np.diag(_OWN_SPREAD**2))

    def limits(self, point: np.ndarray, shift: np.ndarray | float = 0.0) -> dict[str, float]:
        values = np.exp(self._centre + self.shape @ point + shift)
        return {
            limit.name: float(f"{np.clip(value, limit.low, limit.high):.3g}")
            for limit, value in zip(limits.LIMITS, values, strict=True)
        }


class _Scale:
    """Measures mean scores in units of one episode's luck, which the simulations show.

    Where scores are geometric that is a logarithm, and where they are bounded it stretches the ends.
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
        """As `level`, but straight around those levels, so that the noise of few episodes adds no bias."""
        mean, spread = (np.interp(around, self._level, table) for table in (self._grid, self._spread))
        return around + (means - mean) / spread

    def surprise(self, observed: float) -> Callable[[float], float]:
        """From a level to the signed root of the quasi-likelihood deviance of one episode."""
        area = integrate.cumulative_trapezoid(
            (self._grid - observed) / self._spread**2, self._grid, initial=0
        )
        roots = np.sign(self._grid - observed) * np.sqrt(2 * (area - area.min()))
        return lambda level: float(np.interp(level, self._level, roots))


class _Surfaces:
    """Each cell's level as a function of the player: a plane with gentle bends."""

    def __init__(
        self, tried: list[tuple[np.ndarray, np.ndarray]], observed: np.ndarray, games: np.ndarray
    ) -> None:
        """`tried` has each candidate's point, and its scores by cell and episode."""
        points = np.array([point for point, _ in tried])
        masked = [np.ma.masked_invalid(scores) for _, scores in tried]
        counts = np.array([scores.count(axis=1) for scores in masked])
        means = np.array([scores.mean(axis=1).filled(np.nan) for scores in masked])
        variances = np.array([scores.var(axis=1, ddof=1).filled(0) for scores in masked])
        self.scale = _Scale(means.ravel(), variances.ravel(), observed)
        self._surprises = [self.scale.surprise(mean) for mean in observed]
        self._weights = (1 / games + 1 / _CHECK_EPISODES) ** -0.5  # the surface has luck in it too
        self._surfaces = [
            self._surface(points[count > 0], mean[count > 0], count[count > 0])
            for mean, count in zip(means.T, counts.T, strict=True)
        ]

    def _surface(
        self, points: np.ndarray, means: np.ndarray, counts: np.ndarray
    ) -> Callable[..., np.ndarray]:
        levels = self.scale.level(means)
        smoothing = 1 / counts / max(_BENDS * levels.std(), 1e-3) ** 2
        for _ in range(3):
            surface = interpolate.RBFInterpolator(
                points,
                levels,
                smoothing=smoothing,
                kernel="gaussian",
                epsilon=0.5**0.5 / _BEND_LENGTH,
                degree=1,
            )
            raw = self.scale.level(means)
            levels = np.clip(self.scale.linearised(means, surface(points)), raw - 0.5, raw + 0.5)
        return surface

    def misses(self, levels: Sequence[float], cells: Sequence[int]) -> np.ndarray:
        """How far those levels are from the playtest, in standard errors."""
        return np.array(
            [self._weights[c] * self._surprises[c](at) for at, c in zip(levels, cells, strict=True)]
        )

    def likeliest(self, start: np.ndarray, cells: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The point, and the covariance round it."""

        def residuals(point: np.ndarray) -> np.ndarray:
            return np.append(self.misses([self._surfaces[c](point[None])[0] for c in cells], cells), point)

        found = optimize.least_squares(residuals, start, bounds=(-_FURTHEST, _FURTHEST), ftol=1e-4)
        return found.x, np.linalg.inv(found.jac.T @ found.jac)


def fit(play: Play, observed: np.ndarray, games: np.ndarray, seed: int) -> Fit:
    """`observed` has each cell's mean score, and `games` how many independent games that is worth."""
    prior, cells, size = _Prior(), range(len(observed)), len(limits.LIMITS)
    sampler = stats.qmc.Sobol(size, rng=seed)
    normals = iter(stats.norm.ppf(sampler.random(128).clip(0.005, 0.995)))
    point, covariance = np.zeros(size), np.eye(size)
    tried: list[tuple[np.ndarray, np.ndarray]] = []

    def shared(episodes: int) -> int:
        return max(round(episodes * min(_USUAL_CELLS / len(cells), 1)), 3)

    for count, episodes in _ROUNDS:
        reach = np.linalg.cholesky(0.9 * covariance + 0.1 * np.eye(size)) * (count > 1)
        points = [np.clip(point + reach @ next(normals), -_FURTHEST, _FURTHEST) for _ in range(count)]
        scores = play([(prior.limits(one), cell) for one in points for cell in cells], shared(episodes))
        tried += zip(points, scores.reshape(count, len(cells), -1), strict=True)
        surfaces = _Surfaces(tried, observed, games)
        point, covariance = surfaces.likeliest(point, cells)

    means = np.nanmean(play([(prior.limits(point), cell) for cell in cells], shared(_CHECK_EPISODES)), axis=1)
    left_out = np.full(len(cells), np.nan)
    if len(cells) > 1:
        folds = [[cell for cell in cells if cell % _FOLDS != fold] for fold in range(min(_FOLDS, len(cells)))]
        others = [prior.limits(surfaces.likeliest(np.zeros(size), kept)[0]) for kept in folds]
        left_out = np.nanmean(play([(others[c % _FOLDS], c) for c in cells], shared(_CHECK_EPISODES)), axis=1)

    spread = np.sqrt(np.diag(prior.shape @ covariance @ prior.shape.T))
    lows, highs = (prior.limits(point, sign * 1.96 * spread) for sign in (-1, 1))
    misses = surfaces.misses(surfaces.scale.level(means).tolist(), cells)
    return Fit(
        limits=prior.limits(point),
        intervals={name: (lows[name], highs[name]) for name in lows},
        narrowed=dict(zip(lows, (spread / np.linalg.norm(prior.shape, axis=1)).tolist(), strict=True)),
        means=means,
        left_out=left_out,
        fits=bool(stats.chi2.sf((misses**2).sum(), len(cells)) > _MISFIT),
        informed=bool(np.linalg.eigvalsh(covariance).min() < 0.75) and _players_differ(tried),
    )


def _players_differ(tried: list[tuple[np.ndarray, np.ndarray]]) -> bool:
    """Beyond luck, which alone can tilt a surface."""
    by_cell = zip(*(scores for _, scores in tried), strict=True)
    varied = [groups for groups in by_cell if np.nanstd(np.concatenate(groups)) > 0]
    chances = [
        stats.kruskal(*(row[~np.isnan(row)] for row in groups if np.isfinite(row).any())).pvalue
        for groups in varied
    ]
    return bool(varied) and bool(stats.combine_pvalues(np.clip(chances, 1e-300, 1)).pvalue < _MISFIT)
