"""The games of tests/cases/engine score as they do on real pygame-ce."""

import shutil
import wave
from pathlib import Path

import pytest

CASES = Path(__file__).parents[2] / "cases" / "engine"


@pytest.fixture
def case(loaded):
    def load(name):
        shutil.copytree(CASES / name, ".", dirs_exist_ok=True)
        with wave.open("tune.wav", "w") as tune:
            tune.setparams((1, 1, 8000, 0, "NONE", ""))
            tune.writeframes(b"\x80" * 16_000)
        return loaded("game.toml" if Path("game.toml").exists() else "game.py")

    return load


@pytest.mark.parametrize(
    ("name", "score"), [("subsurface", 18), ("music-end", 101), ("sound-busy", 3), ("blit-sprite", 20)]
)
def test_a_game_scores_as_on_pygame(case, name, score):
    assert case(name).score() == score


def test_a_key_repeats_many_times_in_a_frame(case):
    script = case("key-repeat")
    scores = [script.score({"REPEAT_MS": interval}, action="right") for interval in (5, 10, 20, 50)]
    assert scores == pytest.approx([400, 200, 100, 40], rel=0.03)


@pytest.mark.long
def test_many_flips_take_no_more_time_than_one(case):
    script = case("many-flips")
    assert [script.score({"ROCKS": rocks}, action="right") for rocks in (0, 3, 9, 200)] == [151] * 4
    assert script.guesses.rules.avatar is not None  # which is drawn after the first flip


def test_a_relative_mouse_never_stops_at_the_edge(case):
    script = case("relative-mouse")
    scores = [script.score({"FRAMES": frames}, action="mouse right") for frames in (100, 250, 1000)]
    top_speed = round(1.5 * 640 / 50)
    assert (scores[1] - scores[0], scores[2] - scores[1]) == (150 * top_speed, 750 * top_speed)
