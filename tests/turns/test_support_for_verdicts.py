"""The review of turns finds a must-pick or a favoured side, or says that it cannot tell."""

import shlex

import numpy as np
import pytest

import balance
from balance.analysis import estimates, seats
from balance.analysis.estimates import Scores

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
long = pytest.mark.long
NONE_STANDS_OUT, NO_SEAT = "No option stands out", "favours no seat"
SEARCH = {"player.search_budget": 24}


def review(game, values=None, episodes=100, **options):
    return balance.review(game, set=values, episodes=episodes, workers=1, players="perfect", **options)


def verdicts(result):
    return {option["name"]: option["verdict"] for option in result["options"]}


@long
def test_a_must_pick_is_found_though_good_play_wins_without_it(case, open_page):
    result = review(case("verdicts/must-pick", "Towers"), SEARCH)
    assert result["verdict"].startswith("laser is too strong.")
    assert verdicts(result)["cannon"] != "dominant"
    assert "with slips" in open_page(result["report"], 390).locator("#first-screen table").inner_text()


@long
@pytest.mark.parametrize("values", [{"relic": 0.95}, {"relic": 1.0, "lasts": True, "waves": 6}])
def test_a_must_pick_is_found_whether_it_is_needed_always_or_once(several, values):
    result = review(several("Shop"), {"player.search_budget": 60} | values)
    assert [name for name, verdict in verdicts(result).items() if verdict == "dominant"] == ["relic"]


@long
def test_even_options_are_cleared_by_enough_games_and_not_by_few(several):
    values = {"player.search_budget": 40, "junk": 0.5, "lasts": False}
    assert "Cannot tell" in review(several("Shop"), values)["verdict"], "no choice matters"
    values["junk"] = 0.0
    enough = review(several("Shop"), values, 200)
    assert enough["verdict"] == "junk is dead." and not enough["unanswered"]
    assert "Cannot tell" in review(several("Shop"), values, 10)["verdict"]


@long
@pytest.mark.parametrize(
    ("values", "options", "reason"),
    [
        ({"sword": 1.0, "axe": 1.0, "relic": 1.0}, {}, "nearly always ends the same way"),
        ({"sword": 0.0, "axe": 0.0, "relic": 0.0}, {}, "does not clearly beat random"),
        (
            {"junk": 1.0, "sword": 1.0, "axe": 1.0, "relic": 1.0, "waves": 9},
            {"max_steps": 3},
            "--max-steps 12",
        ),
    ],
)
def test_at_a_ceiling_a_floor_or_a_cap_it_cannot_tell(several, values, options, reason):
    result = review(several("Shop"), SEARCH | values, 60, **options)
    assert "Cannot tell" in result["verdict"] and reason in result["verdict"]
    assert NONE_STANDS_OUT not in str(result["findings"]) and "dominant" not in verdicts(result).values()


@long
def test_the_command_that_is_offered_cures_a_ceiling(several, cli):
    result = review(several("Shop"), SEARCH | {"sword": 1.0, "axe": 1.0, "relic": 1.0}, 300)
    command = shlex.split(result["unanswered"]["options"].partition(": balance ")[2])
    assert "Cannot tell" not in cli(*command, "--workers", 1).out


@long
def test_an_option_that_a_bot_never_tries_is_not_called_dead(several):
    result = review(several("Shop"), {"relic": 1.0, "sword": 0.7, "axe": 0.7}, 300, agents=several("armed"))
    assert verdicts(result)["relic"] == "unclear"
    assert (
        "without relic" in result["unanswered"]["options"]
        and "--agent search" in result["findings"]["options"]
    )


@long
def test_a_lord_and_two_farmers_each_win_half(case):
    result = review(case("turns/team-win", "Farm"), episodes=300, agents="random")
    assert all(seat["low"] < 0.5 < seat["high"] for seat in result["seats"]) and NO_SEAT in result["verdict"]
    assert "None of 300 was drawn" in result["findings"]["length"]


@long
def test_whoever_starts_a_race_wins_it(case):
    result = review(case("turns/random-starter", "Race"), SEARCH | {"opponent.search_budget": 24})
    assert "favours whoever moves first" in result["verdict"] and result["moving_first"]["value"] == 1
    assert NO_SEAT not in result["verdict"] and "too strong." not in result["verdict"].partition("Cannot")[0]


@long
@pytest.mark.parametrize(
    ("values", "said", "unsaid"),
    [
        ({"first": 0.2}, "whoever does not move first", "favours seat"),
        ({"first": 0.6, "players": 3}, "whoever moves first", "favours seat"),
        ({"seat_1": 0.8}, "favours seat 1", "whoever"),
        ({}, NO_SEAT, "whoever"),
        ({"seat_1": 0.7, "crash": 0.57}, "the cup is missing", NO_SEAT),  # the games that end are even
    ],
)
def test_moving_first_is_told_apart_from_the_seat(several, values, said, unsaid):
    verdict = review(several("Toss"), values, agents="random")["verdict"]
    assert said in verdict and unsaid not in verdict


@long
def test_too_few_games_and_undecided_ones_do_not_show_even_seats(several, case):
    assert "too few" in review(several("Toss"), episodes=10, agents="random")["unanswered"]["seats"]
    capped = review(case("turns/move-cap", "Long"), {"length": 40}, 20, agents="random")
    assert capped["verdict"].startswith("Cannot tell.") and "own limit" in capped["verdict"]
    played = review(case("turns/move-cap", "Long"), None, 40, agents="random", params={"length": "10:40"})
    assert "favours seat 1" in played["verdict"] and not played["recommendations"], "a cap evens nothing out"


@long
def test_search_that_cannot_solve_a_game_without_chance_does_not_call_it_even(game):
    budgets = {"player.search_budget": 12, "opponent.search_budget": 12}
    result = review(game("Sticks"), {"sticks": 28} | budgets, 60)  # which the first wins
    assert "nothing to chance" in result["unanswered"]["seats"]


def test_seats_are_seldom_misjudged_whatever_their_lead_and_however_many_games_are_lost():
    random, wrong = np.random.default_rng(0), 0
    for _ in range(300):
        chance, count = random.choice([0.5, 0.62, 0.8]), random.choice([10, 50, 400])
        wins = (random.random((2, count)) < [[chance], [1 - chance]]).astype(float)
        lost = (wins == [[1], [0]]) & (random.random((2, count)) < random.choice([0, 0.4]))
        found = seats.by_seat(Scores(np.where(lost, np.nan, wins), lost), (0.0, 1.0), True)
        wrong += bool(found.favoured) if chance == 0.5 else found.is_even or found.favoured == 2
    assert wrong <= 3


def test_a_ban_that_always_costs_the_same_surely_costs_it():
    usual, banned = Scores.known(np.full(20, 17.0)), Scores.known(np.full(20, 6.0))
    assert estimates.difference(usual, banned, (-np.inf, np.inf)) == (11, 11, 11)
