"""Small games whose pass rates and solutions are known."""

import gymnasium
import numpy as np


class Doors(gymnasium.Env):
    """Rooms in a row, each with one right door. A wrong one leads to a cellar with no way out but to lose."""

    observation_space, action_space = gymnasium.spaces.MultiDiscrete([100, 2]), gymnasium.spaces.Discrete(3)

    def __init__(self, rooms=3, slippery=False, locked=False):
        if rooms > 50:
            raise ValueError("there is no such house")
        self.rooms, self.slippery, self.locked = rooms, slippery, locked

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room = self.is_below = 0
        return np.array([0, 0]), {}

    def action_masks(self):
        return [True] * 3

    def step(self, action):
        action = self.np_random.integers(3) if self.slippery else action
        is_lost, is_right = bool(self.is_below), action == self.room % 3 and not self.is_below
        self.room, self.is_below = self.room + is_right, int(not is_right)
        is_out = bool(self.room == self.rooms)
        info = {"is_success": is_out and not self.locked}
        return np.array([self.room, self.is_below]), 0.0, is_lost or is_out, False, info


class Catch(gymnasium.Env):
    """Press once, within `window` steps of the thirtieth."""

    observation_space, action_space = gymnasium.spaces.Box(0, 99, (1,)), gymnasium.spaces.Discrete(2)
    step_seconds = 0.02

    def __init__(self, window=3):
        self.window = window

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.zeros(1, "f"), {}

    def step(self, action):
        is_won, self.time = bool(action) and abs(self.time - 30) <= self.window, self.time + 1
        return (
            np.full(1, self.time, "f"),
            float(is_won),
            bool(action) or self.time > 60,
            False,
            {"is_success": is_won},
        )


def press(seen):
    return int(seen[0] > 29.5)


def planner(seen, limits):
    return int(seen[0] > 29.5 and limits["look_ahead_ms"] > 500 and limits["attention"] > 2)
