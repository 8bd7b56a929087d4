"""The hero's physics for one frame, as pure functions, so that the scripted player can simulate moves."""

import math
from typing import NamedTuple

from balance.builtin.platformer import world
from balance.builtin.platformer.world import ENEMY_SIZE, FRAMES, HERO_HEIGHT, HERO_WIDTH, column_at, mover_at
from balance.jit import Record, long_rule, rule

CLEARED, FELL, HIT, OUT_OF_TIME, BARREL = range(1, 6)  # a rock and a flame follow, as their tiles do
STAND, LEFT, RIGHT, JUMP = range(4)  # JUMP adds to any of the others
JUMPED = 10**6  # `airborne` after a jump: longer than any coyote time
CLIMBING = -1  # `riding`, on a ladder
_TOUCH = 1e-9  # things that only touch do not overlap
_MAX_FALL, _LET_GO_RISE, _BOUNCE = 0.8, 0.15, 0.8  # the first two in tiles a frame, the last in jumps


class Hero(NamedTuple):
    """The part of the state that a frame of motion changes."""

    x: float
    y: float
    fall: float  # tiles a frame
    airborne: int  # frames since it last stood
    riding: int  # 1 + the platform that it stands on, or CLIMBING
    beaten: int  # a bit for each enemy that it has stomped
    ending: int


@rule
def hero_of(s: Record) -> Hero:
    """Return the hero's position, speed and status from the game state `s`, as a `Hero` tuple."""
    return Hero(s.x, s.y, s.fall, s.airborne, s.riding, s.beaten, s.cause)


@rule
def can_jump(p: Record, hero: Hero) -> bool:
    """Return whether the hero is on the ground, or left it within the grace period `coyote_time`."""
    return bool(hero.airborne * 1000 <= p.coyote_time * FRAMES)


@rule
def x_after_run(s: Record, p: Record, x: float, y: float, run: float) -> float:
    """Return the hero's x after moving `run` tiles sideways, or as far as a wall allows."""
    first, last = column_at(s, p, x + _TOUCH), column_at(s, p, x + HERO_WIDTH - _TOUCH)
    x = max(x + run, 0.0)
    way = 1 if run > 0 else -1
    reached = column_at(s, p, x + HERO_WIDTH - _TOUCH if way > 0 else x + _TOUCH)
    for column in range((last if way > 0 else first) + way, reached + way, way):
        for row in range(math.floor(y - HERO_HEIGHT + _TOUCH), math.floor(y - _TOUCH) + 1):
            if world.is_solid(p, column, row):
                return s.left[column] - HERO_WIDTH if way > 0 else s.left[column + 1]
    return x


@rule
def _meets_row(s: Record, p: Record, x: float, row: int) -> bool:
    column, last = column_at(s, p, x + _TOUCH), column_at(s, p, x + HERO_WIDTH - _TOUCH)
    while column <= last and not world.is_solid(p, column, row):
        column += 1
    return column <= last


@long_rule
def _climbed(s: Record, p: Record, hero: Hero, action: int) -> tuple[float, float]:
    """Return the hero's x and y after a frame on a ladder: up while jump is held, and otherwise down."""
    column, row = column_at(s, p, hero.x + HERO_WIDTH / 2), math.floor(hero.y - 0.01)
    x, y = (s.left[column] + s.left[column + 1] - HERO_WIDTH) / 2, hero.y + p.climb_speed / FRAMES
    if action == JUMP:
        y = hero.y - p.climb_speed / FRAMES
        head = math.floor(y - HERO_HEIGHT + _TOUCH)
        y = hero.y if world.is_solid(p, column, head) else y
        return x, y if world.is_at_ladder(s, p, x, y) else float(row) if world.holds_up(
            p, column, row
        ) else hero.y
    return x, min(y, row + 1.0) if world.holds_up(p, column, row + 1) else y


@rule
def _steps_on_ladder(s: Record, p: Record, x: float, before: float, y: float) -> bool:
    """Return whether a hero who falls from height `before` to `y` lands on the top of a ladder."""
    row = math.floor(y - _TOUCH)
    first, last = column_at(s, p, x + _TOUCH), column_at(s, p, x + HERO_WIDTH - _TOUCH)
    return bool(
        s.is_tower
        and before <= row + _TOUCH
        and (world.holds_up(p, first, row) or world.holds_up(p, last, row))
    )


@rule
def _is_at_goal(s: Record, p: Record, x: float, y: float) -> bool:
    """Return whether a hero at (x, y) has passed the flag, at any height, or touches the prize."""
    if s.has_prize:
        return bool(
            abs(x + HERO_WIDTH / 2 - s.goal_x - 0.5) < 0.6 and s.goal_row < y < s.goal_row + 1 + HERO_HEIGHT
        )
    return bool(x + HERO_WIDTH / 2 >= s.goal_x and y <= p.height)


@long_rule
def moved(s: Record, p: Record, hero: Hero, action: int, step: int) -> Hero:
    """Return the hero's new state after taking `action` for one frame. `step` is that frame's number."""
    x, y, fall, airborne, riding, beaten, ending = hero
    jump = p.jump_strength / FRAMES
    run = (0.0, -1.0, 1.0)[action % JUMP] * p.run_speed / FRAMES
    if riding > 0:
        run += mover_at(s, p, riding - 1, step)[0] - mover_at(s, p, riding - 1, step - 1)[0]
    if action >= JUMP and can_jump(p, hero):
        fall, airborne = -jump, JUMPED
    elif action < JUMP:
        fall = max(fall, -_LET_GO_RISE)
    x = x_after_run(s, p, x, y, run)
    if s.has_prize:  # a tower has a wall on its right too
        x = min(x, s.left[p.width] - HERO_WIDTH)
    fall = min(fall + p.gravity / FRAMES**2, _MAX_FALL)
    before, y, airborne, rode, riding = y, y + fall, airborne + 1, riding, 0
    holds_on = action == JUMP or (action == STAND and rode == CLIMBING)
    if s.is_tower and holds_on and world.is_at_ladder(s, p, hero.x, hero.y):
        (x, y), fall = _climbed(s, p, hero, action), 0.0
        stands = y % 1 == 0 and world.holds_up(p, column_at(s, p, x + HERO_WIDTH / 2), int(y))
        airborne, riding = (0, 0) if stands else (JUMPED, CLIMBING)
    elif fall > 0 and (_meets_row(s, p, x, math.floor(y - _TOUCH)) or _steps_on_ladder(s, p, x, before, y)):
        y, fall, airborne = float(math.floor(y - _TOUCH)), 0.0, 0
    elif fall < 0 and _meets_row(s, p, x, math.floor(y - HERO_HEIGHT + _TOUCH)):
        y, fall = math.floor(y - HERO_HEIGHT + _TOUCH) + 1 + HERO_HEIGHT, 0.0
    for mover in range(s.movers):
        size, start = float(s.length[mover]), float(s.from_x[mover])
        if x + HERO_WIDTH <= start or x >= start + float(s.span[mover]) + size or beaten >> mover & 1:
            continue
        left, top = mover_at(s, p, mover, step)
        if x + HERO_WIDTH <= left or x >= left + size:
            continue
        was_at = mover_at(s, p, mover, step - 1)[1]
        if s.kind[mover] >= world.FERRY:  # it holds from above only
            if fall > 0 and before <= was_at + _TOUCH and (y >= top or rode == mover + 1):
                y, fall, airborne, riding = top, 0.0, 0, mover + 1
        elif y > top and y - HERO_HEIGHT < top + ENEMY_SIZE:
            if y > before and before <= was_at + ENEMY_SIZE / 2:
                beaten, fall, airborne = beaten | 1 << mover, -_BOUNCE * jump, JUMPED
            else:
                ending = HIT
    if not ending and y - HERO_HEIGHT > p.height:
        ending = FELL
    elif not ending and _is_at_goal(s, p, x, y):
        ending = CLEARED
    return Hero(x, y, fall, airborne, riding, beaten, ending)
