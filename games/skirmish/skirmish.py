"""Skirmish: a card game for two, as a PettingZoo environment. Each turn, play one of your three cards."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

CARDS = ["jab", "smash", "parry", "mend", "hex", "taunt"]
JAB, SMASH, PARRY, MEND, HEX, TAUNT = range(len(CARDS))
DECKS = {  # how many of each card
    "rush": [4, 3, 1, 0, 1, 1],
    "guard": [3, 1, 3, 2, 0, 1],
    "trick": [3, 1, 1, 1, 3, 1],
}
HAND, MOST_TURNS = 3, 40


class Skirmish(AECEnv):
    """Bring the other side to no health. After 40 turns it is a draw."""

    metadata = {"name": "skirmish"}  # noqa: RUF012
    action_names = CARDS

    def __init__(
        self,
        deck_1: str = "rush",
        deck_2: str = "rush",
        health: int = 14,
        second_bonus: int = 0,
        jab_damage: int = 2,
        smash_damage: int = 5,
        mend_health: int = 3,
    ) -> None:
        super().__init__()
        self.possible_agents = ["first", "second"]
        self.deck_names, self.full_health = (deck_1, deck_2), (health, health + second_bonus)
        self.damage, self.mend_health = {JAB: jab_damage, SMASH: smash_damage}, mend_health

    def observation_space(self, agent: str) -> spaces.Space:
        seen = spaces.Box(-99, 99, (len(CARDS) + 8,))
        return spaces.Dict({"observation": seen, "action_mask": spaces.MultiBinary(len(CARDS))})

    def action_space(self, agent: str) -> spaces.Space:
        return spaces.Discrete(len(CARDS))

    def reset(self, seed: int | None = None, options: dict | None = None) -> None:
        self.rng = np.random.default_rng(seed)
        self.agents, self.agent_selection, self.turns = self.possible_agents[:], "first", 0
        self.health, self.parrying, self.hexes = list(self.full_health), [0, 0], [0, 0]
        self.last_card = -1  # which lies face up
        self.decks: list[list[int]] = [[], []]
        self.hands = [[self.draw(side) for _ in range(HAND)] for side in range(2)]
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict] = {agent: {} for agent in self.agents}

    def draw(self, side: int) -> int:
        if not self.decks[side]:
            self.decks[side] = np.repeat(range(len(CARDS)), DECKS[self.deck_names[side]]).tolist()
            self.rng.shuffle(self.decks[side])
        return self.decks[side].pop()

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        own = self.possible_agents.index(agent)
        held = [self.hands[own].count(card) for card in range(len(CARDS))]
        sides = [part[side] for side in (own, 1 - own) for part in (self.health, self.parrying, self.hexes)]
        seen = np.array([*held, *sides, self.turns, self.last_card], np.float32)
        return {"observation": seen, "action_mask": np.array(held, bool).astype(np.int8)}

    def step(self, action: int | None) -> None:
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        own = self.turns % 2
        self.hands[own].remove(action)
        self.hands[own].append(self.draw(own))
        self.play(action, own, 1 - own)
        self.turns, self.last_card = self.turns + 1, action
        self.agent_selection = self.possible_agents[1 - own]
        if self.health[1 - own] <= 0 or self.turns == MOST_TURNS:
            self.terminations = dict.fromkeys(self.agents, True)
            for side, agent in enumerate(self.agents):
                self.rewards[agent] = int(self.health[1 - side] <= 0) - int(self.health[side] <= 0)
                self.infos[agent] = {"health_left": max(self.health[side], 0)}
            self._accumulate_rewards()

    def play(self, card: int, own: int, other: int) -> None:
        if card in self.damage:  # a parry stops the next blow
            self.health[other] -= 0 if self.parrying[other] else self.damage[card]
            self.parrying[other] = 0
        self.parrying[own] |= card == PARRY
        self.health[own] += self.mend_health * (card == MEND)
        self.hexes[other] += 3 * (card == HEX)  # a point a turn, which no parry stops
        if self.hexes[other]:
            self.hexes[other] -= 1
            self.health[other] -= 1

    def resample_hidden(self, player: int, rng: np.random.Generator) -> None:
        """For search: deal anew what that player cannot see."""
        cards = self.hands[1 - player] + self.decks[1 - player]
        rng.shuffle(cards)
        self.hands[1 - player], self.decks[1 - player] = cards[:HAND], cards[HAND:]
        rng.shuffle(self.decks[player])
