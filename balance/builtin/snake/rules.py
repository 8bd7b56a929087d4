"""Snake's rules. One step is one tile, so speed changes only how long a step lasts."""

import math
from collections.abc import Mapping

from balance import rng
from balance.builtin.definition import events_dtype, state_dtype
from balance.jit import Pointer, Record, rule
from balance.params import Param

MAX_BOARD = 64
PARAMS = (
    Param("acceleration", 0.5, 0, 20, "tiles/s per apple", "speed gained with each apple"),
    Param("start_speed", 16.0, 1, 100, "tiles/s", "speed at the start"),
    Param("max_speed", 26.0, 1, 100, "tiles/s", "top speed"),
    Param("board", 50, 4, MAX_BOARD, "tiles", "width and height of the board"),
    Param("growth", 1, 0, 50, "tiles", "length gained with each apple"),
    Param("starvation", 500, 1, 100_000, "steps", "steps without an apple that end the game"),
)

CAUSES = ("wall", "tail", "starved", "filled_board")
WALL, TAIL, STARVED, FILLED_BOARD = range(1, 5)
DX, DY = (0, 1, 0, -1), (-1, 0, 1, 0)  # up, right, down, left
AT_REST = -1
_START, _APPLE = range(rng.WORLD, rng.WORLD + 2)

STATE = state_dtype(
    ("x", "i8"),
    ("y", "i8"),
    ("heading", "i8"),
    ("recent_headings", "i8", (3,)),  # before this one, newest first
    ("length", "i8"),
    ("to_grow", "i8"),
    ("apple_x", "i8"),
    ("apple_y", "i8"),
    ("hunger", "i8"),
    ("stalled", "i8"),  # steps in a row that came no nearer to the apple
    # 1 + the step at which the head last entered each tile. The body is the newest `length` of them.
    ("visited", "i4", (MAX_BOARD, MAX_BOARD)),
)
EVENTS = events_dtype("ate", "died", "turned", "closer", "distance")


def conflict(values: Mapping[str, float]) -> str | None:
    """Return an error message if the start speed is above the top speed, and otherwise None."""
    if values["start_speed"] > values["max_speed"]:
        return f"start_speed must not exceed max_speed ({values['max_speed']:g}). Raise that too."
    return None


@rule
def on_board(p: Record, x: int, y: int) -> bool:
    """Return whether the tile is inside the walls."""
    return 0 <= x < p.board and 0 <= y < p.board


@rule
def steps_until_free(s: Record, x: int, y: int) -> int:
    """Return how long the body still covers a tile: 1 at the tail's tip, `length` at the head."""
    return s.visited[y, x] + s.length - s.steps - 1


@rule
def apple_distance(s: Record, x: int, y: int) -> float:
    """Return the straight distance from a tile to the apple."""
    return math.sqrt((s.apple_x - x) ** 2 + (s.apple_y - y) ** 2)


@rule
def _place_apple(s: Record, p: Record) -> None:
    # Each apple has its own run of draws, so one that falls on the body does not shift the later ones.
    draw = int(s.score) << 32
    while True:
        s.apple_y, s.apple_x = divmod(rng.below(s.seed, _APPLE, draw, p.board * p.board), p.board)
        if steps_until_free(s, s.apple_x, s.apple_y) <= 0:
            return
        draw += 1


@rule
def reset(s: Record, p: Record) -> None:
    """Put a snake of one tile, at rest, and an apple on random tiles."""
    s.step_seconds = 1.0 / p.start_speed
    s.y, s.x = divmod(rng.below(s.seed, _START, 0, p.board * p.board), p.board)
    s.heading = AT_REST
    for age in range(3):
        s.recent_headings[age] = AT_REST
    s.length = 1
    s.visited[s.y, s.x] = 1
    _place_apple(s, p)


@rule
def step(s: Record, p: Record, actions: Pointer, e: Record) -> None:
    """Turn and move one tile, eat and grow, and end at a wall, the tail, starvation or a full board."""
    recent = s.recent_headings
    recent[0], recent[1], recent[2] = s.heading, recent[0], recent[1]
    if s.heading == AT_REST or actions[0] != (s.heading + 2) % 4:  # a snake cannot reverse
        e.turned = s.heading != AT_REST and actions[0] != s.heading
        s.heading = actions[0]
    x, y = s.x + DX[s.heading], s.y + DY[s.heading]
    e.distance = apple_distance(s, x, y)
    e.closer = apple_distance(s, s.x, s.y) - e.distance
    s.stalled = 0 if e.closer > 0 else s.stalled + 1
    s.hunger += 1

    if e.distance == 0:
        e.ate = 1
        s.score += 1
        s.hunger = 0
        s.to_grow += p.growth
        s.step_seconds = 1.0 / min(p.start_speed + p.acceleration * s.score, p.max_speed)
    if s.to_grow > 0:
        s.to_grow -= 1
        s.length += 1

    if not on_board(p, x, y):
        s.cause = WALL
    elif steps_until_free(s, x, y) > 0:
        s.cause = TAIL
    else:
        s.x, s.y = x, y
        s.visited[y, x] = s.steps + 1
        if s.length >= p.board * p.board:
            s.cause = FILLED_BOARD
        elif e.ate:
            _place_apple(s, p)
        elif s.hunger >= p.starvation:
            s.cause = STARVED
    e.died = s.cause != 0 and s.cause != FILLED_BOARD
