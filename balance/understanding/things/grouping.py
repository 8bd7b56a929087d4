"""Joining the drawn units (see `rules.Unit`) that are really one thing in different poses or colours."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csgraph

from balance.hosts.frame import Thing
from balance.understanding.things.units import ThingsByUnit, Units, call_of

_MOST_COMPARED = 20  # things of a unit in one frame
_REACH, _LONE_REACH = 0.5, 4  # how far a thing may move as it changes pose, in its own lengths
_LEAST_SIZE_RATIO = 0.6


def groups_of(units: Units) -> list[list[int]]:
    """Return the units' indices, in groups that are each one thing in different poses or colours."""
    edges = np.array([*_pose_changes(units), *_alternative_colours(units)], int).reshape(-1, 2)
    graph = coo_array((np.ones(len(edges)), edges.T), shape=(len(units.all),) * 2)
    _, group_of = csgraph.connected_components(graph, connection="strong")
    return [np.flatnonzero(group_of == group).tolist() for group in np.unique(group_of)]


def _pose_changes(units: Units) -> Iterator[tuple[int, int]]:
    """Yield each pair of units where the second appeared in the first's place as the first vanished."""
    for game in units.games:
        for before, after in itertools.pairwise(game):
            gain = {u: len(after.get(u, ())) - len(before.get(u, ())) for u in before.keys() | after.keys()}
            fewer, more = [u for u in gain if gain[u] < 0], [u for u in gain if gain[u] > 0]
            for old, new in itertools.product(fewer, more):
                if gain[old] == -gain[new] and _takes_place_of(units, old, new, before, after):
                    yield old, new


def _takes_place_of(units: Units, old: int, new: int, before: ThingsByUnit, after: ThingsByUnit) -> bool:
    first, second = units.all[old], units.all[new]
    if first.owner != second.owner or not units.are_of_one_function(old, new):
        return False
    is_lone = len(before[old]) == len(after[new]) == 1 and first.site != second.site
    pairs = itertools.product(before[old][:_MOST_COMPARED], after[new][:_MOST_COMPARED])
    return any(_is_same_place(*pair, _LONE_REACH if is_lone else _REACH) for pair in pairs)


def _is_same_place(first: Thing, second: Thing, reach: float) -> bool:
    size, other_size = max(first.width, first.height), max(second.width, second.height)
    is_as_large = _LEAST_SIZE_RATIO * size <= other_size <= size / _LEAST_SIZE_RATIO
    return is_as_large and math.dist(first.centre, second.centre) <= reach * size


def _alternative_colours(units: Units) -> Iterator[tuple[int, int]]:
    """Yield each pair of units that one line of code draws, in colours that never share a game."""
    by_game = [{unit for frame in game for unit in frame} for game in units.games]
    calls = [call_of(unit) for unit in units.all]
    for first, second in itertools.permutations(range(len(calls)), 2):
        is_one_call = calls[first] == calls[second] and calls[first] not in units.ordered
        if is_one_call and not any({first, second} <= in_game for in_game in by_game):
            yield first, second
