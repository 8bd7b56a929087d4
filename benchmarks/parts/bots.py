"""Short bots for pygame scripts, as baselines for training. They read the observation of docs/pygame.md."""

import numpy as np

WAYS = 9
AVATAR_NUMBERS = 11


def _outlook(observation: np.ndarray, rows: int) -> np.ndarray:
    """The last rows of the outlook: some kinds, anything else, and the edges."""
    return observation[-rows * WAYS :].reshape(rows, WAYS)


def _pixels(squeezed: np.ndarray, scale: float) -> np.ndarray:
    return scale * squeezed / (1 - np.abs(squeezed))


def dodger(observation: np.ndarray) -> int:
    """Go the way that passes farthest from the baddies, and lean to the middle."""
    baddies, _, edges = _outlook(observation, 3)
    return int((baddies + 0.1 * edges)[[4, 3, 5, 1, 7, 0, 6, 2, 8]].argmin())


def squirrel(observation: np.ndarray) -> int:
    """Keep away from the other squirrels."""
    squirrels, *_, edges = _outlook(observation, 4)
    return int((squirrels + 0.1 * edges)[[4, 3, 5, 1, 7, 0, 6, 2, 8]].argmin())


def wormy(observation: np.ndarray) -> int:
    """Head for the apple, by a way that is not blocked by a wall or the worm."""
    at = AVATAR_NUMBERS + 5
    down, across = observation[at + 1 : at + 3]
    room = np.minimum(observation[6:10], observation[at + 8 : at + 12])
    return 1 + int((np.array([-across, across, -down, down]) - 9 * (_pixels(room, 96) < 10)).argmax())


def flappybird(observation: np.ndarray) -> int:
    """Flap when about to sink to the top of the next lower pipe, or when low with none in sight."""
    at = AVATAR_NUMBERS + 2 + 7 + 5
    pipes = observation[at : at + 28].reshape(4, 7)
    ahead = [pipe for pipe in pipes if pipe[0] and pipe[1] > 0 and (pipe[2] > 0 or pipe[3] < 0)]
    if not ahead:
        return int(observation[1] > 0)
    return int(_pixels(min(ahead, key=lambda pipe: pipe[2])[4], 38.4) < 24)
