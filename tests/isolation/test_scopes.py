"""Modules of the same name stay apart, and the game's own are shared."""

import sys
from pathlib import Path

import numpy as np
import pytest

from balance import kinds
from balance.envs import recipes
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.isolation import child
from balance.training.lookup import AgentFinder

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")

GAME = """
import gymnasium, numpy as np
import rules
PLAYED = []
class Env(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)
    action_space = gymnasium.spaces.Discrete(100)
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        PLAYED.extend([seed] * (seed % 2))  # so that all is imported anew now and then
        return np.zeros(1, np.float32), {}
    def step(self, action):
        import tactics
        from kit import part
        return np.zeros(1, np.float32), float(action + tactics.N + part.N), True, False, {}
"""
LATE = "def act(observation):\n    {}\n    return {}"
BOTS = {
    "top": "import tactics\n" + LATE.format("", "tactics.N"),
    "late": LATE.format("import tactics", "tactics.N"),
    "by_name": "from importlib import import_module\n" + LATE.format("", "import_module('tactics').N"),
    "package": LATE.format("from kit.part import N", "N"),
    "pickled": "import pickle\n" + LATE.format("", "pickle.loads(b'ctactics\\nN\\n.')"),
    "own_path": "import sys\n"
    + LATE.format("sys.path.insert(0, __file__ + '/../lib'); import extra", "extra.N"),
    "itself": "import sys\nfrom tactics import N\n" + LATE.format("", "sys.modules[__name__].N"),
    "counting": "import memory, tactics\n"
    + LATE.format("memory.CALLS.append(1)", "tactics.N * len(memory.CALLS)"),
}


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def helpers(number):
    modules = ("tactics.py", "kit/part.py", "lib/extra.py")
    return dict.fromkeys(modules, f"N = {number}") | {"kit/__init__.py": "", "memory.py": "CALLS = []"}


def scores(game, agents):
    cells, cell_of, seeds = [{"bonus": 0}, {"bonus": 7}], np.array([0, 1]), np.array([1, 2])
    played = {
        name: general.play(Setup(game, agent, 9), cells, cell_of, seeds) for name, agent in agents.items()
    }
    return {name: one.errors or one.records["score"].tolist() for name, one in played.items()}


@pytest.mark.long
def test_each_bot_has_its_own_helpers_and_the_games_very_modules():
    spec = 'env = "game.py:Env"\nparams.bonus = {constant = "rules.BONUS"}'
    write("game", helpers(500) | {"game.py": GAME, "rules.py": "BONUS = 0", "game.toml": spec})
    expected = {}
    for folder, number in (("good", 1), ("bad", 2)):
        write(folder, helpers(number) | {f"{name}.py": text for name, text in BOTS.items()})
        expected |= {f"{folder}/{name}.py:act": [1000 + number] * 2 for name in BOTS}
        write(f"{folder}2/ai", helpers(number) | {"__init__.py": "", "bot.py": "from . " + BOTS["top"]})
        expected[f"{folder}2/ai/bot.py:act"] = [1000 + number] * 2
    write("namesake", {"bot.py": "from rules import BONUS\n" + LATE.format("", "BONUS")})
    write("namesake", {"rules.py": "BONUS = 0"})
    expected["namesake/bot.py:act"] = [1000, 1000]
    for folder in ("game", "game/bots"):
        write(folder, {"reader.py": "import rules\n" + LATE.format("", "rules.BONUS")})
        expected[f"{folder}/reader.py:act"] = [1000, 1007]
    with child.closing():
        game = kinds.load("game/game.toml")
        agents = dict(zip(expected, AgentFinder(game).agents(list(expected)), strict=True))
        assert scores(game, agents) == expected
        child.close()  # as on a worker, where no bot has been loaded
        assert scores(game, dict(reversed(agents.items()))) == expected
    assert agents["good/top.py:act"].digest != agents["bad/top.py:act"].digest


@pytest.mark.long
def test_two_sides_of_one_episode_have_their_own_helpers():
    """Each fails unless it finds its own."""
    for number, folder in enumerate(("left", "right")):
        check = f"from kit import part; assert sys.modules[__name__].tactics.N == part.N == {number}"
        write(folder, helpers(number) | {"bot.py": "import sys, tactics\n" + LATE.format(check, 0)})
    with child.closing():
        game = kinds.load("brawl")
        left, right = AgentFinder(game).agents(["left/bot.py:act", "right/bot.py:act"])
        played = general.play(Setup(game, left, 5, None, right), [{}], np.zeros(2, int), np.arange(2))
    assert (played.errors, played.records["steps"].tolist()) == ({}, [5, 5])


def test_reward_terms_in_the_callers_process_are_read_anew_and_leave_nothing_behind(monkeypatch):
    def load(folder, number):
        terms = "import tactics\ndef bonus(*_):\n    from kit import part\n    return tactics.N + part.N"
        write(folder, helpers(number) | {"terms.py": terms})
        return recipes.user_terms(f"{folder}/terms.py")["bonus"]

    write("mine", helpers(100))
    monkeypatch.syspath_prepend(Path("mine").resolve())
    monkeypatch.setitem(sys.modules, "tactics", None)
    del sys.modules["tactics"]
    import tactics

    before = list(sys.path), list(sys.meta_path)
    terms = [load("a", 1), load("b", 2)]
    assert [recipes.measure("bonus", term, ()) for term in terms] == [2, 4]
    assert [recipes.measure("bonus", term, ()) for term in (load("a", 3), *terms)] == [6, 2, 4]
    assert (sys.modules["tactics"], "kit" in sys.modules, (sys.path, sys.meta_path)) == (
        tactics,
        False,
        before,
    )
