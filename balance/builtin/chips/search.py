"""Finding the shortest solution of a Chips level, ignoring random hazards and the computer's helper."""

from collections import deque

import numpy as np

from balance.builtin.levels import Rows

MAX_CHIPS = 16  # the search doubles with each

Spot = tuple[int, int]


def shortest(rows: Rows) -> list[Spot] | None:
    """Return the tiles of a shortest solution, or None. It orders the chips by Held and Karp's method."""
    tiles = {(x, y): tile for y, row in enumerate(rows) for x, tile in enumerate(row)}
    start, chips, exits = ([spot for spot in tiles if tiles[spot] == mark] for mark in "1ce")

    def way_out(spot: Spot, barred: str) -> list[Spot] | None:
        ways = _shortest_ways(tiles, spot, barred)
        return min((ways[exit_spot] for exit_spot in exits if exit_spot in ways), key=len, default=None)

    solutions = [way_out(start[0], "#fws" if chips else "#fw")]
    legs = [_shortest_ways(tiles, spot, "#fwse") for spot in (*chips, *start)]
    if chips and all(chip in legs[-1] for chip in chips):
        endings = [way_out(chip, "#fw") for chip in chips]
        lengths = np.array([[len(ways[chip]) for chip in chips] for ways in legs], float)
        order = _tour(lengths, np.array([np.inf if way is None else len(way) for way in endings]))
        if (ending := endings[order[-1]]) is not None:
            hops = zip([-1, *order], order, strict=False)
            solutions.append([spot for here, to in hops for spot in legs[here][chips[to]]] + ending)
    best = min((way for way in solutions if way is not None), key=len, default=None)
    return None if best is None else [*start, *best]


def _shortest_ways(tiles: dict[Spot, str], start: Spot, barred: str) -> dict[Spot, list[Spot]]:
    """Return, for each tile that can be reached, the tiles stepped on to get there."""
    ways: dict[Spot, list[Spot]] = {start: []}
    waiting = deque([start])
    while waiting:
        x, y = here = waiting.popleft()
        for spot in ((x, y - 1), (x + 1, y), (x, y + 1), (x - 1, y)):
            if spot not in ways and tiles.get(spot, "#") not in barred:
                ways[spot] = [*ways[here], spot]
                waiting.append(spot)
    return ways


def _tour(lengths: np.ndarray, endings: np.ndarray) -> list[int]:
    """Return the order of collecting the chips that makes the shortest walk from the start to the exit.

    `lengths[i, j]` is the distance from chip i to chip j, with a last row for the start. `endings[i]` is the
    distance from chip i to the exit.
    """
    count = len(endings)
    held = np.arange(2**count)
    cost = np.full((len(held), count), np.inf)  # by the chips held, and the last of them
    cost[2 ** np.arange(count), np.arange(count)] = lengths[-1]
    for size in range(2, count + 1):
        of_size = held[np.bitwise_count(held) == size]
        for last in range(count):
            with_last = of_size[of_size >> last & 1 == 1]
            cost[with_last, last] = (cost[with_last ^ 1 << last] + lengths[:-1, last]).min(axis=1)
    order: list[int] = []
    left, onward = int(held[-1]), endings if np.isfinite(endings).any() else np.zeros(count)
    while left:
        order.insert(0, int((cost[left] + onward).argmin()))
        left, onward = left ^ 1 << order[0], lengths[:-1, order[0]]
    return order
