"""A game that repeats exactly counts once, and games that only coincide count in full."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import balance
from balance.analysis import ratings

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::balance.BalanceWarning")]


def test_two_bots_with_no_randomness_give_the_evidence_of_two_games(case, need_package):
    need_package("pyspiel")
    bots = [case("verdicts/same-games", name) for name in ("low", "mid")]
    found = balance.tournament("openspiel:connect_four", bots, episodes=100, workers=1)
    of_two = ratings.bradley_terry(np.array([[0, 1.0], [1, 0]]))  # whoever starts wins
    for row in found["standings"]:
        assert (row["games"], row["distinct_games"]) == (100, 2)
        assert (row["low"], row["high"]) == pytest.approx((of_two.low[0], of_two.high[0]))
    assert "of 2 distinct games" in found["finding"] and "too few to tell" in found["finding"]

    again = balance.tournament("openspiel:connect_four", bots, format="double-elimination", workers=1)
    assert [row["distinct_games"] for row in again["standings"]] == [2, 2], "in rematches and tie-breaks too"
    assert again["ratings"] == found["ratings"]
    assert {each["games"] for each in json.loads(Path(found["ladder"]).read_text())["entrants"].values()} == {
        2
    }


def test_a_bot_that_wins_both_of_two_games_is_not_clearly_better(game, several, cli):
    bots = [several("lowest"), several("highest")]
    found = balance.tournament(game("Sticks"), bots, set={"sticks": 3}, workers=1)
    assert "too few to tell" in found["finding"]
    (note,) = (text for text in found["warnings"] if "repeat" in text)
    varied = json.loads(cli(*shlex.split(note.partition(": balance ")[2]), "--workers", 1, "--json").out)
    assert [row["distinct_games"] for row in varied["standings"]] == [40, 40]


@pytest.mark.parametrize("episodes", [4, 40])
def test_games_that_coincide_by_chance_all_count(several, episodes):
    bots = [several("zero"), several("one")]
    found = balance.tournament(several("Toss"), bots, set={"seat_1": 1.0}, episodes=episodes, workers=1)
    assert [row["distinct_games"] for row in found["standings"]] == [episodes] * 2, "there are but two games"


def test_a_review_of_one_game_cannot_tell(game, several):
    result = balance.review(
        game("Sticks"), agents=several("lowest"), players="perfect", episodes=60, workers=1
    )
    assert result["verdict"].startswith("Cannot tell.") and not result["recommendations"]
    assert result["seats"][0]["value"] == 1 and result["seats"][0]["low"] is None
    result = balance.review(
        game("Sticks"), agents=several("highest"), players="perfect", episodes=60, workers=1
    )
    assert result["verdict"].startswith("Cannot tell.")


def test_games_that_fail_could_have_gone_to_either(several):
    found = balance.tournament(several("Toss"), ["random", "idle"], set={"crash": 0.6}, seed=0, workers=1)
    assert "that failed could explain" in found["finding"]


def test_players_who_win_together_have_no_tournament(several, refused):
    words = ("--game", several("together"), "--agent", "random", "--agent", "idle")
    assert "win or lose together" in refused("tournament", *words)
