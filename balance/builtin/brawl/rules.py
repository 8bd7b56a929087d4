"""The fighter's rules. One step is one frame; units are metres, and y grows upwards from the stage's top.

Both fighters move, and then both hits are judged, so neither side is ever first. `f` is a fighter: 0 or 1.
"""

import math

from balance import rng
from balance.builtin.brawl import moves
from balance.builtin.definition import events_dtype, state_dtype
from balance.jit import Pointer, Record, rule
from balance.params import Param, Values

_TRAITS = {
    "weight": "divides the knockback that {} takes",
    "speed": "multiplies how fast {} runs and drifts",
    "damage": "multiplies the damage that {} deals",
    "recovery": "multiplies the take-off speed of {}'s air jumps and uppercut",
}
PARAMS = (
    *(
        Param(f"{side}.{trait}", 1.0, 0.1, 5, "", text.format(side))
        for side in ("p1", "p2")
        for trait, text in _TRAITS.items()
    ),
    Param("stocks", 3, 1, 9, "lives", "knockouts that each fighter can take"),
    Param("time_limit", 90.0, 1, 300, "s", "then more stocks wins, and equal stocks draw"),
    Param("stage_width", 12.0, 4, 20, "m", "width of the stage"),
)
CAUSES = ("won", "lost", "drawn")
WON, LOST, DRAWN = range(1, 4)
FRAMES = 30  # a second
GROUND, AIR, DODGE, ATTACK, HURT = range(5)
# An action is 3 x verb + direction.
DIRECTIONS, VERBS = ("stay", "left", "right"), ("", "jump", "light", "heavy", "dodge", "taunt")
STAY, LEFT, RIGHT = range(3)
JUMP, LIGHT, HEAVY, EVADE, TAUNT = range(1, 6)

HALF_WIDTH, HEIGHT, STAGE_DEPTH = 0.4, 1.6, 1.5
BLAST_SIDE, BLAST_TOP, BLAST_BOTTOM = 5.0, 10.0, -6.0  # the first is from the stage's edge
AIR_JUMPS = 2
_RUN, _GRAVITY, _MAX_FALL, _JUMP, _AIR_JUMP = 6.0, 30.0, 13.0, 11.0, 9.5
_GRIP, _AIR_GRIP, _HURT_DRAG = 0.5, 0.12, 0.97  # a frame
_DODGE_FRAMES, _DODGE_SAFE, _DODGE_REST, _JUMP_REST, _SPAWN_SAFE = 14, 10, 45, 9, 45
_STUN = 1.3  # frames for each m/s of knockback

_COUNTS = ("stocks", "mode", "cast", "timer", "facing", "jumps", "safe", "dodge_rest", "jump_rest")
_FLAGS = ("has_hit", "has_leapt", "was_out")
STATE = state_dtype(
    *((name, "f8") for name in ("stocks_left", "stocks_ahead", "dealt", "taken", "hits", "out_x", "out_y")),
    *((name, "f8", (2,)) for name in ("x", "y", "vx", "vy", "damage")),
    *((name, "i8", (2,)) for name in (*_COUNTS, *_FLAGS)),
)
EVENTS = events_dtype("dealt", "combo", "knocked_out", "recovered", "closer", players=2)


def conflict(values: Values) -> str | None:
    """Return None: any values within their bounds fit together."""
    return None


@rule
def is_off_stage(s: Record, p: Record, f: int) -> bool:
    """Return whether the fighter is past the stage's edge or below its top."""
    return bool(abs(s.x[f]) >= p.stage_width / 2 + HALF_WIDTH or s.y[f] < 0)


@rule
def _stands(s: Record, p: Record, f: int) -> bool:
    return bool(s.y[f] == 0 and not is_off_stage(s, p, f))


@rule
def _spawn(s: Record, f: int, x: float, y: float) -> None:
    s.x[f], s.y[f] = x, y
    s.vx[f] = s.vy[f] = s.damage[f] = 0.0
    s.mode[f], s.jumps[f] = AIR if y else GROUND, AIR_JUMPS
    s.cast[f] = s.timer[f] = s.has_leapt[f] = s.was_out[f] = 0
    s.facing[f] = -1 if x > 0 else 1


@rule
def reset(s: Record, p: Record) -> None:
    """Give both fighters their stocks, and put them at random places on opposite sides of the stage."""
    s.step_seconds, s.score, s.stocks_left = 1.0 / FRAMES, 0.5, p.stocks
    side = 1 - 2 * rng.below(s.seed, rng.WORLD, 0, 2)
    for f in range(2):
        s.stocks[f] = p.stocks
        x = side * (1 - 2 * f) * p.stage_width * rng.between(s.seed, rng.WORLD, 1 + f, 0.1, 0.4)
        _spawn(s, f, x, 0.0)


@rule
def _enter_cast(s: Record, p: Record, f: int, number: int) -> None:
    cast = moves.cast(number)
    s.cast[f], s.timer[f], s.has_hit[f] = number, cast.frames, 0
    s.mode[f] = ATTACK if number else AIR
    if cast.lunge:
        s.vx[f] = s.facing[f] * cast.lunge
    if cast.leap:
        s.vy[f] = cast.leap * p.recovery[f]


@rule
def _start_move(s: Record, p: Record, f: int, way: int, verb: int) -> None:
    """Turn a fighter that is free to act, and start its jump, attack, dodge or taunt."""
    stands = _stands(s, p, f)
    s.facing[f] = way or s.facing[f]
    if verb == JUMP and not s.jump_rest[f] and (stands or s.jumps[f]):
        s.vy[f], s.jump_rest[f] = _JUMP if stands else _AIR_JUMP * p.recovery[f], _JUMP_REST
        s.jumps[f] -= 0 if stands else 1
    elif verb == LIGHT:
        _enter_cast(s, p, f, moves.JAB if stands else moves.KICK)
    elif verb == HEAVY and (stands or not s.has_leapt[f]):
        s.has_leapt[f] = not stands
        _enter_cast(s, p, f, moves.SMASH if stands else moves.UPPERCUT)
    elif verb == EVADE and not s.dodge_rest[f]:
        s.mode[f], s.timer[f], s.dodge_rest[f] = DODGE, _DODGE_FRAMES, _DODGE_REST
        s.safe[f], s.vx[f], s.vy[f] = max(s.safe[f], _DODGE_SAFE), way * _RUN * p.speed[f], 0.0
    elif verb == TAUNT and stands:
        _enter_cast(s, p, f, moves.TAUNT)


@rule
def _apply_action(s: Record, p: Record, f: int, action: int) -> None:
    way = (0, -1, 1)[action % 3]
    s.safe[f], s.timer[f] = max(s.safe[f] - 1, 0), max(s.timer[f] - 1, 0)
    s.dodge_rest[f], s.jump_rest[f] = max(s.dodge_rest[f] - 1, 0), max(s.jump_rest[f] - 1, 0)
    if s.mode[f] == ATTACK and not s.timer[f]:
        cast = moves.cast(s.cast[f])
        _enter_cast(s, p, f, cast.on_hit if s.has_hit[f] else cast.on_miss)
    elif not s.timer[f]:
        s.mode[f] = AIR
    if s.mode[f] <= AIR:
        _start_move(s, p, f, way, action // 3)
    run = way * _RUN * p.speed[f]
    if s.mode[f] == HURT:
        s.vx[f] *= _HURT_DRAG
    elif s.mode[f] != DODGE and not _stands(s, p, f):
        s.vx[f] += _AIR_GRIP * (run - s.vx[f])
    elif s.mode[f] != DODGE and not moves.cast(s.cast[f]).lunge:
        s.vx[f] += _GRIP * ((0.0 if s.mode[f] == ATTACK else run) - s.vx[f])


@rule
def _move(s: Record, p: Record, e: Record, f: int) -> None:
    edge, x, y = p.stage_width / 2 + HALF_WIDTH, s.x[f], s.y[f]
    if s.mode[f] != DODGE:
        s.vy[f] = max(s.vy[f] - _GRAVITY / FRAMES, -_MAX_FALL)
    to_x, to_y = x + s.vx[f] / FRAMES, y + s.vy[f] / FRAMES
    if _stands(s, p, f) and DODGE <= s.mode[f] <= ATTACK and abs(to_x) > max(p.stage_width / 2, abs(x)):
        to_x = x  # a lunge or a roll stops at the edge
    if abs(to_x) < edge and to_y < 0 <= y:
        to_y = s.vy[f] = 0.0
        e.recovered[f] = s.was_out[f]
        s.jumps[f], s.has_leapt[f], s.was_out[f] = AIR_JUMPS, 0, 0
    elif abs(to_x) < edge and -STAGE_DEPTH - HEIGHT < to_y < 0:
        if abs(x) >= edge:
            to_x, s.vx[f] = math.copysign(edge, x), 0.0
        else:
            to_y, s.vy[f] = -STAGE_DEPTH - HEIGHT, 0.0
    s.x[f], s.y[f] = to_x, to_y
    if s.mode[f] <= AIR:
        s.mode[f] = GROUND if _stands(s, p, f) else AIR
    elif s.mode[f] == HURT and is_off_stage(s, p, f):
        s.was_out[f] = 1


@rule
def _landed_cast(s: Record, f: int) -> int:
    """Return the cast with which this fighter hits the other in this frame, or 0."""
    cast, other = moves.cast(s.cast[f]), 1 - f
    ahead, above = (s.x[other] - s.x[f]) * s.facing[f], s.y[other] - s.y[f]
    touches = -HALF_WIDTH < ahead < cast.reach + HALF_WIDTH and cast.low - HEIGHT < above < cast.high
    return s.cast[f] if cast.damage and touches and not s.has_hit[f] and not s.safe[other] else 0


@rule
def _strike(s: Record, p: Record, e: Record, f: int, number: int, way: int) -> None:
    cast, other = moves.cast(number), 1 - f
    e.dealt[f], e.combo[f] = cast.damage * p.damage[f], s.mode[other] == HURT
    s.damage[other] += e.dealt[f]
    speed, angle = (cast.push + cast.growth * s.damage[other]) / p.weight[other], math.radians(cast.angle)
    s.vx[other], s.vy[other] = way * speed * math.cos(angle), speed * math.sin(angle)
    s.mode[other], s.timer[other], s.cast[other], s.has_hit[f] = HURT, 6 + int(_STUN * speed), 0, 1


@rule
def _knock_out(s: Record, p: Record, e: Record, f: int) -> None:
    if abs(s.x[f]) > p.stage_width / 2 + BLAST_SIDE or not BLAST_BOTTOM < s.y[f] < BLAST_TOP:
        if f == 0:
            s.out_x, s.out_y = s.x[f], -s.y[f]
        s.stocks[f] -= 1
        e.knocked_out[f] = 1
        if s.stocks[f]:
            _spawn(s, f, p.stage_width * rng.between(s.seed, rng.WORLD + 1 + f, s.stocks[f], -0.3, 0.3), 4.0)
            s.safe[f] = _SPAWN_SAFE


@rule
def step(s: Record, p: Record, actions: Pointer, e: Record) -> None:
    """Move both fighters for a frame, judge hits and knockouts, and end when stocks or time run out."""
    if s.cause:
        return
    were_at = s.x[0], s.x[1]
    for f in range(2):
        _apply_action(s, p, f, actions[f])
        _move(s, p, e, f)
        e.closer[f] = abs(were_at[0] - were_at[1]) - abs(s.x[f] - were_at[1 - f])
    hits = _landed_cast(s, 0), _landed_cast(s, 1)
    for f in range(2):
        if hits[f]:
            _strike(s, p, e, f, hits[f], s.facing[f])
    if hits[0] and hits[1]:  # a trade is no combo, whichever was judged first
        e.combo[0] = e.combo[1] = 0.0
    for f in range(2):
        _knock_out(s, p, e, f)
    s.dealt += e.dealt[0]
    s.taken += e.dealt[1]
    s.hits += hits[0] > 0
    s.stocks_left, s.stocks_ahead = s.stocks[0], s.stocks[0] - s.stocks[1]
    if min(s.stocks[0], s.stocks[1]) == 0 or s.steps >= p.time_limit * FRAMES:
        s.cause = WON if s.stocks_ahead > 0 else LOST if s.stocks_ahead < 0 else DRAWN
        s.score = (1.0, 0.0, 0.5)[s.cause - 1]
