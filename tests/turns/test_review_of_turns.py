"""What the review says of options, seats and match-ups, where the truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import balance
from balance.analysis import matchups, options
from balance.analysis.estimates import Scores

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


def verdicts(result):
    return {option["name"]: option["verdict"] for option in result["options"]}


@pytest.mark.long
def test_a_planted_strong_coin_and_a_worthless_one_are_named_and_even_ones_are_not(game, open_page):
    quick = {"episodes": 40, "workers": 1}
    result = balance.review(game("Coins"), set={"player.search_budget": 12}, players="novice", **quick)
    assert (verdicts(result)["gold"], verdicts(result)["rust"]) == ("dominant", "dead")
    assert result["verdict"] == "gold is too strong. rust is dead."
    gold = result["options"][2]["ban_cost"]
    assert gold["low"] < 4 * (9 - 5 / 3) / 2 < gold["high"]
    assert "counted only" in result["findings"]["length"], "its score is no win"
    page = open_page(result["report"], 390)
    assert "too strong" in page.locator("#first-screen table").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert all(
        page.locator(link.get_attribute("href")).count() for link in page.locator("a[href^='#']").all()
    )

    even = balance.review(
        game("Coins"), set={"player.search_budget": 12, "gold": 2.5, "rust": 2.5}, players="perfect", **quick
    )
    assert not {verdicts(even)["gold"], verdicts(even)["rust"]} & {"dominant", "dead"}


@pytest.mark.long
def test_a_favoured_seat_its_cure_and_a_cycle_of_classes_are_found(game, open_page):
    result = balance.review(game("Styles"), agents="random", players="perfect", episodes=200, workers=1)
    assert (
        "favours seat 1" in result["verdict"] and result["seats"][0]["low"] < 0.8 < result["seats"][0]["high"]
    )
    (even,) = result["recommendations"]
    assert (
        even["preset"] == "Even"
        and even["values"]["edge"] in (9, 10, 11)
        and even["low"] < 0.5 < even["high"]
    )
    assert result["matchups"]["cycle"] == ["rock", "scissors", "paper"]
    assert list(result["matchups"]["equilibrium"].values()) == pytest.approx([1 / 3] * 3, abs=0.06)
    assert "edge=16" in open_page(result["report"]).locator("#changes").inner_text()


def test_the_equilibrium_of_a_lopsided_cycle_is_its_closed_form():
    payoffs = np.array([[0, -1, 2], [1, 0, -3], [-2, 3, 0]])
    assert matchups.equilibrium(payoffs) == pytest.approx([3 / 6, 2 / 6, 1 / 6])
    assert matchups.cycle(np.triu(np.ones((4, 4), bool), 1)) == ()


@given(st.integers(0, 30), st.integers(1, 30))
def test_with_one_choice_an_episode_a_share_has_clopper_and_pearsons_interval(hits, misses):
    exact = stats.binomtest(hits, hits + misses).proportion_ci()
    flags = np.repeat([1.0, 0.0], [hits, misses])
    assert options.share(flags, np.ones_like(flags), 0.95)[1:] == pytest.approx(tuple(exact), abs=1e-6)


def test_bans_that_cost_nothing_are_seldom_said_to_however_many_there_are():
    random, usage = np.random.default_rng(0), options.Usage("", 99, (0.3, 0.2, 0.4), 0.3, 0.5, False)
    usages, alarms = [usage._replace(name=str(at)) for at in range(9)], 0
    for _ in range(100):
        usual, *banned = map(Scores.known, random.normal(size=(10, 40)))
        bans = options.Bans.of(usual, dict(zip("012345678", banned, strict=True)), (-np.inf, np.inf))
        judged = options.judged(usages, bans)
        alarms += any(not one.cost[1] < 0 < one.cost[2] for one in judged)
    assert alarms <= 10
