"""The game of games/programs in Python, written from its rules."""

import gymnasium
import numpy as np

MODULUS, SECONDS = 2**31 - 1, 1 / 30


class Orchard(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-9, 99, (5,), np.float64)
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self, speed=1.0, basket=0.24):
        self.speed, self.width = speed, basket

    def roll(self):
        self.dice = self.dice * 48271 % MODULUS
        return (self.dice - 1) / (MODULUS - 1)

    def drop(self):
        self.x, self.y, self.drift = 0.05 + 0.9 * self.roll(), 0, 0.3 * (self.roll() - 0.5)

    def seen(self):
        self.fall = self.speed * (0.6 + 0.02 * self.apples)
        return np.array([self.at, self.x - self.at, self.y, self.drift, self.fall])

    def reset(self, *, seed=None, options=None):
        self.dice, self.at, self.apples = seed % (MODULUS - 1) + 1, 0.5, 0
        for _ in range(4):
            self.roll()
            high, low = divmod(self.dice, 65536)
            self.dice = (low * (high + 40503) + self.dice) % (MODULUS - 1) + 1
        self.drop()
        return self.seen(), {}

    def step(self, action):
        self.at = min(max(self.at + (0, -1, 1)[action] * 1.2 * SECONDS, 0), 1)
        self.x, self.y = min(max(self.x + self.drift * SECONDS, 0), 1), self.y + self.fall * SECONDS
        is_caught = self.y >= 1 and abs(self.x - self.at) <= self.width / 2
        self.apples += is_caught
        if is_caught and self.apples < 60:
            self.drop()
        return self.seen(), float(is_caught), self.y >= 1, False, {"x": self.x}
