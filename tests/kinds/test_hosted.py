"""Skins and colours, on the real engines."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import balance

PARTS = ("monster", "wall", "floor", "ceiling")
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


@pytest.mark.long
def test_the_scene_is_the_papers(stock):
    pictures, outcomes = stock
    assert pictures.shape[1:] == (48, 64, 1)
    assert outcomes[0] == (-4, False)
    assert {reward for reward, ended in outcomes if not ended} == {-4, -9}
    assert any(reward > 90 for reward, _ in outcomes)


@pytest.mark.long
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


@pytest.mark.long
def test_the_pixel_change_grows_with_the_blend_from_nothing(stock):
    changes = [np.abs(played(ceiling="flat", ceiling_blend=b)[0] - stock[0]).mean() for b in (0, 0.5, 1)]
    assert changes[0] == 0
    assert changes[1] == pytest.approx(changes[2] / 2, rel=0.2)


@pytest.mark.long
def test_a_wrong_skin_or_colour_is_refused_before_any_training(refused):
    Path("a.png").write_text("no picture")
    assert "Did you mean 'flat'" in refused("sweep", "--game", "doom", "--param", "wall", "stock,flta")
    assert "a.png is not a picture" in refused("train", "--game", "doom", "--set", "wall", "a.png")
    assert "is not a colour" in refused("sweep", "--game", "pong-pixels", "--param", "ball_colour", "red,rde")


def test_without_the_extra_the_message_says_what_to_install(refused, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install vizdoom" in refused("games", "doom")


@pytest.mark.long
def test_a_built_in_game_sweeps_as_pixels_and_scores_as_itself(monkeypatch):
    for comparison in ("caveats", "if_better"):  # with random play, every step of which would be drawn
        monkeypatch.setattr(f"balance.evaluation.baselines.Baselines.{comparison}", lambda *_: [])
    Path("bot.py").write_text("def act(picture):\n    assert picture.shape == (64, 64, 3)\n    return 0\n")
    options = {"episodes": 3, "workers": 1, "set": {"gravity": 0.3}}
    seen = balance.sweep(
        "flappy-pixels", {"sky_colour": "stock,navy,#102030"}, agents="bot.py:act", **options
    )
    Path("plain.py").write_text("def act(numbers):\n    return 0\n")
    plain = balance.sweep("flappy", {"gap": [150]}, agents="plain.py:act", **options)
    assert (seen["steps"].values == plain["steps"].values).all()
    assert "no effect" not in seen.attrs["warnings"]
