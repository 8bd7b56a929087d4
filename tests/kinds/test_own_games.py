"""A user's game: finding its parameters, setting them, and scoring it as a plain loop would."""

import functools
import json
import runpy
import shutil
from pathlib import Path

import gymnasium
import pytest
import xarray as xr
from PIL import Image

import balance
from balance.cluster.local import local_ray


def cartpole(masspole):
    env = gymnasium.make("CartPole-v1")
    game = env.unwrapped
    game.masspole, game.total_mass, game.polemass_length = masspole, masspole + 1.0, masspole * 0.5
    return env


THIRD_PARTY = {
    "cartpole": ("gymnasium", "cartpole", "masspole", [0.1, 5.0, 40.0], cartpole),
    "lunar-lander": (
        *("Box2D", "lunar_lander", "wind_power", [0.0, 20.0]),
        lambda value: gymnasium.make("LunarLander-v3", enable_wind=True, wind_power=value),
    ),
    "flappy-bird-gymnasium": (
        *("flappy_bird_gymnasium", "flappy_bird", "pipe_gap", [70, 85, 100]),
        lambda value: gymnasium.make(
            "flappy_bird_gymnasium:FlappyBird-v0", 600, use_lidar=False, pipe_gap=value
        ),
    ),
    "minigrid-obstacles": (
        *("minigrid", "minigrid_obstacles", "n_obstacles", [1, 5]),
        lambda value: gymnasium.make("minigrid:MiniGrid-Dynamic-Obstacles-8x8-v0", n_obstacles=value),
    ),
}


def test_every_spec_in_envs_is_tested(root):
    assert {path.stem for path in (root / "envs").glob("*.toml")} == set(THIRD_PARTY)


@functools.cache
def plain_loop(root, name):
    """The seed, score and cap of five episodes at each value, and the game's step limit."""
    _, bot, _, values, make = THIRD_PARTY[name]
    act, expected = runpy.run_path(root / "envs" / f"{bot}.py")["act"], []
    for value, seed in ((value, 7_000_000 + episode) for value in values for episode in range(5)):
        env, total, done = make(value), 0.0, False
        observation, _ = env.reset(seed=seed)
        while not done:
            observation, reward, terminated, truncated, info = env.step(act(observation))
            total, done = total + float(reward), terminated or truncated
        expected.append((seed, info.get("score", total), not terminated))
    assert len({score for _, score, _ in expected}) > 1
    return expected, env.spec.max_episode_steps


def assert_scores_as_a_plain_loop(root, name, workers):
    (expected, max_steps), (param, values) = plain_loop(root, name), THIRD_PARTY[name][2:4]
    options = {"agents": "scripted", "episodes": 5, "seed": 7, "fresh": True, "max_steps": max_steps}
    result = balance.sweep(root / "envs" / f"{name}.toml", {param: values}, workers=workers, **options)
    table = result[["score", "capped"]].to_dataframe()
    assert list(zip(table.seed, table.score, table.capped, strict=True)) == expected
    assert result.attrs["engine"] == ("ray" if workers == 2 else "in-process")
    assert json.loads(result.attrs["warnings"]) == []


@pytest.mark.long
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", THIRD_PARTY)
def test_every_score_is_that_of_a_plain_loop(root, need_package, name):
    need_package(THIRD_PARTY[name][0])
    assert_scores_as_a_plain_loop(root, name, workers=1)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore")
class TestOnRay:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def one_ray():
        """Starting it takes longer than these sweeps."""
        with local_ray(2):
            yield

    @pytest.mark.parametrize("name", ["cartpole", "minigrid-obstacles"])
    def test_every_score_is_that_of_a_plain_loop(self, root, need_package, name):
        need_package(THIRD_PARTY[name][0])
        assert_scores_as_a_plain_loop(root, name, workers=2)

    def test_a_game_and_a_bot_with_a_sibling_module_run(self, toy):
        options = {"fresh": True, "episodes": 20}
        here, there = (toy("Guess", {"noise": "0:2:1"}, workers=n, **options)[0] for n in (1, 2))
        xr.testing.assert_equal(here, there)
        assert there.attrs["engine"] == "ray"
        assert (there["score"].sel(noise=0) == 10).all()
        assert there["score"].sel(noise=2).mean() < 8


def test_booleans_text_and_nested_keys_reach_the_game(toy):
    params = {"mirrored": "false,true", "mode": "plain,double", "config.extra.fine": "0,2.5"}
    result, warnings = toy("Guess", params, set={"noise": 0, "config.prize": 3})
    assert result["score"].mean("episode").values.tolist() == [[[30, 30], [60, 60]], [[0, -25], [0, -25]]]
    assert warnings == []
    stored = xr.load_dataset(result.encoding["source"])
    assert (stored["mirrored"].values.tolist(), stored["mode"].values.tolist()) == (
        [False, True],
        ["plain", "double"],
    )


@pytest.mark.long
def test_an_attribute_reaches_the_game_beneath_its_wrappers_with_a_warning(toy):
    result, (warning,) = toy("wrapped", {"rounds": [2, 5]})
    assert result["steps"].mean("episode").values.tolist() == [2, 5]
    assert "rounds is set as an attribute" in warning


@pytest.mark.long
def test_a_spec_adds_constants_options_presets_units_time_and_score(toy, toys):
    (toys / "game.toml").write_text(
        """
        ENV = "toys.py:Guess"
        Step-Seconds = 0.5
        score_unit = "coins"
        scripted = "bot.py:act"
        args = { noise = 0 }
        [params]
        reach = { constant = "rules.REACH", unit = "m", low = 0, high = 9 }
        start = { option = "start", default = 0 }
        luck = { constant = "rules.LUCK" }
        [presets]
        Easy = { reach = 5 }
        hard = { reach = 2 }
        """
    )
    result, warnings = toy(
        toys / "game.toml", {"reach": "easy,normal,hard", "start": [0, 1]}, agents="scripted"
    )
    assert result["score"].mean("episode").values.tolist() == [[0, 10], [10, 20], [30, 40]]
    assert (result["seconds"] == 5).all()
    assert [result["reach"].attrs[key] for key in ("units", "easy", "normal", "hard")] == ["m", 5, 3, 2]
    assert (result["score"].attrs["units"], warnings) == ("coins", [])

    result, warnings = toy(toys / "game.toml", {"luck": [1, 2]}, set={"reach": 9}, score="info.tally.right")
    assert (result["score"] == 10).all()
    assert (result["reward"] == 70).all()
    assert "also read once, on import (rules.py, line" in warnings[1]
    with pytest.raises(balance.InputError, match="out of bounds"):
        toy(toys / "game.toml", {"reach": 10})


@pytest.mark.long
def test_a_game_registered_by_the_calling_program_can_be_swept():
    class Counting(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(1)

        def __init__(self, prize=1):
            self.prize = prize

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, self.prize, False, False, {}

    gymnasium.register("Counting-v0", Counting, max_episode_steps=4)
    with pytest.warns(balance.BalanceWarning, match="Every seed gives the same episode"):
        result = balance.sweep("gym:Counting-v0", {"prize": [-1, 2]}, agents="random", episodes=2)
    assert result["score"].values.ravel().tolist() == [-4, -4, 8, 8]
    assert result["capped"].all()
    assert not result["score"].attrs["only_rises"]


@pytest.mark.long
def test_a_bot_that_is_a_class_starts_each_episode_anew(toy, toys):
    result, _ = toy("Guess", {"noise": 0}, agents=f"{toys}/bot.py:Tiring")
    assert (result["score"] == 5).all()


def test_a_bot_plays_a_built_in_game_on_the_general_path():
    Path("bot.py").write_text("def act(seen):\n    return int(seen[0] > seen[4] - 0.6)\n")
    result = balance.sweep("flappy", {"gap": [50, 150]}, agents="bot.py:act", episodes=3, max_steps=500)
    assert result["score"].values.ravel().tolist() == [0, 0, 0, 6, 6, 6]
    assert result.attrs["evaluation_path"] == "general"


@pytest.mark.long
def test_games_lists_what_can_be_swept(cli, toys):
    listed = cli("games", f"{toys}/toys.py:Guess").out
    assert all(name in listed for name in ("noise", "config.extra.tip", "rounds"))


@pytest.mark.long
@pytest.mark.parametrize(
    ("game", "words", "message"),
    [
        ("toys.py:Swallowing", ("--param", "nosie", "1,2"), "Did you mean 'noise'?"),
        ("toys.py:Gues", (), "Did you mean 'Guess'?"),
        ("toys.py", (), "toys.py:NAME"),
        ("absent.py:Guess", (), "There is no file"),
        ("toys.py:Guess", ("--score", "info.scor"), "never gives info.scor. Choose from: info.tally"),
        ("toys.py:Guess", ("--agent", "bot.py:broken"), "cannot play toys.Guess: AttributeError"),
        ("toys.py:Guess", ("--agent", "bot.py:needy"), "must take one argument"),
        ("toys.py:Guess", ("--agent", "scripted"), "no scripted player"),
        ("gym:CartPol-v1", (), "Did you mean 'CartPole-v1'?"),
        ("gym:nowhere:Game-v0", (), "Importing nowhere failed"),
    ],
)
def test_bad_input_is_refused(cli, toys, monkeypatch, game, words, message):
    monkeypatch.chdir(toys)
    params = () if "--param" in words else ("--param", "noise", "1,2")
    outcome = cli("sweep", "--game", game, *params, *words)
    assert (outcome.code, len(outcome.err.splitlines())) == (2, 1), outcome
    assert message in outcome.err


@pytest.mark.long
def test_a_result_runs_no_code_unless_it_is_named_again(refused, toy):
    result, _ = toy("Guess", {"noise": 1}, episodes=1)
    assert "To run it, name it: --game" in refused("watch", result.encoding["source"])


@pytest.mark.slow
def test_the_adapters_page_ends_in_a_profile_from_an_agent_that_plays_well(cli, root):
    for name in ("breakout.py", "glue.py", "breakout.toml"):
        shutil.copy(root / "games" / "breakout" / name, name)
    page = (root / "docs" / "adapter.md").read_text(encoding="utf-8")
    assert all(Path(name).read_text(encoding="utf-8") in page for name in ("glue.py", "breakout.toml"))
    assert len(Path("glue.py").read_text().splitlines()) <= 40

    assert cli("train", "--game", "breakout.toml", "--steps", 60_000).code == 0
    outcome = cli(
        "sweep",
        "--game",
        "breakout.toml",
        "--param",
        "paddle",
        "5,normal",
        "--episodes",
        10,
        "--json",
        "--out",
        "r.nc",
    )
    report = json.loads(outcome.out)
    narrow, normal = (cell["mean"] for cell in report["cells"])
    assert (report["warnings"], narrow < 25 < 40 < normal) == ([], True), report
    assert (
        cli(
            "watch", "r.nc", "--game", "breakout.toml", "--set", "paddle", 5, "--seconds", 1, "--out", "g.gif"
        ).code
        == 0
    )
    with Image.open("g.gif") as gif:
        assert (gif.size, gif.n_frames > 15) == ((480, 400), True)
