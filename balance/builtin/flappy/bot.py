"""A scripted Flappy player that knows the physics at any parameter values."""

from balance.builtin.flappy.rules import FLAP, GLIDE
from balance.jit import Record, rule


@rule
def act(s: Record, p: Record, player: int) -> int:
    """Return FLAP if the bird is about to fall too low for the next gap, and otherwise GLIDE."""
    hop = max(p.flap_speed**2 / (2 * p.gravity) - p.flap_speed / 2, 0.0)
    fall = min(s.velocity + p.gravity, p.max_fall_speed)
    line = s.gap_centre + min((hop + p.bird_height + p.flap_speed) / 2, p.gap / 2)
    return FLAP if s.y + p.bird_height + fall > min(line, p.screen_height) else GLIDE
