"""What a Pong agent sees, and what it can be rewarded for."""

import math

from balance.builtin.pong.rules import landing_y
from balance.jit import Pointer, Record, rule

OBSERVATION_SIZE = 6
TERMS = ("rally", "point", "late_point", "hit", "tracking")


@rule
def observe(s: Record, p: Record, player: int, out: Pointer) -> None:
    """Write the observation to `out`: the ball's position and velocity, and the y of both paddles."""
    middle = p.court_height / 2
    out[0] = (s.ball_x - p.court_width / 2) * 0.005
    out[1] = (s.ball_y - middle) * 0.01
    out[2] = s.ball_vx * 0.125
    out[3] = s.ball_vy * 0.25
    out[4] = (s.paddle_y - middle) * 0.01
    out[5] = (s.cpu_y - middle) * 0.005


@rule
def perceive(s: Record, p: Record, misplacement: float) -> None:
    """Simulate a human's error of perception: shift the ball's y by `misplacement` frames of its travel."""
    y = s.ball_y + math.hypot(s.ball_vx, s.ball_vy) * misplacement
    s.ball_y = min(max(y, p.ball_size / 2), p.court_height - p.ball_size / 2)


@rule
def measure_terms(s: Record, p: Record, e: Record, player: int, out: Pointer) -> None:
    """Write reward terms to `out`: rally length, points, hits, and moving to where the ball will arrive."""
    point = e.scored - e.conceded
    goal = landing_y(s, p) if s.ball_vx < 0 else p.court_height / 2
    out[0] = min((s.rally / 10) ** 0.5, 1.0)
    out[1] = point
    out[2] = point * (s.points + s.cpu_points)
    out[3] = e.hit
    out[4] = (abs(goal - s.paddle_y + e.moved) - abs(goal - s.paddle_y)) / p.paddle_speed
