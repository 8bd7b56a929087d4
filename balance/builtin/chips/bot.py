"""A scripted player that walks safely to the nearest chip each time: not always the shortest tour."""

from balance.builtin.chips.rules import move_towards_goal
from balance.jit import Record, rule


@rule
def act(s: Record, p: Record, player: int) -> int:
    """Return a safe move towards the exit if it can be reached, and otherwise towards the nearest chip."""
    return move_towards_goal(s, p, s.x, s.y)
