"""What a platformer agent sees, and what it can be rewarded for."""

import math

from balance.builtin.platformer import motion, world
from balance.builtin.platformer.world import FRAMES, HERO_HEIGHT, HERO_WIDTH, column_at, is_solid, mover_at
from balance.jit import Pointer, Record, rule

_BEHIND, _AHEAD, _ABOVE, _BELOW = 1, 8, 4, 4  # tiles in view
_ENEMIES, _PLATFORMS, _EACH = 3, 2, 5
_TILES = (_BEHIND + 1 + _AHEAD) * (_ABOVE + 1 + _BELOW)
OBSERVATION_SIZE = _TILES + (_ENEMIES + _PLATFORMS) * _EACH + 9
TERMS = ("progress", "cleared", "death", "time", "coin", "stomp")


@rule
def _observe_movers(s: Record, p: Record, out: Pointer, at: int, count: int, platforms: bool) -> None:
    """Write a presence flag, position and velocity for `count` enemies or platforms, left to right."""
    for place in range(at, at + count * _EACH):
        out[place] = 0
    seen = 0
    for mover in range(s.movers):
        if seen == count or (s.kind[mover] >= world.FERRY) != platforms or s.beaten >> mover & 1:
            continue
        x, y = mover_at(s, p, mover, s.steps)
        ahead = x + float(s.length[mover]) / 2 - s.x - HERO_WIDTH / 2
        if -1 - float(s.length[mover]) / 2 < ahead < _AHEAD:
            next_x, next_y = mover_at(s, p, mover, s.steps + 1)
            place = at + seen * _EACH
            out[place], out[place + 1], out[place + 2] = 1, ahead * 0.5, (y - s.y) * 0.5
            out[place + 3], out[place + 4] = (next_x - x) * 10, (next_y - y) * 10
            seen += 1


@rule
def _mark_platforms(s: Record, p: Record, out: Pointer, row: int) -> None:
    """Mark moving platforms as solid in the observed tile grid, so the agent treats them as ground."""
    for mover in range(s.movers):
        if s.kind[mover] < world.FERRY:
            continue
        left, top = mover_at(s, p, mover, s.steps)
        below = math.floor(top + 0.5) - row
        for ahead in range(-_BEHIND, _AHEAD + 1):
            if 0 <= s.x + HERO_WIDTH / 2 + ahead - left < s.length[mover]:
                for deeper in range(max(below, -_ABOVE), _BELOW + 1):
                    out[(ahead + _BEHIND) * (_ABOVE + 1 + _BELOW) + _ABOVE + deeper] = 0.5


@rule
def _observe_footing(s: Record, p: Record, out: Pointer, at: int) -> None:
    """Write to the observation `out` how far ahead the next wall and pit are.

    For the pit, it also writes the distance and the height of the far side.
    """
    row, column = math.floor(s.y - 0.01), column_at(s, p, s.x)
    wall = edge = far_side = float(_AHEAD)
    rise = 0.0
    while column < p.width and s.left[column] - s.x < _AHEAD:
        ahead = s.left[column] - s.x
        if ahead > 0 and is_solid(p, column, row):
            wall = min(wall, ahead - HERO_WIDTH)
        if not is_solid(p, column, p.height - 1):
            edge = min(edge, max(ahead, -1.0))
        elif edge < _AHEAD and far_side == _AHEAD:
            top = p.height - 1
            while is_solid(p, column, top - 1):
                top -= 1
            far_side, rise = ahead, s.y - top
        column += 1
    out[at], out[at + 1], out[at + 2] = 1 / (1 + wall), edge * 0.25, 2 / (2 + edge)
    out[at + 3], out[at + 4] = far_side * 0.25, rise * 0.25


@rule
def observe(s: Record, p: Record, player: int, out: Pointer) -> None:
    """Write the observation to `out`: nearby tiles, enemies, platforms and gaps, and the hero's motion."""
    at, row = 0, math.floor(s.y - HERO_HEIGHT / 2)
    for ahead in range(-_BEHIND, _AHEAD + 1):
        column = column_at(s, p, s.x + HERO_WIDTH / 2 + ahead)
        for below in range(-_ABOVE, _BELOW + 1):
            out[at] = 0.5 * is_solid(p, column, min(row + below, p.height - 1))
            at += 1
    _mark_platforms(s, p, out, row)
    _observe_movers(s, p, out, at, _ENEMIES, False)
    _observe_movers(s, p, out, at + _ENEMIES * _EACH, _PLATFORMS, True)
    at += (_ENEMIES + _PLATFORMS) * _EACH
    _observe_footing(s, p, out, at)
    out[at + 5], out[at + 6] = 2 * s.fall, motion.can_jump(p, motion.hero_of(s))
    out[at + 7], out[at + 8] = s.riding > 0, s.y - HERO_HEIGHT / 2 - row


@rule
def perceive(s: Record, p: Record, misplacement: float) -> None:
    """Simulate a human's error of perception: shift the hero's x by `misplacement` frames of running."""
    reach = min(max(misplacement * p.run_speed / FRAMES, -0.9), 0.9)
    s.x = motion.x_after_run(s, p, s.x, s.y, reach)


@rule
def measure_terms(s: Record, p: Record, e: Record, player: int, out: Pointer) -> None:
    """Write reward terms to `out`: progress, finishing the level, dying, time, coins and enemies stomped."""
    out[0] = e.progress
    out[1] = e.cleared
    out[2] = e.died
    out[3] = 1.0
    out[4] = e.coin
    out[5] = e.stomp
