"""Intervals of rates, bounded scores and hazards: against closed forms, and how often they hold the truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from balance import kinds
from balance.analysis import comparison, hazard, intervals, metrics, variance
from balance.reports import transfer
from balance.studies import assertions, check

FLAPPY, CHIPS, PONG = map(kinds.load, ("flappy", "chips", "pong"))


def every_outcome(games):
    """A row for each number of wins."""
    return np.tri(games + 1, games, -1)


def coverage(estimates, truth):
    _, low, high = estimates
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize(("lose", "win"), [(0, 1), (-1, 1), (0, 100), (-5, 5)])
@pytest.mark.parametrize("games", [3, 20])
def test_wins_and_losses_in_any_units_get_the_exact_binomial_interval(games, lose, win):
    exact = np.array([stats.binomtest(wins, games).proportion_ci() for wins in range(games + 1)])
    _, *ends = intervals.of_scores(lose + (win - lose) * every_outcome(games))
    np.testing.assert_allclose(np.transpose(ends), lose + (win - lose) * exact, atol=1e-6)


@pytest.mark.parametrize("wins", [0, 1, 19, 20])
def test_one_cell_alone_gets_it_too_as_a_score_or_a_win_rate_and_failed_episodes_are_left_out(wins):
    scores, exact = np.append(every_outcome(20)[wins], np.nan), stats.binomtest(wins, 20).proportion_ci()
    assert intervals.of_scores(scores) == pytest.approx((wins / 20, *exact))
    for name in ("score", "win_rate"):
        assert metrics.find(CHIPS, name).estimate(scores) == pytest.approx((wins / 20, *exact))


@pytest.mark.parametrize("games", [2, 5, 20, 100])
@pytest.mark.parametrize(
    "chances", [(0.02, 0, 0.98), (0.9, 0.08, 0.02), (0.02, 0.9, 0.08), (0.3, 0.3, 0.4), (0, 0.1, 0.9)]
)
def test_wins_with_draws_are_covered(games, chances):
    scores = np.random.default_rng(0).choice([0, 0.5, 1], (2000, games), p=chances)
    assert coverage(intervals.of_scores(scores), np.dot([0, 0.5, 1], chances)) >= 0.945


@pytest.mark.parametrize("games", [5, 20, 100])
@pytest.mark.parametrize("rates", [(1, 0.9), (0.98, 0.02), (0.05, 0.01), (0.5, 0.5)])
def test_a_difference_of_win_rates_is_covered_and_within_one(games, rates):
    first, second = (np.random.default_rng(0).random((2, 2000, games)) < np.reshape(rates, (2, 1, 1))) * 1.0
    for estimate in (intervals.of_differences, intervals.of_unpaired_differences):
        assert coverage(found := estimate(first, second), rates[0] - rates[1]) >= 0.945
        assert np.abs(found).max() <= 1


@given(st.lists(st.sampled_from([0, 3, 250, 499, 500]), min_size=2, max_size=30), st.booleans())
def test_an_interval_holds_its_mean_and_stays_within_the_bounds(scores, is_known):
    bounds = (0, 500) if is_known else intervals.UNBOUNDED
    mean, low, high = intervals.of_scores(np.array(scores, float), bounds)
    if is_known or (len(scores) >= 8 and len(set(scores)) > 1):
        assert 0 <= low <= mean <= high <= 500
        assert low < high


def test_a_rare_point_is_covered_where_students_interval_is_too_narrow():
    scores = np.random.default_rng(0).poisson(0.2, (4000, 20)) * 1.0
    scores = scores[scores.any(axis=1)]
    assert coverage(intervals.mean_interval(scores), 0.2) < 0.94
    assert coverage(intervals.of_scores(scores, (0, np.inf)), 0.2) >= 0.95


@pytest.mark.parametrize("games", [3, 8, 30])
def test_other_scores_are_covered_though_their_range_is_taken_from_one_cell(games):
    scores = np.random.default_rng(0).normal(5, 3, (150, games))
    assert np.mean([coverage(intervals.of_scores(cell), 5) for cell in scores]) >= 0.92


@pytest.mark.parametrize("shape", [(1, 1), (0.2, 2), (0.1, 0.1)])
def test_the_levels_share_of_wins_is_covered(shape):
    random = np.random.default_rng(0)
    wins = random.random((200, 100, 4)) < random.beta(*shape, (200, 100, 1))
    found = np.transpose([variance.level_share(1.0 * levels) for levels in wins])
    assert coverage(found, 1 / (sum(shape) + 1)) >= 0.92


def test_scores_that_only_look_like_wins_get_no_made_up_interval():
    constant = np.repeat([[0.0], [10], [20]], 20, axis=1)
    assert np.isnan(intervals.of_scores(constant)[1:]).all()
    assert np.isnan(intervals.of_scores(np.zeros(20), (0, np.inf))[1:]).all()
    assert np.isnan(intervals.of_scores(np.ones(1))[1:]).all()


def test_studies_keep_their_rates_within_bounds():
    exact = stats.binomtest(20, 20).proportion_ci()
    assert comparison._score_interval(np.ones((3, 20)), (0, 1)) == pytest.approx((1, *exact))
    assert transfer._figure(np.array([0.5, 1, 0.9]), 0) == "0.80 (0.14 to 1.00)"


@pytest.mark.parametrize(
    ("claim", "may_repeat", "status"),
    [
        ((0.99, np.inf), False, "inconclusive"),
        ((0.9, np.inf), False, "pass"),
        ((1, np.inf), True, "pass"),
        ((-np.inf, 0, {}), False, "inconclusive"),
        ((-np.inf, 0, {}), True, "fail"),
    ],
)
def test_fifty_wins_settle_a_check_only_in_a_game_with_no_luck(claim, may_repeat, status):
    records = [np.ones(50, CHIPS.episode_dtype)] * (len(claim) - 1)
    asserted = assertions.Assertion("", "", metrics.find(CHIPS, "score"), {}, *claim)
    assert check.judge(asserted, records, 0.95, 99, True, may_repeat).status == status


def lives(random, rates, games, cap=1.0):
    """Records of games that fail at these rates a minute, and are stopped after `cap` minutes."""
    minutes = random.exponential(1 / np.array(rates, float)[:, None], (len(rates), games))
    records = np.zeros(minutes.shape, FLAPPY.episode_dtype)
    records["seconds"], records["cause"] = 60 * minutes.clip(max=cap), minutes < cap
    return records


@pytest.mark.parametrize("failures", [0, 1, 2, 5])
def test_few_failures_get_the_exact_poisson_interval(failures):
    records = np.zeros((1, 100), FLAPPY.episode_dtype)
    records["seconds"], records["cause"][0, :failures] = 60, 1
    low, high = stats.chi2.ppf([0.025, 0.975], [2 * failures, 2 * failures + 2]) / 200
    found = hazard.Hazards(FLAPPY, np.zeros(1), records).rate(0)
    assert found == pytest.approx((failures / 100, low if failures else 0, high))
    assert failures != 1 or (round(found.low, 5), round(found.high, 3)) == (0.00025, 0.056)


@pytest.mark.parametrize(("rate", "games"), [(0.01, 100), (0.1, 20), (0.3, 100), (5, 10)])
def test_hazards_and_their_ratios_are_covered(rate, games):
    records = lives(np.random.default_rng(0), [rate] * 300 + [2] * 300, games)
    found = hazard.Hazards(FLAPPY, np.arange(600), records)
    assert coverage(np.transpose([found.rate(at) for at in range(300)]), rate) >= 0.93
    assert coverage(np.transpose([found.ratio(at, 300 + at) for at in range(300)]), rate / 2) >= 0.93


def test_failures_that_come_in_bunches_are_covered():
    random, records = np.random.default_rng(0), np.zeros((400, 50), PONG.episode_dtype)
    records["seconds"], records[PONG.endings.setbacks] = 60, random.poisson(random.gamma(1, 5, records.shape))
    found = hazard.Hazards(PONG, np.arange(400), records)
    assert 0.92 <= coverage(np.transpose([found.rate(at) for at in range(400)]), 5) <= 0.98
