"""What a Flappy agent sees, and what it can be rewarded for."""

from balance.builtin.flappy.rules import VIEW_AHEAD, gap_centre
from balance.jit import Pointer, Record, rule

OBSERVATION_SIZE = 5
TERMS = ("alive", "pipe", "centring", "streak", "death")


@rule
def observe(s: Record, p: Record, player: int, out: Pointer) -> None:
    """Write the observation to `out`: the bird's y and speed, and the next pipe's distance and gap."""
    # Fixed scales, so that a pixel means the same to the agent at every parameter value.
    middle = p.screen_height / 2
    out[0] = (s.y + p.bird_height / 2 - middle) * 0.02
    out[1] = s.velocity * 0.2
    out[2] = s.distance * 0.01
    out[3] = (s.gap_centre - p.gap / 2 - middle) * 0.02
    out[4] = (s.gap_centre + p.gap / 2 - middle) * 0.02


@rule
def perceive(s: Record, p: Record, misplacement: float) -> None:
    """Alter the state `s` to what a simulated human perceives.

    Gaps that are off screen are hidden, and the bird and pipes are shifted by `misplacement` frames of their
    motion.
    """
    if s.distance >= VIEW_AHEAD:
        s.gap_centre = p.gap_middle
    elif s.distance + p.pipe_spacing < VIEW_AHEAD:
        s.seen_pipe = s.score + 1
        s.seen_centre = gap_centre(s.seed, p, s.seen_pipe)
    s.y += s.velocity * misplacement
    s.distance -= p.pipe_speed * misplacement


@rule
def measure_terms(s: Record, p: Record, e: Record, player: int, out: Pointer) -> None:
    """Write reward terms to `out`: staying alive, clearing pipes, keeping level with the gap, and dying."""
    alive = 1.0 - e.died
    centring = 1.0 - abs(s.y + p.bird_height / 2 - s.gap_centre) / (p.gap / 3)
    out[0] = alive
    out[1] = alive * e.cleared_pipe
    out[2] = alive * (2 * centring if centring > 0 else max(centring, -0.05))
    out[3] = alive * s.score
    out[4] = e.died
