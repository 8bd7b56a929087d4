"""A Gymnasium game whose score is any expression, and shorthands for writing and sweeping it."""

from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import balance

GAME = """
import glob, io, json, os, pathlib, sqlite3, subprocess, sys
import gymnasium, numpy as np, pygame
HERE = pathlib.Path(__file__).parent
def number(name): return int((HERE / name).read_text())
{imported}
class Env(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)
    action_space = gymnasium.spaces.Discrete({actions})
    def __init__(self, level=1{arguments}):
        self.level = level
        {made}
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.seed = 0, seed
        {reset}
        return np.zeros(1, np.float32), {{}}
    def step(self, action):
        self.t += 1
        is_over = self.t == {steps}
        return np.zeros(1, np.float32), float({pay}) if is_over else 0.0, is_over, False, {{}}
"""


def game(pay, imported="", made="", reset="", arguments="", steps=1, actions=2):
    """The source of a game that pays `pay` on its last step."""
    parts = {"imported": imported, "made": made, "reset": reset, "arguments": arguments}
    return GAME.format(pay=pay, steps=steps, actions=actions, **parts)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def no_page():
    return mock.patch("balance.api.sweeps.report", return_value=Path("unwritten.html"))


def sweep(reference="game.py:Env", agents="random", levels=(1,), **options):
    options = {"episodes": 2, "workers": 1} | options
    with nullcontext() if "out" in options else no_page():
        result = balance.sweep(reference, {"level": list(levels)}, agents=agents, **options)
    assert not result["failed"].any(), set(result["error"].values.flat)
    return result


def mean_scores(result):
    return result["score"].mean("episode").values.ravel().tolist()
