"""The rules of the chip puzzle. One step is one move; y grows downwards."""

from pathlib import Path

from balance import rng
from balance.builtin import levels
from balance.builtin.chips import search
from balance.builtin.definition import events_dtype, state_dtype
from balance.builtin.levels import LevelFormat, Tile
from balance.jit import Pointer, Record, rule
from balance.params import Param, Values

SIDE = 32
FLOOR, WALL, FIRE, WATER, CHIP, SOCKET, EXIT, PLAYER, PARTNER = range(9)
FORMAT = LevelFormat(
    folder=Path(__file__).with_name("levels"),
    tiles={
        ".": Tile("floor", "#ffffff"),
        "#": Tile("wall", "#8c959f"),
        "f": Tile("fire", "#D55E00"),
        "w": Tile("water", "#56B4E9"),
        "c": Tile("chip", "#F0E442"),
        "s": Tile("socket", "#CC79A7"),
        "e": Tile("exit", "#009E73"),
        "1": Tile("player", "#1f2328"),
        "2": Tile("partner", "#d1d9e0"),
    },
    max_width=SIDE,
    max_height=SIDE,
    counts={"1": (1, 1), "2": (0, 1), "e": (1, SIDE), "c": (0, search.MAX_CHIPS)},
    locate=lambda s: (s["x"] + 0.5, s["y"] + 0.5),
    search=search.shortest,
)
RANDOM, SCRIPTED, STILL = range(3)
NEARBY, GRID = range(2)
PARAMS = (
    levels.param("first", FORMAT),
    Param("step_limit", 100, 1, 5000, "moves", "moves before time runs out"),
    Param("hazards", 0, 0, 200, "tiles", "further fire and water, scattered where it cuts off no way"),
    Param("partner", "random", help="how the partner moves", choices=("random", "scripted", "still")),
    Param("move_rate", 5.0, 0.5, 60, "moves/s", "how fast the game runs in real time"),
    Param("sight", "nearby", help="what an agent sees", choices=("nearby", "grid")),
)
CAUSES = ("finished", "fire", "water", "out_of_time")
FINISHED, BURNT, DROWNED, OUT_OF_TIME = range(1, 5)
WAIT = 0
DX, DY = (0, 0, 1, 0, -1), (0, -1, 0, 1, 0)  # wait, up, right, down, left
FAR = SIDE * SIDE
_RING_X, _RING_Y = (0, 1, 1, 1, 0, -1, -1, -1), (-1, -1, 0, 1, 1, 1, 0, -1)
_HAZARD, _WANDER = range(rng.WORLD, rng.WORLD + 2)

STATE = state_dtype(
    ("x", "i8"),
    ("y", "i8"),
    ("chips", "i8"),
    ("partner_x", "i8"),  # -1 if the level has no partner
    ("partner_y", "i8"),
    ("chips_left", "i8"),
    ("board", "u1", (SIDE, SIDE)),
    ("distance", "i2", (SIDE, SIDE)),  # safe moves to the nearest chip, or to the exit once there is none
    ("queue", "i2", (SIDE * SIDE,)),
)
EVENTS = events_dtype("chip", "opened", "finished", "died", "closer")


def conflict(values: Values) -> str | None:
    """Return None, meaning that no combination of this game's parameter values is invalid."""
    return None


@rule
def tile_at(s: Record, p: Record, x: int, y: int) -> int:
    """Return the tile at (x, y), which outside the level is a wall."""
    return int(s.board[y, x]) if 0 <= x < p.width and 0 <= y < p.height else WALL


@rule
def blocks(s: Record, tile: int) -> bool:
    """Return whether a tile cannot be entered: a wall, or a socket (a gate) until all chips are collected."""
    return tile == WALL or (tile == SOCKET and s.chips_left > 0)


@rule
def kills(tile: int) -> bool:
    """Return whether a tile is fire or water."""
    return FIRE <= tile <= WATER


@rule
def distance_at(s: Record, p: Record, x: int, y: int) -> int:
    """Return the number of safe moves from (x, y) to the next chip or the exit, or FAR if there is no way."""
    return int(s.distance[y, x]) if 0 <= x < p.width and 0 <= y < p.height else FAR


@rule
def move_towards_goal(s: Record, p: Record, x: int, y: int) -> int:
    """Return a move that leads nearer to the goal, or WAIT if none does."""
    for move in range(1, 5):
        if distance_at(s, p, x + DX[move], y + DY[move]) < distance_at(s, p, x, y):
            return move
    return WAIT


@rule
def _measure_distances(s: Record, p: Record, goal: int) -> None:
    queued = 0
    for y in range(p.height):
        for x in range(p.width):
            s.distance[y, x] = 0 if s.board[y, x] == goal else FAR
            if s.board[y, x] == goal:
                s.queue[queued] = y * SIDE + x
                queued += 1
    done = 0
    while done < queued:
        y, x = divmod(int(s.queue[done]), SIDE)
        done += 1
        for move in range(1, 5):
            to_x, to_y = x + DX[move], y + DY[move]
            tile = tile_at(s, p, to_x, to_y)
            if not (blocks(s, tile) or kills(tile)) and s.distance[to_y, to_x] == FAR:
                s.distance[to_y, to_x] = s.distance[y, x] + 1
                s.queue[queued] = to_y * SIDE + to_x
                queued += 1


@rule
def _find_goal(s: Record, p: Record) -> None:
    """Recompute each tile's distance to the exit or, while that is unreachable, to the nearest chip."""
    _measure_distances(s, p, EXIT)
    if s.distance[s.y, s.x] == FAR:
        _measure_distances(s, p, CHIP)


@rule
def _can_be_bypassed(s: Record, p: Record, x: int, y: int) -> bool:
    """Return whether a hazard at (x, y) would block no path, since its open neighbours stay connected."""
    runs = 0
    for place in range(8):
        tile = tile_at(s, p, x + _RING_X[place], y + _RING_Y[place])
        before = tile_at(s, p, x + _RING_X[place - 1], y + _RING_Y[place - 1])
        if SOCKET <= tile <= EXIT:
            return False
        runs += not (tile == WALL or kills(tile)) and (before == WALL or kills(before))
    return runs <= 1


@rule
def _scatter_hazards(s: Record, p: Record) -> None:
    # A seed's nth hazard is in the same place at every count.
    placed = 0
    for draw in range(4 * p.width * p.height):
        if placed == p.hazards:
            return
        y, x = divmod(rng.below(s.seed, _HAZARD, draw, p.width * p.height), p.width)
        if p.tiles[y, x] == FLOOR and s.board[y, x] == FLOOR and _can_be_bypassed(s, p, x, y):
            s.board[y, x] = FIRE + placed % 2
            placed += 1


@rule
def reset(s: Record, p: Record) -> None:
    """Start an episode: copy the level, add random hazards, and compute each tile's distance to the goal."""
    s.step_seconds = 1.0 / p.move_rate
    s.partner_x = s.partner_y = -1
    for y in range(p.height):
        for x in range(p.width):
            tile = p.tiles[y, x]
            s.board[y, x] = tile if tile < PLAYER else FLOOR
            s.chips_left += tile == CHIP
            if tile == PLAYER:
                s.x, s.y = x, y
            elif tile == PARTNER:
                s.partner_x, s.partner_y = x, y
    _scatter_hazards(s, p)
    _find_goal(s, p)


@rule
def _collect(s: Record, p: Record, e: Record, x: int, y: int) -> None:
    if s.board[y, x] == CHIP:
        s.board[y, x] = FLOOR
        s.chips += 1
        s.chips_left -= 1
        e.opened = s.chips_left == 0
        _find_goal(s, p)


@rule
def _move_partner(s: Record, p: Record, e: Record) -> None:
    """Move the computer-controlled helper one tile. Chips that it collects count for the player too.

    It never enters a hazard or the exit, and never blocks the player.
    """
    move = move_towards_goal(s, p, s.partner_x, s.partner_y)
    if p.partner == RANDOM:
        move = 1 + rng.below(s.seed, _WANDER, s.steps, 4)
    x, y = s.partner_x + DX[move], s.partner_y + DY[move]
    tile = tile_at(s, p, x, y)
    if not (blocks(s, tile) or kills(tile) or tile == EXIT):
        s.partner_x, s.partner_y = x, y
        _collect(s, p, e, x, y)


@rule
def step(s: Record, p: Record, actions: Pointer, e: Record) -> None:
    """Play one move: the player moves and collects any chip, and then the computer's helper moves.

    The episode ends at the exit, on fire or water, or at the move limit.
    """
    if s.cause:
        return
    x, y = s.x + DX[actions[0]], s.y + DY[actions[0]]
    tile = tile_at(s, p, x, y)
    if not blocks(s, tile):
        e.closer = 0 if kills(tile) else s.distance[s.y, s.x] - s.distance[y, x]
        s.x, s.y = x, y
        e.chip = tile == CHIP
        _collect(s, p, e, x, y)
    if tile == EXIT:
        s.cause, s.score, e.finished = FINISHED, 1.0, 1.0
    elif kills(tile):
        s.cause, e.died = BURNT if tile == FIRE else DROWNED, 1.0
    elif s.steps >= p.step_limit:
        s.cause = OUT_OF_TIME
    elif s.partner_x >= 0 and p.partner != STILL:
        _move_partner(s, p, e)
