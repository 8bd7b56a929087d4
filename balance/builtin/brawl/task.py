"""What a fighter sees, and what it can be rewarded for. Either side sees itself first."""

from balance.builtin.brawl import moves, rules
from balance.builtin.brawl.rules import FRAMES, HURT, is_off_stage
from balance.jit import Pointer, Record, rule

_EACH = 25
OBSERVATION_SIZE = 2 * _EACH + 9
TERMS = ("damage", "hurt", "knockout", "fall", "win", "recovery", "combo", "position", "approach", "time")


@rule
def _describe(s: Record, p: Record, f: int, out: Pointer, at: int) -> None:
    cast = moves.cast(s.cast[f])
    coming = moves.cast(cast.on_miss)
    outward = 1.0 if s.x[f] > 0 else -1.0
    seen = (
        outward * min((abs(s.x[f]) - p.stage_width / 2) * 0.25 + 1.5, 5.0),
        (abs(s.x[f]) - p.stage_width / 2) * 0.3,
        s.y[f] * 0.3,
        min(max(s.vx[f] * 0.12, -5.0), 5.0),
        min(s.vy[f] * 0.1, 5.0),
        outward * is_off_stage(s, p, f),
        1.0 * s.facing[f],
        min(s.damage[f] * 0.015, 5.0),
        s.stocks[f] / p.stocks,
        s.jumps[f] * 0.5,
        1.0 * s.has_leapt[f],
        min(s.timer[f] * 0.08, 5.0),
        s.safe[f] * 0.05,
        1.0 * (s.safe[f] > 0),
        1.0 * (s.dodge_rest[f] > 0),
        1.0 * (s.jump_rest[f] > 0),
        cast.damage * 0.1,
        coming.damage * 0.1,
        1.0 * (s.cast[f] > 0 and cast.on_miss == 0),
        1.0 * s.has_hit[f] * (s.cast[f] > 0),
    )
    for place in range(len(seen)):
        out[at + place] = seen[place]
    for mode in range(HURT + 1):
        out[at + len(seen) + mode] = s.mode[f] == mode


@rule
def observe(s: Record, p: Record, player: int, out: Pointer) -> None:
    """Write both fighters, the other's place relative to this one, and the time left."""
    other, at = 1 - player, 2 * _EACH
    _describe(s, p, player, out, 0)
    _describe(s, p, other, out, _EACH)
    across, up = s.x[other] - s.x[player], s.y[other] - s.y[player]
    way = 1.0 if across > 0 else -1.0
    out[at], out[at + 1], out[at + 2] = across * 0.25, up * 0.4, way
    out[at + 3], out[at + 4] = min(abs(across), 4.0) - 2, min(abs(up), 3.0) - 1
    out[at + 5], out[at + 6] = way * s.facing[player], -way * s.facing[other]
    out[at + 7], out[at + 8] = way * (abs(across) < 1.8), 1 - s.steps / (p.time_limit * FRAMES)


@rule
def perceive(s: Record, p: Record, misplacement: float) -> None:
    """Misplace each fighter that is over the stage along its sideways motion."""
    for f in range(2):
        if not is_off_stage(s, p, f):  # or it might seem to be inside the stage
            s.x[f] += min(max(s.vx[f] / FRAMES * misplacement, -2.0), 2.0)


@rule
def measure_terms(s: Record, p: Record, e: Record, player: int, out: Pointer) -> None:
    """Write the terms for damage and knockouts either way, the result, recoveries, combos and position."""
    other = 1 - player
    out[0] = e.dealt[player]
    out[1] = e.dealt[other]
    out[2] = e.knocked_out[other]
    out[3] = e.knocked_out[player]
    out[4] = (s.cause == rules.WON + player) - 1.0 * (s.cause == rules.WON + other)
    out[5] = e.recovered[player]
    out[6] = e.combo[player]
    out[7] = (abs(s.x[other]) - abs(s.x[player])) / p.stage_width
    out[8] = e.closer[player]
    out[9] = 1.0
