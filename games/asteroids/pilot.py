"""A planner for Dodge Asteroids. It heads for a roomy way into the next drift, and steps around rocks."""

import math
import random

from asteroids import LEFTMOST, RIGHTMOST, SIGHT, SIZE, room_at, safe_entries

TILES_A_SECOND = 20
WHIM = 0.15  # how readily it takes a way with less room than the best
CLEARANCE, WARNING = 3, 8  # tiles that it keeps beside a rock or a wall, and from which it sees one coming
NONE, LEFT, RIGHT = range(3)


class Pilot:
    """It plans anew whenever a rock or a drift comes to its attention."""

    def __init__(self) -> None:
        self.drift, self.rocks, self.aim = None, None, 0

    def __call__(self, observation: dict, limits: dict) -> int:
        x, y = observation["ship"].tolist()
        far = y + min(limits["look_ahead_ms"] / 1000 * TILES_A_SECOND, SIGHT)
        rocks = [rock for rock in observation["rocks"].tolist() if y - SIZE < rock[1] <= far]
        rocks = rocks[: int(min(limits["attention"], len(rocks)))]
        drifts = [drift for drift in observation["drifts"].tolist() if drift[0] <= far and y < sum(drift[:2])]
        locks_at = drifts[0][0] - SIZE if drifts else math.inf
        if round(y) >= locks_at:
            return NONE
        aim = self.way_in(drifts[0], rocks, x, locks_at - y) if drifts else x
        for rock_x, rock_y in rocks:
            if rock_y < min(locks_at, y + WARNING) and min(x, aim) - SIZE < rock_x < max(x, aim) + SIZE:
                sides = [at for at in (rock_x - CLEARANCE, rock_x + CLEARANCE) if LEFTMOST <= at <= RIGHTMOST]
                aim = min(sides, key=lambda at: abs(at - x))
                break
        aim = aim if drifts else min(max(aim, LEFTMOST + CLEARANCE), RIGHTMOST - CLEARANCE)
        return NONE if abs(aim - x) <= 0.5 else RIGHT if aim > x else LEFT

    def way_in(self, drift: list, rocks: list, x: float, reach: float) -> float:
        if drift != self.drift:
            self.whims = [-WHIM * math.log(random.expovariate(1)) for _ in range(RIGHTMOST + 1)]
        if (drift, rocks) != (self.drift, self.rocks):
            self.drift, self.rocks, ways = drift, rocks, safe_entries(drift, rocks)
            self.aim = max(
                (way for way in ways if abs(way - x) <= reach + 0.5),
                key=lambda way: room_at(way, ways) + self.whims[way],
                default=x,
            )
        return self.aim
