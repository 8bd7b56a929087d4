"""Dealing scenes into levels of equal size, after the objectives of Harel et al.'s GHAIA benchmark."""

from collections.abc import Callable

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import distance

OBJECTIVES = ("smooth", "contrast", "coverage", "pacing")
_RESTARTS, _PASSES = 8, 30

Gains = Callable[[int], np.ndarray]  # of swapping one scene with each other
Swap = Callable[[int, int], None]  # told just before two scenes change places


def clusters(holds: np.ndarray, count: int) -> np.ndarray:
    """Each scene's cluster, from 0, by average linkage. Scenes that are alike may leave fewer."""
    return (
        hierarchy.fcluster(hierarchy.linkage(distance.pdist(holds, "jaccard"), "average"), count, "maxclust")
        - 1
    )


class Orderings:
    """An ordering is each scene's level."""

    def __init__(self, holds: np.ndarray, levels: int) -> None:
        self._holds, self._levels = holds.astype(int), levels
        self.distances = distance.squareform(distance.pdist(holds, "jaccard"))
        self._even = np.arange(len(holds)) * levels // len(holds)
        sizes = np.bincount(self._even).astype(float)
        # Weights by which sums of distances between two levels' scenes become the means that are measured.
        within = np.diag(
            np.divide(1, sizes * (sizes - 1) * (sizes > 1).sum(), np.zeros(levels), where=sizes > 1)
        )
        between = (np.eye(levels, k=1) + np.eye(levels, k=-1)) / np.outer(sizes, sizes) / (2 * (levels - 1))
        self._weights = {"smooth": (within + between) / (1 + within.any()), "contrast": between}

    def at_random(self, random: np.random.Generator) -> np.ndarray:
        return random.permutation(self._even)

    def measure(self, objective: str, level: np.ndarray) -> float:
        """`smooth`: the mean distance within levels and between neighbours, which should be low. `contrast`:
        that between neighbours. `coverage`: the share of the patterns in use that a level shows."""
        if objective == "coverage":
            return (
                float((self._counts(level)[:, self._holds.any(axis=0)] > 0).mean())
                if self._holds.any()
                else 0.0
            )
        return float((self.distances * self._weights[objective][level][:, level]).sum())

    def by_difficulty(self, difficulty: np.ndarray) -> np.ndarray:
        return self._even[np.argsort(np.argsort(difficulty, kind="stable"))]

    def best(self, objective: str, random: np.random.Generator) -> np.ndarray:
        """From several random starts, swap scenes until no swap helps."""
        found = []
        for _ in range(_RESTARTS):
            level = self.at_random(random)
            gains, swap = (
                self._covering(level) if objective == "coverage" else self._spacing(objective, level)
            )
            for _ in range(_PASSES):
                before = level.copy()
                for one in random.permutation(len(level)).tolist():
                    own = np.where(level == level[one], 0, gains(one))
                    if own[other := int(own.argmax())] > 1e-12:
                        swap(one, other)
                        level[[one, other]] = level[[other, one]]
                if (level == before).all():
                    break
            found.append(level)
        return (min if objective == "smooth" else max)(
            found, key=lambda level: self.measure(objective, level)
        )

    def _counts(self, level: np.ndarray) -> np.ndarray:
        counts = np.zeros((self._levels, self._holds.shape[1]), int)
        np.add.at(counts, level, self._holds)
        return counts

    def _spacing(self, objective: str, level: np.ndarray) -> tuple[Gains, Swap]:
        weights, everyone = (
            self._weights[objective] * (-1 if objective == "smooth" else 1),
            np.arange(len(level)),
        )
        worth = self.distances @ weights[level]  # of each scene, were it in each level

        def gains(one: int) -> np.ndarray:
            home = level[one]
            moved = worth[one, level] - worth[one, home] + worth[:, home] - worth[everyone, level]
            return moved - self.distances[one] * (
                weights[home, home] + weights[level, level] - 2 * weights[home, level]
            )

        def swap(one: int, other: int) -> None:
            change = weights[level[other]] - weights[level[one]]
            touched = np.flatnonzero(change)
            worth[:, touched] += np.outer(self.distances[one] - self.distances[other], change[touched])

        return gains, swap

    def _covering(self, level: np.ndarray) -> tuple[Gains, Swap]:
        counts = self._counts(level)

        def gains(one: int) -> np.ndarray:
            change, here, there = self._holds - self._holds[one], counts[level[one]], counts[level]
            return (
                (here + change > 0).sum(axis=1)
                - (here > 0).sum()
                + (there - change > 0).sum(axis=1)
                - (there > 0).sum(axis=1)
            )

        def swap(one: int, other: int) -> None:
            counts[level[one]] += self._holds[other] - self._holds[one]
            counts[level[other]] += self._holds[one] - self._holds[other]

        return gains, swap
