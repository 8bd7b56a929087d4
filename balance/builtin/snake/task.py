"""What a Snake agent sees, and what it can be rewarded for."""

from balance.builtin.snake.rules import AT_REST, DX, DY, apple_distance, on_board, steps_until_free
from balance.builtin.snake.space import at_fork
from balance.jit import Pointer, Record, rule

RADIUS = 3
VIEW = 2 * RADIUS + 1
OBSERVATION_SIZE = VIEW * VIEW + 6
TERMS = ("apple", "death", "approach", "field", "turn", "oscillation", "stall", "time", "fork")

_PER_TILE = 0.25  # a tile's value for each tile nearer to the apple
_LETHAL = -2.0
_NEAR_LETHAL = -0.1  # added next to a lethal tile


@rule
def _is_lethal(s: Record, p: Record, x: int, y: int) -> bool:
    return not on_board(p, x, y) or 0 < steps_until_free(s, x, y) < s.length


@rule
def _lethal_bits(s: Record, p: Record, y: int) -> int:
    """Return a bitmask of the deadly tiles in row `y`, across the agent's view plus one tile on each side."""
    bits = 0
    for column in range(VIEW + 2):
        bits |= int(_is_lethal(s, p, s.x - RADIUS - 1 + column, y)) << column
    return bits


@rule
def observe(s: Record, p: Record, player: int, out: Pointer) -> None:
    """Write the observation to `out`: 7x7 nearby tiles, heading, apple direction, speed and length."""
    distance = apple_distance(s, s.x, s.y)
    above, here = _lethal_bits(s, p, s.y - RADIUS - 1), _lethal_bits(s, p, s.y - RADIUS)
    for row in range(VIEW):
        y = s.y - RADIUS + row
        below = _lethal_bits(s, p, y + 1)
        beside = above | below | (here << 1) | (here >> 1)
        for column in range(VIEW):
            value = (distance - apple_distance(s, s.x - RADIUS + column, y)) * _PER_TILE
            value += _NEAR_LETHAL * ((beside >> (column + 1)) & 1)
            out[row * VIEW + column] = _LETHAL if (here >> (column + 1)) & 1 else value
        above, here = here, below

    at = VIEW * VIEW
    out[at] = 0.5 if s.heading == AT_REST else (DX[s.heading] + 1) / 2
    out[at + 1] = 0.5 if s.heading == AT_REST else (DY[s.heading] + 1) / 2
    out[at + 2] = (s.apple_x - s.x) / max(distance, 1.0)
    out[at + 3] = (s.apple_y - s.y) / max(distance, 1.0)
    out[at + 4] = (1.0 / s.step_seconds - p.start_speed) / max(p.max_speed - p.start_speed, 1.0)
    out[at + 5] = s.length / (p.board * p.board)


@rule
def perceive(s: Record, p: Record, misplacement: float) -> None:
    """Simulate human misperception: shift the apple by `misplacement` tiles along the snake's heading."""
    if s.heading != AT_REST:
        x = s.apple_x + DX[s.heading] * round(misplacement)
        y = s.apple_y + DY[s.heading] * round(misplacement)
        if on_board(p, x, y) and steps_until_free(s, x, y) <= 0:
            s.apple_x, s.apple_y = x, y


@rule
def measure_terms(s: Record, p: Record, e: Record, player: int, out: Pointer) -> None:
    """Write this step's reward terms to `out`, such as eating, dying, nearing the apple and turning."""
    recent = s.recent_headings
    out[0] = e.ate
    out[1] = e.died
    out[2] = e.closer / p.board
    out[3] = _LETHAL if e.died else e.closer * _PER_TILE
    out[4] = e.turned * (e.distance / p.board < 0.25)
    out[5] = e.turned * (s.heading == recent[1] and recent[0] == recent[2])
    out[6] = min(max(s.stalled - 1, 0), 8)
    out[7] = 1.0
    out[8] = at_fork(s, p)
