"""The last part of the observation: the level, the avatar's facing, shown numbers, and a board or places."""

import math
import zlib
from functools import cache

import numpy as np

from balance.hosts import keys
from balance.hosts.frame import Frame, Position
from balance.hosts.text_numbers import numbers_in
from balance.jit import kernel
from balance.understanding.plans import Plan
from balance.understanding.rules import PICKINGS, WALLS, Board, Rules
from balance.understanding.things.board import contents_of
from balance.understanding.things.readings import shown_numbers
from balance.unedited import level_map, outlook
from balance.unedited.level_map import COARSE, PATCH_SIDE, RAYS
from balance.unedited.outlook import WAYS, way_of
from balance.unedited.view import FACING_X, FACING_Y, KIND, LISTED, VX, VY, H, View, W, X, Y

_MOST_DETAILED_CELLS = 100  # each cell of a larger board is one number
_CELL_NUMBERS = 4
_SMALLEST_CELL, _LARGEST_CELL = 4, 10  # of the patch, in squares of the map
_AHEAD, _BEARING_NUMBERS = 2, 5  # how many things of each kind are also told as seen from the avatar's nose
_CLOSE = 0.04  # of the window's side: the gap from a place that counts half as much as being on it
_NEAR, _USUAL_SPEED = 0.15, 0.3  # of the window's side, and that a second


def _cell_numbers(board: Board) -> int:
    return _CELL_NUMBERS if board.rows * board.columns <= _MOST_DETAILED_CELLS else 1


def shown_size(rules: Rules, kinds: int) -> int:
    """Return how many numbers `read_shown` and `read_places` write, and one more for a 0 after any."""
    of_targets = (
        _board_size(rules) + _advice_size(rules) + _tried_size(rules) + len(clicked_places(rules)) * kinds
    )
    return len(rules.readings) + of_targets + bool(of_targets)


def clicked_places(rules: Rules) -> list[Position]:
    """Return the places that actions click, unless the agent sees them as a board's cells."""
    actions = [] if rules.board else map(keys.action, rules.actions)
    return list(dict.fromkeys(action.position for action in actions if action.gesture and action.position))


@kernel
def read_places(out: np.ndarray, places: np.ndarray, boxes: np.ndarray, side: float) -> None:
    """Write to `out`, shaped (place, kind), how near each kind is to each place: 1 on it, and 0 far off."""
    out[:] = 0
    for box in boxes:
        kind = int(box[KIND])
        if kind < out.shape[1]:
            for at in range(len(places)):
                gap = max(abs(box[X] - places[at, X]) - box[W], abs(box[Y] - places[at, Y]) - box[H], 0.0)
                out[at, kind] = max(out[at, kind], _CLOSE * side / (_CLOSE * side + gap))


def _board_size(rules: Rules) -> int:
    return rules.board.rows * rules.board.columns * _cell_numbers(rules.board) if rules.board else 0


def _advice_size(rules: Rules) -> int:
    return len(rules.actions) if rules.board and rules.board.model else 0


def advise(shown: np.ndarray, rules: Rules, plan: Plan) -> None:
    """Mark, in what `read_shown` wrote, the action that a search of the board finds best."""
    marks = shown[len(rules.readings) + _board_size(rules) :][: _advice_size(rules)]
    marks[:] = np.arange(len(marks)) == plan.advice()


def _tried_size(rules: Rules) -> int:
    return len(rules.actions) if rules.board and rules.board.waits else 0


def board_in(shown: np.ndarray, rules: Rules) -> np.ndarray:
    """Return the part of what `read_shown` wrote that holds the board's cells."""
    return shown[len(rules.readings) :][: _board_size(rules)]


def read_shown(out: np.ndarray, rules: Rules, frame: Frame, action: int) -> None:
    """Update `out` with a frame's readings and its board's cells. It ends with a 0, if there is a board.

    A board that waits adds a 1 for each action that has left it as it is, and for pressing nothing.
    """
    count, board = len(rules.readings), rules.board
    if count:
        shown = shown_numbers(frame.texts, board)
        for at, reading in enumerate(rules.readings):
            number = shown.get((reading.wording, reading.order), 0.0)
            out[at] = number / (abs(number) + reading.usual)
    if board:
        cells, before = _cells(board, frame).ravel(), board_in(out, rules)
        if len(tried := out[count + len(cells) + _advice_size(rules) : -1]):
            is_same = np.array_equal(cells, before)
            tried[action] = 1
            tried *= is_same and not tried.all()
            tried[0] = 1
        before[:] = cells


def _cells(board: Board, frame: Frame) -> np.ndarray:
    """Return each cell's value. A small board adds: is it taken, and like the cell beside and below it?"""
    values = np.array([_value(board.looks, *each) for each in contents_of(board, frame)], np.float32)
    if _cell_numbers(board) == 1:
        return values
    grid = values.reshape(board.rows, board.columns)
    cells = np.zeros((*grid.shape, _CELL_NUMBERS), np.float32)
    cells[..., 0], cells[..., 1] = grid, grid != 0
    cells[:, :-1, 2] = (grid[:, :-1] == grid[:, 1:]) & (grid[:, 1:] != 0)
    cells[:-1, :, 3] = (grid[:-1] == grid[1:]) & (grid[1:] != 0)
    return cells


@cache
def _value(looks: tuple[str, ...], look: str, text: str) -> float:
    """Return a cell's value, from -1 to 1. The commonest look is 0, and a larger number gives more."""
    if numbers := numbers_in(text):
        return min(math.log2(1 + 2 * abs(numbers[0])) / 12, 1.0)
    if text or look not in looks:
        return 0.5 + zlib.crc32((text or look).encode()) / 2**33
    order = looks.index(look)
    return order and (-1) ** (order + 1) * (1 - (order - 1) // 2 / len(looks))


class Surroundings:
    """Encodes the level round the avatar, things as seen from its nose, and what `read_shown` gave."""

    def __init__(self, rules: Rules, kinds: int) -> None:
        self._rules, self._layers, self._square, self._kinds = rules, rules.layers, rules.square, kinds
        has_walls = WALLS in self._layers
        self._path_rows = 1 + 2 * (kinds + 1) if has_walls and rules.is_top_down else 0
        steers = any(way_of(action) != WAYS // 2 for action in rules.actions) and not rules.board
        self._heading_rows = kinds if steers and not self._path_rows else 0
        sizes = [
            RAYS * has_walls,
            PATCH_SIDE**2 * len(self._layers),
            WAYS * (self._path_rows + self._heading_rows),
        ]
        sizes += [4 + kinds * _AHEAD * _BEARING_NUMBERS if rules.facing else 0, shown_size(rules, kinds)]
        self._starts = np.cumsum([0, *sizes]).tolist()
        self.size = self._starts[-1]
        self.futile = range(self.size - 1 - _tried_size(rules), self.size - 1)  # see `Actions.futile`
        coarse = tuple(-(-side // COARSE) for side in rules.map_shape)
        self._closed, self._steps = np.zeros(coarse, bool), np.zeros(coarse, np.int16)
        self._queue = np.zeros(math.prod(coarse), np.int64)

    def features_of(self, action: str) -> tuple[int, ...]:
        """Return the indices of the numbers on where an action leads, or on what it clicks."""
        _, _, paths, facing, shown, end = self._starts
        features, board = tuple(range(paths + way_of(action), facing, WAYS)), self._rules.board
        place, places = keys.action(action).position, clicked_places(self._rules)
        if board and self._rules.clicks_on_places:
            at, count = board.cell_of(*place, 0, 0, slack=0.5) if place else -1, _cell_numbers(board)
        else:
            at, count = places.index(place) if place in places else -1, self._kinds if places else 0
        first = shown + len(self._rules.readings) + at * count
        features += tuple(range(first, first + count)) if at >= 0 else (end - 1,) * count
        if _advice_size(self._rules):
            features += (self.futile.start - _advice_size(self._rules) + self._rules.actions.index(action),)
        return features

    def encode(self, out: np.ndarray, seen: View) -> None:
        """Write the numbers, each from -1 to 1, into the zeroed `out`."""
        _, patches, paths, facing, shown, _ = self._starts
        if self._layers:
            self._encode_level(out[:patches], out[patches:paths], out[paths:facing], seen)
        if self._heading_rows:
            outlook.encode_headings(out[paths:facing].reshape(-1, WAYS), *seen.nearest, shown > facing)
        if shown > facing:
            _encode_bearings(out[facing:shown], seen, max(self._rules.size))
        out[shown:] = seen.shown

    def _encode_level(self, rays: np.ndarray, patches: np.ndarray, paths: np.ndarray, seen: View) -> None:
        avatar, squares, square = seen.avatar, seen.squares, self._square
        cell = min(max(math.sqrt(4 * avatar[W] * avatar[H]) / square, _SMALLEST_CELL), _LARGEST_CELL)
        x, y = ((avatar[: Y + 1] - seen.drift) / square).tolist()
        for layer, patch in zip(self._layers, patches.reshape(len(self._layers), -1), strict=True):
            level_map.encode_patch(patch, squares, layer, x, y, cell, avatar)
            if layer != PICKINGS:
                level_map.encode_rays(rays, squares, x, y, cell, avatar)
        if self._path_rows:
            level_map.close_walls(self._closed, squares, min(avatar[W], avatar[H]) / square)
            rest = PICKINGS in self._layers, self._steps, self._queue
            level_map.encode_paths(
                paths.reshape(-1, WAYS), squares, self._closed, *seen.nearest, square, cell, *rest
            )


def _encode_bearings(out: np.ndarray, seen: View, side: float) -> None:
    """Write the avatar's direction and velocity, then each near thing's bearing, nearness and velocity."""
    avatar, speed = seen.avatar, _USUAL_SPEED * side
    facing, velocity = complex(avatar[FACING_X], avatar[FACING_Y]), complex(avatar[VX], avatar[VY])
    own = velocity / facing / (abs(velocity) + speed)
    numbers = [facing.real, facing.imag, own.real, own.imag]
    for things, listed in zip(seen.things[:, :_AHEAD].tolist(), seen.counts[:, LISTED].tolist(), strict=True):
        for x, y, _, _, vx, vy, *_ in things[:listed]:
            offset, closing = (
                complex(x - avatar[X], y - avatar[Y]) / facing,
                (complex(vx, vy) - velocity) / facing,
            )
            bearing, closing = offset / (abs(offset) or 1), closing / (abs(closing) + speed)
            numbers += (
                bearing.real,
                bearing.imag,
                _NEAR * side / (_NEAR * side + abs(offset)),
                closing.real,
                closing.imag,
            )
        numbers += [0.0] * (_BEARING_NUMBERS * max(_AHEAD - listed, 0))
    out[:] = numbers
