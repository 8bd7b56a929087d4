"""Finding the objects of each kind that are nearest the player's avatar, and encoding them for the agent.

These loops are compiled, since in Python they would take longer than most games' own frames. A table of boxes
has a row for each object, in the order of drawing: its bounding box, and then its kind.
"""

import math
from typing import NamedTuple

import numpy as np

from balance.jit import kernel, long_rule

X, Y, W, H, VX, VY = range(6)  # a box's centre, half its width and height, and its velocity a second
HEADING_X, HEADING_Y, IS_VISIBLE, TOP_VX, TOP_VY, INDEX = range(6, 12)  # further columns of the avatar
FACING_X, FACING_Y = 12, 13  # and the way that it points, which is to the right unless it turns
DISTANCE, ORDER = 6, 7  # and of a thing: squared, from the avatar; its place among those of its kind
KIND = 4  # in a table of boxes
COUNT, LISTED = 0, 1
SLOTS, VARIES_IN_SIZE = 0, 1
SPARE = 2  # things beyond the nearest, which may block the way or be nearest by the time of a forecast
MANY = 3  # slots; a kind with so many is also counted, and the free space round the avatar is measured
AVATAR_NUMBERS = 11
_POSE_REACH, _POSE_RATIO = 4.0, 1.6  # how far a new pose may be, in half sizes, and how much larger
_FARTHEST_MOVE = 0.15  # of the window's side in a frame; anything further off is another thing


class View(NamedTuple):
    """What an agent knows of one moment: its avatar, the nearest objects of each kind, and the level."""

    avatar: np.ndarray  # its columns. The heading is that of its last move, since it may move only at times
    things: np.ndarray  # (kind, nearest first, column)
    counts: np.ndarray  # (kind, COUNT or LISTED): how many there are, and how many rows they have in `things`
    squares: np.ndarray  # the map; see `level_map`
    drift: np.ndarray  # across and down: how far a forecast has moved the map
    shown: np.ndarray  # the readings, and the board or the places to click, already encoded

    @property
    def nearest(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The avatar, things and counts, as compiled loops take them."""
        return self[:3]

    def copy(self) -> "View":
        """Return a view with copies of these arrays."""
        return View(*(array.copy() for array in self))

    def keep_nearest(self, count: int) -> None:
        """Unlist all but this many objects, of any kinds."""
        kinds, rows = np.nonzero(np.arange(self.things.shape[1]) < self.counts[:, LISTED, None])
        nearest = np.argsort(self.things[kinds, rows, DISTANCE], kind="stable")[:count]
        self.counts[:, LISTED] = np.bincount(kinds[nearest], minlength=len(self.counts))

    def listed(self, kind: int) -> np.ndarray:
        """Return the bounding boxes and velocities of the objects of one kind nearest to the avatar."""
        return self.things[kind, : self.counts[kind, LISTED], : VY + 1]


def empty_view(slots: list[int], map_shape: tuple[int, int] = (0, 0), shown: int = 0) -> View:
    """Return zeroed arrays with room for the avatar and the nearest `slots[k]` objects of each kind k."""
    things = np.zeros((len(slots), max(slots) + SPARE, ORDER + 1))
    avatar, counts = np.eye(FACING_Y + 1)[FACING_X].copy(), np.zeros((len(slots), 2), np.int64)
    return View(
        avatar, things, counts, np.zeros(map_shape, np.uint8), np.zeros(2), np.zeros(shown, np.float32)
    )


@long_rule
def _row_of(boxes: np.ndarray, kind: int, index: int) -> int:
    """Return the row in `boxes` of the `index`-th object of a kind (from the end if negative); -1 if none."""
    rows = range(len(boxes)) if index >= 0 else range(len(boxes) - 1, -1, -1)
    to_pass = index if index >= 0 else -1 - index
    for row in rows:
        if boxes[row, KIND] == kind:
            if to_pass == 0:
                return row
            to_pass -= 1
    return -1


@long_rule
def _mismatch(box: np.ndarray, avatar: np.ndarray, last: np.ndarray) -> int:
    """Return how unlikely `box` is to be the player's avatar, from 0 to 3.

    The avatar is expected to keep its size, and to move to where no object of its kind was in `last`. This
    tells a ship from its shots, and a snake's head from its body.
    """
    was_there = False
    for other in last:
        was_there |= other[KIND] == box[KIND] and other[X] == box[X] and other[Y] == box[Y]
    return 2 * (box[W] != avatar[W] or box[H] != avatar[H]) + was_there


@long_rule
def _set_velocity(thing: np.ndarray, before: np.ndarray, row: int, seconds: float, side: float) -> None:
    if row < 0:
        return
    dx, dy = thing[X] - before[row, X], thing[Y] - before[row, Y]
    if abs(dx) + abs(dy) <= _FARTHEST_MOVE * side:
        thing[VX], thing[VY] = dx / seconds, dy / seconds


@long_rule
def _earlier_row(thing: np.ndarray, kind: int, before: np.ndarray) -> int:
    """Return an object's row in the previous frame's boxes, matched by drawing order or else by nearness."""
    row = _row_of(before, kind, int(thing[ORDER]))
    if row >= 0:
        across, down = abs(thing[X] - before[row, X]), abs(thing[Y] - before[row, Y])
        if 2 * across <= thing[W] and 2 * down <= thing[H]:
            return row
    nearest, least = -1, math.inf
    for row in range(len(before)):
        was = before[row]
        mismatch = abs(thing[X] - was[X]) + abs(thing[Y] - was[Y])
        mismatch += 2 * (abs(thing[W] - was[W]) + abs(thing[H] - was[H]))
        if was[KIND] == kind and mismatch < least:
            nearest, least = row, mismatch
    return nearest


@long_rule
def _adopt(boxes: np.ndarray, avatar: np.ndarray, kind: int, unknown: int) -> None:
    """If the avatar is missing, take an unknown thing of its size and place for a pose that is new."""
    if kind < 0 or _row_of(boxes, kind, 0) >= 0:
        return
    size = max(avatar[W], avatar[H])
    for box in boxes:
        is_there = max(abs(box[X] - avatar[X]), abs(box[Y] - avatar[Y])) <= _POSE_REACH * size
        if (
            box[KIND] == unknown
            and is_there
            and size / _POSE_RATIO <= max(box[W], box[H]) <= size * _POSE_RATIO
        ):
            box[KIND] = kind
            return


@long_rule
def _follow_avatar(
    avatar: np.ndarray, kind: int, may_change_ends: bool, now: np.ndarray, last: np.ndarray
) -> int:
    """Find the avatar among this frame's boxes, update its position, and return its row; -1 if absent."""
    index = int(avatar[INDEX])
    row, other_end = _row_of(now, kind, index), _row_of(now, kind, -1 - index)
    has_choice = may_change_ends and row != other_end
    if has_choice and _mismatch(now[other_end], avatar, last) < _mismatch(now[row], avatar, last):
        row, avatar[INDEX] = other_end, -1 - index
    if row >= 0:
        dx, dy = now[row, X] - avatar[X], now[row, Y] - avatar[Y]
        if (dx or dy) and len(last):
            avatar[HEADING_X], avatar[HEADING_Y] = dx / math.hypot(dx, dy), dy / math.hypot(dx, dy)
        for column in range(H + 1):
            avatar[column] = now[row, column]
    return row


@long_rule
def _insert(nearest: np.ndarray, listed: int, box: np.ndarray, distance: float, order: int) -> None:
    """Insert a box into `nearest`, which is sorted by distance. If it is full, the farthest is dropped."""
    at = listed
    while at > 0 and nearest[at - 1, DISTANCE] > distance:
        at -= 1
        for column in range(ORDER + 1 if at + 1 < len(nearest) else 0):
            nearest[at + 1, column] = nearest[at, column]
    if at < len(nearest):
        for column in range(H + 1):
            nearest[at, column] = box[column]
        nearest[at, VX] = nearest[at, VY] = 0.0
        nearest[at, DISTANCE], nearest[at, ORDER] = distance, order


@kernel
def update(
    avatar: np.ndarray,
    things: np.ndarray,
    counts: np.ndarray,
    now: np.ndarray,
    before: np.ndarray,
    last: np.ndarray,
    avatar_kind: int,
    may_change_ends: bool,
    seconds: float,
    side: float,
) -> None:
    """Update the positions and velocities of the avatar and its nearest objects, in place, from drawn boxes.

    `now` has this frame's boxes, `before` those of `seconds` earlier, and `last` those of the previous call.
    With `may_change_ends`, the avatar may be drawn first or last of its kind. `avatar_kind` is -1 for none.
    """
    _adopt(before, avatar, avatar_kind, len(things) - 1)
    _adopt(now, avatar, avatar_kind, len(things) - 1)
    own_row = _follow_avatar(avatar, avatar_kind, may_change_ends, now, last)
    avatar[IS_VISIBLE], avatar[VX], avatar[VY] = own_row >= 0 or avatar_kind < 0, 0.0, 0.0
    if own_row >= 0:
        _set_velocity(avatar, before, _row_of(before, avatar_kind, int(avatar[INDEX])), seconds, side)
        avatar[TOP_VX] = max(avatar[TOP_VX], abs(avatar[VX]))
        avatar[TOP_VY] = max(avatar[TOP_VY], abs(avatar[VY]))
    for kind in range(len(things)):
        nearest, count, order = things[kind], 0, 0
        for row in range(len(now)):
            box = now[row]
            if box[KIND] == kind and row != own_row:
                across, down = abs(box[X] - avatar[X]) - box[W], abs(box[Y] - avatar[Y]) - box[H]
                distance = max(across, 0.0) ** 2 + max(down, 0.0) ** 2
                _insert(nearest, min(count, len(nearest)), box, distance, order)
                count += 1
            order += box[KIND] == kind
        counts[kind, COUNT], counts[kind, LISTED] = count, min(count, len(nearest))
        for thing in nearest[:count]:
            _set_velocity(thing, before, _earlier_row(thing, kind, before), seconds, side)


@long_rule
def _offsets(thing: np.ndarray, avatar: np.ndarray) -> tuple[float, float, float, float, float]:
    """Return where an object is relative to the avatar, as (squared distance, dy, dx, x gap, y gap).

    `dy` and `dx` are measured between their centres, and the others between their edges.
    """
    dx, dy = thing[X] - avatar[X], thing[Y] - avatar[Y]
    across, down = abs(dx) - thing[W] - avatar[W], abs(dy) - thing[H] - avatar[H]
    return max(across, 0.0) ** 2 + max(down, 0.0) ** 2, dy, dx, across, down


@long_rule
def _put_free_space(out: np.ndarray, things: np.ndarray, avatar: np.ndarray, far: float) -> None:
    """Write the free distance from the avatar to the nearest thing on its left, right, top and bottom."""
    for way in range(4):
        out[way] = far
    for thing in things:
        _, dy, dx, across, down = _offsets(thing, avatar)
        if down < 0 and across >= down:
            out[0 + (dx >= 0)] = min(out[0 + (dx >= 0)], across)
        elif across < 0:
            out[2 + (dy >= 0)] = min(out[2 + (dy >= 0)], down)


@long_rule
def _put_nearest(out: np.ndarray, things: np.ndarray, avatar: np.ndarray, slots: int, has_size: int) -> None:
    for at in range(len(things)):
        thing, offsets, rank = things[at], _offsets(things[at], avatar), 0
        for other in range(len(things)):
            others = _offsets(things[other], avatar)
            rank += others < offsets or (others == offsets and other < at)
        if rank < slots:
            slot = out[rank * (7 + has_size) :]
            slot[0], slot[5], slot[6] = 1.0, thing[VX], thing[VY]
            _, slot[1], slot[2], slot[3], slot[4] = offsets
            if has_size:
                slot[7] = math.log((thing[W] * thing[H] + 1) / (avatar[W] * avatar[H] + 1)) / 2


@kernel
def encode(
    out: np.ndarray,
    avatar: np.ndarray,
    things: np.ndarray,
    counts: np.ndarray,
    layout: np.ndarray,
    scales: np.ndarray,
    action: int,
    actions: int,
    width: float,
    height: float,
) -> None:
    """Write the observation of the avatar, the held action and the nearest objects into the zeroed `out`.

    For each kind of object, `layout` says how many are observed and whether their size is included.
    """
    x, y, w, h = avatar[X], avatar[Y], avatar[W], avatar[H]
    out[0], out[1], out[2], out[3] = 4 * x / width - 2, 4 * y / height - 2, avatar[VX], avatar[VY]
    out[4], out[5] = avatar[HEADING_X], avatar[HEADING_Y]
    out[6], out[7], out[8], out[9] = x - w, width - x - w, y - h, height - y - h
    out[10], out[AVATAR_NUMBERS + action] = avatar[IS_VISIBLE], 1.0
    at = AVATAR_NUMBERS + actions
    for kind in range(len(things)):
        slots, has_size = layout[kind, SLOTS], layout[kind, VARIES_IN_SIZE]
        listed = things[kind, : counts[kind, LISTED]]
        if slots >= MANY:
            out[at] = counts[kind, COUNT]
            _put_free_space(out[at + 1 :], listed, avatar, 10 * max(width, height))
            at += 5
        _put_nearest(out[at:], listed, avatar, slots, has_size)
        at += slots * (7 + has_size)
    for at in range(len(out)):
        out[at] /= abs(out[at]) + scales[at]
