"""`init --play`, in a real window, settles a game that is otherwise asked about."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import pytest
from shortcuts import skip_checks

import balance
from balance.hosts.frame import Input
from balance.hosts.recording import Change, Recording
from balance.isolation import child
from balance.seeds import RECORDED
from balance.understanding.rules import Rules
from balance.unedited import following

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
GATE = """
def gate():
    typed = ""
    while not typed.endswith("plugh"):
        typed += "".join(event.unicode for event in pygame.event.get(pygame.KEYDOWN))
        screen.fill("black")
        say("Speak, friend")
        clock.tick(30)
"""
GAME = {"top": GATE, "main": "gate()\nplay()", "tick": "clock.tick(30)", "death": "say('Game over')\nreturn"}


def scores(lifetime):
    result = balance.sweep("game.toml", {"LIFETIME": lifetime}, agents="random", episodes=2, workers=1)
    return result["score"].values.ravel().tolist()


def test_a_recording_settles_a_start_that_must_be_typed(write_game, spawn, xvfb, need_program, monkeypatch):
    tool = need_program("xdotool")
    write_game(**GAME)
    with pytest.raises(balance.InputError, match=r"balance init game\.py --play"):
        balance.sweep("game.py", {"LIFETIME": 55}, agents="random")

    with xvfb() as display:
        environment = os.environ | display
        process = spawn("init", "game.py", "--play", "--json", env=environment)
        words = "search --sync --onlyvisible --class . windowfocus --sync sleep 1 key --delay 100 p l u g h"
        words += " sleep 0.3 keydown Left sleep 0.4 keyup Left keydown Right sleep 0.4 keyup Right"
        subprocess.run([tool, *words.split()], env=environment, check=True, timeout=60)
        out, error = process.communicate(timeout=120)
    assert process.returncode == 0, error
    found = json.loads(out)
    assert (found["questions"], found["actions"], found["score"]) == ([], ["left", "right"], "play.score")
    assert [step for step in found["start"] if not step.startswith("wait")] == list("plugh")
    skip_checks(monkeypatch)
    assert scores(55) == [5, 5]

    recording = Path(found["recording"])
    outcome = Recording.read(recording).outcome
    assert (outcome.score, outcome.won, outcome.values["LIFETIME"]) == (9, False, 95)
    assert outcome.seconds == pytest.approx(95 * 0.033, abs=0.3)

    write_game(**GAME, gain="score += 2", setup="age = 10")  # which ends before the recording does
    assert balance.init("game.toml")["questions"] == []
    assert scores(55) == [2 * 4, 2 * 4]
    assert Recording.read(recording).outcome == outcome


def test_play_is_found_in_a_recording_that_lingers_on_the_title(understood):
    typed = [
        (200 + 3 * at + is_up, () if is_up else (key,)) for at, key in enumerate("plugh") for is_up in (0, 1)
    ]
    held = [*typed[:-1], (222, ()), (224, ("left",)), (237, ("right",)), (249, ())]  # `h` lasts into play
    changes = [Change(frame=frame, ms=33 * frame, held=keys) for frame, keys in held]
    Recording(seed=0, size=(300, 200), frames=309, ms=33 * 309, changes=changes).write(Path("a.play.json"))
    script = understood(spec='recording = "a.play.json"', **GAME)
    assert (script.rules.actions, script.score()) == (("nothing", "left", "right"), 9)


@pytest.mark.parametrize("leaves_at", [None, 6])
def test_an_episode_follows_the_recording_exactly_until_another_action_is_taken(understood, leaves_at):
    held = [(0, ()), (11, ("a",)), (20, ()), (41, ("right",)), (54, ())]
    changes = [Change(frame=frame, ms=16 * frame, held=keys) for frame, keys in held]
    Recording(seed=7, size=(300, 200), frames=90, ms=16 * 90, changes=changes).write(Path("a.play.json"))
    steer = "keys = pygame.key.get_pressed()\n"
    steer += "player.x += STEP * (keys[pygame.K_RIGHT] - (keys[pygame.K_LEFT] or keys[pygame.K_a]))"
    script = understood(spec='recording = "a.play.json"\nframes_per_step = 4', steer=steer)

    def play(game):
        with game.make({}) as env:
            episode, actions = game.begin(env, RECORDED, 100), []
            while episode.steps < 20:
                action = 0 if episode.steps == leaves_at else episode.recorded_action() or 0
                episode.step(1 if episode.steps == leaves_at else action)
                actions.append(game.actions.names[action])
            return actions, env.session.run.frame.variables["play.player.x"]

    actions, x = child.call(script.game.workspace, play, script.game)
    runs = [action for action, _ in itertools.groupby(actions) if action != "nothing"]
    assert script.game.actions.are_recorded and script.game.actions.names[1] == "left"
    assert (runs, x) == ((["left"], 140 - 2 * 9 - 2 * 4) if leaves_at else (["left", "right"], 140 + 2 * 4))


@pytest.mark.parametrize(
    ("frames", "before", "action"),
    [
        ([Input(position=(95, 20)), Input(frozenset(["click"]))], (), "click 100 10"),
        ([Input(frozenset(["click"]))], (), "click 10 10"),
        ([Input(frozenset(["click"]))], ("click",), "nothing"),
        ([Input(position=(95, 20))], (), "nothing"),
    ],
)
def test_a_persons_click_is_one_action_on_the_nearest_place(frames, before, action):
    rules = Rules(size=(300, 200), actions=("nothing", "click 10 10", "click 100 10"))
    assert rules.actions[following.nearest_action(rules, frames, frozenset(before), (0, 0))] == action
