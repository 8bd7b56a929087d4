"""Games for the old `gym`. It is no dependency, so a package with its names and manners takes its place."""

import random
from pathlib import Path

import pytest

import balance

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
PACKAGE = {
    "__init__.py": "from gym import spaces\nfrom gym.core import Env",
    "core.py": "class Env:\n    unwrapped = property(lambda self: self)\n    def close(self): pass",
    "spaces.py": "import numpy as np\n"
    "class Discrete:\n    def __init__(self, n): self.n = n\n"
    "class Box:\n    def __init__(self, low, high, shape):\n"
    "        self.low, self.high, self.shape, self.dtype = low, high, shape, np.dtype('f4')",
}
GAME = """
import random
import numpy as np
import {package} as gym

class Game(gym.Env):
    metadata = {{"video.frames_per_second": 20}}
    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)

    def __init__(self, turns=10):
        self.turns = turns

    def seed(self, seed=None):
        self.dice = random.Random(seed)

    def reset(self):
        self.turn = 0
        return np.float32([self.dice.random()])

    def step(self, action):
        self.turn += 1
        return np.float32([0]), self.dice.random(), self.turn == self.turns, {{}}
"""


@pytest.mark.long
@pytest.mark.parametrize("package", ["gym", "gymnasium"])
def test_it_plays_as_in_a_loop_of_its_own_time(package):
    Path("gym").mkdir()
    for name, source in PACKAGE.items():
        Path("gym", name).write_text(source)
    Path("old.py").write_text(GAME.format(package=package))
    result = balance.sweep("old.py:Game", {"turns": [2]}, agents="random", episodes=3, workers=1).squeeze()
    draws = [[dice.random() for _ in range(3)] for dice in map(random.Random, range(3))]
    assert result["score"].values.tolist() == [first + second for _, first, second in draws]
    assert (result["seconds"] == 0.1).all() and not result["capped"].any()


def test_without_the_package_the_cure_is_named(refused):
    Path("old.py").write_text("import sys\nsys.modules['gym'] = None\n" + GAME.format(package="gym"))
    assert "import gymnasium as gym" in refused("games", "old.py:Game")
