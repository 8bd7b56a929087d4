"""A scripted player that runs right, and simulates a few jumps whenever that would end badly."""

from balance.builtin.platformer import climber, motion
from balance.builtin.platformer.motion import CLEARED, JUMP, LEFT, RIGHT, STAND, Hero, can_jump, moved
from balance.jit import Record, long_rule, rule

_LONG = 90  # frames; no jump lasts longer
_LOOK, _SETTLE = 7, 4  # frames of running that must be clear, and of standing after a landing
_FAILED = -1.0


@long_rule
def _landing(s: Record, p: Record, hero: Hero, step: int, way: int, steer: int, hold: int) -> float:
    """Simulate a jump or fall, and return the x at which the hero lands safely, or _FAILED if it dies.

    The hero holds the direction `way` for `steer` frames, and the jump button for `hold` frames.
    """
    for frame in range(_LONG):
        step += 1
        hero = moved(s, p, hero, way * (frame < steer) + JUMP * (frame < hold), step)
        if hero.ending or hero.airborne == 0:
            break
    for frame in range(1, _SETTLE + 1):
        if not hero.ending:
            hero = moved(s, p, hero, STAND, step + frame)
    return hero.x + 100 * (hero.ending == CLEARED) if hero.ending <= CLEARED else _FAILED


@rule
def _jumps_past(s: Record, p: Record, hero: Hero, step: int, trouble: float) -> bool:
    for hold in (_LONG, 1):
        for steer in (_LONG, 21, 18, 15, 12, 9, 6):
            if _landing(s, p, hero, step, RIGHT, steer, hold) > trouble:
                return True
    return False


@rule
def _trouble_ahead(s: Record, p: Record, hero: Hero, step: int) -> float:
    """Return the x at which running right would soon be blocked or fatal, or _FAILED if the way is clear."""
    for frame in range(1, _LOOK + 1):
        before, hero = hero, moved(s, p, hero, RIGHT, step + frame)
        if hero.ending:
            return _FAILED if hero.ending == CLEARED else hero.x
        if hero.x <= before.x:
            return hero.x + 0.01
        if hero.airborne:
            return _FAILED if _landing(s, p, hero, step + frame, RIGHT, _LONG, 0) > hero.x else hero.x + 1
    return _FAILED


@rule
def _action_in_air(s: Record, p: Record, hero: Hero) -> int:
    """Return the action for a hero in mid-air, chosen by simulating ways to steer and land safely."""
    best, furthest = RIGHT + JUMP, _landing(s, p, hero, s.steps, RIGHT, _LONG, _LONG)
    for way in (RIGHT, LEFT):
        if furthest != _FAILED:
            break
        for steer in range(24 if way == RIGHT else 12, -1, -1):
            for hold in range(_LONG if hero.fall < 0 else 0, -1, -_LONG):
                landing = _landing(s, p, hero, s.steps, way, _LONG if steer == 24 else steer, hold)
                if landing > furthest:
                    best, furthest = way * (steer > 0) + JUMP * (hold > 0), landing
    return best


@rule
def act(s: Record, p: Record, player: int) -> int:
    """Return the bot's action: run right while that is safe, otherwise jump over the obstacle or wait."""
    if s.is_tower:
        return climber.act(s, p)
    hero = motion.hero_of(s)
    if not can_jump(p, hero):
        return _action_in_air(s, p, hero)
    trouble = _trouble_ahead(s, p, hero, s.steps)
    if trouble == _FAILED:
        return RIGHT
    if _jumps_past(s, p, hero, s.steps, trouble):
        return RIGHT + JUMP
    # A later jump may reach, even one from thin air.
    later, step = moved(s, p, hero, RIGHT, s.steps + 1), s.steps + 1
    if later.airborne == 0 and _landing(s, p, later, step, STAND, 0, 0) > hero.x and later.x > hero.x:
        return RIGHT
    while later.airborne and can_jump(p, later) and not later.ending:
        if _jumps_past(s, p, later, step, trouble):
            return RIGHT
        later, step = moved(s, p, later, RIGHT, step + 1), step + 1
    for way in (STAND, LEFT):
        if _landing(s, p, hero, s.steps, way, 3, 0) != _FAILED:
            return way
    return JUMP
