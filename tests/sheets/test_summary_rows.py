"""Summary rows never pass for games in silence, and games are seldom taken for summaries."""

from pathlib import Path

import pytest
from generated_playtests import generate, outcome, outcomes
from hypothesis import given, settings
from hypothesis import strategies as st


@settings(max_examples=80)
@given(st.randoms(use_true_random=True))
def test_among_named_testers_a_summary_row_is_left_out_or_named(rng):
    clean, summarised = generate(rng, ["Ann", "Bob", "Max", "Min"])
    if len(clean) > 1:  # a single game is its own total
        assert outcome(summarised, Path("p.csv")) not in ("summary counted in silence", "refused")


def test_hard_sheets_are_mostly_read_as_their_clean_ones_and_those_keep_their_games():
    clean, summarised = outcomes(range(60), Path("p.csv"))
    assert clean["refused"] + clean["game left out"] == 0
    assert clean["no verdict"] <= 2
    assert summarised["right"] + summarised["right, with a needless warning"] >= 52


def sheet(text):
    """Rows from a text in which a star marks each summary row."""
    return [(row.removeprefix("*"), not row.startswith("*")) for row in text.split()]


@pytest.mark.parametrize(
    "text",
    [
        "Max,150,5 Max,150,9 *Max,150,14,Total Ann,150,3 Ann,150,4 *Ann,150,7,Total",
        "Max,150,5 Max,150,9 *Max_Count,150,2 Ann,150,3 Ann,150,4 Ann,150,8 *Ann_Count,150,3",
        "Ann,100,8 Ann,100,3 Bob,100,5 Bob,100,2 Bob,200,9 Bob,200,7 *Best,100,8 *Best,100,5 *Best,200,9",
        "Ann,150,8 Ann,150,3 Max,150,5 Max,150,2 *Total,150,18 *Max,150,8",
    ],
    ids=["a note beside Max", "a label after Max", "labels in place of names", "Max beneath a total"],
)
def test_a_label_is_told_from_a_testers_name(text):
    assert outcome(sheet(text), Path("p.csv")) == "right"


def test_a_maximum_that_may_be_a_game_of_max_gives_no_verdict_if_it_is_unlikely_to_be():
    games = [(f"Max,150,{score}", True) for score in range(120)]
    assert outcome([*games, ("Max,150,119", False)], Path("p.csv")) == "no verdict"
    assert outcome([*games[:9], ("Max,150,8", False)], Path("p.csv")) == "summary counted with a warning"
