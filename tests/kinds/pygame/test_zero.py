"""Games for Pygame Zero play with no other package, as they do on the real one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playing import paint, play, write

CASES = Path(__file__).parents[2] / "cases" / "zero"
GAME = """\
    {first}
    WIDTH, HEIGHT = 200, 100
    class Boss(Actor):
        pass
    ship, boss = Actor("ship", (50, 50)), Boss("rock_big2", topleft=(0, 0))
    rocks = [Actor("rock_big2", (x, 20)) for x in (100, 150)]
    ship.lives, ticks, shots = 3, 0, 0
    assert not hasattr(Actor, "mark")
    Actor.mark = True

    def count():
        global ticks
        ticks += 1
    clock.schedule_interval(count, 0.1)
    music.play("missing")

    def update(dt):
        ship.x += keyboard.right - keyboard[keys.LEFT]

    def on_key_down(key):
        global shots
        shots += key == keys.SPACE
        sounds.missing.play()

    def on_mouse_down(pos, button):
        if button == mouse.LEFT:
            animate(boss, duration=0.05, topleft=pos)

    def draw():
        screen.fill("blue")
        ship.draw()
        for rock in rocks:
            rock.draw()
        boss.draw()
        screen.blit("ship", (0, 90))
        screen.draw.filled_circle((9, 9), 4, "green")
        screen.draw.text(f"Shots: {{shots}}", (120, 70), owidth=1)
    {last}
"""


@pytest.fixture(autouse=True)
def images():
    paint("images/ship.png", (20, 10), "red")
    paint("images/rock_big2.png", (8, 8), "white")


@pytest.mark.parametrize(("first", "last"), [("import pgzrun", "pgzrun.go()"), ("", "")])
def test_a_game_follows_input_and_time_and_lists_what_it_draws(shared_child, first, last):
    write("game.py", GAME.format(first=first, last=last))
    inputs = [*["right"] * 10, "space", ("click", (30, 40)), *[""] * 18]
    seen = play(shared_child, "game.py", inputs, ["ticks", "ship.x", "ship.lives"])
    assert seen.values == [30 // 7, 60, 3]  # 0.1 s is up in the seventh frame of 16 ms
    assert {"ticks", "ship.x", "ship.lives", "len(rocks)"} <= set(seen.variables)
    assert (seen.keys, seen.reads_buttons, seen.strings) == ({"left", "right", "space"}, True, ["Shots: 1"])
    assert seen.things[:-1] == [
        ("game.py|draw|draw ship|1", "ship", (255, 0, 0), 50, 45, 20, 10),
        ("game.py|draw|draw rocks|1", "rock", (255, 255, 255), 96, 16, 8, 8),
        ("game.py|draw|draw rocks|1", "rock", (255, 255, 255), 146, 16, 8, 8),
        ("game.py|draw|draw boss|1", "Boss", (255, 255, 255), 30, 40, 8, 8),
        ("game.py|draw|blit ship|1", "ship", (255, 0, 0), 0, 90, 20, 10),
        ("game.py|draw|circle|1", "", (0, 255, 0), 5, 5, 8, 8),
    ]
    drawn = play(shared_child, "game.py", inputs, draws=True)
    assert drawn.things == seen.things
    assert drawn.picture[0][-1] == pytest.approx([0, 0, 255], abs=5)


def test_a_game_ends_by_calling_exit(shared_child):
    shutil.copy(CASES / "catch.py", ".")
    assert play(shared_child, "catch.py", ["left"] * 600).is_finished


def test_a_game_with_no_update_is_drawn_after_each_event(shared_child):
    write(
        "game.py",
        "n = 0\ndef on_key_down():\n global n; n += 1\ndef draw(): screen.draw.text(str(n), (0, 0))",
    )
    assert play(shared_child, "game.py", ["", "a", "", "a", "", ""]).strings == ["2"]


def test_a_plain_game_with_a_draw_function_is_not_taken_for_one(shared_child):
    write("window.py", "import pygame\nscreen = pygame.display.set_mode((9, 9))\nshow = pygame.display.flip")
    write("game.py", "from window import *\ndef draw(): screen.fill('red')\ndraw(); show()")
    assert play(shared_child, "game.py", [""] * 3).is_finished


def flat(value):
    return [part for item in value for part in flat(item)] if isinstance(value, list) else [value]


@pytest.mark.long
def test_it_does_as_the_real_one_does(shared_child, need_package):
    need_package("pgzero")
    shutil.copy(CASES / "facts.py", ".")
    drivers = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    said = subprocess.run([sys.executable, "facts.py", "real"], env=os.environ | drivers, capture_output=True)
    real = json.loads(said.stdout.splitlines()[-1])
    seen = play(shared_child, "facts.py", [""], ["facts"])
    ours = json.loads(seen.values[0])
    ours |= {"boxes": np.array([text[1:] for text in seen.texts[:4]]).tolist(), "lines": seen.strings[4:]}
    assert ours.keys() == real.keys()
    for name in real:
        assert flat(ours[name]) == pytest.approx(flat(real[name]), abs=1e-9), name
