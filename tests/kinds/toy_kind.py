"""A whole kind of game in one module: `darts:N` is a game of N darts at a board of some `width`.

Each dart drifts by a standard normal number, which is shown. Correcting it moves the dart one unit back.
"""

from contextlib import nullcontext
from dataclasses import dataclass

import gymnasium
import numpy as np

from balance.game.protocol import Game
from balance.kinds import Kind
from balance.params import Param
from balance.schema import Endings, Score
from balance.spaces import Spaces


class DartsEnv(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, darts, width):
        self.darts, self.width, self.action_space = darts, width, gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.thrown = self.hits = 0
        return self.aim(), {"score": 0}

    def aim(self):
        self.drift = self.np_random.normal()
        return np.float32([self.drift])

    def step(self, action):
        is_hit = abs(self.drift + (0, -1, 1)[action]) < self.width
        self.thrown, self.hits = self.thrown + 1, self.hits + int(is_hit)
        info = {"score": self.hits, "cause": "cleared" if self.hits == self.darts else "missed"}
        return self.aim(), float(is_hit), self.thrown == self.darts, False, info


@dataclass(frozen=True, kw_only=True, eq=False)
class Darts(Game):
    darts: int

    @property
    def fingerprint(self):
        return str(self.darts)

    def make(self, values, render=False):
        return nullcontext(DartsEnv(self.darts, self.complete(values)["width"]))


def load(reference, score):
    darts = int(reference.removeprefix("darts:"))
    return Darts(
        name=reference,
        title="Darts",
        params=(Param("width", 0.4, 0.01, 3, "units"),),
        presets={"easy": {"width": 0.6}, "normal": {"width": 0.4}, "hard": {"width": 0.2}},
        score=Score("hits", 0, darts, only_rises=True),
        max_steps=darts,
        step_seconds=1.0,
        endings=Endings(("missed", "cleared"), wins=("cleared",)),
        spaces=Spaces.of(DartsEnv(darts, 1)),
        darts=darts,
    )


KIND = Kind(load, recognises=lambda reference: reference.startswith("darts:"), syntax="darts:N")
