"""A script's numbers are its parameters, and are changed before anything is derived from them."""

import ast
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import balance
from balance.hosts.numbers import Coverage
from balance.kinds.pygame.code.ranking import ranked_numbers
from balance.kinds.pygame.runtime.source import Source
from balance.studies.review.recommend import edits

CASES = Path(__file__).parents[2] / "cases" / "guesses"
TOP = """
PAY = 1
DOUBLE = 2 * PAY
TABLE = {"bonus": 0}

class Ship:
    armour = 0
    def __init__(self, cargo=0):
        self.fuel = 0
        self.cargo = cargo

ship = Ship()
"""
GAIN = "score += DOUBLE + TABLE['bonus'] + ship.armour + ship.fuel + ship.cargo + tip + (frames > 50) * 0"


def test_every_kind_of_number_can_be_set(loaded):
    script = loaded(top=TOP, setup="tip = 0", gain=GAIN)
    names = ["TABLE.bonus", "Ship.armour", "Ship.fuel", "Ship.cargo", "play.tip"]

    @given(st.integers(1, 99), st.dictionaries(st.sampled_from(names), st.integers(0, 99)))
    def check(pay, others):
        assert script.score({"PAY": pay, **others}) == 9 * (2 * pay + sum(others.values()))

    check()
    assert (script.score({"DOUBLE": 7}), script.score()) == (63, 18)


def test_a_spec_names_a_number_within_an_expression(loaded):
    spec = 'params.every = {number = 10, code = "frames %"}\nparams.length.name = "LIFETIME"\n'
    script = loaded(spec=spec + "presets.easy = {every = 5}")
    assert script.score({"every": 2, "length": 41}) == 20
    assert script.score(script.game.presets["easy"]) == 19


def test_a_number_that_a_spec_does_not_single_out_is_refused(loaded):
    with pytest.raises(balance.InputError, match=r"could be any of 3 numbers: .*line"):
        loaded(spec="params.ten.number = 10")


def test_a_constant_reaches_the_modules_that_import_it(loaded, tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config" / "base.py").write_text("PAY = 1\n")
    (tmp_path / "config" / "__init__.py").write_text("from .base import *\nTRIPLE = 3 * PAY\n")
    script = loaded(top="from config import TRIPLE", gain="score += TRIPLE")
    assert (script.score({"PAY": 2}), script.score()) == (54, 27)


@pytest.mark.parametrize(
    ("name", "text", "reading"),
    [
        ("config.json", '{"pay": 1,\n"rock": {"pay": 2}}', "json.load(open('config.json'))"),
        ("config.toml", "pay = 1\nrock.pay = 2", "tomllib.load(open('config.toml', 'rb'))"),
        ("config.yaml", "pay: 1\nrock: {pay: 2}", "yaml.safe_load(pathlib.Path('config.yaml').read_text())"),
    ],
)
def test_a_number_in_a_settings_file_is_a_parameter(loaded, tmp_path, name, text, reading):
    (tmp_path / name).write_text(text)
    top = f"import json, pathlib, tomllib, yaml\nsettings = {reading}"
    script = loaded(top=top, gain="score += settings['pay'] + settings['rock']['pay']")
    assert (script.score({"config.rock.pay": 9}), script.score()) == (90, 27)
    assert script.game.param("config.rock.pay").help == f"{name}, line 2"
    assert (tmp_path / name).read_text() == text


def test_the_likely_numbers_come_first_with_their_lines(loaded):
    first, *others = loaded(top="FONT_SIZE = 12\nROCK_SPEED = 1", frame="rock.x += ROCK_SPEED").game.params
    assert (first.name, first.default, first.help) == ("ROCK_SPEED", 1, "game.py, line 11")
    assert "FONT_SIZE" in [param.name for param in others[2:]]


@pytest.fixture
def case(loaded):
    def load(name):
        shutil.copytree(CASES / name, ".", dirs_exist_ok=True)
        return loaded("game.py")

    return load


def listed(script):
    return {param.name: param.default for param in script.game.listed_params}


def test_numbers_in_calls_and_updates_come_first(case):
    script = case("inline-number")
    assert dict(list(listed(script).items())[:3]) == {"timer.interval": 350, "speeds.item": 4, "x.step": 3}
    assert script.game.param("x.step").help == "game.py, line 13: if keys[pygame.K_LEFT]: x -= 3"
    # A point comes with each hailstone, and none falls far enough to end the game: 60 steps are 4 seconds.
    assert script.score({"timer.interval": 900, "speeds.item": 1}, max_steps=60) == 4


def test_the_tiles_of_a_map_are_not_listed_but_can_be_set(case):
    script = case("level-file-floods-list")
    assert next(iter(listed(script))) == "Boulder.vy"
    assert not [name for name in listed(script) if name.startswith("level")]
    assert script.game.checked({"level.floor.3.look": 2})


def test_the_copy_in_force_has_the_name(case):
    game = case("shadowed-constant").game
    assert game.param("ROCK_SPEED").help == game.param("game.ROCK_SPEED").help == "game.py, line 7"
    with pytest.raises(
        balance.InputError, match=r"not in force: .*game.py, line 7\. Sweep ROCK_SPEED instead"
    ):
        game.checked({"settings.ROCK_SPEED": 3})


def test_a_number_that_every_frame_overwrites_is_refused(case):
    script = case("overwritten-parameter")
    assert next(iter(listed(script).items())) == ("rock_speed.base", 4)
    with pytest.raises(balance.InputError, match=r"line 15\. Sweep rock_speed\.base"):
        script.game.checked({"rock_speed": 8})


def test_a_pair_changes_as_one_in_play_and_in_the_line_to_edit(loaded, write_game):
    def gaps(size):
        frame = (
            f"dx = -{size}\nif age > 50:\n    dx = {size}\nrock.x += dx + random.choice([-{size}, {size}])"
        )
        return {"frame": frame, "gain": "score += abs(rock.x)"}

    by_hand = Path(write_game(**gaps(7))).rename("edited.py")
    script, values = loaded(**gaps(3)), {"play.dx.magnitude": 7, "rock.x.step": 7}
    text = Path("game.py").read_text()
    for edit in edits(script.game, [("Normal", values)]):
        text = text.replace(edit.old, edit.new)
    assert text == by_hand.read_text()
    assert loaded("edited.py").score() == script.score(values) != script.score()


def test_play_tells_rules_from_looks_and_from_numbers_that_do_nothing(loaded):
    top = "class Ghost:\n    x = 0\nghost, A, B, C, D, E = Ghost(), 4, 6, 2, 8, 1000"
    frame = "ghost.x += A\nrock.x += B\nif frames > E:\n    return\nplayer.height = D"
    found = {
        number.name: number for number in loaded(top=top, frame=frame, gain="score += C").guesses.numbers
    }
    assert [found[name].effect for name in "ABCE"] == ["nothing", "play", "outcome", "nothing"]
    assert found["B"].weight > found["E"].weight > found["A"].weight  # the last can only matter late
    assert found["E"].is_listed


def test_a_change_that_makes_a_loop_endless_does_not_stop_the_ranking(loaded):
    script = loaded(
        top="STRIDE = 10", frame="left = 30\nwhile left != 0:\n    left -= STRIDE - 7\nrock.x += STRIDE"
    )
    effects = {number.name: number.effect for number in script.guesses.numbers}
    assert (effects["STRIDE"], effects["LIFETIME"]) == ("failure", "outcome")


def found_in(text, **modules):
    """The numbers of a script, by name, as if all its code had run once."""
    sources = []
    for name, code in {"game": text, **modules}.items():
        Path(f"{name}.py").write_text(code)
        sources.append(Source(Path(f"{name}.py"), f"{name}.py"))
    blocks = [block for source in sources for block in source.blocks]
    numbers = ranked_numbers(sources, [], Coverage(dict.fromkeys(blocks, 0), frozenset(blocks)), {})
    return {number.name: number for number in numbers}


SHOOTER = """
import pygame, random
TILES = [[1, 2, 2, 1], [3, 3, 1, 2]]
class Ship:
    def update(self, keys):
        if keys[pygame.K_LEFT]: self.rect.x -= 5
        if keys[pygame.K_RIGHT]: self.rect.x += 5
        if keys[pygame.K_UP]: self.rect.y -= 5
        if keys[pygame.K_DOWN]: self.rect.y += 5
        self.image = pygame.transform.scale(self.image, (48, 32))
        if pygame.time.get_ticks() - self.last_shot > 250: self.shoot()
    def shoot(self):
        self.rect.x += random.randint(-4, 4)
        self.speed *= -1
        self.sound.set_volume(0.4)
class Rock:
    def update(self):
        self.fall += 0.3
        if self.fall > 9:
            self.fall = 9
        self.rect.move_ip(0, self.fall)
ship, rocks, grey = Ship(), [Rock() for _ in range(8)], (90, 90, 95)
while True:
    if random.random() < 0.02: rocks.append(Rock())
    gap = random.randint(200, 400)
    if ship.rect.colliderect((0, gap, 0, 0)): break
    screen.blit(font.render("Rocks", True, grey), (15, 25 + TILES[1][2]))
"""
IN_SHOOTER = {"Ship.step": 5, "Ship.last_shot.limit": 250, "Rock.fall.step": 0.3, "Rock.fall.limit": 9}
IN_SHOOTER |= {"Ship.x.step": 4, "rocks.count": 8, "Rock.chance": 0.02, "gap.min": 200, "gap.max": 400}


def test_only_literals_of_the_rules_are_listed():
    found = found_in(SHOOTER)
    assert {name: number.value for name, number in found.items() if number.is_listed} == IN_SHOOTER
    assert [len(found[name].places) for name in ("Ship.step", "Rock.fall.limit")] == [4, 2]


def test_names_outlive_new_lines_and_new_values():
    edited = (
        SHOOTER.replace("class Rock:", "WIND = 2\nclass Rock:").replace("250", "175").replace("200", "150")
    )
    edited = edited.replace("        self.fall +=", "        self.rect.x += 3\n        self.fall +=")
    found = found_in(ast.unparse(ast.parse(edited)))
    assert {name: found[name].value for name in IN_SHOOTER} == IN_SHOOTER | {
        "Ship.last_shot.limit": 175,
        "gap.min": 150,
    }


@pytest.mark.parametrize(
    ("game", "dead_lines"),
    [
        ("A = 1\nA = 2\nprint(A)", ["game.py:1"]),
        ("A = 1\nB = A\nA = 2\nprint(A, B)", []),
        ("def f(): return A\nA = 1\nf()\nA = 2", []),
        ("A = 1\nif input(): A = 2\nprint(A)", []),
        ("A = 1\nfrom other import *\nprint(A)", ["game.py:1"]),
        ("from other import *\nA = 1\nprint(A)", ["other.py:1"]),
        ("from other import *\nB = A\nA = 1\nprint(A)", []),
        ("import other\nA = 1\nprint(A, other.A)", []),
        ("def f(a=1): return a\nf(2)", ["game.py:1"]),
        ("def f(a=1): return a\nf(2), f()", []),
        ("def f(a=1): return a\nf(2), print(f)", []),
    ],
)
def test_a_number_is_refused_only_if_nothing_can_read_it(game, dead_lines):
    found = found_in(game, **({"other": "A = 3"} if "other" in game else {}))
    assert sorted({f"{each.file}:{each.line}" for each in found.values() if each.overridden}) == dead_lines
