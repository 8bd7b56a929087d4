"""`diff` finds what a patch changed, and little else."""

import json

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import balance
from balance.analysis import changes, intervals

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


def sweep(out=None, gaps="110,130,150", **options):
    return balance.sweep("flappy", {"gap": gaps}, **{"players": "novice", "workers": 1, "out": out} | options)


@given(st.integers(0, 999), st.sampled_from([0.95, 0.999]))
def test_its_paired_ranges_are_scipys(seed, confidence):
    old, new = np.random.default_rng(seed).normal([[3], [4]], 1, (2, 25))
    _, *ends = intervals.of_change(old, new, confidence, paired=True)
    assert ends == pytest.approx(stats.ttest_rel(new, old).confidence_interval(confidence))


def test_a_small_patch_is_found_and_said(cli, open_page):
    sweep("old.nc", episodes=500)
    sweep("new.nc", episodes=500, set={"flap_speed": 7.5})
    outcome = cli("diff", "old.nc", "new.nc", "--out", "d.html")
    assert (outcome.code, "ppo (novice): harder in" in outcome.out) == (1, True)
    assert "paired by seed. Between them, flap_speed went from 7 to 7.5" in outcome.out
    assert open_page("d.html").locator(".chart svg").count() == 1
    same = cli("diff", "old.nc", "old.nc", "--json")
    assert (same.code, json.loads(same.out)["findings"]) == (
        0,
        ["ppo (novice): no change: every episode played out the same."],
    )


@pytest.mark.long
def test_an_unchanged_game_on_fresh_seeds_seldom_raises_an_alarm():
    many = sweep(gaps="90:125:5", episodes=4000)
    parts = [many.isel(episode=slice(at, None, 200)) for at in range(200)]
    found = [changes.compare(*parts[at : at + 2]) for at in range(0, 200, 2)]
    for cells in (one.cells[one.cells.verdict == "no change found"] for one in found):
        assert not ((cells.low > 0) | (cells.high < 0) | (cells.ease_low > 0) | (cells.ease_high < 0)).any()
    assert not any(one.paired for one in found)
    assert stats.binomtest(sum(one.changed for one in found), 100, 0.05, "greater").pvalue > 0.1


@pytest.mark.long
def test_a_shift_too_slight_for_any_cell_shows_in_all_together():
    old = sweep(gaps="60:99:1", episodes=30)
    random = np.random.default_rng(0)
    old["score"][:] = random.normal(9, 1, old["score"].shape)
    new = old.assign(score=old["score"].copy(data=random.normal(8.8, 1, old["score"].shape)))
    found = balance.diff(old, new)
    assert (found["changed"], any(cell["changed"] for cell in found["cells"])) == (True, False)
    assert "harder over all cells together" in found["findings"][0]


@pytest.mark.long
def test_at_the_cap_only_the_score_is_compared_and_crashes_always_are():
    options = {"players": "perfect", "gaps": "200", "episodes": 12, "max_steps": 900}
    old = sweep(**options)
    found = balance.diff(old, sweep(set={"pipe_spacing": 330}, **options))
    assert found["changed"] and found["cannot_tell"]["command"].endswith("--player casual")
    broken = old.assign(
        score=xr.full_like(old["score"], np.nan), failed=xr.ones_like(old["failed"]), capped=~old["capped"]
    )
    assert "crash or hang went from 0% to 100%" in balance.diff(old, broken)["findings"][0]


@pytest.mark.long
def test_results_that_differ_in_more_than_the_game_are_flagged_or_refused():
    old = sweep(episodes=10)
    warnings = balance.diff(old, sweep(gaps="130,170", episodes=10, agents="a2c"))["warnings"]
    assert ("Only the 1 cells" in warnings[0], "agent ppo is not the same" in warnings[1]) == (True, True)
    for options, message in (
        ({"gaps": "99"}, "no gap in common"),
        ({"max_steps": 99}, "different step caps"),
    ):
        with pytest.raises(balance.InputError, match=message):
            balance.diff(old, sweep(episodes=10, **options))
