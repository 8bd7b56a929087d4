"""The way through the places that episodes have reached, along which an explorer is paid for progress.

Every step that any candidate plays links two places. Progress is coming nearer to the deepest place of the
last stage, and within that stage also getting further from the start.
"""

import numpy as np
from scipy.sparse import coo_array, csgraph

from balance.game.places import NOWHERE, stage_of

_MOST_LINKS = 200_000
_LONGEST_MOVE = 2  # links; a fall or a shortcut counts for no more


class Route:
    """A graph of the places that episodes have been in, with a height for each that rises along the way."""

    def __init__(self) -> None:
        self._links: set[tuple[int, int]] = set()
        self._start = NOWHERE
        self._places, self._heights = np.array([NOWHERE]), np.zeros(1)
        self._counted = 0  # of the links, when the heights were found

    def add(self, moves: np.ndarray) -> None:
        """Take in some steps, as rows of the place before and the place after. The first ever is a start."""
        if self._start == NOWHERE:
            self._start = int(moves[0, 0])
        if len(self._links) < _MOST_LINKS:
            self._links.update(map(tuple, moves[moves[:, 0] != moves[:, 1]].tolist()))

    def progress(self, moves: np.ndarray) -> np.ndarray:
        """Return how many links further on each move led. The last axis is before, then after."""
        if len(self._links) > self._counted:
            self._find_heights()
        heights = self._heights[np.searchsorted(self._places, moves).clip(max=len(self._places) - 1)]
        return np.clip(heights[..., 1] - heights[..., 0], -_LONGEST_MOVE, _LONGEST_MOVE)

    def _find_heights(self) -> None:
        self._counted = len(self._links)
        self._places, ends = np.unique([(self._start, self._start), *self._links], return_inverse=True)
        graph = coo_array((np.ones(len(ends)), ends.T), shape=(len(self._places),) * 2).tocsr()
        is_last = stage_of(self._places) == stage_of(self._places).max()
        depths = np.nan_to_num(csgraph.dijkstra(graph, indices=ends[0, 0], unweighted=True), posinf=0)
        to_deepest = csgraph.dijkstra(graph.T, indices=np.argmax(depths * is_last), unweighted=True)
        to_deepest = np.minimum(to_deepest, to_deepest[np.isfinite(to_deepest)].max() + _LONGEST_MOVE)
        # By depth alone, a dead end would pay. By the deepest place alone, going past it would cost.
        beyond = np.maximum(depths - depths[is_last].min(), 0)
        self._heights = np.where(is_last, (beyond - to_deepest - to_deepest[is_last].max()) / 2, -to_deepest)
