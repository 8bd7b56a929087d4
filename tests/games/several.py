"""Games for several in many shapes, and games with options, each with an answer that is known."""

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import parallel_to_aec

SEEN, TWO = spaces.Box(0, 99, (1,)), spaces.Discrete(2)


class Teams(ParallelEnv):
    """Seats with the same letter are a team, and one wins by lot. `limit` rounds end it with no result."""

    metadata, render_mode = {"name": "teams"}, None

    def __init__(self, teams="ABAB", prize=1.0, penalty=-1.0, rounds=1, limit=9):
        self.teams, self.pays, self.rounds, self.limit = teams, (penalty, prize), rounds, limit
        self.possible_agents = [f"p{at}" for at in range(len(teams))]

    def observation_space(self, agent):
        return SEEN

    def action_space(self, agent):
        return TWO

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self, seed=None, options=None):
        self.agents, self.round = self.possible_agents[:], 0
        self.winner = np.random.default_rng(seed).choice(sorted({*self.teams, "A", "B"}))
        return self.each(np.zeros(1, "f")), self.each({})

    def step(self, actions):
        self.round += 1
        ended, cut = self.round == self.rounds, self.round == self.limit
        pays = [self.pays[int(team == self.winner)] if ended else 0 for team in self.teams]
        self.agents = [] if ended or cut else self.agents
        rewards = dict(zip(self.possible_agents, pays, strict=True))
        return self.each(np.zeros(1, "f")), rewards, self.each(ended), self.each(cut), self.each({})


def teams_in_turn(teams="ABAB", prize=1.0, penalty=-1.0, rounds=1, limit=9):
    return parallel_to_aec(Teams(teams, prize, penalty, rounds, limit))


def together():
    return Teams("AAA", 1, 0)


class Books(AECEnv):
    """Each of six moves pays every seat by lot, and `style` is how that is booked. `truth` is the sum."""

    metadata = {}
    STYLES = ("proper", "last_only", "rewards_only", "never_cleared", "stale", "dropped")

    def __init__(self, style="proper", players=2):
        self.style, self.possible_agents = style, [f"p{at}" for at in range(players)]

    def observation_space(self, agent):
        return SEEN

    def action_space(self, agent):
        return TWO

    def observe(self, agent):
        return np.zeros(1, "f")

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.moves = self.possible_agents[:], "p0", 0
        self.rewards, self._cumulative_rewards, self.truth, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, 0) for _ in range(5)
        )
        self.infos, self.rng = {agent: {} for agent in self.agents}, np.random.default_rng(seed)

    def step(self, action):
        if self.style != "never_cleared":
            self._cumulative_rewards[self.agent_selection] = 0
        self.moves += 1
        if self.style != "stale" or self.moves % 2:
            for agent in self.agents:
                pay = int(self.rng.integers(1, 4))
                self.truth[agent] += pay
                self.rewards[agent] = 0 if self.style == "last_only" else pay
                self._cumulative_rewards[agent] += 0 if self.style == "rewards_only" else pay
        self.agent_selection = self.agents[self.moves % len(self.agents)]
        self.terminations = dict.fromkeys(self.agents, self.moves == 6)
        if self.style == "dropped" and self.moves == 6:
            self.agents = []


class Toss(Books):
    """Chance picks who starts, who wins with chance `first`; or seat 1 does, with chance `seat_1`."""

    def __init__(self, first=0.5, seat_1=0.0, players=2, crash=0.0):
        super().__init__("proper", players)
        self.first, self.seat_1, self.crash = first, seat_1, crash

    def reset(self, seed=None, options=None):
        super().reset(seed)
        self.starter = self.agent_selection = self.agents[self.rng.integers(len(self.agents))]

    def step(self, action):
        self.moves += 1
        self.agent_selection = self.agents[(self.agents.index(self.agent_selection) + 1) % len(self.agents)]
        if self.moves == len(self.agents):
            lucky, chance = ("p0", self.seat_1) if self.seat_1 else (self.starter, self.first)
            others = [agent for agent in self.agents if agent != lucky]
            winner = lucky if self.rng.random() < chance else others[self.rng.integers(len(others))]
            assert winner != lucky or self.rng.random() >= self.crash, "the cup is missing"
            self.rewards[winner], self.terminations = 1, dict.fromkeys(self.agents, True)


class Shop(gymnasium.Env):
    """Buy before each wave, which is held with the purchase's chance, or with a relic's that `lasts`."""

    action_names = ["junk", "sword", "axe", "relic"]
    action_space, observation_space = spaces.Discrete(4), spaces.Box(0, 99, (5,))

    def __init__(self, junk=0.0, sword=0.5, axe=0.5, relic=0.5, lasts=False, waves=3, crash=0.0):
        self.chances, self.lasts, self.waves, self.crash = (junk, sword, axe, relic), lasts, waves, crash

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.wave, self.kept = 0, 0.0
        self.crashes = seed is not None and seed % 10 >= 10 - 10 * self.crash
        return self.deal()

    def deal(self):
        self.offered = np.isin(range(4), self.np_random.permutation(4)[:3])
        return np.array([*self.chances, self.wave], "f"), {"action_mask": self.offered}

    def step(self, action):
        assert not (self.crashes and self.wave == 2), "the shop burnt down"
        self.wave += 1
        self.kept = self.chances[action] if self.lasts and action == 3 else self.kept
        is_held = self.np_random.random() < max(self.chances[action], self.kept)
        seen, info = self.deal()
        return seen, float(is_held), self.wave == self.waves, False, info


def lowest(observation, action_mask):
    return int(np.flatnonzero(action_mask)[0])


def highest(observation, action_mask):
    return int(np.flatnonzero(action_mask)[-1])


def best(observation, action_mask):
    chances = np.where(action_mask, observation[:4], -1)
    return int(np.random.choice(np.flatnonzero(chances == chances.max())))


def armed(observation, action_mask):
    """It never buys junk, nor a relic."""
    return 1 if action_mask[1] else 2


def zero(observation):
    return 0


def one(observation):
    return 1
