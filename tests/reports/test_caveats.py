"""Caveats are data, and a check that could not run says so."""

import re
from pathlib import Path

import pytest

from balance import kinds
from balance.agents.agent import baseline
from balance.caveats import Caveat, wording
from balance.evaluation import trace
from balance.isolation import child
from balance.training import early_ending, job

CRASHING = """
import gymnasium, numpy as np

class Game(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-9, 9, (1,)), gymnasium.spaces.Discrete(2)

    def __init__(self, crash_at=100, every=1):
        self.crash_at, self.every = crash_at, every

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.crashes = 0, seed % self.every == 0
        return np.float32([self.np_random.random()]), {}

    def step(self, action):
        self.steps += 1
        assert not (self.crashes and self.steps == self.crash_at)
        return np.float32([self.np_random.random()]), 1.0, self.steps == 120, False, {}
"""


@pytest.fixture
def crashing():
    Path("crashing.py").write_text(CRASHING)
    with child.closing():
        yield "crashing.py:Game"


def test_every_kind_of_caveat_has_a_sentence_and_every_sentence_a_kind(root):
    paths = [path for path in (root / "balance").rglob("*.py") if path.parent.name != "sentences"]
    source = "".join(path.read_text(encoding="utf-8") for path in paths)
    assert set(re.findall(r'Caveat\(\s*"(\w+)"', source)) <= set(wording.SENTENCES)
    assert [kind for kind in wording.SENTENCES if not re.search(rf'\b{kind}["=]', source)] == []


def test_a_users_text_is_not_read_as_a_template():
    assert wording.sentence(Caveat("no_effect", name="{name.__class__}")).startswith("{name.__class__} has")


def test_a_trace_skips_seeds_that_crash_and_is_unknown_if_all_do(crashing):
    game = kinds.load(crashing)
    recorded = child.call(game.workspace, trace.record, game, baseline("random"), {"every": 2})
    assert {name.partition(".")[0] for name in recorded} == {"1", "3", "5", "7"}
    assert trace.still_holds(game, {"every": 2}, recorded) is True
    assert trace.still_holds(game, {"every": 3}, recorded) is False
    nothing = child.call(game.workspace, trace.record, game, baseline("random"), {})
    assert trace.still_holds(game, {}, nothing) is None


def test_a_recipe_that_could_not_be_checked_says_so(crashing):
    (caveat,) = early_ending.caveats(job.plan(kinds.load(crashing), job.JobOptions()))
    assert re.search(r"not known whether the recipe.*AssertionError \(crashing.py", wording.sentence(caveat))


def test_seeding_that_could_not_be_checked_says_so(crashing, toy):
    _, told = toy(crashing, {"every": [1, 2]}, agents="random", episodes=2)
    assert any("not known whether crashing.Game follows its seed" in warning for warning in told)


def test_a_game_that_gives_its_score_only_at_a_late_end_has_its_recipe_checked(crashing):
    late = CRASHING.replace("== 120, False, {}", '== 600, False, {"score": 1} if self.steps == 600 else {}')
    Path("late.py").write_text(late)
    request = job.JobOptions(set={"crash_at": 0})
    assert early_ending.caveats(job.plan(kinds.load("late.py:Game", "info.score"), request)) == []
