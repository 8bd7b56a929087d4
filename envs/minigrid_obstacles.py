"""A scripted player for minigrid-obstacles.toml."""

from typing import Any

LEFT, RIGHT, FORWARD = range(3)
EAST, SOUTH = range(2)
WALL, BALL = 2, 6


def act(observation: dict[str, Any]) -> int:
    """Go east, then south along the wall. The game has no way to wait, so turn away from a ball and back."""
    ahead, facing = observation["image"][3, 5, 0], observation["direction"]
    if facing in (EAST, SOUTH) and ahead not in (WALL, BALL):
        return FORWARD
    return LEFT if facing in (SOUTH, 2) else RIGHT
