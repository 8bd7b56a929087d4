"""Tiny games, each with one of the habits that make a sweep go wrong."""

import dataclasses
import enum
import functools
import os
import random
import time
from pathlib import Path

import gymnasium
import numpy as np
import rules
from gymnasium import spaces
from rules import REACH


class Guess(gymnasium.Env):
    """Ten rounds. Say whether the number shown is above zero, for a point; `noise` blurs what is shown."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Discrete(2)
    rounds = 10

    def __init__(self, noise=0.1, unused=1, mirrored=False, mode="plain", config=None):
        self.noise, self.mirrored, self.mode = noise, mirrored, mode
        self.config = config or {"prize": 1, "extra": {"fine": 0, "tip": 0}}

    def draw(self):
        return self.np_random.normal()

    def deal(self):
        self.truth = self.draw()
        return np.array([(-1 if self.mirrored else 1) * self.truth + self.noise * self.draw()], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.round, self.points, self.start = 0, 0, (options or {}).get("start", 0)
        return self.deal(), {}

    def step(self, action):
        right = action == (self.truth > 0)
        self.round, self.points = self.round + 1, self.points + right
        extra = self.config["extra"]
        prize = self.config["prize"] * (2 if self.mode == "double" else 1)
        reward = (
            (prize if right else -extra["fine"]) + extra["tip"] + self.start + rules.bonus() + (REACH - 3)
        )
        return self.deal(), float(reward), self.round >= self.rounds, False, {"tally": {"right": self.points}}


def wrapped():
    return gymnasium.wrappers.ClipReward(Guess(), -100, 100)


class Swallowing(Guess):
    def __init__(self, **anything):
        super().__init__(**{name: value for name, value in anything.items() if name == "noise"})


class Clamping(Guess):
    def __init__(self, blur=0.1):
        super().__init__(noise=min(blur, 2))


class Overwriting(Guess):
    def reset(self, **arguments):
        self.rounds = 10
        return super().reset(**arguments)


class Late(Guess):
    """`boss` matters only after longer than any trial lasts."""

    rounds = 2100

    def __init__(self, boss=0):
        super().__init__()
        self.boss = boss

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward + self.boss * (self.round == 2100), *rest


HISTORY = []


class Leaking(Guess):
    games = 0

    def reset(self, **arguments):
        Leaking.games += 1
        HISTORY.append(1)
        return super().reset(**arguments)

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward + 100 * (Leaking.games + len(HISTORY) - 2), *rest


STATE = {"truth": 0.0, "round": 0}


class Global(Guess):
    """Keeps its state in its module, as many small games do."""

    truth = property(lambda self: STATE["truth"], lambda self, value: STATE.update(truth=value))
    round = property(lambda self: STATE["round"], lambda self, value: STATE.update(round=value))


TIPS = []


@functools.cache
def load_tips():
    TIPS.append(5)


class LoadingOnce(Guess):
    def step(self, action):
        load_tips()
        seen, reward, *rest = super().step(action)
        return seen, reward + sum(TIPS), *rest


class Mood(enum.Enum):
    CALM, WILD = 1, 7


@dataclasses.dataclass(frozen=True)
class Tuning:
    fee: int = 1


class Configured(Guess):
    """Pays, each round, a sum that shows what each of its arguments became."""

    def __init__(self, settings=None, tuning=Tuning(), mood=Mood.CALM):
        super().__init__()
        self.settings = {"level": 1, "speed": 10} | (settings or {})
        self.settings.setdefault("enemies", 2 * self.settings["level"])
        self.settings["speed"] *= 2
        self.pay = self.settings["enemies"] + self.settings["speed"] + 100 * tuning.fee + 1000 * mood.value

    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, self.pay, *rest


class Dice(Guess):
    """One round, nearly all luck. `jackpot` matters for one seed only."""

    rounds = 1

    def __init__(self, jackpot=False):
        super().__init__(noise=0)
        self.jackpot = jackpot

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward + 3 * self.draw() + (self.jackpot and self.np_random_seed == 70), *rest


class Unseeded(Guess):
    def draw(self):
        return np.random.default_rng().normal()


class GloballySeeded(Guess):
    def draw(self):
        return random.gauss(0, 1)


class OneLevel(Guess):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=0)


class Growing(Guess):
    def __init__(self, size=1, honest=True):
        super().__init__()
        self.size = size
        self.observation_space = spaces.Box(-np.inf, np.inf, (size if honest else 1,))

    def deal(self):
        return np.repeat(super().deal(), self.size)


class Endless(Guess):
    rounds = 10**9

    def step(self, action):
        *rest, _ = super().step(action)
        return *rest, {"score": self.points}


class Forgiving(Guess):
    """With `kindness`, wrong answers pay more than right ones ever did: easier, but not for this bot."""

    def __init__(self, kindness=0):
        super().__init__()
        self.kindness = kindness

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, (3 * (1 - reward) if self.kindness else reward), *rest


class Fragile(Guess):
    def __init__(self, fault="none"):
        super().__init__()
        self.fault = fault
        print("chatter")

    def step(self, action):
        seen, reward, *rest = super().step(action)
        fault = (
            self.fault if self.round == 3 and (self.np_random_seed == 1 or self.fault == "spins") else None
        )
        if fault == "raises":
            raise ZeroDivisionError("no luck")
        if fault == "sleeps":
            time.sleep(1e6)
        if fault == "dies":
            os._exit(9)
        while fault == "spins":
            pass
        return seen * (np.nan if fault == "blind" else 1), np.nan if fault == "nan" else reward, *rest


class FromFile(Guess):
    def __init__(self, level=1):
        super().__init__(noise=float(Path(__file__).with_name(f"level{level}.txt").read_text()))


class Slow(Guess):
    def step(self, action):
        time.sleep(0.002)
        return super().step(action)


class SlowFromFile(FromFile, Slow):
    pass


class Shaped(Guess):
    """The same game through other kinds of observation and action."""

    def __init__(self, sees="box", does="discrete"):
        super().__init__()
        self.sees, self.does = sees, does
        picture = spaces.Box(0, 255, (40, 72, 3), np.uint8)
        parts = {
            "noise": spaces.Box(-9, 9, (2, 2)),
            "deep": spaces.Tuple([spaces.Discrete(2), spaces.Text(5)]),
        }
        self.observation_space = {
            "box": Guess.observation_space,
            "discrete": spaces.Discrete(2, start=5),
            "dict": spaces.Dict(parts),
            "image": picture,
            "mixed": spaces.Dict(picture=picture, sign=spaces.Discrete(2)),
        }[sees]
        self.action_space = {
            "discrete": spaces.Discrete(2),
            "offset": spaces.Discrete(2, start=-1),
            "box": spaces.Box(100, 300, (1,)),
            "multi": spaces.MultiDiscrete([3, 2]),
            "binary": spaces.MultiBinary(2),
        }[does]

    def deal(self):
        seen = super().deal()
        above, picture = int(seen[0] > 0), np.zeros((40, 72, 3), np.uint8)
        picture[:, 36 * above : 36 * above + 36] = 200
        nested = {"noise": self.np_random.uniform(size=(2, 2)).astype("f4"), "deep": (above, "go")}
        mixed = {"picture": picture, "sign": above}
        return {"box": seen, "discrete": 5 + above, "dict": nested, "image": picture, "mixed": mixed}[
            self.sees
        ]

    def step(self, action):
        assert action in self.action_space, action
        last = np.ravel(action)[-1]
        return super().step({"offset": last + 1, "box": last > 200}.get(self.does, last))


class Catch(gymnasium.Env):
    """A mark moves at a steady speed. Press once, within `window` seconds of its passing zero."""

    metadata = {"render_fps": 50}
    observation_space = spaces.Dict({"mark": spaces.Box(-np.inf, np.inf, (2,)), "hue": spaces.Discrete(3)})
    action_space = spaces.Discrete(2)

    def __init__(self, window=0.05):
        self.window = window

    def seen(self):
        return {"mark": np.array([self.x, self.speed], np.float32), "hue": 1}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.speed = self.np_random.uniform(1, 3)
        self.x, self.pressed = -self.speed * self.np_random.uniform(0.6, 0.8), None
        return self.seen(), {}

    def step(self, action):
        hit = action == 1 and self.pressed is None and abs(self.x / self.speed) <= self.window
        self.pressed = True if action == 1 else self.pressed
        self.x += self.speed / 50
        return self.seen(), float(hit), bool(self.x > 0.5 * self.speed), False, {}


class Ledge(gymnasium.Env):
    """Twenty tries, each won by copying the sign shown and then with a chance that `width` sets.

    The chance is one half at a width of 60, and `paint` does nothing.
    """

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, width=66.0, paint=3.0, tries=20):
        self.width, self.paint, self.tries = width, paint, tries

    def shown(self):
        self.sign = self.np_random.choice([-1.0, 1.0])
        return np.array([self.sign], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.tries
        return self.shown(), {}

    def step(self, action):
        lucky = self.np_random.random() < 1 / (1 + np.exp(-(self.width - 60) / 3))
        won, self.left = lucky and action == (self.sign > 0), self.left - 1
        return self.shown(), float(won), self.left == 0, False, {}


class Race(gymnasium.Env):
    """Each step pays about a point and ends the game with chance `risk`. So does crossing the `finish`."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, risk=0.05, finish=20, blur=0.0):
        self.risk, self.finish, self.blur = risk, finish, blur

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.gone = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.gone += 1
        is_over = self.gone >= self.finish or self.np_random.random() < self.risk
        return np.zeros(1, np.float32), self.np_random.normal(1, self.blur), is_over, False, {}
