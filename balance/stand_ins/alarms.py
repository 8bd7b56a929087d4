"""Callbacks that are due at given moments of a game's simulated time."""

import heapq
import itertools
import math
from collections.abc import Callable, Hashable


class Alarms:
    """A queue of callbacks due at simulated times, at most one for each key (`owner`).

    Callbacks that are due together run in the order in which they were set.
    """

    def __init__(self) -> None:
        self.next_due = math.inf  # in milliseconds
        self._heap: list[tuple[float, int, Hashable]] = []  # cancelled ones stay until they come to the top
        self._set: dict[Hashable, tuple[int, Callable[[], object]]] = {}
        self._numbers = itertools.count()

    def __contains__(self, owner: Hashable) -> bool:
        return owner in self._set

    def set(self, owner: Hashable, due: float, ring: Callable[[], object]) -> None:
        """Schedule the callback `ring` for time `due`, replacing any under the key `owner`.

        A `due` of infinity only cancels the earlier callback.
        """
        self._set.pop(owner, None)
        if due < math.inf:
            number = next(self._numbers)
            self._set[owner] = number, ring
            heapq.heappush(self._heap, (due, number, owner))
        self._find_next()

    def cancel(self, owner: Hashable) -> None:
        """Remove the callback that is scheduled under the key `owner`, if there is one."""
        if self._set.pop(owner, None):
            self._find_next()

    def ring_next(self) -> None:
        """Remove the earliest alarm, and call its callback."""
        _, ring = self._set.pop(heapq.heappop(self._heap)[2])
        self._find_next()
        ring()

    def _find_next(self) -> None:
        heap = self._heap
        while heap and self._set.get(heap[0][2], (None,))[0] != heap[0][1]:
            heapq.heappop(heap)
        self.next_due = heap[0][0] if heap else math.inf
