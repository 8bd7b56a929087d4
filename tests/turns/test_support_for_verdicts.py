"""The review of turns finds a must-pick or a favoured side, or says that it cannot tell."""

import shlex

import numpy as np
import pytest

import balance
from balance.analysis import estimates, seats
from balance.analysis.estimates import Scores
from balance.isolation import child
from balance.planning.plan import open_scenario, prepare
from balance.reports.review.turns.options import headline
from balance.studies.review.request import ReviewRequest
from balance.studies.review.turns.stages import options_alone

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
    result = review(case("verdicts/must-pick", "Towers"), SEARCH, 80)
    assert result["verdict"].startswith("laser is too strong.")
    assert verdicts(result)["cannon"] != "dominant"
    assert "with slips" in open_page(result["report"], 390).locator("#first-screen table").inner_text()


@long
def test_a_must_pick_that_is_needed_only_once_is_found(several):
    result = review(
        several("Shop"), {"player.search_budget": 16, "relic": 1.0, "lasts": True, "waves": 5}, 24
    )
    assert [name for name, verdict in verdicts(result).items() if verdict == "dominant"] == ["relic"]


@pytest.fixture
def shop(several):
    """Returns the headline on the shop's options, as a bot plays it."""

    @child.closing()
    def judged(values, episodes=200, bot="best", **options):
        request = ReviewRequest.of(
            game=several("Shop"), agents=several(bot), set=values, workers=1, **options
        )
        plan = prepare(open_scenario(request.model_copy(update={"players": ["perfect"]})), {})
        with plan.evaluator:
            return headline(options_alone(plan, episodes))

    return judged


@long
def test_enough_games_find_a_strong_option_or_clear_even_ones_and_few_do_not(shop):
    assert shop({"relic": 0.95}).startswith("relic is too strong.")
    assert shop({}) == "junk is dead."
    assert "Cannot tell" in shop({}, 10)


@long
@pytest.mark.parametrize(
    ("values", "options", "reason"),
    [
        ({"sword": 0.0, "axe": 0.0, "relic": 0.0}, {"episodes": 40}, "does not clearly beat random"),
        (
            {"sword": 1.0, "axe": 1.0, "relic": 1.0, "waves": 9},
            {"max_steps": 3, "episodes": 40},
            "--max-steps 12",
        ),
        ({"crash": 0.3}, {"episodes": 80}, "the shop burnt down"),
        ({"relic": 1.0, "sword": 0.7, "axe": 0.7}, {"bot": "armed"}, "worse without relic"),
    ],
)
def test_where_a_must_pick_could_not_show_it_cannot_tell(shop, values, options, reason):
    text = shop(values, **options)
    assert "Cannot tell" in text and reason in text and "relic is" not in text


@long
def test_at_a_ceiling_it_cannot_tell_and_the_command_that_is_offered_cures_that(shop):
    text = shop({"sword": 1.0, "axe": 1.0, "relic": 1.0}, 80)
    assert "Cannot tell" in text and "nearly always ends the same way" in text and "relic is" not in text
    words = shlex.split(text.partition(": balance ")[2])
    values = {words[at + 1]: words[at + 2] for at, word in enumerate(words) if word == "--set"}
    assert "Cannot tell" not in shop(values, 400)


@long
def test_a_lord_and_two_farmers_each_win_half(case):
    result = review(case("turns/team-win", "Farm"), episodes=300, agents="random")
    assert all(seat["low"] < 0.5 < seat["high"] for seat in result["seats"]) and NO_SEAT in result["verdict"]
    assert "None of 300 was drawn" in result["findings"]["length"]


@long
def test_whoever_starts_a_race_wins_it(case):
    result = review(case("turns/random-starter", "Race"), SEARCH | {"opponent.search_budget": 24}, 40)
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
    verdict = review(several("Toss"), values, 200, agents="random")["verdict"]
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
    budgets = {"player.search_budget": 6, "opponent.search_budget": 6}
    result = review(game("Sticks"), {"sticks": 19} | budgets, 60)  # which the first wins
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


@long
def test_a_review_with_a_search_budget_says_why_search_cannot_play(game):
    with pytest.raises(balance.InputError, match="Search cannot play"):
        review(game("CoinsInAGlobal"), SEARCH)
