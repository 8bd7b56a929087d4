"""A scripted Pong player that knows the physics at any parameter values."""

from balance.builtin.pong.rules import DOWN, STAY, UP, landing_y
from balance.jit import Record, rule


@rule
def act(s: Record, p: Record, player: int) -> int:
    """Return the move towards where the ball will arrive, or towards the middle while it is moving away."""
    goal = landing_y(s, p) if s.ball_vx < 0 else p.court_height / 2
    if abs(goal - s.paddle_y) <= p.paddle_speed / 2:
        return STAY
    return DOWN if goal > s.paddle_y else UP
