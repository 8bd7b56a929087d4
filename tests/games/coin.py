"""A game whose score is only a win or a loss."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Coin(gymnasium.Env):
    """Copy the sign shown fifteen times, and then win with this `chance`. Random play never gets there."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, chance=0.46):
        self.chance = chance

    def shown(self):
        self.sign = self.np_random.choice([-1.0, 1.0])
        return np.array([self.sign], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 15
        return self.shown(), {}

    def step(self, action):
        is_right, self.left = action == (self.sign > 0), self.left - 1
        won = is_right and not self.left and self.np_random.random() < self.chance
        return self.shown(), float(won), not (is_right and self.left), False, {}
