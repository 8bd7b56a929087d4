"""A frame's work is counted, and what the host does to lessen it changes nothing that a game can see."""

import pygame
import pytest
from playing import paint, play, write

SCRIPT = """\
import pygame
pygame.init()
screen, font = pygame.display.set_mode((400, 300)), pygame.font.Font(None, 20)
{top}
while True:
    pygame.event.get()
    {body}
    pygame.display.flip()
"""


def write_script(top="", body="pass", name="game.py"):
    write(name, SCRIPT.format(top=top, body=body))


@pytest.mark.parametrize(
    "body",
    [
        "pygame.Surface((2000, 2000))",
        "big.fill('red')",
        "big.copy()",
        "big.blit(big, (0, 0), None, pygame.BLEND_ADD)",
        "pygame.transform.scale(small, (1000, 1000))",
    ],
)
def test_pixels_count_as_work_unless_drawing_them_is_skipped(shared_child, body):
    top = "big, small = pygame.Surface((2000, 2000)), pygame.Surface((9, 9))"
    write_script(top, body)
    write_script(top, "screen.fill('red'); screen.blit(big, (0, 0))", "skipped.py")
    assert play(shared_child, "game.py", ["", ""]).extra_work >= 1000
    assert play(shared_child, "skipped.py", ["", ""]).extra_work == 0


def test_loops_count_as_work_and_a_remembered_loader_counts_the_same_each_time(shared_child):
    def works(script):
        from contextlib import closing

        from balance.hosts.frame import Input
        from balance.hosts.protocol import Launch
        from balance.kinds.pygame.host import PygameHost

        found = []
        for _ in range(2):
            with closing(PygameHost(script).in_copy().start(Launch(0, most_turns=100))) as run, run:
                found.append((run.step(Input()).work, run.step(Input()).work, run.work))
        return found

    from balance.isolation import child
    from balance.kinds.pygame import spec

    paint("a.png")
    scaled = "pygame.transform.scale(pygame.image.load('a.png'), (99, 99))"
    loader = f"def load():\n for n in range(9):\n  a = {scaled}\n"
    write_script(f"{loader} return a\nload()", "for n in range(4000): pass")
    first, second = child.call(shared_child, works, spec.read("game.py", None))
    assert first == second
    assert 1000 < first[1] < 1100
    assert first[2] == first[0] + first[1]


def test_a_large_converted_picture_is_like_pygames_and_each_load_has_its_own_pixels(shared_child):
    picture = pygame.Surface((601, 600), pygame.SRCALPHA)
    picture.fill((10, 20, 30, 40))
    pygame.image.save(picture, "big.png")
    paint("plain.png", (700, 500), (1, 2, 3))
    top = """
def facts(p):
    return p.get_size(), p.get_masks(), p.get_alpha(), p.get_colorkey(), pygame.image.tobytes(p, 'RGBA')
found = []
for name in ('big.png', 'plain.png'):
    changed = pygame.image.load(name).convert_alpha()
    changed.fill((9, 9, 9, 9))
    quick, loaded = pygame.image.load(name).convert_alpha(), pygame.image.load(name)
    is_mapped = bool(quick.get_flags() & pygame.PREALLOC)
    found += [is_mapped, facts(quick) == facts(loaded.convert_alpha()), *quick.get_at((5, 5))]
    found.append(changed.get_at((5, 5)).a)
"""
    write_script(top)
    expected = [True, True, 10, 20, 30, 40, 9, True, True, 1, 2, 3, 255, 9]
    assert play(shared_child, "game.py", [""], ["found"]).values == [expected]


def test_the_size_of_a_text_follows_the_fonts_style(shared_child):
    both = (
        "found += [font.size('WWW')[0] == font.render('WWW', True, 'red').get_width(), font.size('WWW')[0]]"
    )
    write_script(f"found = []\n{both}\nfont.bold = True\n{both}")
    is_right, plain, is_right_in_bold, bold = play(shared_child, "game.py", [""], ["found"]).values[0]
    assert is_right
    assert is_right_in_bold
    assert bold > plain


def test_an_actor_collides_by_its_rectangle_and_not_its_anchor(shared_child):
    paint("images/box.png", (20, 10))
    others = "[Actor('box', topleft=(x, 9)) for x in (19, 20, -19, -20)]"
    write(
        "game.py",
        f"import pgzrun\nhits = Actor('box').collidelistall({others})\ndef draw(): pass\npgzrun.go()",
    )
    assert play(shared_child, "game.py", [""], ["hits"]).values == [[0, 2]]
