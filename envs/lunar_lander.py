"""A scripted player for lunar-lander.toml."""

from typing import Any

NOTHING, TURN_LEFT, MAIN, TURN_RIGHT = range(4)


def act(observation: Any) -> int:
    """Lean towards the pad, and fall more slowly the nearer the ground and the further off centre."""
    x, height, drift, climb, tilt, spin, left_leg, right_leg = observation
    if left_leg or right_leg:
        return MAIN if climb < -0.1 else NOTHING
    lean = min(max(0.6 * x + 1.1 * drift, -0.35), 0.35)
    turn = lean - tilt - 1.5 * spin
    thrust = 0.5 * abs(x) - 0.8 * height - 0.08 - climb
    if thrust > max(abs(turn), 0):
        return MAIN
    return NOTHING if abs(turn) < 0.06 else TURN_LEFT if turn > 0 else TURN_RIGHT
