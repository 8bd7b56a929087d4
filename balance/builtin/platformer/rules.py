"""The platformer's rules. One step is one frame, and one episode is one attempt at a short level."""

import math

from balance import rng
from balance.builtin import levels
from balance.builtin.definition import events_dtype
from balance.builtin.platformer import hazards, motion, route, world
from balance.builtin.platformer.world import FRAMES, HERO_HEIGHT, HERO_WIDTH
from balance.jit import Pointer, Record, rule
from balance.params import Param, Values

# The upper bounds keep all motion under a tile a frame.
PARAMS = (
    levels.param("training", world.FORMAT),
    Param("gap_scale", 1.0, 0.25, 4, "", "multiplies the width of every gap"),
    Param("jump_strength", 17.0, 1, 28, "tiles/s", "upward speed at take-off"),
    Param("run_speed", 6.0, 1, 15, "tiles/s", "speed on the ground and in the air"),
    Param("gravity", 42.0, 10, 200, "tiles/s^2", "downward acceleration"),
    Param("coyote_time", 100.0, 0, 400, "ms", "how long after leaving a ledge a jump still works"),
    Param("enemy_speed", 2.0, 0, 10, "tiles/s", "speed of walking and flying enemies"),
    Param("platform_speed", 2.0, 0, 8, "tiles/s", "speed of moving platforms"),
    Param("time_limit", 15.0, 1, 120, "s", "time to reach the goal"),
    Param("climb_speed", 3.0, 0.5, 15, "tiles/s", "speed on a ladder"),
    Param("barrel_rate", 0.35, 0, 3, "1/s", "barrels from each thrower"),
    Param("barrel_speed", 4.0, 1, 15, "tiles/s", "speed of rolling barrels"),
    Param("rock_rate", 0.4, 0, 3, "1/s", "rocks from each dropper"),
    Param("rock_speed", 4.0, 1, 15, "tiles/s", "speed of falling rocks"),
    Param("flame_speed", 1.5, 0, 10, "tiles/s", "speed of roaming flames"),
)
CAUSES = ("cleared", "fell", "enemy", "out_of_time", "barrel", "rock", "flame")
STATE = world.STATE
EVENTS = events_dtype("progress", "cleared", "died", "coin", "stomp")


def conflict(values: Values) -> str | None:
    """Return None, meaning that no combination of this game's parameter values is invalid."""
    return None


@rule
def _locate(s: Record, p: Record) -> None:
    middle = s.x + HERO_WIDTH / 2
    column = world.column_at(s, p, middle)
    s.column = column + (middle - s.left[column]) / (s.left[column + 1] - s.left[column])
    s.row = s.y - HERO_HEIGHT / 2


@rule
def reset(s: Record, p: Record) -> None:
    """Start an episode: set up the level, and put the hero at its start with a small random offset in x."""
    s.step_seconds, s.facing = 1.0 / FRAMES, 1
    world.lay_out(s, p)
    s.x += rng.uniform(s.seed, rng.WORLD, 0) * min(1 - HERO_WIDTH, p.run_speed / FRAMES)
    _locate(s, p)
    if s.is_tower:
        hazards.lay_tracks(s, p)
        s.distance_left = route.distance_left(s, p, s.x, s.y)


@rule
def step(s: Record, p: Record, actions: Pointer, e: Record) -> None:
    """Move the hero for a frame, take any coin, and end at the goal, a fall, a hazard or the time limit."""
    if s.cause:
        return
    hero = motion.moved(s, p, motion.hero_of(s), actions[0], s.steps)
    e.progress, e.stomp = hero.x - s.x, hero.beaten != s.beaten
    s.x, s.y, s.fall, s.airborne, s.riding, s.beaten, s.cause = hero
    s.stomps += e.stomp > 0
    s.facing = (s.facing, -1, 1)[actions[0] % motion.JUMP]
    _locate(s, p)
    column, row = min(int(s.column), p.width - 1), math.floor(s.row)
    if world.tile_at(p, column, row) == world.COIN and not s.taken[column] >> row & 1:
        s.taken[column] |= 1 << row
        s.coins += 1
        e.coin = 1
    if s.is_tower:
        before, s.distance_left = s.distance_left, route.distance_left(s, p, s.x, s.y)
        e.progress = before - s.distance_left
        source = hazards.touched(s, p, s.x, s.y, s.steps, 0.0)
        if source and not s.cause:
            s.cause = motion.BARREL + source - world.THROWER
    if not s.cause and s.steps >= p.time_limit * FRAMES:
        s.cause = motion.OUT_OF_TIME
    s.score = e.cleared = 1.0 * (s.cause == motion.CLEARED)
    e.died = s.cause >= motion.FELL and s.cause != motion.OUT_OF_TIME
