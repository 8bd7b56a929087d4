"""The example game in each language, and the files that `init` writes."""

import os
import runpy
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import balance
from balance import kinds
from balance.evaluation.baselines import Baselines
from balance.isolation import child

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::balance.BalanceWarning")]
TOOLS = {"javascript": ["node"], "lua": ["love"], "csharp": ["mcs", "mono"]}
SPEEDS, EPISODES = [0.7, 1.8], 6


@pytest.fixture(params=TOOLS)
def language(request, need_program):
    for tool in TOOLS[request.param]:
        need_program(tool)
    return request.param


@pytest.fixture
def spec(language, root):
    shutil.copy(root / "games/programs/bot.py", ".")
    return Path(shutil.copytree(root / "games/programs" / language, "my gamé")) / "game.toml"


def in_python(root):
    """Each episode's score, steps and last place of the apple, from a plain loop."""
    game, act = runpy.run_path(root / "tests/games/orchard.py")["Orchard"], runpy.run_path("bot.py")["act"]
    for speed in SPEEDS:
        for seed in range(EPISODES):
            env, steps, is_over = game(speed), 0, False
            seen, _ = env.reset(seed=seed)
            while not is_over:
                seen, _, is_over, _, info = env.step(act(seen))
                steps += 1
            yield env.apples, steps, info["x"]


def swept(spec, workers):
    result = balance.sweep(spec, {"speed": SPEEDS}, agents="bot.py:act", episodes=EPISODES, workers=workers)
    return list(
        zip(*(result[name].values.ravel().tolist() for name in ("score", "steps", "info.x")), strict=True)
    )


def test_a_bot_plays_the_same_episodes_as_in_python(spec, root):
    before = sorted(spec.parent.iterdir())
    assert swept(spec, 1) == (expected := list(in_python(root)))
    assert len({score for score, *_ in expected}) > 4
    assert sorted(spec.parent.iterdir()) == before


@pytest.mark.parametrize(
    "language",
    ["javascript", *(pytest.param(name, marks=pytest.mark.slow) for name in ("lua", "csharp"))],
    indirect=True,
)
def test_and_on_ray(spec, root):
    assert swept(spec, 2) == list(in_python(root))


def test_it_follows_the_whole_protocol_and_says_where_its_values_are(spec):
    (game,) = balance.games(spec)
    assert not [check for check in game["checks"] if "not" in check]
    assert "or with new random draws" in game["checks"][2]
    assert game["presets"] == {"easy": {"speed": 0.7}, "normal": {"speed": 1}, "hard": {"speed": 1.4}}
    with child.closing():
        loaded = kinds.load(str(spec))
    lines = [loaded.source_lines("speed", preset) for preset in ("Easy", "Normal", "Hard")]
    assert [[line.value for line in each] for each in lines] == [["0.7"], ["1"], ["1.4"]]


def test_init_writes_the_examples_own_library_and_a_game_that_runs(language, root):
    library, *_ = balance.init(language)["files"]
    assert library.read_bytes() == (root / "games/programs" / language / library.name).read_bytes()
    result = balance.sweep("game.toml", {"wind": [0.3]}, agents="idle", episodes=3, workers=1)
    assert result["score"].values.ravel().tolist() == idle_in_the_wind(root)
    library.write_text("mine")
    with pytest.raises(balance.InputError, match="exists already"):
        balance.init(language)


def idle_in_the_wind(root):
    env, scores = runpy.run_path(root / "tests/games/orchard.py")["Orchard"](), []
    env.drop = lambda: vars(env).update(x=0, y=0, drift=0)  # so that only its random numbers are used
    for seed in range(3):
        env.reset(seed=seed)
        places = np.cumsum([0.3 * (2 * env.roll() - 1) for _ in range(2000)])
        scores.append(np.argmax(np.abs(places) > 1) + 1)
    return scores


@pytest.mark.parametrize("language", ["javascript"], indirect=True)
def test_a_replay_is_drawn_and_search_plays_well_without_seeing_future_draws(spec, monkeypatch):
    monkeypatch.setattr(Baselines, "caveats", lambda *_: [])  # the scores below show that it beats chance
    balance.watch(spec, agent="bot.py:act", seconds=0.3, out="w.gif")
    with Image.open("w.gif") as gif:
        assert gif.size == (400, 420) and gif.n_frames > 3
    # One apple. A basket that ignores it is under it no more often than its width is of the apples' range.
    options = {"set": {"player.search_budget": 12}, "max_steps": 26, "episodes": 40, "workers": 1}
    result = balance.sweep(spec, {"speed": [2]}, agents="search", **options)
    assert result["score"].sum() > stats.binom.ppf(0.95, 40, 0.24 / 0.9)
    assert "too well" not in result.attrs["warnings"]


def test_a_person_can_play_the_love_game(root, need_program):
    love, xvfb, xdotool = map(need_program, ("love", "Xvfb", "xdotool"))
    read, write = os.pipe()
    with subprocess.Popen([xvfb, "-displayfd", str(write), "-nolisten", "tcp"], pass_fds=[write]) as screen:
        display = ":" + os.read(read, 16).decode().strip()
        variables = {name: value for name, value in os.environ.items() if not name.startswith("SDL_")}
        variables |= {"DISPLAY": display, "XDG_RUNTIME_DIR": str(Path.cwd())}
        game = subprocess.Popen([love, root / "games/programs/lua"], env=variables)
        try:
            subprocess.run(
                [xdotool, "search", "--sync", "--name", "Orchard", "windowfocus"], env=variables, timeout=60
            )
            subprocess.run([xdotool, "keydown", "Left"], env=variables, check=True)
            deadline = time.monotonic() + 60
            while not is_basket_at_the_left(display):
                assert time.monotonic() < deadline
                subprocess.run([xdotool, "key", "space"], env=variables, check=True)
        finally:
            game.kill(), game.wait(), screen.terminate()
            os.close(read), os.close(write)


def is_basket_at_the_left(display):
    from PIL import ImageGrab

    pixels = np.array(ImageGrab.grab(xdisplay=display).convert("RGB"))
    sky, basket = ((pixels == colour).all(axis=2).any(axis=0) for colour in ((223, 241, 251), (138, 90, 43)))
    return basket.any() and sky.argmax() == basket.argmax()
