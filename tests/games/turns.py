"""Small games of turns, each with an answer that can be worked out by hand."""

import random
import threading

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

NAMES = ["copper", "silver", "gold", "rust"]


class Coins(gymnasium.Env):
    """In each of four rounds, two of four coins are offered. It raises if another is taken."""

    action_space, observation_space = spaces.Discrete(4), spaces.Box(0, 9, (5,))
    action_names = NAMES

    def __init__(self, gold=9, rust=0, empty_at=9):
        self.worth, self.empty_at = [2, 3, gold, rust], empty_at

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.round, self.taken = 0, [0] * 4
        return self.deal()

    def deal(self):
        self.offered = np.isin(range(4), self.np_random.permutation(4)[:2]) & (self.round != self.empty_at)
        return np.append(self.offered, self.round).astype("f"), self.info()

    def info(self):
        return {"word": "x", "purse": {"coins": sum(self.taken)}} | (
            {"ended": True} if self.round == 4 else {}
        )

    def action_masks(self):
        return self.offered

    def step(self, action):
        assert self.offered[action], "not offered"
        self.round += 1
        self.taken[action] += 1
        seen, info = self.deal()
        return seen, float(self.worth[action]), self.round == 4, False, info


class CoinsInInfo(Coins):
    """Its actions are named only by its counters."""

    action_masks = action_names = None

    def info(self):
        counts = {f"took_{name}": count for name, count in zip(NAMES, self.taken, strict=True)}
        return counts | {"action_mask": self.offered.tolist(), "round_count": self.round}


class CoinsInObservation(Coins):
    observation_space = spaces.Dict({"seen": Coins.observation_space, "action_mask": spaces.MultiBinary(4)})
    action_masks = None

    def deal(self):
        seen, info = super().deal()
        return {"seen": seen, "action_mask": self.offered.astype(np.int8)}, info


class CoinsWithAGenerator(Coins):
    """It cannot be pickled."""

    def reset(self, seed=None, options=None):
        self.ticks = (tick for tick in range(9))
        return super().reset(seed=seed)


class CoinsInAGlobal(Coins):
    rounds = [0]

    def reset(self, seed=None, options=None):
        self.rounds[0] = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.rounds[0] += 1
        seen, reward, *rest = super().step(action)
        return seen, reward * self.rounds[0], *rest


class Guess(gymnasium.Env):
    """Call a coin. Nobody who does not peek is right more than half the time."""

    action_space, observation_space = spaces.Discrete(2), spaces.Discrete(1)

    def __init__(self, kept="dice"):
        self.kept, self.lock = kept, threading.Lock()

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cards = self.np_random.permutation(2).tolist() if self.kept == "pile" else []
        self.secret = int(self.np_random.integers(2)) if self.kept == "secret" else 0
        self.own = random.Random(seed)
        return 0, {}

    def step(self, action):
        draws = {"dice": lambda: self.np_random.integers(2), "own": lambda: self.own.randrange(2)}
        draws |= {
            "global": lambda: random.randrange(2),
            "pile": self.cards.pop,
            "secret": lambda: self.secret,
        }
        return 0, float(action == draws[self.kept]()), True, False, {}


class GuessResampled(Guess):
    def resample_hidden(self, player, rng):
        self.secret = int(rng.integers(2))


class Sticks(AECEnv):
    """Take one or two; whoever takes the last wins. Of two, the first loses just if three divides them."""

    metadata = {}
    action_names = ["one", "two"]

    def __init__(self, sticks=7, players=2):
        self.sticks, self.possible_agents = sticks, [f"p{at}" for at in range(players)]

    def observation_space(self, agent):
        return spaces.Discrete(30)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.left, self.agent_selection = self.possible_agents[:], self.sticks, "p0"
        self.rewards, self.terminations, self.truncations = (dict.fromkeys(self.agents, 0) for _ in range(3))
        self.tell()

    def tell(self):
        self.infos = {agent: {"action_mask": [1, self.left > 1]} for agent in self.agents}

    def observe(self, agent):
        return self.left

    def step(self, action):
        assert action < self.left
        self.left -= action + 1
        if not self.left:
            self.rewards[self.agent_selection], self.terminations = 1, dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[(self.agents.index(self.agent_selection) + 1) % len(self.agents)]
        self.tell()


STYLES = ("rock", "paper", "scissors")


class Pennies(ParallelEnv):
    """Both show a side at once, and the first wins if they match."""

    metadata, possible_agents = {}, ["a", "b"]

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.rng = self.possible_agents[:], np.random.default_rng(seed)
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def first_wins(self, actions):
        return actions["a"] == actions["b"]

    def step(self, actions):
        won, self.agents, both = self.first_wins(actions), [], self.possible_agents
        return {"a": 0, "b": 0}, {"a": won, "b": not won}, dict.fromkeys(both, True), {}, {"a": {}, "b": {}}


class Styles(Pennies):
    """The first wins `edge` times in 20, or by the styles if they differ."""

    def __init__(self, p1_style="rock", p2_style="rock", edge=16):
        self.lead, self.edge = (STYLES.index(p1_style) - STYLES.index(p2_style)) % 3, edge

    def first_wins(self, actions):
        return bool(self.rng.random() < (self.edge / 20, 0.9, 0.1)[self.lead])


def greedy(observation):
    return next(coin for coin in (2, 1, 0, 3) if observation[coin])


def by_mask(observation, action_mask):
    return next(coin for coin in (2, 1, 0, 3) if action_mask[coin])


def always_gold(observation):
    return 2


def always_two(observation):
    return 1
