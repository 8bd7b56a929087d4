"""Harel et al.'s measures of continual learning. Leading axes, such as seeds, are kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from balance.analysis import summary


def by_group(success: np.ndarray, holds: np.ndarray) -> np.ndarray:
    """Average (..., scene) success rates over each group of scenes, giving (..., group).

    `holds` is a boolean (scene, group) matrix of which scenes are in each group.
    """
    return success @ (holds / holds.sum(axis=0))


def overall(performance: np.ndarray) -> np.ndarray:
    """Return the mean success rate over all levels, as measured after training on each level.

    `performance` has the shape (..., level last trained on, level played).
    """
    return performance.mean(axis=-1)


def forgetting(performance: np.ndarray) -> np.ndarray:
    """Return the success lost on each level between the end of its training and the end of all training."""
    return np.diagonal(performance, axis1=-2, axis2=-1) - performance[..., -1, :]


def forward_transfer(curves: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """Return (AUC - AUC_fresh) / (1 - AUC_fresh), from (..., level, point) success during training.

    It is NaN for a level on which a fresh agent left nothing to gain.
    """
    success, reference = curves.mean(axis=-1), fresh.mean(axis=-1)
    return (success - reference) / np.where(reference < 1, 1 - reference, np.nan)


def mean_over_seeds(by_seed: np.ndarray, least: float) -> list[float]:
    """Return a measure's mean over seeds and the ends of its interval, all clipped to [`least`, 1]."""
    return np.clip(summary.mean_interval(by_seed), least, 1).tolist()


@dataclass(frozen=True)
class TransferScores:
    """Success rates of agents trained on one level after another. Arrays have the training seed first."""

    title: str
    steps: int  # of training on each level
    levels: list[list[str]]  # the names of each level's scenes
    performance: np.ndarray  # p_i(j), as (seed, j, i)
    curves: np.ndarray  # success on the level being learnt, as (seed, level, point)
    fresh: np.ndarray  # likewise, for an agent that learns each level alone
    patterns: dict[str, np.ndarray]  # success on each pattern's scenes, as (seed, level just trained)

    def by_seed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each seed's final overall success, forgetting, and forward transfer after level one."""
        with summary.quiet_about_nan():
            carried = np.nanmean(forward_transfer(self.curves, self.fresh)[:, 1:], axis=1)
        return overall(self.performance)[:, -1], forgetting(self.performance).mean(axis=1), carried

    def means(self) -> dict[str, Any]:
        """Return each measure's mean over the training seeds."""
        with summary.quiet_about_nan():
            return {
                "levels": self.levels,
                "performance": self.performance.mean(axis=0).T.tolist(),
                "overall": overall(self.performance).mean(axis=0).tolist(),
                "forgetting": forgetting(self.performance).mean(axis=0).tolist(),
                "forward_transfer": np.nanmean(forward_transfer(self.curves, self.fresh), axis=0).tolist(),
                "patterns": {name: success.mean(axis=0).tolist() for name, success in self.patterns.items()},
            }
