"""What a Barrels agent sees. Unlike a platformer agent, it sees ladders and looks both left and right."""

from balance.builtin.platformer import hazards, motion, route, world
from balance.builtin.platformer.world import HERO_HEIGHT, HERO_WIDTH, column_at, holds_up, mover_at
from balance.jit import Pointer, Record, long_rule, rule

_NEAREST, _EACH, _OWN, _FEELERS = 4, 7, 9, 3
_SIGHT, _UPWARDS = 6.0, 1.6  # in tiles; one above or below counts as so much further than one beside
OBSERVATION_SIZE = _NEAREST * _EACH + _OWN + 2 * _FEELERS


@long_rule
def _note(out: Pointer, way: float, across: float, down: float, run: float, fall: float) -> None:
    """Add a hazard's relative position and velocity to the observation `out`, which keeps the nearest few.

    `way` is the direction in which the hero must go: 1 for right, -1 for left.
    """
    nearness, at = 1 - (abs(across) + _UPWARDS * abs(down)) / _SIGHT, _NEAREST
    while at > 0 and out[(at - 1) * _EACH] < nearness:
        at -= 1
    if at < _NEAREST:
        for place in range(_NEAREST * _EACH - 1, (at + 1) * _EACH - 1, -1):
            out[place] = out[place - _EACH]
        at *= _EACH
        out[at], out[at + 1], out[at + 2] = nearness, 0.5 * way * across, 0.5 * down
        out[at + 3], out[at + 4] = 7 * way * run, 5 * fall
        out[at + 5], out[at + 6] = max(min(way * across, 1), -1), max(min(down, 1), -1)


@rule
def observe(s: Record, p: Record, player: int, out: Pointer) -> None:
    """Write the observation to `out`: nearby hazards, the way to the next ladder, and the hero's state."""
    for at in range(_NEAREST * _EACH):
        out[at] = 0
    middle, level, row = s.x + HERO_WIDTH / 2, s.y - HERO_HEIGHT / 2, route.floor_row(s, p, s.x, s.y)
    stop, top = route.next_stop(s, p, middle, row)
    way = 1.0 if stop > middle else -1.0
    for track in range(s.tracks):
        first, end = hazards.numbers(s, p, track, s.steps)
        for number in range(first, end):
            is_there, x, y = hazards.place(s, p, track, number, s.steps)
            if is_there and abs(x - middle) + abs(y - level) < _SIGHT:
                stays, next_x, next_y = hazards.place(s, p, track, number, s.steps + 1)
                _note(out, way, x - middle, y - level, (next_x - x) * stays, (next_y - y) * stays)
    for mover in range(s.movers):
        if s.kind[mover] < world.FERRY and not s.beaten >> mover & 1:
            (x, y), half = mover_at(s, p, mover, s.steps), world.ENEMY_SIZE / 2
            next_x, next_y = mover_at(s, p, mover, s.steps + 1)
            _note(out, way, x + half - middle, y + half - level, next_x - x, next_y - y)
    at, hero = _NEAREST * _EACH, motion.hero_of(s)
    out[at], out[at + 1], out[at + 2] = (
        way,
        min(abs(stop - middle), 8) * 0.25,
        top < row and abs(stop - middle) < 0.5,
    )
    out[at + 3], out[at + 4] = s.riding == motion.CLIMBING, motion.can_jump(p, hero)
    out[at + 5], out[at + 6] = min(row + 1 - s.y, 8) * 0.5, 2 * s.fall
    out[at + 7], out[at + 8] = world.is_at_ladder(s, p, s.x, s.y), top < row
    for feeler in range(2 * _FEELERS):
        column = column_at(s, p, middle + way * (feeler - _FEELERS + 1.5) * 0.5)
        out[at + _OWN + feeler] = (not holds_up(p, column, row + 1)) - 1.0 * world.is_solid(p, column, row)
