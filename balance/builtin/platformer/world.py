"""A platformer level's tiles, enemies and moving platforms. Units are tiles; y grows downwards."""

import math
from pathlib import Path

from balance import rng
from balance.builtin.definition import state_dtype
from balance.builtin.levels import LevelFormat, Tile
from balance.jit import Record, rule

FRAMES = 30  # a second
COLUMNS, ROWS, MAX_MOVERS, MAX_TRACKS, MOST_FALLS = 128, 16, 32, 6, 6
MAX_POINTS = MAX_TRACKS * (2 * MOST_FALLS + 1)
HERO_WIDTH, HERO_HEIGHT, ENEMY_SIZE = 0.7, 0.9, 0.8
AIR, GROUND, BRICK, PIPE, COIN, START, GOAL, WALKER, FLYER, FERRY, LIFT = range(11)
LADDER, PRIZE, THROWER, DROPPER, FLAME = range(11, 16)
TOWERS = Path(__file__).parents[1] / "barrels" / "levels"
FORMAT = LevelFormat(
    folder=Path(__file__).with_name("levels"),
    tiles={
        ".": Tile("air", "#ffffff"),
        "#": Tile("ground", "#8c959f"),
        "b": Tile("brick", "#c9a27e"),
        "p": Tile("pipe", "#009E73"),
        "o": Tile("coin", "#F0E442"),
        "s": Tile("start", "#1f2328"),
        "g": Tile("goal", "#56B4E9"),
        "e": Tile("walking enemy", "#D55E00"),
        "f": Tile("flying enemy", "#E69F00"),
        "=": Tile("sliding platform", "#CC79A7"),
        "^": Tile("rising platform", "#882255"),
        "h": Tile("ladder", "#DDCC77"),
        "*": Tile("prize", "#0072B2"),
        "k": Tile("barrel thrower", "#8a5a2b"),
        "v": Tile("rock dropper", "#59636e"),
        "x": Tile("flame", "#d23c2e"),
    },
    max_width=COLUMNS,
    max_height=ROWS,
    counts={"s": (1, 1), "g*": (1, 1), "ef=^": (0, MAX_MOVERS), "kvx": (0, MAX_TRACKS)},
    locate=lambda s: (s["column"], s["row"]),
    ordered="sg",
    others=(TOWERS,),
)
_PATROL, _BOB, _SLIDE, _RISE = 3, 1.5, 2.0, 1.5  # how far each kind of mover goes, either way
_PHASE = rng.WORLD + 1

STATE = state_dtype(
    ("column", "f8"),  # of the hero's middle, in the scene as drawn
    ("row", "f8"),
    ("coins", "i8"),
    ("stomps", "i8"),
    *((name, "f8") for name in ("x", "y", "fall", "goal_x", "phase")),  # x is the left side, y the feet
    *((name, "i8") for name in ("airborne", "riding", "beaten", "facing", "movers")),
    ("left", "f8", (COLUMNS + 1,)),  # of each column, since gap_scale widens those with no ground
    ("taken", "u2", (COLUMNS,)),  # coins, a bit for each row
    ("kind", "i1", (MAX_MOVERS,)),
    # A mover's top left goes to and fro between (from_x, from_y) and `span` further right or down.
    *((name, "f4", (MAX_MOVERS,)) for name in ("from_x", "from_y", "span", "length")),
    *((name, "i8") for name in ("is_tower", "has_prize", "goal_row", "timing", "tracks", "points")),
    ("distance_left", "f8"),  # along the route, in a tower
    ("track_kind", "i1", (MAX_TRACKS,)),
    ("track_start", "i1", (MAX_TRACKS + 1,)),  # among the points
    *((name, "f4", (MAX_POINTS,)) for name in ("point_x", "point_y", "point_along")),
)


@rule
def tile_at(p: Record, column: int, row: int) -> int:
    """Return the tile at a column and row. Columns beyond the level's ends repeat the first or last one."""
    return int(p.tiles[row, min(max(column, 0), p.width - 1)]) if 0 <= row < p.height else AIR


@rule
def is_solid(p: Record, column: int, row: int) -> bool:
    """Return whether the tile is ground, a brick or a pipe."""
    return GROUND <= tile_at(p, column, row) <= PIPE


@rule
def holds_up(p: Record, column: int, row: int) -> bool:
    """Return whether the tile is solid, or the top of a ladder."""
    is_top = tile_at(p, column, row) == LADDER and tile_at(p, column, row - 1) != LADDER
    return is_solid(p, column, row) or (
        is_top and (is_solid(p, column - 1, row) or is_solid(p, column + 1, row))
    )


@rule
def is_footing(p: Record, column: int, row: int) -> bool:
    """Return whether a character can stand in this tile: it is open, with ground or a ladder's top below."""
    return bool(0 <= column < p.width and not is_solid(p, column, row) and holds_up(p, column, row + 1))


@rule
def column_at(s: Record, p: Record, x: float) -> int:
    """Return the tile column that contains `x`. Widths vary, since `gap_scale` stretches the pits."""
    column = int(min(max(x, 0), p.width - 1))
    while column > 0 and s.left[column] > x:
        column -= 1
    while column < p.width - 1 and s.left[column + 1] <= x:
        column += 1
    return column


@rule
def is_at_ladder(s: Record, p: Record, x: float, y: float) -> bool:
    """Return whether the hero's feet are in front of a ladder."""
    return tile_at(p, column_at(s, p, x + HERO_WIDTH / 2), math.floor(y - 0.01)) == LADDER


@rule
def mover_at(s: Record, p: Record, mover: int, step: int) -> tuple[float, float]:
    """Return the top left of an enemy or platform. It depends only on time, so a player can predict it."""
    kind, span = int(s.kind[mover]), float(s.span[mover])
    speed = p.enemy_speed if kind <= FLYER else p.platform_speed
    along = abs((2 * span * s.phase + step * speed / FRAMES) % (2 * span) - span) if span > 0 else 0.0
    x, y = float(s.from_x[mover]), float(s.from_y[mover])
    return (x + along, y) if kind in (WALKER, FERRY) else (x, y + along)


@rule
def _patrol_end(p: Record, column: int, row: int, way: int) -> int:
    """Return the column where a walking enemy turns back, such as at a wall, a ledge or the hero's start."""
    for _ in range(_PATROL):
        ahead = column + way
        if is_solid(p, ahead, row) or not is_solid(p, ahead, row + 1) or not 0 <= ahead < p.width:
            break
        if tile_at(p, ahead + 2 * way, row) == START or tile_at(p, ahead + way, row) == START:
            break
        column = ahead
    return column


@rule
def _add_mover(s: Record, p: Record, kind: int, column: int, row: int) -> None:
    last = column
    while kind >= FERRY and last + 1 < p.width and tile_at(p, last + 1, row) == kind:
        last += 1
    size = last - column + 1.0 if kind >= FERRY else ENEMY_SIZE
    x, y = (s.left[column] + s.left[last + 1] - size) / 2, float(row)
    if kind == WALKER:
        first, final = _patrol_end(p, column, row, -1), _patrol_end(p, column, row, 1)
        x, y, span = s.left[first], y + 1 - size, max(s.left[final + 1] - size - s.left[first], 0.0)
    elif kind == FERRY:
        x, span = x - _SLIDE, 2 * _SLIDE
    else:
        reach = _BOB if kind == FLYER else _RISE
        y, span = y - reach, 2 * reach
    at = s.movers
    s.kind[at], s.from_x[at], s.from_y[at], s.span[at], s.length[at] = kind, x, y, span, size
    s.movers += 1


@rule
def lay_out(s: Record, p: Record) -> None:
    """Set up the level in the state `s`: column positions, start, goal, enemies and moving platforms."""
    s.phase = rng.uniform(s.seed, _PHASE, 0)
    for column in range(p.width):
        s.left[column + 1] = s.left[column] + (1.0 if is_solid(p, column, p.height - 1) else p.gap_scale)
    for column in range(p.width):
        for row in range(p.height):
            tile = tile_at(p, column, row)
            if tile == START:
                s.x, s.y = s.left[column], row + 1.0
            elif tile in (GOAL, PRIZE):
                s.goal_x, s.goal_row, s.has_prize = s.left[column], row, tile == PRIZE
                s.is_tower |= tile == PRIZE
            elif tile >= LADDER:
                s.is_tower = 1
            elif tile >= FERRY and column > 0 and tile_at(p, column - 1, row) == tile:
                continue  # part of the platform to its left
            elif tile >= WALKER:
                _add_mover(s, p, tile, column, row)
