"""A part of the observation: what the avatar would come near if it moved in each direction.

An agent learns to dodge and to collect several times faster from this than from places and velocities alone.
"""

import numpy as np

from balance.jit import kernel
from balance.unedited.view import FACING_X, FACING_Y, LISTED, TOP_VX, TOP_VY, VX, VY, H, W, X, Y

WAYS = 9  # three rows of three, from up and left; the middle one is staying put
_MOMENTS = (0.04, 0.08, 0.13, 0.19, 0.27, 0.36, 0.47, 0.6, 0.8)  # seconds from now
_MOVING_SECONDS = 0.35
_CLOSE = 0.02  # of the window's side: the gap that counts half as much as a touch
_LEAD_SECONDS = 0.3  # by which the avatar heads for where a thing will be
_FULL_TURN = 0.2  # radians off the nose, from which turning is wholly right
_STEPS = {"left": -1, "a": -1, "right": 1, "d": 1, "up": -3, "w": -3, "down": 3, "s": 3}


def way_of(action: str) -> int:
    """Return the direction in which an action such as `left+up` usually moves the player, from 0 to 8.

    The directions form a 3 x 3 grid in reading order: 0 is up and left, and 4 is staying put.
    """
    presses = (press.strip().casefold().removeprefix("mouse ") for press in action.split("+"))
    return WAYS // 2 + sum({_STEPS.get(press.removeprefix("k_"), 0) for press in presses})


@kernel
def encode(
    out: np.ndarray,
    avatar: np.ndarray,
    things: np.ndarray,
    counts: np.ndarray,
    usual_speed: float,
    width: float,
    height: float,
) -> None:
    """Write to `out` how near the avatar would come to each kind of object and the edges, in nine directions.

    Nearness is from -1 to 1. The avatar is assumed to move at the top speed that it has shown on each axis,
    or else at `usual_speed`.
    """
    close, edges = _CLOSE * max(width, height), len(things) * WAYS
    out[:] = -1
    for way in range(WAYS):
        vx = (way % 3 - 1) * (avatar[TOP_VX] or usual_speed)
        vy = (way // 3 - 1) * (avatar[TOP_VY] or usual_speed)
        for seconds in _MOMENTS:
            x = min(max(avatar[X] + vx * min(seconds, _MOVING_SECONDS), avatar[W]), width - avatar[W])
            y = min(max(avatar[Y] + vy * min(seconds, _MOVING_SECONDS), avatar[H]), height - avatar[H])
            for kind in range(len(things)):
                gap = np.inf
                for row in range(counts[kind, LISTED]):
                    across = abs(things[kind, row, X] + things[kind, row, VX] * seconds - x)
                    down = abs(things[kind, row, Y] + things[kind, row, VY] * seconds - y)
                    across -= things[kind, row, W] + avatar[W]
                    gap = min(gap, max(across, down - things[kind, row, H] - avatar[H], 0.0))
                at = kind * WAYS + way
                out[at] = max(out[at], 2 * (1 - seconds) * close / (close + gap) - 1)
        out[edges + way] = min((2 * x / width - 1) ** 2 + (2 * y / height - 1) ** 2 - 1, 1.0)


@kernel
def encode_headings(
    out: np.ndarray, avatar: np.ndarray, things: np.ndarray, counts: np.ndarray, turns: bool
) -> None:
    """Write to `out`, shaped (kind, direction), how well each direction heads for the nearest of each kind.

    Unlike nearness, this is as strong for a far thing. If the avatar `turns`, left and right turn its nose.
    """
    for kind in range(len(things)):
        if counts[kind, LISTED]:
            thing = things[kind, 0]
            x, y = (
                thing[X] + thing[VX] * _LEAD_SECONDS - avatar[X],
                thing[Y] + thing[VY] * _LEAD_SECONDS - avatar[Y],
            )
            across, down = x / (avatar[W] + 1), y / (avatar[H] + 1)
            if turns:
                ahead, aside = (
                    x * avatar[FACING_X] + y * avatar[FACING_Y],
                    y * avatar[FACING_X] - x * avatar[FACING_Y],
                )
                across, down = np.arctan2(aside, ahead) / _FULL_TURN, 0.0
            across, down = min(max(across, -1.0), 1.0), min(max(down, -1.0), 1.0)
            for way in range(WAYS):
                off = abs(across - (way % 3 - 1)) + (0.0 if turns else abs(down - (way // 3 - 1)))
                out[kind, way] = 1 - off / 2
