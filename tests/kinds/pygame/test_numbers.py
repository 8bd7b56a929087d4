"""A script's numbers are its parameters, and are changed before anything is derived from them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import balance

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
