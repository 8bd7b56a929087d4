"""A map of the level, and what an agent is told of it: free distances, the cells around it, and ways to go.

The map has a byte for each square of the window, with a bit for each layer. These loops are compiled.
"""

import math

import numpy as np

from balance.jit import kernel, long_rule
from balance.understanding.rules import PICKINGS, WALLS
from balance.unedited.outlook import WAYS
from balance.unedited.view import FACING_X, FACING_Y, KIND, LISTED, H, W, X, Y

RAYS, PATCH_SIDE = 16, 7
COARSE = 2  # squares of the map, across and down, in a square on which paths are found
_SAMPLES = 3  # across and down each cell of the patch
_NEAR = 2.0  # cells of the patch: the distance that is told as half near
_SQUEEZE = 0.5  # of the avatar's half size, by which paths keep clear of walls
_STRIDE = 2  # squares from the avatar, at which the paths of each way begin
_MOST_ROOM = 8  # squares; a wall that is further off has no part in the next step
_UNREACHED = 30_000


@kernel
def paint(squares: np.ndarray, boxes: np.ndarray, layers: np.ndarray, square: float) -> None:
    """Mark the squares under each box on its kind's layer. `layers` has -1 for a kind with none."""
    rows, columns = squares.shape
    for box in boxes:
        layer = layers[int(box[KIND])]
        if layer >= 0:
            left, top = int((box[X] - box[W]) / square + 0.5), int((box[Y] - box[H]) / square + 0.5)
            right = max(int((box[X] + box[W]) / square + 0.5), left + 1)
            bottom = max(int((box[Y] + box[H]) / square + 0.5), top + 1)
            for row in range(max(top, 0), min(bottom, rows)):
                for column in range(max(left, 0), min(right, columns)):
                    squares[row, column] |= 1 << layer


@long_rule
def _has(squares: np.ndarray, layer: int, x: float, y: float) -> bool:
    is_inside = 0 <= x < squares.shape[1] and 0 <= y < squares.shape[0]
    return is_inside and squares[int(y), int(x)] >> layer & 1 == 1


@kernel
def encode_rays(
    out: np.ndarray, squares: np.ndarray, x: float, y: float, cell: float, avatar: np.ndarray
) -> None:
    """Write how near a wall is, from -1 to 1, in each direction clockwise from the way that the avatar faces.

    `x`, `y` and `cell` are in squares. `cell` is the side of a cell of the patch.
    """
    facing, longest = math.atan2(avatar[FACING_Y], avatar[FACING_X]), max(squares.shape) // 2
    for ray in range(RAYS):
        across, down = math.cos(facing + ray * math.tau / RAYS), math.sin(facing + ray * math.tau / RAYS)
        out[ray] = -1
        for distance in range(longest):
            if _has(squares, WALLS, x + across * distance, y + down * distance):
                out[ray] = 2 * _NEAR * cell / (_NEAR * cell + distance) - 1
                break


@kernel
def measure_room(
    out: np.ndarray, squares: np.ndarray, x: float, y: float, width: float, height: float
) -> None:
    """Write the free squares to the left, right, top and bottom of a box, given its centre and half size."""
    for side in range(4):
        across, down = (2 * side - 1, 0) if side < 2 else (0, 2 * side - 5)
        out[side] = _MOST_ROOM
        for gap in range(_MOST_ROOM, -1, -1):
            for share in (-0.7, 0.0, 0.7):
                at_x = x + across * (width + gap + 0.5) + abs(down) * share * width
                if _has(squares, WALLS, at_x, y + down * (height + gap + 0.5) + abs(across) * share * height):
                    out[side] = gap


@kernel
def encode_patch(
    out: np.ndarray, squares: np.ndarray, layer: int, x: float, y: float, cell: float, avatar: np.ndarray
) -> None:
    """Write the share of each cell around the avatar that a layer covers. The avatar faces to the right."""
    count, cos, sin = PATCH_SIDE * _SAMPLES, avatar[FACING_X], avatar[FACING_Y]
    for row in range(count):
        aside = (row - (count - 1) / 2) * cell / _SAMPLES
        for column in range(count):
            ahead = (column - (count - 1) / 2) * cell / _SAMPLES
            if _has(squares, layer, x + ahead * cos - aside * sin, y + ahead * sin + aside * cos):
                out[row // _SAMPLES * PATCH_SIDE + column // _SAMPLES] += 1 / _SAMPLES**2


@kernel
def close_walls(closed: np.ndarray, squares: np.ndarray, half_size: float) -> None:
    """Mark each coarse square in which the avatar's centre cannot be. `half_size` is in the map's squares."""
    rows, columns = squares.shape
    reach = max(int(_SQUEEZE * half_size), 1)
    closed[:] = False
    for row in range(rows):
        for column in range(columns):
            if squares[row, column] >> WALLS & 1:
                for down in range(
                    max(row - reach + 1, 0) // COARSE, min(row + reach - 1, rows - 1) // COARSE + 1
                ):
                    for across in range(
                        max(column - reach + 1, 0) // COARSE,
                        min(column + reach - 1, columns - 1) // COARSE + 1,
                    ):
                        closed[down, across] = True


@long_rule
def _flood(steps: np.ndarray, closed: np.ndarray, queue: np.ndarray, row: int, column: int, most: int) -> int:
    """Count steps from a square, up to `most`. Return how many are reached; `queue` has them in order."""
    rows, columns = closed.shape
    steps[:] = _UNREACHED
    steps[row, column], queue[0], first, count = 0, row * columns + column, 0, 1
    while first < count:
        row, column = divmod(queue[first], columns)
        first += 1
        if steps[row, column] >= most:
            break
        for down, across in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            is_open = 0 <= down < rows and 0 <= across < columns and not closed[down, across]
            if is_open and steps[down, across] == _UNREACHED:
                steps[down, across], queue[count] = steps[row, column] + 1, down * columns + across
                count += 1
    return count


@long_rule
def _nearest_open(closed: np.ndarray, x: float, y: float) -> tuple[int, int]:
    """Return the open square at or beside a place, in coarse squares; (-1, -1) if there is none."""
    best, least = (-1, -1), math.inf
    for row in range(max(int(y) - 2, 0), min(int(y) + 3, closed.shape[0])):
        for column in range(max(int(x) - 2, 0), min(int(x) + 3, closed.shape[1])):
            distance = (row + 0.5 - y) ** 2 + (column + 0.5 - x) ** 2
            if not closed[row, column] and distance < least:
                best, least = (row, column), distance
    return best


@long_rule
def _steps_to_pickings(steps: np.ndarray, queue: np.ndarray, squares: np.ndarray) -> int:
    for place in queue:
        row, column = divmod(place, steps.shape[1])
        for down in range(-1, COARSE + 1):
            for across in range(-1, COARSE + 1):
                if _has(squares, PICKINGS, column * COARSE + across, row * COARSE + down):
                    return int(steps[row, column])
    return _UNREACHED


@kernel
def encode_paths(
    out: np.ndarray,
    squares: np.ndarray,
    closed: np.ndarray,
    avatar: np.ndarray,
    things: np.ndarray,
    counts: np.ndarray,
    square: float,
    cell: float,
    has_pickings: bool,
    steps: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Write where each of nine ways leads, around the walls. `steps` and `queue` are room to work in.

    `out` has a row for whether the way is open. Then come two rows for each kind and for the pickings: how
    much nearer that way comes to the nearest one, and how near that is.
    """
    side, kinds = square * COARSE, len(things)
    row, column = _nearest_open(closed, avatar[X] / side, avatar[Y] / side)
    if row < 0:
        return
    most = _UNREACHED
    for way in (4, 1, 3, 5, 7):
        down, across, gone = row, column, 0
        while way != 4 and gone < _STRIDE:
            further, aside = down + way // 3 - 1, across + way % 3 - 1
            if (
                not (0 <= further < closed.shape[0] and 0 <= aside < closed.shape[1])
                or closed[further, aside]
            ):
                break
            down, across, gone = further, aside, gone + 1
        out[0, way], reached = gone / _STRIDE, _flood(steps, closed, queue, down, across, most)
        for kind in range(kinds):
            least = _UNREACHED
            for thing in things[kind, : counts[kind, LISTED]]:
                beside = _nearest_open(closed, thing[X] / side, thing[Y] / side)
                least = min(least, steps[beside]) if beside[0] >= 0 else least
            out[1 + 2 * kind, way] = least
        out[1 + 2 * kinds, way] = _steps_to_pickings(steps, queue[: reached * has_pickings], squares)
        if way == 4:  # the other ways need look no further than this one had to
            most = 0
            for found in out[1::2, way]:
                most = max(most, int(found) + _STRIDE if found < _UNREACHED else 0)
    near = _NEAR * cell / COARSE
    for at in range(1, len(out), 2):
        here = out[at, 4]
        for way in (4, 1, 3, 5, 7):
            out[at + 1, way] = near / (near + out[at, way])
            out[at, way] = min(max((here - out[at, way]) / _STRIDE, -1.0), 1.0)
    for numbers in out:
        for way in range(0, WAYS, 2):
            numbers[way] = (numbers[way // 3 * 3 + 1] + numbers[3 + way % 3]) / 2
