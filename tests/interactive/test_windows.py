"""`play` and `watch`, in a real window under Xvfb with real key events where a window is involved."""

import csv
import json
import os
import subprocess
import time
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
import xarray as xr
from PIL import Image, ImageSequence

import balance
from balance import builtin, kinds
from balance.envs.builtin_env import BuiltinEnv
from balance.hosts.recording import Recording
from balance.interactive.person import Keyboard
from balance.interactive.record import Playtest
from balance.isolation import child
from balance.workspace import Workspace


@pytest.fixture
def desktop(need_program, xvfb):
    """The environment of a fresh X server, and xdotool on it."""
    tool = need_program("xdotool")
    with xvfb() as display:
        environment = os.environ | display

        def xdotool(*words):
            return subprocess.run(
                [tool, *words], env=environment, check=True, capture_output=True, text=True, timeout=45
            ).stdout

        yield environment, xdotool


@pytest.fixture
def person(desktop, spawn):
    """Plays one episode with xdotool's `keys`, and returns the row that is recorded."""
    environment, xdotool = desktop

    def play(game, keys, *options):
        process = spawn(
            "play", "--game", game, "--seed", 0, "--episodes", 1, "--out", "p.csv", *options, env=environment
        )
        xdotool("search", "--sync", "--onlyvisible", "--class", ".", "windowfocus", "--sync", "sleep", "1")
        started = time.monotonic()
        xdotool(*keys.split())
        error = process.communicate(timeout=60)[1]
        assert process.returncode == 0, error
        with Path("p.csv").open(encoding="utf-8") as file:
            row = list(csv.DictReader(file))[-1]
        assert time.monotonic() - started >= float(row["seconds"]), "the game ran faster than its true speed"
        return row

    return play


def unplayed(game, actions, **changes):
    """How the episode ends under these actions, the last of them repeated."""
    env, steps = BuiltinEnv(game, **changes), 0
    env.reset(seed=0)
    while env.is_running:
        info = env.step(actions[min(steps, len(actions) - 1)])[4]
        steps += 1
    return steps, info


def test_flappy_is_played_with_the_space_bar(person):
    one_flap = person("flappy", "key space", "--set", "gap", "200", "--tester", "=me")
    assert (int(one_flap["steps"]), one_flap["cause"]) == (unplayed("flappy", [1, 0])[0], "ground")
    assert (one_flap["gap"], one_flap["tester"], one_flap["seed"]) == ("200", "'=me", "0")
    many_flaps = person("flappy", "key --repeat 25 --delay 60 space", "--set", "first_pipe", "2000")
    assert many_flaps["cause"] == "ceiling"
    assert len(Path("p.csv").read_text().splitlines()) == 3


def test_a_pygame_script_is_played_with_its_own_keys(person, root):
    game = root / "games" / "breakout" / "breakout.py"
    row = person(game, "keydown Left", "--set", "LIVES", 1)
    Path("left.py").write_text("def act(seen):\n    return 1\n")
    with pytest.warns(balance.BalanceWarning, match="guesses"):
        bot = balance.watch(game, agent="left.py:act", set={"LIVES": 1}, seed=0, seconds=0.1, out="b.gif")
    assert (row["LIVES"], row["cause"], float(row["score"])) == ("1", "ended", bot["score"])
    assert int(row["steps"]) == pytest.approx(bot["steps"], abs=1)


DIARY = """
import random, pygame
pygame.init()
screen = pygame.display.set_mode((320, 240))
pygame.display.set_caption("Dear diary")
font, clock, notes, score = pygame.font.Font(None, 30), pygame.time.Clock(), [random.random()], 0
while True:
    for event in pygame.event.get():
        if event.type == pygame.MOUSEBUTTONDOWN:
            notes.append(event.pos)
        if event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE:
            {leaving}
    score += pygame.key.get_pressed()[pygame.K_F7]  # which sees only what is held in a frame
    screen.fill("black")
    screen.blit(font.render("BEGIN", True, "white"), (100, 100))
    screen.blit(font.render(f"{{score}} {{notes}} {{pygame.time.get_ticks()}}", True, "white"), (0, 0))
    pygame.display.flip()
    clock.tick(5)
"""


@pytest.fixture
def recorded(desktop, spawn):
    """Runs `init --play` with a click, three quick taps and Esc, and returns its JSON and stderr."""
    environment, xdotool = desktop

    def play(game):
        process = spawn("init", game, "--play", "--json", env=environment)
        window = xdotool("search", "--sync", "--onlyvisible", "--class", ".").split()[0]
        assert xdotool("getwindowname", window) == "Dear diary\n"
        assert "320x240" in xdotool("getwindowgeometry", window)
        xdotool("windowfocus", "--sync", window, "sleep", "0.5")
        xdotool(*f"mousemove --window {window} 120 110 click 1 mousemove --window {window} 5 200".split())
        xdotool("key", "--delay", "20", "F7", "F7", "F7", "Escape")  # X takes faster ones for a repeat
        out, error = process.communicate(timeout=120)
        assert process.returncode == 0, error
        return json.loads(out), error

    return play


def test_a_recording_loses_no_tap_and_replays_exactly(recorded):
    Path("diary.py").write_text(DIARY.format(leaving="raise SystemExit"))
    Path("diary.play.json").write_text("someone else's")
    found, _ = recorded("diary.py")
    assert Path("diary.play.json").read_text() == "someone else's"
    assert tomllib.loads(Path("diary.toml").read_text())["recording"] == found["recording"]
    recording = Recording.read(Path(found["recording"]))
    assert [change.text for change in recording.changes if change.text] == ["BEGIN"]

    def replay(host):
        with closing(host.in_copy().start(recording.launch())) as run, run:
            shown = [run.step(held).strings for held in recording.inputs(run)]
            return shown, run.frame.now, run.frame.is_finished

    with child.closing():
        shown, ms, is_finished = child.call(Workspace.of(), replay, kinds.host_of("diary.py"))
    assert (len(shown), ms, is_finished) == (recording.frames, recording.ms, True)
    score, notes = shown[-2][1].split(" ", 1)
    assert (score, "(120, 110)" in notes) == ("3", True)


def test_a_crash_loses_neither_the_recording_nor_the_users_spec(recorded):
    Path("diary.py").write_text(DIARY.format(leaving="1 / 0"))
    own = '# Mine\nscript = "diary.py"  # the game\nactions = ["f7"]\nover = false\n'
    Path("mine.toml").write_text(own)
    found, error = recorded("mine.toml")
    assert "ZeroDivisionError" in error and "sets actions, over" in error
    assert Path("mine.toml").read_text() == own + 'recording = "mine.play.json"\n'
    assert Recording.read(Path(found["recording"])).last_texts[1].startswith("3 [0.")


def test_pong_is_played_by_holding_an_arrow(person):
    changes = {"points_to_win": 1, "paddle": 300, "ball_speed": 12}
    expected = {key: unplayed("pong", [action], **changes)[0] for key, action in (("Up", 1), ("Down", 2))}
    assert expected["Up"] != expected["Down"]
    options = [word for pair in changes.items() for word in ("--set", *pair)]
    key = min(expected, key=expected.get)
    assert (
        int(person("pong", f"keydown {key}", *options)["steps"])
        == expected[key]
        != unplayed("pong", [0], **changes)[0]
    )


def test_snake_is_steered_with_the_arrows(person):
    row = person("snake", "key --delay 0 Left Up")
    # On a busy machine the second key may land a few steps late.
    possible = [unplayed("snake", [3] * lefts + [0])[0] for lefts in range(1, 5)]
    assert (int(row["steps"]) in possible, row["cause"]) == (True, "wall")
    assert unplayed("snake", [3])[0] not in possible


def test_an_episode_that_is_quit_is_recorded_as_such(person):
    assert person("pong", "key Up sleep 0.5 keydown Escape")["cause"] == "quit"


@pytest.mark.parametrize("opponent", [None, "ppo"])
def test_the_game_is_compiled_before_its_window_opens(monkeypatch, opponent):
    stepped, step = [], BuiltinEnv.step
    monkeypatch.setattr(
        BuiltinEnv, "step", lambda env, action: stepped.append(env.opponent) or step(env, action)
    )
    monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
    monkeypatch.setattr("pygame.display.get_driver", lambda: "dummy")
    with pytest.raises(balance.InputError, match="Cannot open a window"):
        balance.play("brawl", opponent=opponent)
    assert bool(stepped[-1]) == bool(opponent)


def test_an_agent_is_watched_in_a_window(desktop, spawn):
    environment, xdotool = desktop
    process = spawn("watch", "--game", "snake", "--seconds", 2, env=environment)
    assert (
        xdotool("search", "--sync", "--onlyvisible", "--class", ".", "getwindowname").strip()
        == "Snake: ppo, seed 0"
    )
    assert "Seed 0: score" in process.communicate(timeout=60)[0]


def test_a_held_key_acts_until_released_and_a_tap_only_once():
    import pygame

    pong, flappy = (Keyboard(kinds.load(name)) for name in ("pong", "flappy"))
    pong.feed([(pygame.K_UP, True), (pygame.K_DOWN, True), (pygame.K_DOWN, False)])
    assert [pong.action() for _ in range(4)] == [1, 2, 1, 1]
    pong.feed([(pygame.K_UP, False)])
    assert pong.action() == 0
    flappy.feed([(pygame.K_SPACE, True), (pygame.K_x, True)])
    assert [flappy.action() for _ in range(3)] == [1, 0, 0]


@pytest.mark.long
def test_rows_are_added_to_a_file_that_a_spreadsheet_saved(gap_result):
    game, outcome = (
        kinds.load("flappy"),
        {"score": 3.0, "steps": 9, "seconds": 0.5, "cause": "ground", "seed": 1},
    )
    Playtest(Path("p.csv"), game, game.normal, "").append(outcome)
    Path("p.csv").write_text(Path("p.csv").read_text().replace(",", ";").strip(), encoding="utf-8-sig")
    Playtest(Path("p.csv"), game, game.normal, "").append(outcome | {"score": 5.0})
    assert "4 over 2 games" in balance.report(gap_result, playtests="p.csv", out="r.html").read_text("utf-8")


@pytest.mark.long
@pytest.mark.parametrize("game", builtin.names())
def test_a_gif_runs_at_the_games_speed(game):
    balance.watch(game, agent="scripted", seconds=2, out="g.gif")
    with Image.open("g.gif") as gif:
        durations = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert len(durations) >= 10
    assert sum(durations[:-1]) == pytest.approx(2000, abs=210)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--seed 1", "Give --game NAME"),
        ("--game flappy --speed 0", "speed"),
        ("--game flappy --seconds nan", "seconds"),
        ("--game flappy --start inf", "start"),
        ("--game flappy --seed 4294967296", "from 0 to 4,294,967,295"),
        ("--game flappy --set pipe_spacing 50", "pipe_spacing must be at least"),
        ("--game flappy --out g.png", "should end in .gif"),
        ("--game flappy --seconds 61 --out g.gif", "A GIF may last"),
    ],
)
def test_bad_input_to_watch_is_refused(refused, words, message):
    assert message in refused("watch", *words.split())


def test_any_episode_of_a_result_replays_from_its_seed(cli, gap_result):
    stored = xr.load_dataset(gap_result).sel(agent="scripted", player="perfect", gap=75).isel(episode=7)
    outcome = cli(
        "watch",
        gap_result,
        "--agent",
        "scripted",
        "--set",
        "gap",
        "hard",
        "--seed",
        7,
        "--start",
        -1,
        "--out",
        "g.gif",
        "--json",
    )
    assert [json.loads(outcome.out)[name] for name in ("score", "steps")] == [stored.score, stored.steps]
    with Image.open("g.gif") as gif:
        assert gif.n_frames == pytest.approx(25, abs=2)


@pytest.mark.long
def test_a_replay_that_would_differ_is_refused(refused, gap_result):
    result = xr.load_dataset(gap_result)
    result.assign(steps=result.steps + 1).to_netcdf("old.nc")
    assert "rules have changed" in refused("watch", "old.nc", "--set", "gap", 75, "--out", "g.gif")
    assert "Say which gap" in refused("watch", gap_result, "--set", "gap", 76)
    assert "no episode with seed 99" in refused("watch", gap_result, "--set", "gap", 75, "--seed", 99)
    assert "did not sweep gravity" in refused("watch", gap_result, "--set", "gap", 75, "--set", "gravity", 1)
