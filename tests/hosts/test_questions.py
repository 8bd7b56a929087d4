"""Typed answers, and how they and the questions are written in a spec."""

import tomllib
from pathlib import Path

import pytest

from balance import InputError, progress
from balance.files import toml_text
from balance.hosts import keys
from balance.isolation import child
from balance.unedited.questions import parse_answer
from balance.workspace import Workspace

BOARD = [f"click {x} {y}" for x in range(20) for y in range(20)]


def answer(key, typed, *candidates):
    return parse_answer({"key": key, "question": "?", "candidates": list(candidates)}, typed, keys.COMMON)


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("actions", "left, right+space", ["left", "right+space"]),
        ("actions", "1", ["1"]),
        ("start", '["click 3, 4", "wait 2"]', ["click 3, 4", "wait 2"]),
        ("start", "[]", []),
        ("over", "false", False),
        ("over", 'over = "lives == 0"', "lives == 0"),
        ("over", "over == 1", "over == 1"),
        ("score", 'number("Score")', 'number("Score")'),
    ],
)
def test_a_typed_answer_is_read(key, typed, value):
    assert answer(key, typed) == value


def test_a_number_chooses_and_nonsense_is_refused():
    assert answer("start", "2", ["a"], ["b"]) == ["b"]
    for key, typed in [("actions", "lfet"), ("actions", ","), ("score", "false"), ("over", "lives =")]:
        with pytest.raises(InputError):
            answer(key, typed)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a = 1 # mine\n\n# Hard\n[presets]\n", 'a = 1 # mine\nstart = ["x"]\n\n# Hard\n[presets]\n'),
        ("a = 1\r\n# start = []\r\nb = 2", 'a = 1\r\n# start = []\r\nstart = ["x"]\r\nb = 2'),
        ('\ufeffStart = [\n "y",\n]\n# b\n[t]\nstart = 1\n', '\ufeffstart = ["x"]\n# b\n[t]\nstart = 1\n'),
        ('a = """\nstart = 1\n[x]\n"""\n', 'start = ["x"]\na = """\nstart = 1\n[x]\n"""\n'),
    ],
)
def test_setting_a_key_keeps_the_rest_of_the_file(before, after):
    (path := Path("a.toml")).write_bytes(before.encode())
    toml_text.set_key(path, "start", ["x"])
    assert path.read_bytes().decode() == after


def test_a_long_list_is_wrapped_and_a_comment_stays_one():
    text = toml_text.entry("actions", BOARD)
    assert tomllib.loads(text) == {"actions": BOARD} and max(map(len, text.split("\n"))) <= 100
    assert tomllib.loads(toml_text.commented(text) + "\n" + toml_text.comment("a\nb = 1\x00")) == {}


@pytest.mark.long
def test_a_childs_phase_reaches_the_listener_and_ends_with_its_work():
    listener, heard = progress.Listener(), []
    listener.phase = heard.append
    with progress.heard_by(listener), child.closing():
        child.call(Workspace.of(), child.say_phase, "Trying the keys")
    assert heard == ["Trying the keys", ""]
