"""Working out where to click on a board whose cells are not drawn one by one."""

from collections.abc import Sequence

import numpy as np

from balance.hosts.frame import Box, Position, Thing
from balance.understanding import menus

_THIN, _LONG = 8, 48  # pixels; a ruled line is thinner than the first and longer than the second
_LEAST_PITCH = 16  # pixels from one cell to the next
_CHANCE = 0.2  # the highest accepted chance that a lattice fits by accident
_GRID = (12, 9)  # places across and down, where no lattice is found


def cells(things: Sequence[Thing], centres: Sequence[Position], size: tuple[int, int]) -> list[Box]:
    """Return a small box in each cell of a board, found from the grid lines among the drawn `things`.

    Without such lines, the grid is inferred from `centres`: the places where pieces appeared after clicks.
    """
    xs = sorted({round(t.x + t.width / 2) for t in things if t.width < _THIN and t.height > _LONG})
    ys = sorted({round(t.y + t.height / 2) for t in things if t.height < _THIN and t.width > _LONG})
    across, down = _between(xs, size[0]), _between(ys, size[1])
    if not (across and down):
        across, down = (_snapped({centre[axis] for centre in centres}, size[axis]) for axis in (0, 1))
    return [_box_at(x, y) for y in down for x in across]


def grid(size: tuple[int, int], taken: list[Box]) -> list[Box]:
    """Return small boxes spread evenly over the window, but for those on or beside a box in `taken`."""
    (width, height), (across, down) = size, _GRID
    with_gaps = [(x - 4, y - 4, w + 8, h + 8) for x, y, w, h in taken]
    xs = [(column + 0.5) * width / across for column in range(across)]
    boxes = [_box_at(x, (row + 0.5) * height / down) for row in range(down) for x in xs]
    return [box for box in boxes if not any(menus.contains(cell, box) for cell in with_gaps)]


def _box_at(x: float, y: float) -> Box:
    return x - 4, y - 4, 8, 8


def _between(lines: list[int], side: int) -> list[int]:
    """Return the middles of the cells between grid lines at these coordinates; empty if they are uneven.

    One more cell is added beyond each outer line, if it fits in a window that is `side` pixels long.
    """
    gaps = np.diff(lines)
    if not len(gaps):
        return []
    pitch = float(np.median(gaps))
    even_share = np.mean(abs(gaps - pitch) < 3)
    if pitch < _LEAST_PITCH or even_share < 0.7:
        return []
    middles = np.arange(lines[0] - pitch / 2, lines[-1] + pitch, pitch)
    return [round(middle) for middle in middles if pitch / 3 < middle < side - pitch / 3]


def _snapped(centres: set[int], side: int) -> list[int]:
    """Return the coordinates, from 0 to `side`, of the coarsest even grid that passes through `centres`."""
    offsets = np.array(sorted(centres)) - min(centres, default=0)
    if len(offsets) == 3 and abs(offsets[2] - 2 * offsets[1]) <= 1 and offsets[1] > side / 5:
        return sorted(centres)
    for pitch in range(side // 2, _LEAST_PITCH - 1, -1):
        is_no_chance = (4 / pitch) ** (len(offsets) - 1) < _CHANCE / side
        if is_no_chance and np.mean(abs(offsets - np.round(offsets / pitch) * pitch) <= 1.5) > 0.85:
            return list(range(min(centres) % pitch, side, pitch))
    return []
