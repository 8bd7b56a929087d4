"""Harel et al.'s measures of continual learning. Leading axes, such as seeds, are kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from balance.analysis import summary


def by_group(success: np.ndarray, holds: np.ndarray) -> np.ndarray:
    """From (..., scene) to (..., group): the mean over each group's scenes. `holds` is (scene, group)."""
    return success @ (holds / holds.sum(axis=0))


def overall(performance: np.ndarray) -> np.ndarray:
    """P(j), from p_i(j) as (..., j, i): the mean over all levels i after training on level j."""
    return performance.mean(axis=-1)


def forgetting(performance: np.ndarray) -> np.ndarray:
    """F_i = p_i(i) - p_i(m): what was lost on each level between the end of its training and the very end."""
    return np.diagonal(performance, axis1=-2, axis2=-1) - performance[..., -1, :]


def forward_transfer(curves: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """(AUC - AUC_fresh) / (1 - AUC_fresh), from success while each level was trained, as (..., level, point).

    It is NaN for a level on which a fresh agent left nothing to gain.
    """
    own, reference = curves.mean(axis=-1), fresh.mean(axis=-1)
    return (own - reference) / np.where(reference < 1, 1 - reference, np.nan)


@dataclass(frozen=True)
class Evidence:
    """Success rates. Each array's first axis is the training seed."""

    levels: list[list[str]]
    performance: np.ndarray  # p_i(j), by j and i
    curves: np.ndarray  # by level and point
    fresh: np.ndarray
    patterns: dict[str, np.ndarray]  # by the level just trained

    def means(self) -> dict[str, Any]:
        with summary.quiet_about_nan():
            return {
                "levels": self.levels,
                "performance": self.performance.mean(axis=0).T.tolist(),
                "overall": overall(self.performance).mean(axis=0).tolist(),
                "forgetting": forgetting(self.performance).mean(axis=0).tolist(),
                "forward_transfer": np.nanmean(forward_transfer(self.curves, self.fresh), axis=0).tolist(),
                "patterns": {name: own.mean(axis=0).tolist() for name, own in self.patterns.items()},
            }
