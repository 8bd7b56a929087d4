"""The way to the farthest place that any episode has reached, along which an explorer is paid for progress.

Every step that any candidate plays links two places. Progress is the fall in the number of links to the goal.
"""

import numpy as np
from scipy.sparse import coo_array, csgraph

from balance.game.places import NOWHERE, stage_of

_MOST_LINKS = 200_000
_LONGEST_MOVE = 2  # links; a fall or a shortcut counts for no more


class Route:
    """A graph of the places that episodes have been in. Its goal is the deepest place of the last stage."""

    def __init__(self) -> None:
        self._links: set[tuple[int, int]] = set()
        self._start = NOWHERE
        self._places, self._distances = np.array([NOWHERE]), np.zeros(1)
        self._counted = 0  # of the links, when the distances were found

    def add(self, moves: np.ndarray) -> None:
        """Take in some steps, as rows of the place before and the place after. The first ever is a start."""
        if self._start == NOWHERE:
            self._start = int(moves[0, 0])
        if len(self._links) < _MOST_LINKS:
            self._links.update(map(tuple, moves[moves[:, 0] != moves[:, 1]].tolist()))

    def progress(self, moves: np.ndarray) -> np.ndarray:
        """Return how many links nearer to the goal each move led. The last axis is before, then after."""
        if len(self._links) > self._counted:
            self._find_distances()
        distances = self._distances[np.searchsorted(self._places, moves).clip(max=len(self._places) - 1)]
        return np.clip(distances[..., 0] - distances[..., 1], -_LONGEST_MOVE, _LONGEST_MOVE)

    def _find_distances(self) -> None:
        self._counted = len(self._links)
        self._places, ends = np.unique([(self._start, self._start), *self._links], return_inverse=True)
        graph = coo_array((np.ones(len(ends)), ends.T), shape=(len(self._places),) * 2).tocsr()
        depths = csgraph.dijkstra(graph, indices=ends[0, 0], unweighted=True)
        goal = np.lexsort([np.nan_to_num(depths, posinf=-1), stage_of(self._places)])[-1]
        distances = csgraph.dijkstra(graph.T, indices=goal, unweighted=True)
        farthest = distances[np.isfinite(distances)].max()
        self._distances = np.minimum(distances, farthest + _LONGEST_MOVE)
