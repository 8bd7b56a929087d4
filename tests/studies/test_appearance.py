"""Skins and colours, on the real engine."""

import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import balance
from balance.agents import folder
from balance.analysis.looks import AppearanceScores, Look

PARTS = ("monster", "wall", "floor", "ceiling")
SMALL = "steps = 48\nchecks = 1\ncheck_episodes = 1\n"
pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


def played(**skins):
    """Pictures, and rewards and endings, of fixed actions: first standing, then at random."""
    from balance.kinds.hosted.doom.env import DoomEnv

    env, pictures, outcomes = DoomEnv(**skins), [], []
    for seed in range(2, 7):
        pictures.append(env.reset(seed=seed)[0])
        for action in [0, 0, *np.random.default_rng(seed).integers(8, size=80)]:
            picture, reward, ended, _, _ = env.step(action)
            pictures.append(picture)
            outcomes.append((reward, ended))
            if ended:
                break
    env.close()
    return np.array(pictures, int), outcomes


@pytest.fixture(scope="module")
def stock():
    from balance.kinds.hosted.doom import engines

    yield played()
    engines.close_all()


def test_the_scene_is_the_papers(stock):
    pictures, outcomes = stock
    assert pictures.shape[1:] == (48, 64, 1)
    assert outcomes[0] == (-4, False)
    assert {reward for reward, ended in outcomes if not ended} == {-4, -9}
    assert any(reward > 90 for reward, _ in outcomes)


@pytest.mark.parametrize(
    "skins",
    [
        *({part: "flat"} for part in PARTS),
        {"monster": "other", "monster_blend": 0.5},
        dict.fromkeys(PARTS, "animated"),
        dict.fromkeys(PARTS, "my art é.PNG"),
    ],
    ids=str,
)
def test_a_skin_changes_pixels_and_nothing_else(stock, skins):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(20, 30, 4), dtype=np.uint8)).save(
        "my art é.PNG"
    )
    pictures, outcomes = played(**skins)
    assert outcomes == stock[1]
    assert (pictures[0] != stock[0][0]).any()
    moves = (pictures[1, :12] != pictures[2, :12]).any()  # the ceiling, while the player stands still
    assert moves == (skins.get("ceiling") == "animated")


def test_the_pixel_change_grows_with_the_blend_from_nothing(stock):
    changes = [np.abs(played(ceiling="flat", ceiling_blend=b)[0] - stock[0]).mean() for b in (0, 0.5, 1)]
    assert changes[0] == 0
    assert changes[1] == pytest.approx(changes[2] / 2, rel=0.2)


def test_a_wrong_skin_or_colour_is_refused_before_any_training(refused):
    Path("a.png").write_text("no picture")
    assert "Did you mean 'flat'" in refused("sweep", "--game", "doom", "--param", "wall", "stock,flta")
    assert "a.png is not a picture" in refused("train", "--game", "doom", "--set", "wall", "a.png")
    assert "is not a colour" in refused("sweep", "--game", "pong-pixels", "--param", "ball_colour", "red,rde")


def test_without_the_extra_the_message_says_what_to_install(refused, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install vizdoom" in refused("games", "doom")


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


def test_a_built_in_game_sweeps_as_pixels_and_scores_as_itself():
    Path("bot.py").write_text("def act(picture):\n    assert picture.shape == (64, 64, 3)\n    return 0\n")
    options = {"episodes": 3, "workers": 1, "set": {"gravity": 0.3}}
    seen = balance.sweep(
        "flappy-pixels", {"sky_colour": "stock,navy,#102030"}, agents="bot.py:act", **options
    )
    Path("plain.py").write_text("def act(numbers):\n    return 0\n")
    plain = balance.sweep("flappy", {"gap": [150]}, agents="plain.py:act", **options)
    assert (seen["steps"].values == plain["steps"].values).all()
    assert "no effect" not in seen.attrs["warnings"]
