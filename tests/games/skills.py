"""Games in which skill, or the lack of it, shows at once."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Copy(gymnasium.Env):
    """Press the side that is shown; a miss ends the game with the chance `strictness`."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Discrete(2)
    metadata = {"render_fps": 2}

    def __init__(self, strictness=1.0, length=25):
        self.strictness, self.length = strictness, length

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.show(), {}

    def show(self):
        self.side = int(self.np_random.integers(2))
        return np.float32([2 * self.side - 1])

    def step(self, action):
        self.steps += 1
        is_right = action == self.side
        is_over = not is_right and self.np_random.random() < self.strictness
        return self.show(), float(is_right), bool(is_over), self.steps >= self.length, {}


class Lenient(Copy):
    """Nobody loses, so the best play scores only twice as much as the worst."""

    def __init__(self, length=25):
        super().__init__(0.0, length)


class Cliff(Copy):
    """Action 1 earns a point and action 2 a fall. Nothing need be seen, but random play is poor."""

    action_space = spaces.Discrete(3)

    def step(self, action):
        self.steps += 1
        is_over = action == 2 or self.np_random.random() < 2 / self.length
        return self.show(), float(action == 1), bool(is_over), False, {}


class Door(Copy):
    """It opens to two different presses in a row, and always looks the same. Actions from 2 on are fatal."""

    action_space = spaces.Discrete(5)

    def reset(self, seed=None, options=None):
        self.last = None
        return super().reset(seed=seed)[0] * 0, {}

    def step(self, action):
        self.steps += 1
        opens, self.last = self.last not in (None, action), action
        return (
            np.float32([0]),
            float(opens and action < 2),
            bool(opens or action >= 2),
            self.steps >= self.length,
            {},
        )


def copier(slip):
    class Bot:
        def __call__(self, observation):
            return int(observation[0] > 0) ^ int(np.random.random() < slip)

    return Bot


careful, steady, calm, sloppy = copier(0.04), copier(0.045), copier(0.05), copier(0.14)


def mostly_one(observation):
    return 1 if np.random.random() < 0.8 else 0
