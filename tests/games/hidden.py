"""Small games that hide something, each with a best mean score that can be worked out by hand."""

import random
from random import shuffle

import gymnasium
import numpy as np
from gymnasium import spaces


class Game(gymnasium.Env):
    observation_space = spaces.Box(-1, 999, (4,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = 0
        return self.answer(self.deal(seed))

    def answer(self, seen):
        return np.resize(np.float32([self.turn, *seen]), 4), {
            "action_mask": np.ones(self.action_space.n, bool)
        }

    def step(self, action):
        self.turn += 1
        shown, reward, is_over = self.play(action)
        seen, info = self.answer(shown)
        return seen, float(reward), bool(is_over), False, info


class Colours(Game):
    """Call the colour of each card. The player sees how many of each are left."""

    action_space = spaces.Discrete(2)

    def __init__(self, half=4, dealt="numpy"):
        self.half, self.dealt = half, dealt

    def deal(self, seed):
        cards = [0, 1] * self.half
        if self.dealt == "imported":
            shuffle(cards)
        deals = {
            "numpy": lambda: self.np_random.permutation(cards),
            "imported": lambda: cards,
            "sample": lambda: random.Random(seed).sample(cards, len(cards)),
            "choice": lambda: np.random.choice(cards, len(cards), replace=False),
            "sorted": lambda: sorted(cards, key=lambda _: random.random()),
            "hashed": lambda: [cards[at] for at in np.argsort(np.random.PCG64(seed).random_raw(len(cards)))],
        }
        self.cards = "".join(map(str, deals[self.dealt]()))
        return self.half, self.half

    def play(self, action):
        left = self.cards[self.turn :]
        return (left.count("0"), left.count("1")), self.cards[self.turn - 1] == str(action), not left


class HigherOrLower(Game):
    """Find a number below 7 in two guesses, of which the first is answered. The best chance is 3 in 7."""

    action_space = spaces.Discrete(7)

    def deal(self, seed):
        self.secret = int(self.np_random.integers(7))
        return (0,)

    def play(self, action):
        is_found = action == self.secret
        return (np.sign(self.secret - action),), is_found, is_found or self.turn == 2


class Shell(Game):
    """The pea is shown, and then hidden for two moves. Only a player who remembers finds it every time."""

    action_space = spaces.Discrete(3)

    def deal(self, seed):
        self.shells = [True, False, False]
        self.np_random.shuffle(self.shells)
        return (self.shells.index(True),)

    def play(self, action):
        return (-1,), self.turn == 3 and self.shells[action], self.turn == 3


class Suit(Game):
    """A card of 52 shows its colour, and its suit must be called. The best chance is a half."""

    action_space = spaces.Discrete(4)

    def deal(self, seed):
        self.deck = self.np_random.permutation(52)
        return (self.deck[0] % 2,)

    def play(self, action):
        return (0,), action == self.deck[0] % 4, True


class Dealer(Game):
    """The dealer takes one of six cards unseen, and three more are shown. One guess in three names it."""

    action_space = spaces.Discrete(6)

    def deal(self, seed):
        deck = list(range(6))
        self.held, *shown = (deck.pop(random.randrange(len(deck))) for _ in range(4))
        return shown

    def play(self, action):
        return (0,), action == self.held, True


class Sealed(Game):
    """Its draws cannot be taped, and no two seeds look alike. The secret is a toss."""

    action_space, action_names = spaces.Discrete(2), ["heads", "tails"]

    def deal(self, seed):
        shown, self.secret = np.random.PCG64(seed).random_raw(2).tolist()
        return (shown / 2**64,)

    def play(self, action):
        return (0,), action == self.secret % 2, True
