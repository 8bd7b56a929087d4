"""The statistics of pass rates, on made-up levels whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from balance.analysis import left_out, population, regression, spikes
from balance.analysis.population import Levels, Model, Population


def made_up(count, seed, signal=1.0, packs=0.0, attempts=80):
    random = np.random.default_rng(seed)
    difficulty, pack = random.normal(4, 1, count), random.integers(6, size=count)
    by_grade = special.expit(np.arange(9) - difficulty[:, None])
    simulated = population.angle(by_grade @ Population(3.5, 1.5).shares(9))
    angles = 0.7 + signal * (simulated - 0.7) + packs * (pack - 2.5) + random.normal(0, 0.05, count)
    measures = pd.DataFrame({"static.size": random.normal(size=count)})
    groups = pack.astype(str) if packs else np.full(count, "")
    return Levels(
        groups,
        by_grade,
        measures,
        np.full(count, attempts),
        random.binomial(attempts, population.rate(angles)),
    )


def unplayed(levels):
    return Levels(levels.groups, levels.by_grade, levels.measures, 0 * levels.attempts, 0 * levels.wins)


def test_the_population_that_made_the_data_is_found():
    assert population.fit(made_up(300, 0)) == pytest.approx((3.5, 1.5), abs=0.15)


@pytest.mark.parametrize(("known", "packs"), [(8, 0), (60, 0), (60, 0.06)])
def test_intervals_hold_new_levels_about_95_times_in_100(known, packs):
    held = []
    for seed in range(12):
        levels = made_up(known + 60, seed, packs=packs)
        old, new = levels[np.arange(known)], levels[np.arange(known, known + 60)]
        _, low, high = population.with_interval(Model(old, population.fit(old)).predict(unplayed(new)), 80)
        held += ((low <= new.rates) & (new.rates <= high)).tolist()
    assert 0.92 < np.mean(held) < 0.995


@pytest.mark.long
def test_left_out_levels_tell_a_real_fit_from_none():
    """One draw of 12 levels is mostly sampling error, so the bounds are on 20 draws."""
    real, none = ([left_out.validate(made_up(12, seed, signal)) for seed in range(20)] for signal in (1, 0))
    by_chance = stats.binom.ppf(0.99, 20, 0.05)  # `beats_mean` is a test at 5%
    assert sum(each.beats_mean for each in none) <= by_chance < 10 < sum(each.beats_mean for each in real)
    fit, static = (
        np.mean([each.methods[name]["error"] for each in real]) for name in (left_out.FIT, left_out.STATIC)
    )
    assert fit < 0.6 * static
    floor = np.mean([each.noise_floor for each in none])
    assert floor == pytest.approx(np.sqrt(2 / np.pi * 0.415 * 0.585 / 80), rel=0.05)


def test_a_levels_own_result_plays_no_part_in_its_left_out_prediction():
    levels = made_up(6, 2)
    before = left_out.validate(levels).rates[0]
    levels.wins[0] = 80 - levels.wins[0]
    assert (left_out.validate(levels).rates[0] == before).tolist() == [True] + [False] * 5


def test_the_regression_is_a_gaussian_process_with_the_same_priors(monkeypatch):
    for name, value in {
        "_ROW_SPREADS": [0.1],
        "_GROUP_SPREADS": [0.2],
        "_REFITS": 0,
        "_TAILS": np.ones((1, 2)),
    }.items():
        monkeypatch.setattr(regression, name, value)
    random, spreads = np.random.default_rng(0), np.array([1.0, 0.5])
    features, groups, targets = random.normal(size=(12, 2)), np.arange(12) % 3, random.normal(size=9)
    groups[-1] = -1
    fit = regression.Regression(features[:9], spreads, groups[:9], targets, np.full(9, 0.02))
    found = fit.predict(features[9:], groups[9:], np.zeros(3), np.full(3, np.inf))
    kernel = features * spreads**2 @ features.T + 0.04 * (groups[:, None] == groups) + 0.01 * np.eye(12)
    gain = kernel[9:, :9] @ np.linalg.inv(kernel[:9, :9] + 0.02 * np.eye(9))
    assert found.means[0] == pytest.approx(gain @ targets)
    assert found.variances[0] == pytest.approx(np.diag(kernel[9:, 9:] - gain @ kernel[:9, 9:]))


def test_many_attempts_at_a_level_outweigh_the_model():
    levels = made_up(30, 3, attempts=5000)
    levels.wins[0] = 4900
    assert population.with_interval(Model(levels, population.fit(levels)).predict(levels), 5000)[
        0
    ] == pytest.approx(levels.rates, abs=0.01)


@given(st.floats(-0.3, 0.3), st.integers(3, 12), st.data())
def test_a_steady_slope_has_no_spike_and_a_dip_is_one_unless_in_doubt(slope, count, data):
    angles = slope * np.arange(count)
    assert not spikes.find(angles, angles).any()
    angles[at := data.draw(st.integers(1, count - 2))] -= 0.2 + 2 * abs(slope)
    assert np.flatnonzero(spikes.find(angles, angles)).tolist() == [at]
    assert not spikes.find(angles, angles + 2).any()
