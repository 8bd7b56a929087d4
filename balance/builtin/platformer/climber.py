"""A scripted player for levels with ladders. It climbs to the prize, and simulates ahead to dodge hazards."""

from balance.builtin.platformer import hazards, route
from balance.builtin.platformer.motion import (
    CLEARED,
    CLIMBING,
    JUMP,
    LEFT,
    RIGHT,
    STAND,
    Hero,
    hero_of,
    moved,
)
from balance.builtin.platformer.world import FRAMES, HERO_WIDTH
from balance.jit import Record, long_rule, rule

_LOOK, _HOLD, _AFTER = 22, 17, 7  # frames: of going on, of a way out, and of going on after it
_ROOM = 0.3  # tiles that it would like between itself and a hazard
_SAFE = 1000
_FOLLOW = -1  # in place of an action


@long_rule
def _onwards(s: Record, p: Record, hero: Hero) -> int:
    """Return the action that heads for the next ladder or the prize, or climbs, ignoring hazards."""
    middle, row = hero.x + HERO_WIDTH / 2, route.floor_row(s, p, hero.x, hero.y)
    stop, top = route.next_stop(s, p, middle, row)
    if top < row and (hero.riding == CLIMBING or abs(stop - middle) < max(0.25, p.run_speed / FRAMES)):
        return JUMP
    return RIGHT if stop > middle else LEFT


@long_rule
def _frames_alive(s: Record, p: Record, delay: int, action: int, hold: int, room: float) -> int:
    """Simulate a dodge, and return how many frames pass before it fails, or _SAFE if it succeeds.

    The hero heads for the prize for `delay` frames, holds `action` for `hold` frames, and then carries on. It
    fails by dying, getting stuck, falling a floor, or coming within `room` tiles of a hazard.
    """
    hero = hero_of(s)
    for frame in range(delay + hold + _AFTER + FRAMES):
        if frame >= delay + hold + _AFTER and hero.fall <= 0:
            break
        is_held = delay <= frame < delay + hold and action != _FOLLOW
        before, hero = (
            hero,
            moved(s, p, hero, action if is_held else _onwards(s, p, hero), s.steps + frame + 1),
        )
        if hero.ending == CLEARED:
            break
        is_stopped = not is_held and hero.x == before.x and hero.y == before.y
        is_lower = hero.y > s.y + 2 and hero.riding != CLIMBING and hero.fall > 0 and s.airborne == 0
        if (
            hero.ending
            or is_stopped
            or is_lower
            or hazards.touched(s, p, hero.x, hero.y, s.steps + frame + 1, room)
        ):
            return frame
    return _SAFE


@rule
def act(s: Record, p: Record) -> int:
    """Return the bot's action: head for the prize while that is safe, and otherwise jump, wait or go back."""
    onwards = _onwards(s, p, hero_of(s))
    ahead = onwards % JUMP or (LEFT if s.facing < 0 else RIGHT)
    back, best, longest = LEFT + RIGHT - ahead, onwards, -1
    for room in (_ROOM, _ROOM / 3, 0.0):
        safe = _frames_alive(s, p, 0, _FOLLOW, _LOOK - _AFTER, room)
        if safe == _SAFE:
            return onwards
        if _frames_alive(s, p, 0, ahead + JUMP, _HOLD, room) == _SAFE:
            return ahead + JUMP
        for delay in range(1, min(safe, _LOOK)):
            if _frames_alive(s, p, delay, ahead + JUMP, _HOLD, room) == _SAFE:
                return onwards
        for hold in (_HOLD, 4, 9, 2 * _HOLD):
            for action in (STAND, back, JUMP, back + JUMP, ahead + JUMP):
                lived = _frames_alive(s, p, 0, action, hold, room)
                if lived == _SAFE:
                    return action
                if lived > longest and not room:
                    best, longest = action, lived
    return best
