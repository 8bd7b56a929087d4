"""After an edit, an agent is tested on the new rules, and the default one is trained further if need be."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import shortcuts
from hypothesis import given
from hypothesis import strategies as st

import balance
from balance import kinds
from balance.evaluation import trace
from balance.isolation import child
from balance.training import job

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")

LANES = """
import gymnasium, numpy as np
SWAPPED, RISK = 0, 0.0

class Lanes(gymnasium.Env):
    action_space, observation_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, length=20):
        self.length = length

    def look(self):
        self.lane = int(self.np_random.integers(2))
        return np.float32([2 * self.lane - 1])

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.look(), {}

    def step(self, action):
        self.steps += 1
        lost = bool(action != self.lane ^ SWAPPED or self.np_random.random() < RISK)
        return self.look(), float(not lost), lost, self.steps == self.length, {}
"""


@given(st.permutations(range(4)), st.integers(0, 999))
def test_blocks_of_an_observation_are_found_again_though_some_numbers_are_equal(blocks, seed):
    before = np.random.default_rng(seed).normal(size=(4, 4, 5))
    before[:, :, 0], before[:, :, 3] = 7.0, 0.0
    order = trace._order(before.reshape(4, -1), before[:, blocks].reshape(4, -1))
    assert np.arange(20).reshape(4, 5)[blocks].ravel()[list(order)].tolist() == list(range(20))
    assert not trace._order(before.reshape(4, -1), before.reshape(4, -1) + np.arange(20) % 2)


@pytest.mark.long
def test_the_default_agent_is_kept_or_trained_further_and_a_named_one_is_never_changed(monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)

    def sweep(source, agent="auto"):
        Path("lanes.py").write_text(source)
        result = balance.sweep("lanes.py:Lanes", {"length": [20]}, agents=agent, minutes=2, workers=1)
        return float(result["score"].mean()), json.loads(result.attrs["doubts"]), result

    score, doubts, first = sweep(LANES)
    (folder,) = Path("runs/agents").iterdir()
    weights = (folder / "weights.safetensors").read_bytes()
    assert score == 20 and not doubts
    _, _, harder = sweep(LANES.replace("0, 0.0", "0, 0.04"))
    assert "other rules" not in harder.attrs["warnings"] and list(Path("runs/agents").iterdir()) == [folder]
    assert re.search(r"auto \([A-Z-]+\): harder", balance.diff(first, harder)["findings"][0])

    swapped = LANES.replace("RISK = 0,", "RISK = 1,")
    score, doubts, _ = sweep(swapped, folder)
    assert score == 0 and any("has lost its skill" in doubt["text"] for doubt in doubts)
    score, doubts, _ = sweep(swapped)
    assert score == 20 and not doubts and (folder / "weights.safetensors").read_bytes() == weights
    assert sweep(LANES)[2]["agent_digest"].item() == first["agent_digest"].item()


@pytest.mark.long
@child.closing()
@pytest.mark.parametrize("game", ["lanes.py:Lanes", "renamed-variable/game.py"])
def test_every_candidate_of_a_race_can_start_from_its_own_network(game, case):
    from balance.training import candidates
    from balance.training.race import race
    from balance.training.race.replay import Replays

    Path("lanes.py").write_text(LANES)
    case("renamed-variable")
    training = job.plan(kinds.load(game), job.JobOptions(minutes=1))
    for candidate in candidates.suited(training.game, training.methods, False):
        first, second = (
            race._LEARNERS[candidate.method](training, candidate, Replays([1]), n) for n in (0, 1)
        )
        random = np.random.default_rng(0)
        state = first.state()
        state |= {
            name: random.normal(size=state[name].shape).astype("f") for name in state if "weights" in name
        }
        first.load(state | {"mean": state["mean"] + 1})
        second.start_from(first.network())
        for name, tensor in first.network().tensors().items():
            assert second.network().tensors()[name] == pytest.approx(tensor, abs=1e-5), candidate.name
