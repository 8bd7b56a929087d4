"""Drawing is skipped, but a game never sees that it was."""

import re
from pathlib import Path

import pytest

from balance.errors import InputError
from balance.isolation import child

SPEC = 'actions = ["left"]\nstart = []\nscore = "score"\nover = "frames == 95"'
TOP = """
import copy, io, numpy
from pygame import Surface, mask, surfarray, transform
LATE = 1000
WAY = 0
without_hooks = eval("lambda surface, at: surface.copy().get_at(at).g")  # as a library's code is
layer, small = Surface((300, 200)), Surface((300, 1))
def on(target, draw):
    draw(target)
    return target
def through_a_file(surface):
    pygame.image.save(surface, file := io.BytesIO(), "bmp")
    return pygame.image.load(io.BytesIO(file.getvalue()))
def caught(read):
    try:
        return read()
    except:
        return 0
"""
# Each gives 255, the green of the player at (150, 180).
READS = [
    "S.get_at((150, 180)).g",
    "S.copy().get_at((150, 180)).g",
    "copy.deepcopy(S).convert_alpha().get_at((150, 180)).g",
    "S.subsurface(player).get_at((5, 5)).g",
    "Surface.get_at(S, (150, 180)).g",
    "Surface.copy(S).get_at((150, 180)).g",
    "getattr(S, 'get_' + 'at')((150, 180)).g",
    "255 * mask.from_threshold(S, 'green', (1, 1, 1)).get_at((150, 180))",
    "mask.Mask((300, 200), True).to_surface(Surface((300, 200)), S).get_at((150, 180)).g",
    "transform.scale(S, (30, 20)).get_at((15, 18)).g",
    "transform.scale(S, (300, 1), small) and transform.flip(S, 0, 1).get_at((150, 19)).g",
    "transform.average_color(surface=S, rect=player)[1]",
    "transform.average_surfaces([S]).get_at((150, 180)).g",
    "[turn(S, 0) for turn in [transform.rotate]][0].get_at((150, 180)).g",
    "on(small, lambda to: to.blit(S, (0, -180))).get_at((150, 0)).g",
    "on(Surface((300, 200)), lambda to: to.blits([(S, (0, 0))])).get_at((150, 180)).g",
    "on(small, lambda to: getattr(to, 'blit')(S, (0, -180))).get_at((150, 0)).g",
    "caught(lambda: on(small, lambda to: getattr(to, 'blit')(S, (0, -180))).get_at((150, 0)).g)",
    "caught(lambda: S.get_at((150, 180)).g)",
    "int(surfarray.array3d(S)[150, 180, 1])",
    "int(surfarray.pixels_green(S)[150, 180])",
    "pygame.PixelArray(S)[150, 180] >> 8 & 255",
    "S.get_buffer().raw[4 * (180 * 300 + 150) + 1]",
    "pygame.image.tobytes(S, 'RGB')[3 * (180 * 300 + 150) + 1]",
    "through_a_file(S).get_at((150, 180)).g",
    "without_hooks(S, (150, 180))",
]
ON_A_LAYER = "layer.fill('black')\npygame.draw.rect(layer, 'green', player)\nscreen.blit(layer, (0, 0))"


@pytest.fixture
def late_reader(loaded):
    """A game that reads nothing in trial play, and from frame LATE adds what a read gives to its score."""

    def load(reads, draw=""):
        frame = "\n".join(
            f"score += (frames >= LATE and WAY == {at}) and {read}" for at, read in enumerate(reads)
        )  # with no `if`, which a trial would force
        return loaded(spec=SPEC, top=TOP, frame=frame, draw=draw, gain="pass")

    return load


@pytest.mark.long
@pytest.mark.parametrize(
    ("surface", "draw"), [("screen", ""), ("layer", ON_A_LAYER)], ids=["window", "layer"]
)
def test_pixels_that_are_first_read_late_in_play_are_right(late_reader, surface, draw):
    script = late_reader([re.sub(r"\bS\b", surface, read) for read in READS], draw)
    assert not script.guesses.rules.draws
    scores = {read: script.score({"LATE": 94, "WAY": way}) for way, read in enumerate(READS)}
    assert scores == dict.fromkeys(READS, 2 * 255)


def test_a_layer_of_which_the_game_holds_a_view_is_drawn(loaded):
    top = "layer = pygame.Surface((300, 200))\nview = layer.subsurface((0, 0, 300, 200))"
    script = loaded(spec=SPEC, top=top, draw=ON_A_LAYER, gain="score += view.get_at((150, 180)).g")
    assert script.score() == 9 * 255


def test_copies_that_are_only_shown_again_need_no_drawing(loaded):
    draw = "screen.blit(pygame.transform.rotate(screen.copy(), 0), (0, 0))\n"
    draw += "pygame.transform.scale(pygame.Surface((30, 20)), (300, 200), screen)\n"
    draw += "pygame.draw.rect(screen, 'green', player)"
    script = loaded(spec=SPEC, draw=draw)
    assert (script.guesses.rules.draws, script.score()) == (False, 9)


def test_a_game_that_cannot_be_played_again_alike_is_refused(loaded):
    top = "import builtins\nbuiltins.runs = getattr(builtins, 'runs', 0) + 1\nLATE = 1000"
    gain = "score += builtins.runs + (frames > LATE and screen.get_at((0, 0)).r)"
    with pytest.raises(InputError, match="Add `draw = true`"):
        loaded(spec=SPEC, top=top, gain=gain).score({"LATE": 50})


def test_text_has_its_pixels_wherever_they_are_read(loaded):
    gain = "score += getattr(font.render('I', True, 'white'), 'get_bounding' + '_rect')().width > 0"
    assert loaded(spec=SPEC, gain=gain).score() == 9


RENDERER = """
from pygame._sdl2.video import Renderer, Texture
drawer = Renderer(pygame.Window("Hop", (300, 200)))
picture = pygame.Surface((20, 20))
picture.fill("green")
hero = Texture.from_surface(drawer, picture)
"""


def test_what_a_renderer_draws_is_seen(loaded, write_game):
    draw = "drawer.clear()\nhero.draw(dstrect=player)\ndrawer.draw_color = 'red'\ndrawer.fill_rect(rock)"
    path = Path(write_game(top=RENDERER, draw=draw, tick="drawer.present()\nclock.tick(60)"))
    lines = path.read_text().splitlines()
    path.write_text("\n".join(line for line in lines if "screen" not in line and "flip" not in line))
    path.write_text(path.read_text().replace("def say(text):", ""))
    script = loaded("game.py")
    assert (script.score(), script.game.title, len(script.guesses.rules.kinds)) == (9, "Hop", 2)
    assert script.play(action="left")[2][0] < 0 < script.play(action="right")[2][0]

    def shown(game):
        with game.make({}, True) as env:
            env.reset(seed=0)
            return env.render()[180, 150].tolist()

    assert child.call(script.game.workspace, shown, script.game) == [0, 255, 0]


def test_a_read_in_a_branch_that_trials_force_is_known_beforehand(loaded):
    frame = "if frames >= LATE:\n    score += screen.get_at((150, 180)).g"
    script = loaded(spec=SPEC, top="LATE = 1000", frame=frame, gain="pass")
    assert (script.rules.draws, script.score({"LATE": 94})) == (True, 2 * 255)
