"""Reading a playtest's spreadsheet."""

from pathlib import Path

import pytest

import balance
from balance.sheets import playtests


def read(path, *game):
    return playtests.games([playtests.read_sheet(path)], ["flappy"], *game)[0]


def read_playtest(text):
    Path("p.csv").write_text(text, encoding="utf-8", newline="")
    return read(Path("p.csv"), {"gap": 150.0, "pipe_speed": 4.0}, {"hard": {"gap": 75.0}})


@pytest.mark.parametrize(
    "text",
    [
        "gap,pipe_speed,score\n75,4.5,3\n150,4,12\n",
        "\ufeffGap;Pipe Speed;SCORE\r\n75;4,5;3\r\n150;4;12\r\n",
        'sep=,\n"gap (px)", "pipe-speed", score\n75, "4,5", 3\n150, 4, 12',
        "Playtest, week 3\n\ngap\tpipe_speed\tscore\t\nHard\t4.5\t3\t\n\t\t\t\n150\t4\t12\t\nTotal\t\t15\n",
        'score,notes,pipe_speed,gap\r3,"a, b",4.5,75\r12,,4,150\r',
    ],
)
def test_a_playtest_reads_the_same_however_it_was_saved(text):
    assert read_playtest(text)[["gap", "pipe_speed", "score"]].values.tolist() == [[75, 4.5, 3], [150, 4, 12]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gap;score\n150;1.234\n", "line 2: score '1.234' could have a thousands separator"),
        ('gap,score\n150,"1,234"\n', "thousands separator"),
        ("gap,score\n150,\n", "line 2: score is empty"),
        ("gap,score\n150,many\n", "not a plain number"),
        ("gap,score\n150,5,3\n", "more cells than the header"),
        ("gap,points\n150,3\n", "'score' column"),
        ("gap,score,Score\n1,2,3\n", "two columns"),
    ],
)
def test_an_ambiguous_playtest_is_refused(text, message):
    with pytest.raises(balance.InputError, match=message):
        read_playtest(text)


def test_a_playtests_switch_is_true_or_false_and_never_guessed():
    path = Path("fog.csv")
    path.write_text("fog;score\nTRUE;1\nno;2\n")
    assert read(path, {"fog": False}, {})["fog"].tolist() == [True, False]
    path.write_text("fog;score\nWAHR;1\n")
    with pytest.raises(balance.InputError, match="line 2: fog takes true or false, not 'WAHR'"):
        read(path, {"fog": False}, {})
