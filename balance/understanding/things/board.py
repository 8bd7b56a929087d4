"""Finding a board of cells that never move, and reading what is in each of them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from scipy import ndimage

from balance.hosts import keys
from balance.hosts.frame import Frame, Position, Thing
from balance.understanding.rules import Board, Rules, ThingKind

_FEWEST_CELLS, _MOST_CELLS = 9, 480
_FILLED_SHARE = 0.9  # of a lattice's cells
_THIN = 0.2  # of a cell, as a ruled line is
_WIDEST_PITCH = 1.5  # from one cell to the next, in the size of a piece
_MOST_REMEMBERED = 20_000  # things
_STILL_SHARE = 0.6  # of frames in random play, on a board that waits for each move
_SHADES = 32  # colours that differ by less may count as one
_MOST_CONTENTS, _SAMPLED_FRAMES = 16, 60


def contents_of(board: Board, frame: Frame) -> list[tuple[str, str]]:
    """Return how each cell looks, row by row: its topmost thing's call and colour, and any text on it."""
    count, placed = board.rows * board.columns, _placer(board)
    looks, texts = [""] * (count + 1), [""] * (count + 1)  # the last is for all that is in no cell
    for cell, look in map(placed, frame.things):
        looks[cell] = look
    for text, x, y, width, height in frame.texts:
        texts[board.cell_of(x, y, width, height, 0.5)] = text.strip()
    return list(zip(looks[:-1], texts[:-1], strict=True))


@lru_cache(maxsize=1)
def _placer(board: Board) -> Callable[[Thing], tuple[int, str]]:
    """Return a function that gives a thing's cell, or -1, and its look. Most things recur, so it caches."""

    @lru_cache(maxsize=_MOST_REMEMBERED)
    def placed(thing: Thing) -> tuple[int, str]:
        if not thing.colour or (board.sites and thing.site not in board.sites):
            return -1, ""
        shades = " ".join(str(part // _SHADES) for part in thing.colour)
        return board.cell_of(*thing.box), f"{thing.site}|{thing.owner}|{shades}"

    return placed


def find_board(games: list[list[Frame]], rules: Rules, avatar: ThingKind | None) -> Board | None:
    """Return the game's board: the largest lattice of things or of clicked places whose contents change.

    The first of the games is an idle one.
    """
    clicked = [place for action in map(keys.action, rules.actions) if (place := action.position)]
    lattices = filter(None, map(_lattice, [*_fixed_centres(_sampled(games)), clicked]))
    for lattice in sorted(lattices, key=lambda board: -board.rows * board.columns):
        if board := _as_played(lattice, games):
            is_scenery = avatar and {*board.sites}.isdisjoint(unit.site for unit in avatar.units)
            return None if is_scenery else board  # as with a wall of bricks
    return None


def _sampled(games: list[list[Frame]]) -> list[Frame]:
    frames = [frame for game in games for frame in game[1:] if frame.things]
    return frames[:: max(len(frames) // _SAMPLED_FRAMES, 1)]


def _as_played(board: Board, games: list[list[Frame]]) -> Board | None:
    """Return the board with the looks of its cells, and whether it waits; None unless play is on it."""
    frames = _sampled(games)
    seen = [contents_of(board, frame) for frame in frames]
    if len(set(map(tuple, seen))) <= 2 or not _is_only_in_cells(board, frames):
        return None
    looks = Counter(look for cells in seen for look, _ in cells)
    known = tuple(look for look, _ in looks.most_common(_MOST_CONTENTS))
    sites = sorted({look.rsplit("|", 2)[0] for look in looks if look})
    idle = [frame for frame in games[0][len(games[0]) // 4 :] if frame.things]
    is_steady = len({tuple(contents_of(board, frame)) for frame in idle[:: len(idle) // 10 + 1]}) <= 1
    still_share = np.mean([bool(frame.is_still) for game in games[1:] or games for frame in game])
    waits = is_steady and bool(still_share > _STILL_SHARE)
    return board.model_copy(update={"looks": known, "sites": tuple(sites), "waits": waits})


def board_of_pieces(games: list[list[Frame]]) -> Board | None:
    """Return the cells that pieces have come and gone in, for a board whose empty cells are not drawn."""
    frames = [frame for game in games for frame in game if frame.things]
    counts = Counter(thing for frame in frames for thing in {*frame.things} if thing.colour and thing.area)
    by_size: dict[tuple[float, float], set[Position]] = defaultdict(set)
    for thing, count in counts.items():
        if abs(thing.width - thing.height) <= _THIN * thing.width and count < _FILLED_SHARE * len(frames):
            by_size[thing.width, thing.height].add(thing.centre)
    size = max(by_size, key=lambda size: (len(by_size[size]), size), default=None)
    if size is None:
        return None
    centres = np.array(sorted(by_size[size]))
    gaps = np.concatenate([np.diff(np.unique(axis)) for axis in centres.T])
    if not len(gaps := gaps[(gaps >= min(size) - 1) & (gaps <= _WIDEST_PITCH * max(size))]):
        return None
    pitch = np.bincount(gaps).argmax()
    phases = Counter(map(tuple, centres % pitch))
    cells = (centres - (phase := np.array(max(phases, key=phases.__getitem__)))) / pitch
    cells = (
        cells[(abs(cells - cells.round()) < _THIN / 2).all(axis=1) & (centres > 0).all(axis=1)]
        .round()
        .astype(int)
    )
    if not len(cells) or np.prod(cells.max(axis=0) + 1) > _MOST_REMEMBERED:
        return None
    visited = np.zeros(cells.max(axis=0) + 1, bool)
    visited[tuple(cells.T)] = True
    groups, _ = ndimage.label(visited)  # the next piece is shown apart
    on_board = np.argwhere(groups == np.bincount(groups[visited]).argmax())
    (x, y), (columns, rows) = phase + pitch * on_board.min(axis=0), np.ptp(on_board, axis=0) + 1
    board = Board(x=x, y=y, width=pitch, height=pitch, columns=columns, rows=rows)
    return _as_played(board, games) if _FEWEST_CELLS <= columns * rows <= _MOST_CELLS else None


def _fixed_centres(frames: list[Frame]) -> Iterator[list[Position]]:
    """Yield the centres of each group of things of one size that is in the same places in most frames."""
    counts: dict[tuple[float, float], Counter[Position]] = defaultdict(Counter)
    for frame in frames:
        for size, centre in {((t.width, t.height), t.centre) for t in frame.things if t.colour and t.area}:
            counts[size][centre] += 1
    for size in sorted(counts):
        yield [centre for centre, count in counts[size].items() if count > _FILLED_SHARE * len(frames)]


def _lattice(centres: Sequence[Position]) -> Board | None:
    """Return the evenly spaced rows and columns that most of these centres fill, if they do."""
    if len(centres) < _FEWEST_CELLS:
        return None
    xs, ys = (
        _even({at for at, count in Counter(axis).items() if count > 2}) for axis in zip(*centres, strict=True)
    )
    cells = len(xs) * len(ys)
    filled = sum(x in xs and y in ys for x, y in set(centres))
    if not _FEWEST_CELLS <= cells <= _MOST_CELLS or filled < _FILLED_SHARE * cells:
        return None
    width, height = (xs[-1] - xs[0]) / (len(xs) - 1), (ys[-1] - ys[0]) / (len(ys) - 1)
    return Board(x=xs[0], y=ys[0], width=width, height=height, columns=len(xs), rows=len(ys))


def _even(places: set[int]) -> list[int]:
    gaps = np.diff(ordered := sorted(places))
    return ordered if len(gaps) > 1 and np.ptp(gaps) <= 2 else []


def _is_only_in_cells(board: Board, frames: list[Frame]) -> bool:
    """Return whether things on a lattice keep to its cells, unlike those that walk over a floor of tiles."""
    left, top = board.x - board.width / 2, board.y - board.height / 2
    strays = 0
    for frame in frames:
        strays += any(
            0 < (thing.centre[0] - left) / board.width < board.columns
            and 0 < (thing.centre[1] - top) / board.height < board.rows
            and 0.3 < math.sqrt(thing.area / board.width / board.height) < 1.5
            and min(thing.width / board.width, thing.height / board.height) > _THIN
            and board.cell_of(*thing.box) < 0
            for thing in frame.things
            if thing.colour
        )
    return strays < len(frames) / 2
