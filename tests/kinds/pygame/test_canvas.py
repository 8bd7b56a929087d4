"""What the runtime saves on pictures, and what it records of layers, as seen from inside a game."""

from pathlib import Path

import pytest
from PIL import Image

from balance.isolation import child
from balance.kinds.pygame import spec

CUT = """
import copy, pygame
SIDE = 2
def cut(path):
    sheet = pygame.image.load(path).convert_alpha()
    tiles = []
    for x in range(0, sheet.get_width(), SIDE):
        tile = pygame.Surface((SIDE, 2), pygame.SRCALPHA)
        tile.blit(sheet, (0, 0), (x, 0, SIDE, 2))
        tiles.append(tile)
    return tiles
def reds(tiles):
    return [tile.get_at((0, 0)).r for tile in tiles]
"""
REDS = list(range(0, 80, 2))


@pytest.fixture
def frames_of(shared_child):
    """Plays a script twice beside a sheet whose red is x. Gives each frame's things, blocks and `found`."""

    def play(script, count):
        from contextlib import closing

        from balance.hosts.frame import Input
        from balance.hosts.protocol import Launch
        from balance.kinds.pygame.host import PygameHost

        games = []
        for _ in range(2):
            with closing(PygameHost(script.in_copy()).start(Launch(0))) as run, run:
                frames = (run.step(Input()) for _ in range(count))
                games.append([(list(f.things), f.blocks, f.variables.get("found")) for f in frames])
        return games

    def frames(text, count=1):
        Image.frombytes("RGB", (80, 2), bytes(c for x in [*range(80)] * 2 for c in (x, 0, 0))).save(
            "sheet.png"
        )
        opening = "import pygame\nscreen = pygame.display.set_mode((300, 200))\n"
        Path("game.py").write_text(f"{opening}{text}\npygame.display.flip()\n")
        first, second = child.call(shared_child, play, spec.read("game.py", None), count)
        assert first == second
        return first

    return frames


def test_a_sheet_that_is_cut_for_every_tile_is_loaded_once(frames_of):
    counting = """
from balance.stand_ins import routing
table, loads = routing.current.table, []
load = table["pygame.image.load"]
table["pygame.image.load"] = lambda file: loads.append(file) or load(file)
found = reds(cut("sheet.png")[at] for at in range(40)), len(loads) <= 1
"""
    assert frames_of(CUT + counting)[0][2] == (REDS, True)


def test_changing_a_loaded_picture_changes_no_other(frames_of):
    ways = "[t[3]]", "t[2:]", "t", "[] + t", "t + t", "t * 1", "reversed(t)", "[t.pop()]", "copy.copy(t)"
    lines = [f"t = cut('sheet.png')\nfor tile in {way}:\n    tile.fill('red')" for way in ("t", *ways)]
    lines += ["t = cut('sheet.png')\nt[1].fill('red')\nfound = reds(t), reds(cut('sheet.png'))"]
    assert frames_of(CUT + "\n".join(lines))[0][2] == ([0, 255, *REDS[2:]], REDS)


def test_a_loader_follows_its_globals_and_its_file(frames_of):
    changes = """
pygame.image.save(pygame.image.load("sheet.png"), "own.png")
found = [reds(cut("own.png"))]
SIDE = 40
found.append(reds(cut("own.png")))
pygame.image.save(pygame.Surface((120, 2)), "own.png")
found.append(reds(cut("own.png")))
"""
    assert frames_of(CUT + changes)[0][2] == [REDS, [0, 40], [0, 0, 0]]


def test_a_function_that_does_more_than_load_runs_every_time(frames_of):
    text = """
calls = []
def noted(path):
    calls.append(path)
    return pygame.image.load(path)
def part(path):
    return pygame.image.load(path).subsurface((4, 0, 2, 2))
noted("sheet.png"), noted("sheet.png"), part("sheet.png")
found = len(calls), part("sheet.png").get_offset()
"""
    assert frames_of(text)[0][2] == (2, (4, 0))


@pytest.mark.parametrize(("redraws", "box"), [(True, (12, 25, 8, 8)), (False, (10, 20, 200, 150))])
def test_a_layer_that_is_shown_before_it_is_redrawn_is_seen_a_frame_late(frames_of, redraws, box):
    text = f"""
layer, clock = pygame.Surface((200, 150)), pygame.time.Clock()
for frame in range(9):
    pygame.event.get()
    screen.fill("black")
    screen.blit(layer, (10, 20))
    if {redraws} or frame == 2:
        layer.fill("black")
        pygame.draw.rect(layer, "green", (frame, 5, 8, 8))
    pygame.display.flip()
    clock.tick(60)
"""
    assert [thing.box for thing in frames_of(text, 4)[3][0]] == [box]
