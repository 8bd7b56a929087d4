"""A board down which one piece falls at a time, to be moved and turned so that it fills rows."""

import itertools
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from balance.hosts.frame import Frame
from balance.understanding.rules import Board
from balance.understanding.things.board import contents_of

Shape = tuple[tuple[int, int], ...]  # rows and columns, sorted, from the top left
_MOST_CELLS = 5  # of a piece
_FEWEST_FALLS, _FALLING_SHARE = 3, 0.6
_FOR_HEIGHT, _FOR_ROWS, _FOR_HOLES, _FOR_STEPS = -0.5, 0.75, -0.7, -0.2


class Falling(NamedTuple):
    """A position; see `plans.Plan`. With no piece in the air, its shape is empty."""

    stack: tuple[bytes, ...]  # 1 where a cell is taken
    shape: Shape
    top: int
    left: int
    held: int  # the action
    moves: tuple[str, ...]  # of each action
    is_seen: bool = True  # False if the piece is only expected to be there

    @classmethod
    def read(cls, board: Board, frame: Frame, action: int) -> "Falling":
        """Return the position that a frame shows."""
        numbers = {board.looks[0]: 0}
        looks = np.array([numbers.setdefault(look, len(numbers)) for look, _ in contents_of(board, frame)])
        looks = looks.reshape(board.rows, board.columns)
        piece = _piece_in(taken := looks > 0)
        taken[tuple(piece.T)] = False
        for look in range(1, len(numbers)) if len(piece) else ():  # some games show where it will land
            cells = np.argwhere(taken & (looks == look))
            if len(cells) == len(piece) and look != looks[tuple(piece[0])] and _is_below(cells, piece):
                taken[tuple(cells.T)] = False
        top, left = piece.min(axis=0).tolist() if len(piece) else (0, 0)
        return cls(tuple(map(bytes, taken)), _shape_of(piece.tolist()), top, left, action, board.moves)

    @classmethod
    def moves_in(
        cls,
        board: Board,
        games: list[list[Frame]],
        actions: Sequence[str],
        holding: Callable[[str], list[Frame]],
    ) -> tuple[str, ...]:
        """Return what each action does, if a piece falls in the first game, which is idle."""
        idle = [cls.read(board, frame, 0) for frame in games[0] if frame.things and not board.waits]
        changes = [_move(old, new) for old, new in itertools.pairwise(idle) if old != new and old.shape]
        if changes.count("down") < max(
            _FALLING_SHARE * (len(changes) - changes.count("none")), _FEWEST_FALLS
        ):
            return ()
        moves = [""]
        for action in actions[1:]:
            if "+" in action:
                moves.append("several")
                continue
            pairs = zip(holding(actions[0]), holding(action), strict=False)
            read = ([cls.read(board, frame, 0) for frame in pair] for pair in pairs if pair[0].things)
            moves.append(next((_move(*pair) for pair in read if pair[0] != pair[1]), "none"))
        if "turn" not in moves and "none" in moves:  # a square looks the same when it is turned
            moves[moves.index("none")] = "turn"
        return tuple(moves) if {"left", "right"} <= {*moves} else ()

    def advice(self) -> int:
        """Return the next press on the way to the best landing. A key is let go between presses."""
        if not self.shape:
            return 0
        shapes = _turns_of(self.shape) if "turn" in self.moves else (self.shape,)
        shape, left = best_landing(self.stack, shapes)
        wanted: list[str] = ["turn"] if shape != self.shape else []
        if abs(left - self.left) > len(wanted):  # turning may yet move it by a cell
            wanted.append("left" if left < self.left else "right")
        if not wanted and self.is_seen:
            wanted = sorted({"drop", "down"}.intersection(self.moves))[-1:]  # a drop, if there is one
        return next((action for action in map(self.moves.index, wanted) if action != self.held), 0)

    def after(self, action: int) -> "Falling":
        """Return the position after an action. A piece is taken to turn clockwise."""
        move = self.moves[action] if action != self.held else ""
        shape = _turned(self.shape) if move == "turn" else self.shape
        left, is_seen = (
            self.left + (move == "right") - (move == "left"),
            self.is_seen and move in ("", "down"),
        )
        return self._replace(shape=() if move == "drop" else shape, left=left, held=action, is_seen=is_seen)


def _piece_in(taken: np.ndarray) -> np.ndarray:
    """Return the cells of the highest small group that has nothing beside or under it."""
    groups, count = ndimage.label(taken)
    for group in range(1, count + 1):
        cells = np.argwhere(groups == group)
        if len(cells) <= _MOST_CELLS and cells[-1, 0] < len(taken) - 1:
            return cells
    return np.zeros((0, 2), int)


def _is_below(cells: np.ndarray, piece: np.ndarray) -> bool:
    return bool((cells - piece == (cells[0, 0] - piece[0, 0], 0)).all())


def _move(old: Falling, new: Falling) -> str:
    if old.stack[-1] != new.stack[-1] or new.top - old.top > _MOST_CELLS:
        return "drop"
    if old.stack != new.stack or len(old.shape) != len(new.shape):  # as when it is partly out of sight
        return "none"
    if old.shape != new.shape or new.top < old.top:
        return "turn"
    return "down" if old.left == new.left else "left" if new.left < old.left else "right"


def _shape_of(cells: Sequence[Sequence[int]]) -> Shape:
    top, left = (min((cell[axis] for cell in cells), default=0) for axis in (0, 1))
    return tuple(sorted((row - top, column - left) for row, column in cells))


def _turned(shape: Shape) -> Shape:
    return _shape_of([(column, -row) for row, column in shape])


@lru_cache(maxsize=1000)
def _turns_of(shape: Shape) -> tuple[Shape, ...]:
    return tuple(sorted({*itertools.accumulate(range(3), lambda last, _: _turned(last), initial=shape)}))


@lru_cache(maxsize=8)
def best_landing(stack: tuple[bytes, ...], shapes: tuple[Shape, ...]) -> tuple[Shape, int]:
    """Return the shape and left column that, dropped straight, leave the lowest and smoothest stack."""
    taken = np.array([list(row) for row in stack], bool)
    tops, worths = len(taken) - _heights(taken), {(shapes[0], 0): -np.inf}
    for shape in shapes:
        rows, columns = np.array(shape).T
        for left in range(taken.shape[1] - columns.max()):
            if (top := (tops[columns + left] - rows).min() - 1) >= 0:
                later = taken.copy()
                later[rows + top, columns + left] = True
                worths[shape, left] = _worth(later)
    return max(worths, key=worths.__getitem__)


def _heights(taken: np.ndarray) -> np.ndarray:
    return np.asarray(np.logical_or.accumulate(taken).sum(axis=0))


def _worth(taken: np.ndarray) -> float:
    left = taken[~taken.all(axis=1)]
    heights = _heights(left)
    counts = heights.sum(), len(taken) - len(left), heights.sum() - left.sum(), abs(np.diff(heights)).sum()
    return float(np.dot(counts, (_FOR_HEIGHT, _FOR_ROWS, _FOR_HOLES, _FOR_STEPS)))
