"""A scripted Snake player: straight for the apple, but never into a pocket too small for its body."""

import numpy as np

from balance.builtin.snake.rules import AT_REST, DX, DY, apple_distance
from balance.builtin.snake.space import at_fork, can_enter
from balance.jit import Record, allocating, rule


@allocating
def _room(s: Record, p: Record, x: int, y: int, enough: int) -> int:
    """Count the tiles that can be reached from the open tile (x, y), up to `enough`."""
    seen = np.zeros((p.board, p.board), np.bool_)
    queue = np.empty((enough + 4, 2), np.int64)
    seen[y, x] = True
    queue[0, 0], queue[0, 1] = x, y
    done, queued = 0, 1
    while done < queued < enough:
        for heading in range(4):
            x, y = queue[done, 0] + DX[heading], queue[done, 1] + DY[heading]
            if can_enter(s, p, x, y) and not seen[y, x]:
                seen[y, x] = True
                queue[queued, 0], queue[queued, 1] = x, y
                queued += 1
        done += 1
    return min(queued, enough)


@rule
def act(s: Record, p: Record, player: int) -> int:
    """Return the safe heading with the most room, and of those the one nearest to the apple."""
    # The hungrier it gets, the tighter the pocket that it will risk.
    enough = 1 + int(2 * s.length * (1 - s.hunger / p.starvation))
    must_look = at_fork(s, p)
    best, best_room, best_distance = max(s.heading, 0), 0, np.inf
    for heading in range(4):
        x, y = s.x + DX[heading], s.y + DY[heading]
        if not can_enter(s, p, x, y) or (s.heading != AT_REST and heading == (s.heading + 2) % 4):
            continue
        room = _room(s, p, x, y, enough) if must_look else enough
        distance = apple_distance(s, x, y)
        if room > best_room or (room == best_room and distance < best_distance):
            best, best_room, best_distance = heading, room, distance
    return best
