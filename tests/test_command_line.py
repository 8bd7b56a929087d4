"""The recorded command gives the same run again."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from balance import InputError, results
from balance.cli.main import cli as group
from balance.params import Param, parse_values
from balance.studies.sweep import samples
from balance.studies.sweep.request import SweepRequest
from balance.studies.sweep.sweep import sweep

PARAMS = [
    Param("p", "text"),
    Param("p", None),
    Param("p", 1.5),
    Param("p", 1, kind="number"),
    Param("p", True),
]
PIECES = [*",;:\"' \n\\=$é-", "--", "--help", "--seed", "x", "007", "1", "1.0", "1e3", "true", "None", "easy"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
VALUES = TEXTS | st.integers(-(2**63), 2**63) | st.floats() | st.booleans() | TEXTS.map(Path)
VALUES |= st.sampled_from([1.0, None, np.float32(0.1), np.int8(3)])


def repeated(request):
    """The request that the command line makes of the recorded command."""
    _, name, *words = shlex.split(request.command_line())
    assert "--help" not in words
    typed = group.commands[name].make_context(name, words).params
    return SweepRequest.of(game=typed["game"], params=typed["params"], set=typed["set"])


def same(first, second):
    return [(type(value), value) for value in first] == [(type(value), value) for value in second]


@settings(max_examples=200)
@given(st.lists(VALUES, min_size=1, max_size=3) | VALUES)
@example(["x,y", "z"])
@example(["", '"', "--help", "1:2:3", "a;b", 1.0])
def test_swept_values_come_back_from_the_recorded_command(values):
    again = repeated(SweepRequest.of(game="g", params={"p": values})).params["p"]
    for param in PARAMS:
        try:
            played = parse_values(param, values, {})
        except InputError:
            continue
        assert same(parse_values(param, again, {}), played)


@settings(max_examples=100)
@given(VALUES | st.lists(st.integers(), max_size=2))
@example(1.0)
@example("--help")
def test_a_set_value_comes_back_from_the_recorded_command(value):
    again = repeated(SweepRequest.of(game="g", params={"q": 1}, set={"p": value})).set["p"]
    for param in PARAMS:
        try:
            played = param.check(value)
        except InputError:
            continue
        assert same([param.check(again)], [played])


def test_samples_among_texts_with_a_colon_come_back():
    again = repeated(SweepRequest.of(game="g", params={"p": ["a:b", "c"]})).params["p"]
    assert set(samples.draw({PARAMS[1]: again}, {}, "sobol", 4, 0)["p"]) == {"a:b", "c"}


@pytest.mark.long
def test_levels_with_commas_in_their_paths_are_played_again(cli):
    Path("x,y").mkdir()
    for name, drawn in (("a,b.txt", "1e"), ("c.txt", "1.e")):
        Path("x,y", name).write_text(drawn)
    spec = 'game = "chips"\nagents = "scripted"\nepisodes = 1\nparams.level = \'"a,b.txt", c.txt\''
    Path("x,y/s.toml").write_text(spec)
    first = sweep(SweepRequest.from_spec("x,y/s.toml", workers=1))
    assert cli(*shlex.split(first.attrs["command"])[1:], "--workers", 1, "--out", "again.nc").code == 0
    assert results.load(Path("again.nc"))["steps"].equals(first["steps"])
    assert first["steps"].values.ravel().tolist() == [1, 2]


def test_quotes_keep_a_value_whole():
    assert parse_values(PARAMS[0], ' "x,y" , z,"say ""a;b""",5" disk,""', {}) == (
        "x,y",
        "z",
        'say "a;b"',
        '5" disk',
        "",
    )


def test_a_flag_in_place_of_a_value_is_refused_with_the_way_round(refused):
    assert "write ' --fast'" in refused("sweep", "--game", "flappy", "--set", "gap", "--fast")
