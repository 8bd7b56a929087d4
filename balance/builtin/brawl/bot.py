"""A scripted fighter: it gets back to the stage, dodges what it sees coming, and punishes a miss."""

from balance import rng
from balance.builtin.brawl import moves, rules
from balance.builtin.brawl.rules import ATTACK, EVADE, HEAVY, HURT, JUMP, LEFT, LIGHT, RIGHT, STAY
from balance.jit import Record, rule

_STREAM = rng.WORLD + 10
_HESITATION = 0.25  # share of frames in which it only moves, or two of them would always trade blows


@rule
def _recover(s: Record, p: Record, f: int) -> int:
    is_under = s.y[f] < 0 and abs(s.x[f]) < p.stage_width / 2 + 0.35
    way = LEFT if (s.x[f] > 0) != is_under else RIGHT
    is_sinking = s.vy[f] < 0 and s.y[f] < 0.8
    return way + 3 * (0 if not is_sinking else JUMP if s.jumps[f] else HEAVY)


@rule
def act(s: Record, p: Record, player: int) -> int:
    """Recover if off the stage; otherwise dodge, attack if in range, or move towards the other."""
    f, other = player, 1 - player
    if rules.is_off_stage(s, p, f):
        return _recover(s, p, f)
    across, up = s.x[other] - s.x[f], s.y[other] - s.y[f]
    towards, gap = RIGHT if across > 0 else LEFT, abs(across)
    chance = rng.uniform(s.seed, _STREAM + player, s.steps)
    at_edge = abs(s.x[f] + 0.2 * s.vx[f]) > p.stage_width / 2 - 0.6 and across * s.x[f] > 0
    walk = STAY if at_edge else towards
    if at_edge and s.y[f] > 0:
        return LEFT + RIGHT - towards
    if chance < _HESITATION:
        return walk
    cast = moves.cast(s.cast[other])
    if moves.cast(cast.on_miss).damage > 10 and s.timer[other] <= 3 and gap < 3 and not s.dodge_rest[f]:
        return walk + 3 * EVADE
    if s.safe[other] > 3:
        return walk if gap > 3 else STAY
    is_open = s.mode[other] == HURT or (s.mode[other] == ATTACK and cast.on_miss == 0)
    if s.y[f] == 0 and abs(up) < 1.2 and gap < 2.9:
        if (is_open and s.timer[other] > 10) or (gap > 2.2 and chance > 0.97 - 0.002 * s.damage[other]):
            return towards + 3 * HEAVY
        return towards + 3 * LIGHT if gap < 1.8 else walk
    if gap < 1.8 and -1.8 < up < 1.3:
        return towards + 3 * LIGHT
    return walk + 3 * JUMP * (up > 1.3 and gap < 1.5 and s.y[f] == 0)
