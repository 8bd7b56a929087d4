"""The route up a level with ladders: along each floor to the nearest unbroken ladder, then to the prize."""

import math

from balance.builtin.platformer import world
from balance.builtin.platformer.world import HERO_WIDTH, LADDER, column_at, is_solid, tile_at
from balance.jit import Record, long_rule, rule


@rule
def floor_row(s: Record, p: Record, x: float, y: float) -> int:
    """Return the row in which a hero at (x, y) stands or would land, or its own row if nothing is below."""
    column, own = column_at(s, p, x + HERO_WIDTH / 2), math.floor(y - 0.01)
    for row in range(own, p.height):
        if world.holds_up(p, column, row + 1):
            return row
    return min(own, p.height - 2)


@rule
def _ladder_top(p: Record, column: int, row: int) -> int:
    """Return the row reached by climbing the ladder at (column, row), or `row` if none leads to a floor."""
    top = row
    while tile_at(p, column, top) == LADDER:
        top -= 1
    return top if is_solid(p, column - 1, top + 1) or is_solid(p, column + 1, top + 1) else row


@long_rule
def next_stop(s: Record, p: Record, middle: float, row: int) -> tuple[float, int]:
    """Return the x of the nearest ladder up from floor `row`, and the row that it leads to.

    If there is none, return the prize's x and `row`. `middle` is the x of the hero's centre.
    """
    best, top = math.inf, row
    for way in (-1, 1) if row > s.goal_row else (0, 0):
        column = column_at(s, p, middle)
        while way and 0 <= column < p.width and not is_solid(p, column, row):
            x, above = (s.left[column] + s.left[column + 1]) / 2, _ladder_top(p, column, row)
            if above < row and abs(x - middle) < abs(best - middle):
                best, top = x, above
            column += way
    return (best, top) if top < row else (s.goal_x + 0.5, row)


@long_rule
def distance_left(s: Record, p: Record, x: float, y: float) -> float:
    """Return how many tiles a hero at (x, y) must still walk and climb to reach the prize."""
    middle, row = x + HERO_WIDTH / 2, floor_row(s, p, x, y)
    distance, is_first = 0.0, True
    while True:
        stop, top = next_stop(s, p, middle, row)
        distance += abs(stop - middle) + row - top
        if top == row:
            return distance
        if is_first and abs(stop - middle) < 0.5:
            distance -= row + 1 - y
        middle, row, is_first = stop, top, False
