"""What one episode does to its process costs no other episode."""

from pathlib import Path

import numpy as np
import pytest

from balance import kinds
from balance.agents import bots
from balance.evaluation import paths
from balance.evaluation.setup import Setup
from balance.isolation import child

DIGGING = """
import habits
from balance.isolation.leftovers import state
state._SLOW_SECONDS, state._SHARE_OF_TIME = 0, 1e-12  # as if the table were huge
TABLE = [1] * 9000

class Game(habits.Coins):
    def earned(self, action):
        if self.np_random_seed == 8 and self.turn == 9:
            TABLE[5] = 2
            return 1
        return TABLE[5]
"""


def play(reference, cell, episodes):
    with child.closing():
        game = kinds.load(reference)
        setup = Setup(game, bots.load("habits.py:act", game.root, game.workspace), 99)
        return paths.trial(setup, cell, np.arange(episodes))


def test_a_rare_change_to_a_large_table_reaches_no_other_episode(toys):
    Path(toys, "digging.py").write_text(DIGGING)
    assert play(f"{toys}/digging.py:Game", {}, 12).records["score"].tolist() == [10] * 12


@pytest.mark.long
def test_a_slow_leak_costs_no_episode_and_a_runaway_only_its_own(toys, monkeypatch):
    monkeypatch.setenv("BALANCE_MEMORY_MB", "500")
    played = play(f"{toys}/habits.py:Leaking", {"lost": 60, "every": 99}, 12)
    assert np.nan_to_num(played.records["score"]).tolist() == [10, 0] + [10] * 10
    assert played.errors == {1: "it took over 500 MB of memory (if it needs more, set BALANCE_MEMORY_MB)"}
