"""Self-play in a game for two."""

from pathlib import Path

import numpy as np
import pytest

import balance
from balance import kinds
from balance.builtin.batch import Batch
from balance.training import lookup
from balance.training.self_play import SelfPlay

GAME = kinds.load("brawl")


@pytest.mark.long
def test_sparring_gives_each_kind_of_opponent_its_share():
    (agent,) = lookup.AgentFinder(GAME).agents(["ppo"])
    batch, random = Batch(GAME, {}, 100), np.random.default_rng(0)
    for lane in range(100):
        batch.begin(lane, lane)
    self_play = SelfPlay(batch, {"past": 80, "scripted": 15, "idle": 5})
    self_play.face([agent.network], random)
    acted, as_scripted = np.zeros(100, bool), np.ones(100, bool)
    for _ in range(60):
        self_play.move(random)
        acted |= batch.lanes["actions"][:, 1] != 0
        as_scripted &= batch.lanes["actions"][:, 1] == [batch.scripted_action(lane, 1) for lane in range(100)]
        batch.step(np.zeros(100))
    assert ((acted & ~as_scripted).sum(), as_scripted.sum(), (~acted).sum()) == (80, 15, 5)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
def test_self_play_takes_a_network_of_ones_own_and_a_bot_can_be_the_opponent(refused):
    settings = "envs = 8\ncheck_episodes = 2\n[sb3]\nbatch_size = 64\npolicy_kwargs = { net_arch = [20] }"
    Path("mine.toml").write_text(settings)
    (folder,) = balance.train("brawl", steps=1024, settings="mine.toml", checkpoints=2)
    Path("bot.py").write_text("def leave(seen):\n    return 1\n")
    options = {"agents": folder / "checkpoints", "opponent": "bot.py:leave", "episodes": 2, "workers": 1}
    result = balance.sweep("brawl", {"stocks": [1]}, **options)
    assert result["agent"].values.tolist() == ["step-0512", "step-1024"]
    assert result["steps"].max() < 150
    assert "Leave out --opponent" in refused(
        "sweep", "--game", "pong", "--param", "paddle", 9, "--opponent", "ppo"
    )
