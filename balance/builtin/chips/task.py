"""What an agent sees of the puzzle, and what it can be rewarded for."""

from balance.builtin.chips import rules
from balance.builtin.chips.rules import DX, DY, blocks, distance_at, kills, tile_at
from balance.jit import Pointer, Record, rule

_RADIUS, _GRID = 2, 13
OBSERVATION_SIZE = _GRID * _GRID
TERMS = ("step", "chip", "socket", "exit", "hazard", "approach")


@rule
def observe(s: Record, p: Record, player: int, out: Pointer) -> None:
    """Write the observation to `out`, in the form that the `sight` parameter selects.

    "nearby": which moves lead nearer to the goal, then walls and hazards within two tiles, padded with zeros.
    "grid": the tile codes of a 13x13 window, with the player and the helper drawn in.
    """
    if p.sight == rules.GRID:
        left = max(min(s.x - _GRID // 2, p.width - _GRID), 0)
        top = max(min(s.y - _GRID // 2, p.height - _GRID), 0)
        for at in range(OBSERVATION_SIZE):
            x, y = left + at % _GRID, top + at // _GRID
            is_player, is_partner = x == s.x and y == s.y, x == s.partner_x and y == s.partner_y
            out[at] = rules.PLAYER if is_player else rules.PARTNER if is_partner else tile_at(s, p, x, y)
        return
    for move in range(1, 5):
        out[move - 1] = distance_at(s, p, s.x + DX[move], s.y + DY[move]) < distance_at(s, p, s.x, s.y)
    at = 4
    for y in range(s.y - _RADIUS, s.y + _RADIUS + 1):
        for x in range(s.x - _RADIUS, s.x + _RADIUS + 1):
            tile = tile_at(s, p, x, y)
            out[at], out[at + 1] = 0.25 * blocks(s, tile), 0.25 * kills(tile)
            at += 2
    for rest in range(at, OBSERVATION_SIZE):
        out[rest] = 0


@rule
def perceive(s: Record, p: Record, misplacement: float) -> None:
    """Do nothing. Other games add a human's errors of perception here, but this board is seen exactly."""


@rule
def measure_terms(s: Record, p: Record, e: Record, player: int, out: Pointer) -> None:
    """Write this step's reward terms to `out`, such as taking a chip, reaching the exit and dying."""
    out[0] = 1.0
    out[1] = e.chip
    out[2] = e.opened
    out[3] = e.finished
    out[4] = e.died
    out[5] = e.closer
