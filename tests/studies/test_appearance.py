"""The appearance study."""

import json
from pathlib import Path

import numpy as np
import pytest

import balance
from balance.agents import folder
from balance.analysis.looks import AppearanceScores, Look

SMALL = "steps = 48\nchecks = 1\ncheck_episodes = 1\n"
pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


def test_an_objects_effect_is_averaged_over_the_others():
    looks = [Look("s", objects, 1.0, {}) for objects in ((), ("a",), ("b",), ("a", "b"))]
    scores = np.array([[80, 82], [60, 62], [78, 80], [38, 40]], float)
    effects = AppearanceScores("", "", looks, {"stock": scores}, np.zeros(4), []).effects()
    assert dict(zip(effects["object"], effects["effect"], strict=True)) == {"a": -30, "b": -12}


def test_a_small_study_runs_on_the_real_engine_with_the_papers_network(open_page, monkeypatch):
    Path("small.toml").write_text(SMALL + "[sb3]\nlearning_starts = 32")
    spec = 'kind = "appearance"\ngame = "doom"\nalgo = "dqn"\nsettings = "small.toml"\n'
    spec += "episodes = 2\nmax_steps = 8\n"
    Path("s.toml").write_text(
        spec + 'blends = [0.5]\n[scenes]\n"<b>" = { monster = "other", floor = "flat" }'
    )
    Path("temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temp").resolve()))
    found = balance.study("s.toml", workers=1, out="s")
    assert not list(Path("temp").glob("balance-doom-*"))  # each engine ended tidily
    assert found["warnings"] == []
    changes = {row["changed"]: row["pixel_change"] for row in found["scores"]}
    assert 0 == changes["stock"] < changes["monster"] < changes["50% blend"] < changes["monster, floor"]
    (home,) = Path("s/agents").iterdir()
    shapes = {
        name: one.shape for name, one in folder.read_tensors(home, folder.WEIGHTS).items() if "weight" in name
    }
    assert sorted(shapes.values()) == [(8, 512), (32, 1, 4, 4), (64, 32, 4, 4), (512, 8960)]
    assert json.loads((home / folder.MANIFEST).read_text())["wiring"]["senses"][0]["strides"] == [2, 2]
    page = open_page(found["report"])
    assert (page.locator(".thumbnails img").count(), page.locator(".chart svg").count()) == (5, 3)
    assert "From stock to <b>" in page.inner_text("main")


@pytest.mark.long
def test_layers_of_any_size_play_as_torch_computes_them():

    import gymnasium
    import torch
    from stable_baselines3.common.vec_env import DummyVecEnv

    from balance.spaces import Spaces
    from balance.training import encoding, models
    from balance.training.settings import Settings

    env = gymnasium.Env()
    env.observation_space, env.action_space = (
        gymnasium.spaces.Box(0, 255, (1, 48, 64), np.uint8),
        gymnasium.spaces.Discrete(8),
    )
    sb3 = {"buffer_size": 9, "policy_kwargs": {"net_arch": []}}
    settings = Settings(steps=1, envs=1, recipe="", convolutions=[(5, 4, 2), (3, 3, 3)], features=11, sb3=sb3)
    model, spaces = models.build("dqn", settings, DummyVecEnv([lambda: env]), 0), Spaces.of(env)
    network = models.export(model, encoding.encoders_for(spaces), spaces.action[0])
    picture = np.random.default_rng(0).integers(256, size=(1, 48, 64), dtype=np.uint8)
    (encoder,), (head,) = network.encoders, network.layers
    ours = head.weight @ encoder.features(encoder.reader()(picture)) + head.bias
    np.testing.assert_allclose(ours, model.q_net(torch.tensor(picture[None])).detach()[0], atol=1e-5)
