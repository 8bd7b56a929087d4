"""The review's statistics, on made-up games with known answers."""

import numpy as np
import pytest
from scipy import special

from balance import kinds
from balance.analysis import cliffs, hazard, sensitivity, summary, variance

FLAPPY = kinds.load("flappy")
DRAWS = {
    "normal": lambda random, means: random.normal(means, 8),
    "geometric": lambda random, means: random.geometric(1 / (means + 1)) - 1.0,
    "wins": lambda random, means: 100.0 * (random.random(means.shape) < means / 110),
    "shared levels": lambda random, means: (
        random.poisson(means * random.gamma(4, 0.25, means.shape[-1])) * 1.0
    ),
}


@pytest.mark.parametrize("draw", DRAWS)
def test_intervals_of_means_cover_the_truth(draw):
    random = np.random.default_rng(0)
    scores = np.array([DRAWS[draw](random, np.full(100, 30.0)) for _ in range(2000)])
    truth = 30 * 100 / 110 if draw == "wins" else 30
    _, low, high = summary.mean_interval(scores)
    assert 0.92 <= ((low <= truth) & (truth <= high)).mean() <= 0.98


@pytest.mark.long
@pytest.mark.parametrize("draw", DRAWS)
def test_intervals_of_cliffs_cover_the_truth(draw):
    random, values, covered = np.random.default_rng(1), np.array([50, 70, *range(85, 116, 3), 130, 150.0]), []
    steep = []
    for _ in range(300):
        truth = random.uniform(94, 106)
        means = 2 + 98 * special.expit((values - truth) / 4)
        found = cliffs.locate(values, DRAWS[draw](random, means[:, None] * np.ones(100)))
        covered.append(found.low <= truth <= found.high)
        steep.append(found.is_steep)
    assert 0.92 <= np.mean(covered) <= 0.98
    assert np.mean(steep) > 0.85


def test_a_step_between_two_values_is_placed_no_more_finely_and_no_fall_is_no_cliff():
    random, values = np.random.default_rng(0), np.array([40.0, 30, 20, 10])
    step = cliffs.locate(values, random.normal([[0], [0], [50], [50]], 1, (4, 100)))
    assert (step.low, step.high, step.is_resolved) == (20, 30, False)
    assert not any(cliffs.locate(values, random.exponential(9, (4, 100))) for _ in range(100))


def made_up_records(random, rates, cap):
    lives = random.exponential(60 / np.array(rates)[:, None], (len(rates), 2000))
    records = np.zeros(lives.shape, FLAPPY.episode_dtype)
    records["seconds"], records["cause"] = lives.clip(max=cap), lives < cap
    return records


def test_hazards_and_survival_are_not_bent_by_the_cap():
    values = np.array([100.0, 125, 150, 175, 200])
    rates = 2 ** ((150 - values) / 20)
    records = made_up_records(np.random.default_rng(0), rates, cap=50)
    found = hazard.Hazards(FLAPPY, values, records)
    np.testing.assert_allclose([found.rate(at).value for at in range(5)], rates, rtol=0.1)
    half, twice = (found.value_for(factor, 2, 0) for factor in (0.5, 2))
    assert (half.low < 170 < half.high, twice.low < 130 < twice.high, found.value_for(99, 2, 0)) == (
        True,
        True,
        None,
    )
    curve = hazard.survival(records["seconds"][2], records["cause"][2] == 1)
    assert hazard.length_at(0.5, curve) == pytest.approx(60 * np.log(2), rel=0.08)
    assert hazard.length_at(0.1, curve) == np.inf


def test_the_levels_share_is_what_was_put_in():
    random = np.random.default_rng(0)
    trials = [
        variance.level_share(random.normal(0, 1, (60, 1)) + random.normal(0, 2, (60, 4))) for _ in range(500)
    ]
    assert 0.92 <= np.mean([low <= 0.2 <= high for _, low, high in trials]) <= 0.98
    scores = (
        np.array([-1.0, 1.0])[:, None, None]
        + random.normal(0, 1, (3000, 1))
        + random.normal(0, 2**0.5, (2, 3000, 4))
    )
    np.testing.assert_allclose(list(vars(variance.shares(scores)).values()), [0.25, 0.25, 0.5], atol=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_sensitivity_tells_apart_what_matters_interacts_only_adds_noise_and_does_nothing(seed):
    random, points = np.random.default_rng(seed), sensitivity.design(6, 512, seed)
    up, down, left, right, _, _ = np.moveaxis(points - 0.5, -1, 0)
    luck = random.normal(0, 0.5, (512, 1, 8)).repeat(8, axis=1)
    luck[:, [5, 7]] = random.normal(0, 0.5, (512, 2, 8))  # the fifth parameter, and the block's other point
    scores = (2 * up - down + 12**0.5 * left * right)[..., None] + luck
    found = sensitivity.analyse(["up", "down", "left", "right", "stirs", "idle"], points, scores)
    told = {one.name: (one.verdict, one.direction) for one in found.influences}
    assert told == {
        "up": ("matters", 1),
        "down": ("matters", -1),
        "left": ("matters", 0),
        "right": ("matters", 0),
    } | {"stirs": ("little", 0), "idle": ("nothing", 0)}
    totals = {one.name: one.total for one in found.influences}
    np.testing.assert_allclose(
        [totals[name] for name in ("up", "down", "left", "stirs")], [4 / 6, 1 / 6, 1 / 6, 0], atol=0.08
    )
    assert found.pairs == [("left", "right")]
