"""Tests of which tiles the snake can move into, used by both the scripted player and the reward."""

from balance.builtin.snake.rules import on_board, steps_until_free
from balance.jit import Record, rule

_RING_X, _RING_Y = (0, 1, 1, 1, 0, -1, -1, -1), (-1, -1, 0, 1, 1, 1, 0, -1)


@rule
def can_enter(s: Record, p: Record, x: int, y: int) -> bool:
    """Return whether the head may enter this tile on the next step."""
    return on_board(p, x, y) and steps_until_free(s, x, y) <= (0 if s.to_grow else 1)


@rule
def at_fork(s: Record, p: Record) -> bool:
    """Return whether the free tiles around the head form separate groups, so one may be a dead end."""
    runs = 0
    was_open = can_enter(s, p, s.x + _RING_X[7], s.y + _RING_Y[7])
    for place in range(8):
        is_open = can_enter(s, p, s.x + _RING_X[place], s.y + _RING_Y[place])
        runs += is_open and not was_open
        was_open = is_open
    return runs > 1
