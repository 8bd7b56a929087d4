"""Games whose mean scores can be worked out, for a player who answers the sign of what is shown."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Signs(gymnasium.Env):
    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def deal(self):
        self.sign = self.np_random.choice([-1, 1])
        return np.array([self.sign], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.player_x = self.player_y = 0
        return self.deal(), {}


class Rope(Signs):
    """Each step is the last with a chance of `wind * sway`, so a long walk lasts one over that."""

    def __init__(self, wind=0.2, sway=0.5, length=10**6, prize=1):
        self.wind, self.sway, self.length, self.prize = wind, sway, length, prize

    def step(self, action):
        self.player_x += 1
        cause = "tripped" if action != (self.sign > 0) else ""
        cause = cause or ("blown off" if self.np_random.random() < self.wind * self.sway else "")
        has_crossed = not cause and self.player_x >= self.length
        info = {"reason": cause, "is_success": has_crossed}
        return self.deal(), float(self.prize), bool(cause) or has_crossed, False, info


class Golf(Signs):
    """A well-aimed stroke goes in with a chance of `cup / 100`, so a hole takes `100 / cup` strokes."""

    def __init__(self, cup=12.5):
        self.cup = cup

    def step(self, action):
        self.player_x += 1
        is_in = self.np_random.random() < self.cup / 100 * (1 if action == (self.sign > 0) else -1)
        self.player_y += action != (self.sign > 0)  # a wild stroke costs four more
        return self.deal(), -1.0, bool(is_in), False, {"strokes": self.player_x + 4 * self.player_y}
