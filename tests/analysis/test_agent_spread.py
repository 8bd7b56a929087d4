"""A panel's intervals, on made-up agents whose true means are known."""

import numpy as np
import pytest
from scipy import stats

from balance.analysis import agent_spread, competence, intervals

TRIALS = 600


def exponential_scores(spread, agents, episodes):
    """Scores as (trial, agent, episode), and the true mean of one more agent in each trial."""
    random = np.random.default_rng(0)
    means = 40 * np.exp(random.normal(0, spread, (TRIALS, agents + 1, 1)))
    return random.exponential(means[:, 1:], (TRIALS, agents, episodes)), means[:, 0, 0]


def share_held(estimates, truth):
    _, low, high = estimates
    return ((low <= truth) & (truth <= high)).mean()


@pytest.mark.parametrize(
    ("spread", "agents", "episodes"), [(0, 4, 25), (0.15, 2, 100), (0.15, 4, 25), (0.2, 4, 800)]
)
def test_the_interval_holds_another_agents_mean(spread, agents, episodes):
    scores, truth = exponential_scores(spread, agents, episodes)
    in_turns, members = scores.swapaxes(1, 2).reshape(TRIALS, -1), np.arange(agents * episodes) % agents
    pooled = intervals.mean_interval(in_turns)
    for estimates in (agent_spread.of_turns(pooled, in_turns, members), agent_spread.of_agents(scores)):
        assert share_held(estimates, truth) >= 0.92
        assert np.median(estimates[2] - estimates[1]) < 50
    assert not spread or share_held(pooled, truth) < 0.8


def test_with_many_agents_and_no_luck_it_is_the_textbook_prediction_interval():
    means = np.random.default_rng(1).normal(10, 2, 60)
    mean, low, high = agent_spread.of_agents(np.repeat(means[:, None], 5, axis=1))
    reach = stats.t.ppf(0.975, 59) * means.std(ddof=1) * np.sqrt(1 + 1 / 60)
    assert (mean, high - mean, mean - low) == pytest.approx((means.mean(), reach, reach), rel=0.02)


def test_one_agent_keeps_its_interval_and_equal_scores_get_none():
    scores = np.random.default_rng(2).normal(size=30)
    pooled = intervals.mean_interval(scores)
    assert agent_spread.of_turns(pooled, scores, np.zeros(30, int)) == pooled
    assert np.isnan(agent_spread.of_agents(np.full((3, 20), 7.0))[1:]).all()


def test_the_interval_stays_within_what_can_be_scored():
    wins = (np.random.default_rng(3).random((3, 40)) < [[0.99], [0.9], [0.6]]).astype(float)
    _, low, high = agent_spread.of_agents(wins)
    assert 0 <= low < 0.6 and high == 1


@pytest.mark.parametrize(
    ("score", "trivial", "is_far"),
    [
        (52, 10, True),
        (48, 10, False),
        (-190, -1000, True),
        (-210, -1000, False),
        (3, 0, True),
        (0, 0, False),
        (5, -9, True),
    ],
)
def test_far_ahead_is_five_times_a_gain_or_a_fifth_of_a_loss(score, trivial, is_far):
    assert competence.is_far_ahead(np.full(20, float(score)), np.full(20, float(trivial))) == is_far


def test_a_lead_that_luck_could_give_is_not_far():
    assert not competence.is_far_ahead(np.array([5.0, 20, 140]), np.full(20, 10.0))


@pytest.mark.parametrize(
    ("score", "best", "trivial", "is_near"),
    [
        (70, 100, 0, True),
        (60, 100, 0, False),
        (92, 100, 90, False),
        (-100, -80, -500, True),
        (-200, -80, -500, False),
    ],
)
def test_near_the_best_goes_by_both_the_score_and_the_lead(score, best, trivial, is_near):
    assert competence.is_near_best(score, best, trivial) == is_near
