"""A board whose numbers all slide one way at a key, where like ones join."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from balance.hosts import keys
from balance.hosts.frame import Frame
from balance.hosts.text_numbers import numbers_in
from balance.understanding.rules import Board
from balance.understanding.things.board import contents_of

Line = tuple[float, ...]
Grid = tuple[Line, ...]
_WAYS = {"left": (False, False), "right": (False, True), "up": (True, False), "down": (True, True)}
_FEWEST_CHANGES, _EXPLAINED_SHARE = 8, 0.8
_FOR_ROOM, _FOR_PAIRS, _FOR_DISORDER = 60.0, 100.0, 1.0
_MOST_TRIED, _LOST = 4, -1e5  # cells in which the next number is imagined; and the worth of no move


class Sliding(NamedTuple):
    """A position; see `plans.Plan`."""

    grid: Grid
    moves: tuple[str, ...]  # of each action

    @classmethod
    def read(cls, board: Board, frame: Frame, action: int) -> "Sliding":
        """Return the position that a frame shows."""
        return cls(_grid_of(board, frame), board.moves)

    @staticmethod
    def moves_in(
        board: Board, games: list[list[Frame]], actions: Sequence[str], holding: Callable[[str], list[Frame]]
    ) -> tuple[str, ...]:
        """Return the way of each action, if sliding and one new number explain how the board changes."""
        grids = (
            [_grid_of(board, frame) if frame.things else () for frame in game]
            for game in games
            if board.waits
        )
        changes = [
            pair for game in grids for pair in itertools.pairwise(game) if all(pair) and len({*pair}) > 1
        ]
        explained = sum(any(_is_one_more(slid(old, way), new) for way in _WAYS) for old, new in changes)
        if explained < max(_EXPLAINED_SHARE * len(changes), _FEWEST_CHANGES):
            return ()
        ways = dict(zip("adws", _WAYS, strict=True))
        held = (min(keys.action(action).held, default="") for action in actions)
        return tuple(key if key in _WAYS else ways.get(key, "") for key in held)

    def advice(self) -> int:
        """Return the action that gives the most orderly board in two moves."""
        worths = {
            action: _prospect(later)
            for action, move in enumerate(self.moves)
            if move and (later := slid(self.grid, move)) != self.grid
        }
        return max(worths, key=worths.__getitem__, default=0)

    def after(self, action: int) -> "Sliding":
        """Return the position after an action, with no new number."""
        return self._replace(grid=slid(self.grid, move)) if (move := self.moves[action]) else self


def _grid_of(board: Board, frame: Frame) -> Grid:
    cells = [next(iter(numbers_in(text)), 0) for _, text in contents_of(board, frame)]
    return tuple(tuple(cells[at : at + board.columns]) for at in range(0, len(cells), board.columns))


def _is_one_more(grid: Grid, later: Grid) -> bool:
    """Return whether the later grid is the same, but for numbers in a cell or two that were empty."""
    pairs = zip(itertools.chain(*grid), itertools.chain(*later), strict=True)
    replaced = [old for old, new in pairs if old != new]
    return len(replaced) <= 2 and not any(replaced)


def slid(grid: Grid, way: str) -> Grid:
    """Return the grid after all its numbers have slid `left`, `right`, `up` or `down`."""
    is_upright, is_backwards = _WAYS[way]
    lines = zip(*grid, strict=True) if is_upright else grid
    moved = [_joined(line[::-1])[::-1] if is_backwards else _joined(line) for line in lines]
    return tuple(zip(*moved, strict=True)) if is_upright else tuple(moved)


@lru_cache(maxsize=100_000)
def _joined(line: Line) -> Line:
    kept: list[float] = []
    for number, run in itertools.groupby(filter(None, line)):
        pairs, single = divmod(len(list(run)), 2)
        kept += [2 * number] * pairs + [number] * single
    return (*kept, *[0] * (len(line) - len(kept)))


def _prospect(grid: Grid) -> float:
    """Return the mean worth after the best next move, if the smallest number appears in some empty cell."""
    least = min(filter(None, itertools.chain(*grid)))
    empty = [(row, at) for row, line in enumerate(grid) for at, number in enumerate(line) if not number]
    worths = []
    for row, at in empty[:: -(-len(empty) // _MOST_TRIED)]:
        filled = *grid[:row], (*grid[row][:at], least, *grid[row][at + 1 :]), *grid[row + 1 :]
        moved = {slid(filled, way) for way in _WAYS} - {filled}
        worths.append(max(map(_worth, moved), default=_LOST))
    return sum(worths) / len(worths)


def _worth(grid: Grid) -> float:
    return sum(map(_worth_of_line, (*grid, *zip(*grid, strict=True))))


@lru_cache(maxsize=100_000)
def _worth_of_line(line: Line) -> float:
    """Score a row or column for its room, its pairs, and for rising or falling all the way along."""
    ranks = [math.log2(1 + abs(number)) ** 3 for number in line]
    rises = [later - rank for rank, later in itertools.pairwise(ranks)]
    disorder = min(sum(max(rise, 0) for rise in rises), sum(max(-rise, 0) for rise in rises))
    room = line.count(0)
    joins = _joined(line).count(0) - room
    return _FOR_ROOM * room + _FOR_PAIRS * joins - _FOR_DISORDER * disorder - sum(ranks) / 4
