"""An engine needs nothing but a `Host` for its games to be understood, trained on, swept and reviewed."""

import random
from pathlib import Path

import pytest
from PIL import Image

import balance

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
ENGINE = Path(__file__).with_name("toy_engine.py")


@pytest.fixture(autouse=True, scope="module")
def engine(add_kind):
    add_kind(ENGINE, "catch")


@pytest.fixture(autouse=True)
def game():
    Path("apples.catch").write_text("basket_width = 50\nfall_speed = 7.0\n")
    Path("idle.py").write_text("def act(seen):\n    return 0\n")


def test_the_engine_is_small():
    assert len(ENGINE.read_text().splitlines()) < 150


def test_its_game_is_understood():
    found = balance.init("apples.catch")
    assert found["guesses"] == {
        "start": "it is started with space",
        "actions": "the controls are left, right",
        "score": "the score is caught",
        "over": 'it is over when it shows "Game over"',
        "avatar": "the player is basket",
    }
    assert found["params"] == ["fall_speed", "basket_width"]
    assert (220, 30, 30) in [colour for _, colour in Image.open(found["picture"]).getcolors(10**6)]


def idle_score(seed, width):
    """A basket that stays in the middle catches the apples that fall there, until it has missed three."""
    draws, caught, missed = random.Random(seed), 0, 0
    while missed < 3:
        is_caught = abs(draws.uniform(10, 190) - 100) <= width / 2
        caught, missed = caught + is_caught, missed + (not is_caught)
    return caught


def test_a_sweep_gives_the_scores_of_a_plain_loop():
    widths = [30, 90, 150]
    result = balance.sweep(
        "apples.catch", {"basket_width": widths}, agents="idle.py:act", episodes=10, workers=1
    ).squeeze()
    expected = [[idle_score(int(seed), width) for seed in result["seed"].values] for width in widths]
    assert result["score"].transpose("basket_width", "episode").values.tolist() == expected


@pytest.mark.long
def test_its_game_is_trained_on_and_reviewed():
    (agent,) = balance.train("apples.catch", steps=8_000, workers=1)
    options = {"players": "perfect", "episodes": 20, "max_steps": 600, "workers": 1}
    result = balance.sweep("apples.catch", {"fall_speed": [7]}, agents=[agent, "random"], **options)
    learnt, at_random = result["score"].mean("episode").values.ravel()
    assert learnt > 3 * at_random

    review = balance.review("apples.catch", {"basket_width": "20:100"}, agents=agent, **options)
    shipped = {one["preset"]: one["values"]["basket_width"] for one in review["recommendations"]}
    assert shipped["Hard"] < 50 < shipped["Easy"]
