"""Tiny games and bots, written as people really write them."""

import functools
import os

import gymnasium
import numpy as np
import pygame
from gymnasium import spaces


class Coins(gymnasium.Env):
    """Name the side that is shown, for `pay` coins."""

    metadata = {"render_fps": 50}
    observation_space, action_space = spaces.Box(-99, 99, (1,)), spaces.Discrete(2)

    def __init__(self, pay=1.0, turns=10):
        self.pay, self.turns, self._secret = pay, turns, 0

    def see(self):
        self.side = int(self.np_random.integers(2))
        return np.float32([self.side])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = self.coins = 0
        return self.see(), {}

    def step(self, action):
        reward = self.earned(action) + self._secret
        self.turn, self.coins = self.turn + 1, self.coins + reward
        is_over = self.turn >= self.turns
        return self.see(), reward, is_over, False, self.told(is_over)

    def earned(self, action):
        return self.pay * (action == self.side)

    def told(self, is_over):
        return {"coins": self.coins} if is_over else {}


def act(observation):
    return int(observation[0] > 0.5)


class SelfResetting(Coins):
    def __init__(self, keeps_info=False):
        super().__init__(turns=15)
        self.keeps_info = keeps_info

    def told(self, is_over):
        last = {"final_info": {"coins": self.coins}} if is_over and self.keeps_info else {}
        if is_over:
            self.reset()
        return {"coins": self.coins, **last}


class Gamble(Coins):
    """Half of all games are lost at the very end, with all their coins."""

    def __init__(self, **kwargs):
        super().__init__(kwargs.pop("pay", len("x")), turns=15)

    def told(self, is_over):
        return {"coins": 0 if is_over and self.side else self.coins}


FOES, SPAWNED = pygame.sprite.Group(), 1


@functools.cache
def spawned():
    return SPAWNED


class Crowd(Coins):
    """Pays a coin a turn for each foe, whatever is played."""

    def reset(self, **arguments):
        for _ in range(spawned()):
            pygame.sprite.Sprite(FOES)
        return super().reset(**arguments)

    def earned(self, action):
        return len(FOES)


class Hoarding(Coins):
    """Its reset forgets to send the foes away."""

    foes = 0

    def reset(self, **arguments):
        self.foes += 1
        return super().reset(**arguments)

    def earned(self, action):
        return self.foes


WINS = []


class Remembering(Coins):
    """Pays for each earlier game that got further than any trial does."""

    def __init__(self):
        super().__init__(turns=310)

    def reset(self, **arguments):
        self.bonus = len(WINS)
        return super().reset(**arguments)

    def earned(self, action):
        WINS.extend([1] * (self.turn == 309))
        return 1 + self.bonus


class Walk(Coins):
    """Say whether the mark has just gone up. It is shown in one array, over and over."""

    def __init__(self, form="array"):
        super().__init__()
        self.mark, box = np.zeros(1, np.float32), Coins.observation_space
        self.observation_space, self.shown = {
            "array": (box, self.mark),
            "dict": (spaces.Dict(x=box), {"x": self.mark}),
            "tuple": (spaces.Tuple([box]), (self.mark,)),
            "list": (spaces.Tuple([box]), [self.mark]),
        }[form]

    def see(self):
        before = float(self.mark[0])
        self.mark += self.np_random.choice([-1, 1]) * 0.5
        self.side = int(self.mark[0] > before) if self.turn else None
        return self.shown

    def earned(self, action):
        return super().earned(action) * (self.mark[0] < 50)


def mark_in(observation):
    is_bare = isinstance(observation, np.ndarray)
    return observation if is_bare else observation["x" if isinstance(observation, dict) else 0]


class Follower:
    """Keeps the last observation, and spoils the one before."""

    last = None

    def __call__(self, observation):
        before, self.last = self.last, mark_in(observation)
        if before is None:
            return 0
        went_up = self.last[0] > before[0]
        before[0] = 99
        return int(went_up)


class Leaking(Coins):
    """Each game leaves `lost` MB where nothing can free it. One seed in `every` takes all that there is."""

    def __init__(self, lost=0, every=0):
        super().__init__()
        self.lost, self.every, self.held = lost, every, []

    def earned(self, action):
        if self.turn == 3:
            vars(os).setdefault("lost", []).append(b"x" * (self.lost * 10**6))
        while self.turn == 3 and self.every and self.np_random_seed % self.every == 1:
            self.held.append(b"x" * 10**6)
            assert len(self.held) < 3000, "nothing stopped it"
        return super().earned(action)
