"""Curves, surrogates, screening and intervals for a new run, on made-up games with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from balance.analysis import curves, screening
from balance.analysis.metrics import Metric
from balance.analysis.scales import Scale
from balance.analysis.what_if import Surrogate
from balance.game import source_lines
from balance.kinds.gym import endings
from balance.kinds.gym.survey import is_paid_less_for_more

SCORE = Metric("score", "mean score", "mean", "score")


@given(st.floats(0.1, 10), st.floats(1.1, 9), st.sampled_from([-1, 1]))
def test_a_curve_inverts_a_power_law(factor, position, power):
    curve = curves.Curve(Scale.of_range(1, 10), Scale(1e-6), power)
    for value in (1, 2, 5, 10):
        curve.add(value, factor * value**power, np.zeros(9))
    assert curve.position_of(factor * position**power) == pytest.approx(position, rel=1e-3)
    assert curve.position_of(factor * 11**power) == np.inf


def test_two_close_and_noisy_estimates_give_a_curve_no_slope_of_their_own():
    curve, noise = curves.Curve(Scale(), Scale(), 1), np.tile([-10.0, 10], 10)
    for position, estimate in ((0, 0), (49.9, 48), (50, 52), (100, 100)):
        curve.add(position, estimate, noise)
    assert curve.position_of(52) == pytest.approx(52, abs=0.1)


@pytest.mark.parametrize("agents", [1, 4])
def test_an_interval_holds_a_new_agents_run_and_is_not_wide(agents):
    random, held, widths = np.random.default_rng(0), [], []
    for _ in range(200):
        *skills, new = 30 * random.lognormal(0, 0.12, agents + 1)
        members = np.arange(400) % agents
        _, low, high = SCORE.forecast(random.exponential(np.array(skills)[members]), members)
        held.append(low < random.exponential(new, 100).mean() < high)
        widths.append(high / low)
    assert 0.9 < np.mean(held) < 0.995 and np.median(widths) < 2.3


def test_a_surrogate_covers_a_new_run_and_knows_its_own_error():
    def truth(points):
        return 20 * np.exp(3 * np.tanh(3 * points[:, 0] - 1) / 2 - points[:, 1])

    random, held, stated, real = np.random.default_rng(0), [], [], []
    for _ in range(8):
        points, new = random.random((40, 2)), random.random((50, 2))
        fit = Surrogate(points, [random.exponential(mean, 25) for mean in truth(points)], scale := Scale(1))
        runs = scale.to(random.gamma(100, truth(new) / 100))
        held.extend(np.abs(fit.levels(new) - runs) < 1.96 * fit.errors(new, is_trained=False))
        stated.extend(np.abs(scale.to(fit.left_out) - scale.to(fit.means)))
        real.extend(np.abs(fit.levels(new) - scale.to(random.gamma(25, truth(new) / 25))))
    assert 0.9 < np.mean(held) < 0.995
    assert np.median(stated) == pytest.approx(np.median(real), rel=0.2)


def test_screening_finds_the_two_that_matter_among_twelve_and_seldom_any_other():
    random, names, points, wrong = np.random.default_rng(0), list("abcdefghijkl"), screening.design(12), 0
    for _ in range(40):
        means = np.exp(points[:, 2] - 0.7 * points[:, 7] + 0.3 * points[:, 2] * points[:, 7])
        found = screening.analyse(names, points, random.exponential(means[:, None], (len(points), 20)))
        matter = {each.name: each.direction for each in found.influences if each.verdict == "matters"}
        assert (matter.pop("c"), matter.pop("h")) == (1, -1)
        wrong += bool(matter)
    assert wrong <= 4


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([(1, -1)] * 9, True),  # a race
        ([(1, 1)] * 9, False),
        ([(1, 0)] * 8 + [(1, -100)], False),  # survival, with a penalty for dying
        ([(0, -0.1)] * 9 + [(1, 0.9), (0, -0.1)], False),  # coins, with a penalty for time
        ([(0, -0.1)] * 9 + [(1, -0.1), (0, -0.1)], False),  # a count that the reward ignores
        ([(0, 0)] * 9 + [(1, -5), (0, 0)], True),  # faults
    ],
)
def test_a_score_is_lower_is_better_only_if_its_rise_is_penalised(steps, expected):
    assert is_paid_less_for_more([np.array(steps, float)] * 6) is expected


@pytest.mark.parametrize(
    ("before", "last", "expected"),
    [
        ({}, {"level": "cave", "death_cause": "lava"}, "lava"),
        ({"armed": True, "fell": False}, {"armed": True, "fell": np.True_, "done": True}, "fell"),
        ({"level": "cave", "state": "ok"}, {"level": "cave", "state": "drowned"}, "drowned"),
        ({"level": "cave"}, {"level": "cave", "score": 3, "TimeLimit.truncated": True}, ""),
    ],
)
def test_a_cause_is_read_from_info(before, last, expected):
    assert endings.cause(*map(endings.words_and_flags, (last, before))) == expected


def test_a_value_is_found_however_it_is_written(tmp_path):
    text = (
        'é, gap = 1, 90\nclass A:\n  def f(s, x, gap=90, *, n=90): s.gap: int = 90\nd = {"gap": 90}\ngap = 91'
    )
    found = source_lines.in_python(tmp_path / "a.py", text, "gap", 90)
    assert sorted((line.number, line.with_value("5")) for line in found) == [
        (1, "é, gap = 1, 5"),
        (3, "def f(s, x, gap=5, *, n=90): s.gap: int = 90"),
        (3, "def f(s, x, gap=90, *, n=90): s.gap: int = 5"),
        (4, 'd = {"gap": 5}'),
    ]
