"""`train` and `tune` notice edits to what a game reads, and a move is no edit."""

import json
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pytest

import balance
from balance import kinds
from balance.isolation import child
from balance.training import job, launch

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::balance.BalanceWarning")]

GAME = """
import pathlib, gymnasium, numpy as np
class Env(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)
    action_space = gymnasium.spaces.Discrete(2)
    def __init__(self, rate=1.0):
        self.rate = rate
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}
    def step(self, action):
        coins = int(pathlib.Path(__file__).with_name("coins.txt").read_text())
        return np.zeros(1, np.float32), coins * self.rate, True, False, {}
"""
TINY = """
steps = 64
envs = 1
checks = 2
check_episodes = 2
sb3 = { n_steps = 32, batch_size = 32, n_epochs = 1 }
"""
TUNE = """
game = "game.py:Env"
settings = "tiny.toml"
trials = 1
episodes = 4
finalists = 1
repeats = 2
space = { learning_rate = "1e-4:1e-2:log", n_steps = 16, batch_size = 16, envs = 1, width = 4 }
"""


@pytest.fixture(autouse=True)
def project(in_empty_folder, monkeypatch):
    monkeypatch.setattr("balance.training.early_ending.caveats", lambda _: [])
    monkeypatch.setattr("balance.evaluation.baselines.Baselines.caveats", lambda *_: [])
    Path("home").mkdir()
    for name, text in {"game.py": GAME, "coins.txt": "1", "tiny.toml": TINY}.items():
        Path("home", name).write_text(text)
    monkeypatch.chdir("home")


def manifest(path):
    return json.loads((path / "agent.json").read_text())


def pay(coins):
    Path("coins.txt").write_text(str(coins))


def test_each_version_of_the_data_has_its_own_agent():
    (first,) = balance.train("game.py:Env", settings="tiny.toml")
    assert manifest(first)["validation_score"] == 1

    def planned():
        return job.plan(kinds.load("game.py:Env"), job.JobOptions(settings="tiny.toml"))

    with chdir(shutil.copytree(".", "../copy")), child.closing():
        assert (planned().folder, planned().is_done) == (first, True)
        pay(5)
        assert not planned().is_begun
        with pytest.raises(balance.InputError, match=r"from before coins\.txt changed.*--fresh"):
            launch.train_all([replace(planned(), folder=first)])
        pay(1)
        assert planned().folder == first

        (first / "files.json").unlink()  # as the first release stored it
        with pytest.warns(balance.BalanceWarning, match=r"no list of the files.*coins\.txt"):
            launch.train_all([replace(planned(), folder=first)])
        pay(5)
        assert not planned().is_begun


def test_an_edit_to_what_a_reward_term_reads_calls_for_another_agent():
    terms = "import helper\ndef bonus(*_):\n    return helper.N * int(open('coins.txt').read())"
    for name, text in {"terms.py": terms, "helper.py": "N = 1", "recipe.toml": "terms.bonus = 1"}.items():
        Path(name).write_text(text)
    options = {"settings": "tiny.toml", "recipe": "recipe.toml", "terms": "terms.py"}

    def is_trained():
        return job.plan(kinds.load("flappy"), job.JobOptions(**options)).is_done

    balance.train("flappy", **options)
    assert is_trained()
    pay(2)
    assert not is_trained()
    pay(1)
    Path("helper.py").write_text("N = 2")
    assert not is_trained()


def test_fresh_replaces_an_agent_and_nothing_else(cli):
    def train(*flags):
        code = cli("train", "--game", "flappy", "--settings", "tiny.toml", "--out", "a", *flags).code
        return code, manifest(Path("a"))["seed"], Path("a/agent.json").stat().st_mtime_ns

    _, _, written = train("--checkpoints", 2)
    Path("a/notes.txt").write_text("mine")
    assert train("--seed", 1) == (2, 0, written)
    code, seed, replaced = train("--seed", 1, "--fresh")
    assert (code, seed, Path("a/notes.txt").exists(), Path("a/checkpoints").exists()) == (0, 1, True, False)
    assert train("--seed", 1)[2] == replaced < train("--seed", 1, "--fresh")[2]


def test_an_edit_during_a_training_stops_it():
    Path("terms.py").write_text("def bonus(*_):\n    return int(open('coins.txt').read())")
    Path("recipe.toml").write_text("terms.bonus = 1")
    request = job.JobOptions(settings="tiny.toml", recipe="recipe.toml", terms="terms.py")
    training = job.plan(kinds.load("flappy"), request)
    with pytest.raises(balance.RunError, match=r"coins\.txt changed during the run"):
        launch.train_here(training, lambda done, *_: done and pay(2))
    assert not training.is_done


def test_a_study_of_training_refuses_other_data(monkeypatch):
    monkeypatch.setattr("balance.studies.tune.finals.conclude", lambda *_: None)
    monkeypatch.setattr("balance.api.targets._training_result", lambda _: None)
    Path("tune.toml").write_text(TUNE)
    balance.tune(spec="tune.toml", workers=1)
    pay(2)
    with pytest.raises(balance.InputError, match=r"begun before coins\.txt changed"):
        balance.tune(spec="tune.toml", workers=1)


def test_a_study_of_the_design_resumes_after_a_move_and_refuses_another_helper():
    Path("bots").mkdir()
    Path("bots/bot.py").write_text("def act(observation):\n    import tactics\n    return tactics.N")
    Path("bots/tactics.py").write_text("N = 0")

    def tune(trials):
        options = {"params": {"rate": "1:3"}, "targets": "perfect:score=2", "agent": "bots/bot.py:act"}
        return balance.tune("game.py:Env", **options, trials=trials, episodes=8, workers=1)

    tune(3)
    with chdir(shutil.copytree(".", "../copy")):
        assert tune(4)["designs"]
        Path("bots/tactics.py").write_text("N = 1")
        with pytest.raises(balance.InputError, match=r"begun before tactics\.py changed"):
            tune(5)
