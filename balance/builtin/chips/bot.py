"""A scripted player that walks safely to the nearest chip each time: not always the shortest tour."""

from balance.builtin.chips.rules import way_on
from balance.jit import Record, rule


@rule
def act(s: Record, p: Record, player: int) -> int:
    return way_on(s, p, s.x, s.y)
