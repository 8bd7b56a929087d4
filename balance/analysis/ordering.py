"""Grouping scenes (short pieces of a game) into equal-sized levels, as in Harel et al.'s GHAIA benchmark."""

from collections.abc import Callable

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import distance

OBJECTIVES = ("smooth", "contrast", "coverage", "pacing")
_RESTARTS, _PASSES = 8, 30

Gains = Callable[[int], np.ndarray]  # of swapping one scene with each other
Swap = Callable[[int, int], None]  # told just before two scenes change places


def clusters(holds: np.ndarray, count: int) -> np.ndarray:
    """Cluster scenes by the design patterns that they share, and return each one's cluster, from 0.

    `holds` is a boolean (scene, pattern) matrix. Uses average linkage on Jaccard distances.
    """
    tree = hierarchy.linkage(distance.pdist(holds, "jaccard"), "average")
    return hierarchy.fcluster(tree, count, "maxclust") - 1


class Orderings:
    """Finds and rates ways to group scenes (short pieces of a game) into a sequence of levels.

    An ordering is an array of each scene's level number.
    """

    def __init__(self, holds: np.ndarray, levels: int) -> None:
        self._holds, self._levels = holds.astype(int), levels
        self.distances = distance.squareform(distance.pdist(holds, "jaccard"))
        self._even = np.arange(len(holds)) * levels // len(holds)
        sizes = np.bincount(self._even).astype(float)
        # Weights by which sums of distances between two levels' scenes become the means that are measured.
        pairs = sizes * (sizes - 1) * (sizes > 1).sum()
        within = np.diag(np.divide(1, pairs, np.zeros(levels), where=sizes > 1))
        between = (np.eye(levels, k=1) + np.eye(levels, k=-1)) / np.outer(sizes, sizes) / (2 * (levels - 1))
        self._weights = {"smooth": (within + between) / (1 + within.any()), "contrast": between}

    def at_random(self, random: np.random.Generator) -> np.ndarray:
        """Assign the scenes at random to levels of equal size, and return each scene's level number."""
        return random.permutation(self._even)

    def measure(self, objective: str, level: np.ndarray) -> float:
        """Rate an assignment of scenes to levels, by the design patterns that the scenes contain.

        "smooth" is the mean Jaccard distance between scenes in the same or adjacent levels; lower is better.
        "contrast" is that between adjacent levels only. "coverage" is the mean share of the patterns in a
        level.
        """
        if objective == "coverage":
            in_use = self._holds.any(axis=0)
            return float((self._counts(level)[:, in_use] > 0).mean()) if in_use.any() else 0.0
        return float((self.distances * self._weights[objective][level][:, level]).sum())

    def by_difficulty(self, difficulty: np.ndarray) -> np.ndarray:
        """Return each scene's level number, with the easiest scenes in the first level."""
        return self._even[np.argsort(np.argsort(difficulty, kind="stable"))]

    def best(self, objective: str, random: np.random.Generator) -> np.ndarray:
        """Return each scene's level number, optimised for `objective` by swaps from several random starts."""
        candidates = []
        for _ in range(_RESTARTS):
            level = self.at_random(random)
            is_coverage = objective == "coverage"
            gains, swap = self._covering(level) if is_coverage else self._spacing(objective, level)
            for _ in range(_PASSES):
                before = level.copy()
                for scene in random.permutation(len(level)).tolist():
                    gain = np.where(level == level[scene], 0, gains(scene))
                    if gain[other := int(gain.argmax())] > 1e-12:
                        swap(scene, other)
                        level[[scene, other]] = level[[other, scene]]
                if (level == before).all():
                    break
            candidates.append(level)
        pick = min if objective == "smooth" else max
        return pick(candidates, key=lambda level: self.measure(objective, level))

    def _counts(self, level: np.ndarray) -> np.ndarray:
        counts = np.zeros((self._levels, self._holds.shape[1]), int)
        np.add.at(counts, level, self._holds)
        return counts

    def _spacing(self, objective: str, level: np.ndarray) -> tuple[Gains, Swap]:
        weights = self._weights[objective] * (-1 if objective == "smooth" else 1)
        everyone = np.arange(len(level))
        worth = self.distances @ weights[level]  # of each scene, were it in each level

        def gains(scene: int) -> np.ndarray:
            home = level[scene]
            moved = worth[scene, level] - worth[scene, home] + worth[:, home] - worth[everyone, level]
            counted_twice = weights[home, home] + weights[level, level] - 2 * weights[home, level]
            return moved - self.distances[scene] * counted_twice

        def swap(scene: int, other: int) -> None:
            change = weights[level[other]] - weights[level[scene]]
            touched = np.flatnonzero(change)
            worth[:, touched] += np.outer(self.distances[scene] - self.distances[other], change[touched])

        return gains, swap

    def _covering(self, level: np.ndarray) -> tuple[Gains, Swap]:
        counts = self._counts(level)

        def gains(scene: int) -> np.ndarray:
            change, here, there = self._holds - self._holds[scene], counts[level[scene]], counts[level]
            gained_here = (here + change > 0).sum(axis=1) - (here > 0).sum()
            return gained_here + (there - change > 0).sum(axis=1) - (there > 0).sum(axis=1)

        def swap(scene: int, other: int) -> None:
            counts[level[scene]] += self._holds[other] - self._holds[scene]
            counts[level[other]] += self._holds[scene] - self._holds[other]

        return gains, swap
