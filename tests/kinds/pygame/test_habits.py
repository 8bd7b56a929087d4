"""What hobby games commonly do, beyond drawing and reading keys, works on the host."""

import pytest
from playing import paint, play, write

START = """\
import glob, os, pathlib, runpy, subprocess, sys
import pygame
pygame.init()
screen, clock = pygame.display.set_mode((400, 300)), pygame.time.Clock()
font = pygame.font.Font(None, 20)
"""
PRESSED = "any(event.type == pygame.KEYDOWN for event in events)"


def write_script(name, top="", body="pass"):
    loop = f"while True:\n events = pygame.event.get()\n screen.fill('black')\n {body}\n"
    write(name, f"{START}{top}\n{loop} pygame.display.flip()\n clock.tick(60)\n")


def test_files_are_found_as_on_windows(shared_child):
    for name in ("Art/Hero/Walk1.png", "Art/Hero/walk2.PNG"):
        paint(name)
    write("Data/Level.txt", "7")
    found = [
        r"pygame.image.load('art\\hero\\WALK1.png').get_width() == 20",
        r"pygame.image.load(os.path.dirname(__file__) + '\\Art\\hero/walk2.png').get_width() == 20",
        r"open('.\\data\\level.TXT').read() == pathlib.Path('DATA\\level.txt').read_text() == '7'",
        r"os.listdir('art\\hero') == next(os.walk('art\\HERO'))[2] == ['Walk1.png', 'walk2.PNG']",
        r"len([pygame.image.load(name) for name in glob.glob('art\\hero\\walk*.png')]) == 2",
        r"len(glob.glob('art/**/*[12].png', recursive=True)) == 2",
        r"len(list(pathlib.Path('art\\hero').glob('*.png'))) == 2",
        r"len(list(pathlib.Path().rglob('w*.png'))) == 2",
        r"os.chdir('art\\hero') or os.path.isfile('..\\..\\data\\level.txt')",
    ]
    write_script("game.py", f"found = [{', '.join(found)}]")
    assert play(shared_child, "game.py", [""], ["found"]).values == [[True] * len(found)]


@pytest.mark.parametrize(
    "start",
    [
        "os.system('python level.py')",
        "os.system('py -3 Level.py')",
        "pygame.quit(); subprocess.run([sys.executable, 'level.py'], check=True)",
        "subprocess.Popen(['python', 'level.py']); sys.exit()",
        "os.execl(sys.executable, 'python', 'level.py')",
        "exec(open('level.py').read())",
        "exec(compile(open('level.py').read(), 'level.py', 'exec'))",
        "runpy.run_path('level.py')",
        "runpy.run_module('level', run_name='__main__')",
        "import level",
    ],
)
def test_a_menu_starts_another_script(shared_child, start):
    write_script("level.py", "age = 0", "age += 1; pygame.draw.rect(screen, 'red', (age, 0, 5, 5))")
    write_script("menu.py", body=f"if {PRESSED}: {start}")
    seen = play(shared_child, "menu.py", ["", "space", "", ""], ["age"])
    assert (seen.values, [thing.box for thing in seen.things]) == ([3], [(3, 0, 5, 5)])
    assert any(block.startswith("level.py") for block in seen.blocks)


def test_a_menu_goes_on_when_its_script_ends_and_starts_it_afresh(shared_child):
    write("state.py", "plays = 0")
    write("level.py", "import state, pygame, sys\nstate.plays += 1\npygame.quit()\nsys.exit(state.plays)")
    write_script("menu.py", "total = 0", f"if {PRESSED}: total += subprocess.call(['python', 'level.py'])")
    seen = play(shared_child, "menu.py", ["", "space", "", "space", ""], ["total"])
    assert (seen.values, seen.is_finished) == ([2], False)


def test_a_script_imports_the_folder_that_it_is_in(shared_child):
    write("src/rules.py", "LIVES = 3")
    write_script("src/main.py", "from src.rules import LIVES")
    assert play(shared_child, "src/main.py", [""], ["LIVES"]).values == [3]


@pytest.mark.parametrize(
    "habit",
    [
        "pygame.joystick.init(); assert not [0 for _ in range(pygame.joystick.get_count())]",
        "pygame.joystick.quit(); pygame.init(); pygame.joystick.get_count()",
        "info = pygame.display.Info(); info.video_mem, info.masks, info.blit_hw, info.pixel_format",
        "screen = pygame.display.set_mode((0, 0), pygame.FULLSCREEN | pygame.HWSURFACE, 32, vsync=1)",
        "screen = pygame.display.set_mode(pygame.Vector2(400.0, 300.0)); pygame.display.mode_ok((9, 9))",
        "pygame.mouse.set_cursor(*pygame.cursors.diamond); pygame.mouse.get_cursor()",
        "pygame.mouse.set_cursor(pygame.cursors.Cursor(pygame.SYSTEM_CURSOR_HAND))",
        "pygame.mouse.set_system_cursor(pygame.SYSTEM_CURSOR_HAND)",
        "pygame.display.get_wm_info(); pygame.display.get_driver(); pygame.display.set_allow_screensaver(0)",
        "pygame.display.get_window_position(); pygame.display.set_window_position((9, 9))",
        "pygame.scrap.init(); pygame.key.name(pygame.K_a); pygame.key.key_code('a')",
        "from pygame import gfxdraw; gfxdraw.filled_circle(screen, 9, 9, 4, (1, 2, 3))",
        "assert isinstance(font, pygame.font.FontType) and isinstance(screen, pygame.SurfaceType)",
        "pygame.font.Font(pygame.font.match_font('arial'), 9).render('a', 1, (9, 9, 9))",
        "name = input('Name? '); level = int(input()); os.system('cls'); sys.stdout.flush()",
        "os.chdir(os.path.dirname(os.path.abspath(sys.argv[0]))); open('game.py').close()",
        "from colorama import Fore, init; init(); print(Fore.RED + 'ouch')",
        "import ctypes; dll = ctypes.windll.user32; dll.SetProcessDPIAware(); 9 / dll.GetSystemMetrics(0)",
        "import tkinter as tk; from tkinter import messagebox; tk.Tk().withdraw(); messagebox.showinfo('')",
        "screen.set_alpha(None); screen.scroll(1, 1); screen.set_clip(None); screen.set_at((0, 0), 'red')",
        "from timeit import default_timer\nwhile default_timer() % 1 > 0.1: pygame.event.pump()",
    ],
)
def test_a_habit_does_not_stop_the_game(shared_child, habit):
    write_script("game.py", habit, "screen.blit(font.render('Go', True, 'red'), (0, 0))")
    assert play(shared_child, "game.py", [""] * 80).strings == ["Go"]


def test_gfxdraw_shapes_are_things(shared_child):
    shapes = "filled_circle(screen, 9, 9, 4, red); box(screen, (1, 2, 3, 4), red)"
    shapes += "; pygame.gfxdraw.line(screen, 5, 6, 1, 9, red); aatrigon(screen, 0, 0, 4, 0, 0, 7, red)"
    write_script(
        "game.py", "from pygame.gfxdraw import aatrigon, box, filled_circle\nred = 255, 0, 0", shapes
    )
    boxes = [thing.box for thing in play(shared_child, "game.py", [""]).things]
    assert boxes == [(5, 5, 8, 8), (1, 2, 3, 4), (1, 6, 4, 3), (0, 0, 4, 7)]


def test_texts_on_a_panel_that_was_made_once_keep_their_boxes(shared_child):
    top = "panel = pygame.Surface((200, 200))\nfor row, word in enumerate(['Play', 'Quit']):\n"
    top += " panel.blit(font.render(word, True, 'red'), (10, 50 * row))"
    write_script("game.py", top, "screen.blit(panel, (100, 20))")
    texts = play(shared_child, "game.py", [""] * 3).texts
    assert [text[:3] for text in texts] == [("Play", 110, 20), ("Quit", 110, 70)]


def test_a_crowded_frame_follows_changes_of_colour_and_place(shared_child):
    top = "tile, colour, age = pygame.Surface((4, 4)), pygame.Color(0, 0, 0), 0"
    body = "age += 1; colour.r = age; age == 3 and tile.fill('green')"
    body += "; [screen.blit(tile, (x, 0)) for x in range(30)]"
    write_script("game.py", top, f"{body}; pygame.draw.rect(screen, colour, (0, age, 1, 1))")
    things = play(shared_child, "game.py", [""] * 3).things
    assert (things[0].colour, things[-1].colour, things[-1].y) == ((0, 255, 0), (3, 0, 0), 3)


MENUS = {
    "pygame_menu": (
        "menu = pygame_menu.Menu('Rocks', 400, 300)\nmenu.add.button('Help', lambda: chosen.append('help'))\n"
        "menu.add.button('Play', lambda: chosen.append('play'))",
        "menu.update(events); menu.draw(screen)",
    ),
    "pygame_gui": (
        "ui = pygame_gui.UIManager((400, 300))\nfor y, word in ((50, 'Help'), (150, 'Play')):\n"
        " pygame_gui.elements.UIButton(pygame.Rect(50, y, y + 100, 50), word, command=(lambda w: "
        "lambda: chosen.append(w.lower()))(word))",
        "list(map(ui.process_events, events)); ui.update(0.016); ui.draw_ui(screen)",
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("library", MENUS)
def test_a_librarys_button_is_clicked_by_its_text(shared_child, need_package, library):
    need_package(library)
    top, body = MENUS[library]
    write_script("game.py", f"import {library}\nchosen = []\n{top}", body)
    inputs = [*[""] * 5, ("", "Play"), "", ("click", "Play"), "", "", ""]
    seen = play(shared_child, "game.py", inputs, ["chosen"])
    assert seen.values == [["play"]]
    assert {"Help", "Play"} <= set(seen.strings)


def test_a_wait_for_the_clock_to_show_one_time_ends(shared_child):
    top = "until = pygame.time.get_ticks() + 777\nwhile pygame.time.get_ticks() != until: pass"
    write_script("game.py", f"{top}\nbegan = pygame.time.get_ticks()")
    assert play(shared_child, "game.py", [""] * 80, ["began"]).values == [pytest.approx(777, abs=2)]


def test_a_subclass_of_surface_may_set_its_own_width(shared_child):
    top = "class Tile(pygame.Surface):\n def __init__(self):\n  super().__init__((8, 6))\n"
    top += "  self.width, self.height = 80, 60\n  self.fill('red')\ntile = Tile()"
    write_script("game.py", top, "screen.blit(tile, (tile.width, tile.height))")
    assert [thing.box for thing in play(shared_child, "game.py", [""]).things] == [(80, 60, 8, 6)]


def test_a_script_imports_relatively_from_a_folder_that_is_no_package(shared_child):
    write("src/rules.py", "LIVES = 3")
    write_script("src/main.py", "from .rules import LIVES")
    assert play(shared_child, "src/main.py", [""], ["LIVES"]).values == [3]


LOOP = "while True:\n   score += 1\n   pygame.event.get(); pygame.display.flip(); clock.tick(60)"


def test_the_locals_of_a_constructor_that_holds_the_loop_are_read(shared_child):
    write("game.py", f"{START}class Game:\n def __init__(self):\n  score = 40\n  {LOOP}\nGame()")
    seen = play(shared_child, "game.py", [""] * 2)
    assert "__init__.score" in seen.variables
    assert play(shared_child, "game.py", [""] * 2, ["__init__.score"]).values == [42]


def test_every_listed_local_can_be_read_when_a_method_has_its_functions_name(shared_child):
    method = f"class Game:\n def main(self):\n  score = 40\n  {LOOP}"
    write("game.py", f"{START}{method}\ndef main():\n volume = 7\n Game().main()\nmain()")
    listed = [path for path in play(shared_child, "game.py", [""] * 2).variables if path.startswith("main.")]
    values = dict(zip(listed, play(shared_child, "game.py", [""] * 2, listed).values, strict=True))
    assert values["main.score"] == 42


@pytest.mark.parametrize(("pause", "length"), [("pygame.time.wait(4)", 4), ("clock.tick(100)", 10)])
def test_a_loop_that_waits_without_drawing_sees_all_the_time_that_passes(shared_child, pause, length):
    top = f"times = []\nfor _ in range(300): {pause}; times.append(pygame.time.get_ticks())"
    write_script("game.py", top)
    (times,) = play(shared_child, "game.py", [""] * 310, ["times"]).values
    assert times == [length * count for count in range(1, 301)]
