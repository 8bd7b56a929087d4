"""A scripted Flappy player that knows the physics at any parameter values."""

from balance.builtin.flappy.rules import FLAP, GLIDE
from balance.jit import Record, rule


@rule
def act(s: Record, p: Record, player: int) -> int:
    """Flap just before sinking below a line, placed so that each hop is centred on the gap."""
    hop = max(p.flap_speed**2 / (2 * p.gravity) - p.flap_speed / 2, 0.0)
    fall = min(s.velocity + p.gravity, p.max_fall_speed)
    line = s.gap_centre + min((hop + p.bird_height + p.flap_speed) / 2, p.gap / 2)
    return FLAP if s.y + p.bird_height + fall > min(line, p.screen_height) else GLIDE
