"""Levels that are drawn with spaces."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from balance import InputError, kinds

PLATFORMER = kinds.load("platformer")
LEDGE = ("..........", ".s...e..g.", "..........", "####..####")


def read(text):
    Path("l.txt").write_text(text, encoding="utf-8", newline="")
    (level,) = PLATFORMER.level.check("l.txt").each
    return level.rows, {caveat.kind: caveat.facts["lines"] for caveat in level.caveats}


@pytest.mark.parametrize(
    "text",
    [
        "..........\n.s...e..g.\n          \n####..####\n",
        "          \n s   e  g \n          \n####  ####\n",
        "\n\ntitle: Ledge\n\n          \n s   e  g\n\n####  ####\n\n \n\n",
        "\t          \r\n\t s   e  g\t\r\n\t\r\n\t####\xa0\xa0####\r\n",
        "..........\n\n; the hero\n.s...e..g \n..........\n####..####",
        "..........\n\n.s...e..g.\n\n..........\n\n####..####\n\n",
    ],
)
def test_a_level_is_read_as_drawn(text):
    assert read(text) == (LEDGE, {})


def test_an_empty_line_among_dots_is_said_to_be_a_row_or_not():
    assert read("..........\n.s...e..g.\n\n####..####\n") == (LEDGE, {"empty_line_is_row": [3]})
    assert read("####\n#sg#\n\n####\n") == (("####", "#sg#", "####"), {"empty_line_skipped": [3]})


def test_a_tab_within_a_row_is_refused():
    with pytest.raises(InputError, match="line 1, column 2: a tab may stand for any number of tiles"):
        read("s\tg\n#########\n")


@given(st.lists(st.text("   #o", min_size=6, max_size=6), max_size=6), st.booleans(), st.integers(0, 3))
def test_spaces_give_the_level_that_dots_give(middle, trimmed, indent):
    drawn = [" s  g ", *middle, "##  ##"]
    text = "\n".join((" " * indent + row).rstrip(" " * trimmed) for row in drawn)
    rows, doubts = read(f"\n{text}\n\n")
    assert rows == tuple(row.replace(" ", ".") for row in drawn) or "empty_line_skipped" in doubts


@pytest.mark.parametrize(
    "command", ["levels", "sweep --agent scripted --episodes 1 --workers 1 --param level"]
)
def test_a_command_says_how_it_read_an_empty_line(cli, command):
    Path("l.txt").write_text(".s..g.\n\n######\n")
    outcome = cli(*command.split(), "l.txt", "--game", "platformer")
    assert "l.txt: the empty line 2 is read as a row" in outcome.out + outcome.err
