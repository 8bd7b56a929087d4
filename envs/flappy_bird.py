"""A scripted player for flappy-bird-gymnasium.toml."""

from typing import Any

WIDTH, HEIGHT = 288, 512


def act(observation: Any) -> int:
    """Flap just before sinking to the lower lip of the next pipe."""
    pipes = observation[:9].reshape(3, 3)
    lip = next(bottom for x, _, bottom in pipes if x * WIDTH > 5) * HEIGHT
    feet, fall = observation[9] * HEIGHT + 24, observation[10] * 10
    return int(feet + fall + 4 > min(lip, 300))
