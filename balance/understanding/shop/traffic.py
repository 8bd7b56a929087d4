"""Where a game's enemies go, and which free site is best placed for them."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

import numpy as np

from balance.hosts.frame import Call, Thing

# Where a thing may be put: near most of the enemies' way, where they will come straight at it, or last on it.
PLACINGS = BY_PATH, IN_LINE, AT_BACK = "by the path", "in line", "at the back"
Feet = dict[Call, list[complex]]
Move = tuple[Call, complex, complex]  # what moved, where to, and by how much
_LEAST_MOVE = 0.9  # pixels
# Shares of the window's longer side:
_LONGEST_MOVE, _LARGEST_THING, _SQUARE, _REACH, _LANE = 0.08, 0.25, 0.03, 0.11, 0.04


def foot_of(thing: Thing) -> complex:
    """Return the middle of a thing's lower edge. Tall and short things in one lane share its height."""
    return complex(thing.x + thing.width / 2, thing.y + thing.height)


def feet_of(things: Iterable[Thing], side: int, calls: Container[Call] | None = None) -> Feet:
    """Return where each small picture stands, by the call that draws it. `calls` picks some of them."""
    feet = defaultdict(list)
    for thing in things:
        is_picked = calls is None or thing.call in calls
        if is_picked and thing.colour and max(thing.width, thing.height) < _LARGEST_THING * side:
            feet[thing.call].append(foot_of(thing))
    return feet


def moves(before: Feet, now: Feet, side: int) -> list[Move]:
    """Return the call, the place and the movement of each thing that has moved a little."""
    found = []
    for call, feet in now.items():
        earlier = set(before.get(call, ()))
        if left := earlier.difference(feet):
            for foot in set(feet) - earlier:
                move = min((foot - other for other in left), key=abs)
                found += [(call, foot, move)] if _LEAST_MOVE < abs(move) < _LONGEST_MOVE * side else []
    return sorted(found, key=lambda each: (each[0], each[1].real, each[1].imag))


def summed(moved: Sequence[Move], side: int) -> tuple[tuple[float, ...], ...]:
    """Return rows of x, y, heading across and down, and share of the moves, for each square that has any."""
    squares = defaultdict(list)
    for _, foot, move in moved:
        squares[foot.real // (_SQUARE * side), foot.imag // (_SQUARE * side)].append((foot, move / abs(move)))
    rows = []
    for each in squares.values():
        foot, heading = np.mean(each, axis=0).tolist()
        row = foot.real, foot.imag, heading.real, heading.imag, len(each) / len(moved)
        rows.append(tuple(round(number, 4) for number in row))
    return tuple(rows)


def worth(placing: str, feet: np.ndarray, traffic: np.ndarray, built: np.ndarray, side: int) -> np.ndarray:
    """Return how good each of `feet` is for a thing. `traffic` is as from `summed`; places are complex.

    Traffic counts for less where the things at `built` reach it already.
    """
    places, headings = traffic[:, 0] + 1j * traffic[:, 1], traffic[:, 2] + 1j * traffic[:, 3]
    if placing == AT_BACK:
        return np.asarray((feet * np.conj(headings @ traffic[:, 4])).real)

    def reach(points: np.ndarray) -> np.ndarray:
        offsets = points[:, None] - places
        if placing == BY_PATH:
            return np.asarray(1 / (1 + (abs(offsets) / (_REACH * side)) ** 4))
        seen = offsets * np.conj(headings) / (abs(headings) + 1e-9)  # ahead, and to the side
        return np.asarray((seen.real > 0) / (1 + (seen.imag / (_LANE * side)) ** 4))

    return np.asarray(reach(feet) @ (traffic[:, 4] / (1 + reach(built).sum(axis=0)) ** 2))
