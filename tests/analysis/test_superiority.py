"""The test of whether an agent beats trivial play, on made-up scores."""

import numpy as np
import pytest

from balance import kinds
from balance.evaluation import paths
from balance.evaluation.baselines import Baselines
from balance.evaluation.setup import Played, Setup

FLAPPY = kinds.load("flappy")
RUNS = 40


def wins(rate):
    return lambda random, count: random.random(count) < rate


def normal(mean):
    return lambda random, count: random.normal(mean, 1, count)


def skewed(random, count):
    return random.lognormal(0, 2, count)


def boom_or_bust(random, count):
    return np.where(random.random(count) < 0.4, random.exponential(500, count), random.normal(0, 1, count))


def with_draws(*chances):
    return lambda random, count: random.choice([0, 0.5, 1], count, p=chances)


@pytest.fixture
def verdicts(monkeypatch):
    """Checks an agent many times, with its scores and trivial play's drawn from these distributions."""

    def run(agent, chance, steps):
        random, played = np.random.default_rng(0), []

        def trial(setup, _, seeds):
            records = np.zeros(len(seeds), FLAPPY.episode_dtype)
            records["score"] = (chance if setup.agent.is_trivial else agent)(random, len(seeds))
            records["steps"] = steps
            played.append(len(seeds))
            return Played(records)

        monkeypatch.setattr(paths, "trial", trial)
        setup = Setup(FLAPPY, FLAPPY.scripted_agent(), 1000)
        found = [Baselines().caveats(setup) for _ in range(RUNS)]
        return [caveats[0].kind if caveats else "good" for caveats in found], sum(played) / RUNS

    return run


@pytest.mark.parametrize("steps", [5, 500])
@pytest.mark.parametrize(
    ("agent", "chance"),
    [
        (wins(0.46), wins(0)),
        (wins(0.3), wins(0.01)),
        (wins(0.45), wins(0.15)),
        (wins(1), wins(0.6)),
        (with_draws(0, 0.6, 0.4), with_draws(0.1, 0.85, 0.05)),
        (boom_or_bust, normal(0)),
    ],
)
def test_a_good_agent_passes_though_scores_are_tied_or_skewed(verdicts, agent, chance, steps):
    assert verdicts(agent, chance, steps)[0].count("good") >= 0.92 * RUNS


@pytest.mark.parametrize(
    ("agent", "chance"),
    [
        (wins(0), wins(0)),
        (wins(0.05), wins(0.05)),
        (wins(0.5), wins(0.5)),
        (wins(0.1), wins(0.3)),
        (skewed, skewed),
    ],
)
def test_a_useless_agent_is_disqualified_in_few_episodes(verdicts, agent, chance):
    found, episodes = verdicts(agent, chance, 500)
    assert found.count("poor_bot") >= RUNS - 1
    assert episodes < 400


@pytest.mark.parametrize(("agent", "chance"), [(wins(0.03), wins(0)), (normal(0.3), normal(0))])
def test_a_small_lead_is_neither_denied_nor_passed(verdicts, agent, chance):
    assert verdicts(agent, chance, 5)[0].count("ahead_on_average") >= 0.9 * RUNS
