import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from balance.analysis import profiles, summary
from balance.analysis.comparison import overall_interval
from balance.reports import findings, words


def read(means, noise=1.0, episodes=60, capped=False, seed=0, name="size", values=None, **marks):
    """The finding on a profile with these true means at 110, 120, 130..."""
    random = np.random.default_rng(seed)
    scores = np.array(means, float)[:, None] + noise * random.normal(size=(len(means), episodes))
    dims = ("agent", "player", name, "episode")
    result = xr.Dataset(
        {
            "score": (dims, scores[None, None], {"units": "coins", "only_rises": 1}),
            "steps": (dims, np.full((1, 1, *scores.shape), 50)),
            "failed": (dims, np.zeros((1, 1, *scores.shape), bool)),
            "capped": (dims, np.full((1, 1, *scores.shape), capped)),
        },
        {
            "agent": ["bot"],
            "player": ["perfect"],
            name: (name, values or 100 + 10 * np.arange(1, len(means) + 1), marks),
        },
        {"doubts": "[]", "max_steps": 50, "command": "balance sweep --game coins"},
    )
    (finding,) = findings.describe(result)
    return finding


def test_the_interval_is_students():
    scores = np.random.default_rng(0).exponential(size=25)
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert summary.mean_interval(scores) == pytest.approx((scores.mean(), expected.low, expected.high))
    assert np.isnan(summary.mean_interval(scores[:1])[1])


def test_between_two_values_the_test_is_the_paired_t_test():
    scores = np.random.default_rng(1).normal([[0], [0.4]], size=(2, 20))
    assert profiles.p_value_of_no_effect(scores) == pytest.approx(stats.ttest_rel(*scores).pvalue)


@pytest.mark.parametrize(
    ("means", "kind", "edges"),
    [
        ([0, 0, 100, 100], "collapse", ((30, 20),)),
        ([100, 95, 3, 0], "collapse", ((20, 30),)),
        ([0, 100, 100, 0], "collapse", ((20, 10), (30, 40))),
        ([-10, -10, 9, 10], "collapse", ((30, 20),)),
        ([0, 20, 40, 60, 80, 100], "slope", ((40, 30),)),
        ([100, 100, 75, 75], "slope", ((20, 30),)),
        ([100, 100.7, 101.4], "flat", ()),
        ([-1900, -1900, -2000], "slope", ((20, 30),)),
        ([100, 100, 100], "flat", ()),
    ],
)
def test_the_shape_of_a_profile_is_named(means, kind, edges):
    finding = read(means)
    assert (finding.kind, finding.edges) == (kind, tuple((100 + good, 100 + bad) for good, bad in edges))


def test_a_coarse_grid_shows_no_collapse():
    assert read([10, 30, 90], values=[2, 6, 18]).kind == read([10, 11, 90], values=[2, 6, 18]).kind == "slope"
    assert read([10, 11, 90], values=[2, 16, 18]).kind == "collapse"


def test_a_dip_is_not_passed_off_as_a_cliff():
    assert "It recovers to" in read([100, 0, 95, 95]).text


def test_a_fall_on_the_easy_side_is_blamed_on_the_agent():
    assert "agent's limit" in read([0, 100, 100, 0], easy=140, normal=120, hard=110).text
    assert "agent's limit" not in read([0, 100, 100, 100], easy=140, normal=120, hard=110).text


@pytest.mark.parametrize("name", ["size", "step_limit"])
def test_a_fall_on_both_sides_is_doubted_whatever_the_parameter_is_called(name):
    assert "A fall on both sides" in read([0, 100, 100, 0], name=name).text
    assert "A fall on both sides" not in read([0, 100, 100, 0], name=name, easy=140, normal=120).text


@pytest.mark.long
def test_the_terminals_tables_and_sentences_load_no_chart_library():
    code = "import sys; from balance.reports import comparison, findings, table; "
    code += "sys.exit('altair' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_profile_at_the_cap_claims_nothing():
    assert read([50, 50], noise=0, capped=True).text.startswith("bot: cannot tell. Every episode reached")


def test_one_episode_claims_nothing():
    assert read([0, 100], episodes=1).kind == "unclear"


@pytest.mark.long
def test_noise_is_rarely_called_an_effect():
    kinds = [read([1] * 6, noise=3, episodes=20, seed=seed).kind for seed in range(300)]
    assert sum(kind in ("collapse", "slope") for kind in kinds) <= 8


@pytest.mark.long
def test_ranking_intervals_cover_the_luck_of_training_and_of_episodes():
    random, covered, by_episodes_alone = np.random.default_rng(0), 0, 0
    for _ in range(1000):
        games = [
            random.normal(size=(3, 1)) * spread + random.normal(size=50) + random.normal(size=(3, 50))
            for spread in (0.3, 0.6, 1.0)
        ]
        _, low, high = overall_interval(games)
        covered += low <= 0 <= high
        _, low, high = overall_interval([scores.mean(axis=0, keepdims=True) for scores in games])
        by_episodes_alone += low <= 0 <= high
    assert 920 <= covered <= 980
    assert by_episodes_alone < 700


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0%"), (0.001, "<1%"), (0.5, "50%"), (0.999, ">99%"), (1, "100%")]
)
def test_a_share_is_never_rounded_to_none_or_all(share, text):
    assert words.share_text(share) == text
