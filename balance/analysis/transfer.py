"""Harel et al.'s measures of continual learning. Leading axes, such as seeds, are kept."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from balance.analysis import summary


def by_group(success: np.ndarray, holds: np.ndarray) -> np.ndarray:
    """Average (..., scene) success over each group, giving (..., group). `holds` is (scene, group)."""
    return success @ (holds / holds.sum(axis=0))


def overall(performance: np.ndarray) -> np.ndarray:
    """Return P(j) from p_i(j) as (..., j, i): the mean over all levels i after training on level j."""
    return performance.mean(axis=-1)


def forgetting(performance: np.ndarray) -> np.ndarray:
    """Return F_i = p_i(i) - p_i(m): the success lost on each level between its training and the very end."""
    return np.diagonal(performance, axis1=-2, axis2=-1) - performance[..., -1, :]


def forward_transfer(curves: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """Return (AUC - AUC_fresh) / (1 - AUC_fresh), from (..., level, point) success during training.

    It is NaN for a level on which a fresh agent left nothing to gain.
    """
    success, reference = curves.mean(axis=-1), fresh.mean(axis=-1)
    return (success - reference) / np.where(reference < 1, 1 - reference, np.nan)


class TransferMeans(TypedDict):
    """The measures that a transfer study returns, by level."""

    levels: list[list[str]]
    performance: list[list[float]]
    overall: list[float]
    forgetting: list[float]
    forward_transfer: list[float]
    patterns: dict[str, list[float]]


@dataclass(frozen=True)
class TransferScores:
    """The success rates of a transfer study. Each array's first axis is the training seed."""

    levels: list[list[str]]
    performance: np.ndarray  # p_i(j), by j and i
    curves: np.ndarray  # by level and point
    fresh: np.ndarray
    patterns: dict[str, np.ndarray]  # by the level just trained

    def means(self) -> TransferMeans:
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
