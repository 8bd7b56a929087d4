"""What a sweep over levels shows, alone and beside a playtest."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import balance
from balance import kinds
from balance.analysis import agreement, levels
from balance.reports import findings

CHIPS, PLATFORMER = kinds.load("chips"), kinds.load("platformer")
pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("scenes"))
        options = {"players": ["perfect", "novice"], "episodes": 20, "workers": 1}
        return balance.sweep("platformer", {"level": "all"}, out=folder / "scenes.nc", **options)


@pytest.mark.long
def test_the_platformers_agent_clears_nine_in_ten_of_its_training_scenes(scenes):
    success = levels.success(scenes)["ppo (perfect)"]
    assert (success[scenes["level_group"].values == "training"] > 0.5).mean() >= 0.9
    assert any("on the 10 of held-out" in finding.text for finding in findings.describe(scenes))


@pytest.mark.long
def test_success_by_pattern_is_the_mean_over_the_scenes_that_hold_it(scenes):
    holders = [
        level.name for level in PLATFORMER.levels_in({"level": "all"}) if "pillar gap" in level.patterns
    ]
    expected = scenes["score"].sel(player="novice", level=holders).mean().item()
    table = levels.by_pattern(scenes, levels.success(scenes))
    assert table.loc["pillar gap", "ppo (novice)"] == pytest.approx(expected)


@pytest.mark.long
def test_pacing_from_a_result_puts_the_easiest_first(scenes):
    success = levels.success(scenes).mean(axis=1)
    first, second = balance.curriculum(scenes.encoding["source"], 2, "pacing")["levels"]
    assert success[first].min() >= success[second].max()


@pytest.mark.parametrize(
    "sheet",
    [
        "level,success\ngap,0.25\nferry,1\n",
        "Playtest\n\nScene;Success (%)\nGAP;25\nFerry;100,0\n",
        "scene,clears,attempts\ngap,1,3\ngap,0,1\nferry,7,7\nTotal,8,11\n",
        "level\tcleared\ngap\tyes\ngap\tno\ngap\tNo\ngap\tno\nferry\tx\n",
        "level,success,attempts\ngap,25%,8\nferry,2,2\n",
        "game,score,cause,level\nplatformer,1,cleared,ferry\nplatformer,0,quit,ferry\n,0.25,,gap\n",
    ],
)
def test_a_playtest_of_levels_reads_alike_however_it_is_laid_out(sheet):
    Path("p.csv").write_text(sheet)
    people, caveats = levels.playtested([Path("p.csv")], ["platformer"], ["ferry", "gap", "lift"])
    np.testing.assert_array_equal(people, [1, 0.25, np.nan])
    assert [caveat.kind for caveat in caveats] == ["total_rows"] * ("Total" in sheet) + [
        "unfinished_rows"
    ] * ("quit" in sheet)


@pytest.mark.long
def test_a_count_without_its_attempts_is_refused(refused, scenes):
    Path("p.csv").write_text("level,clears\ngap,7\n")
    assert "line 2: clears '7'" in refused("report", scenes.encoding["source"], "--playtest", "p.csv")


def test_the_report_ranks_a_playtest_and_draws_the_levels(scenes, open_page):
    simulated = levels.success(scenes)["ppo (novice)"]
    typed = (simulated * 0.8 + np.random.default_rng(0).uniform(0, 0.2, len(simulated))).round(2)
    pd.concat([typed, pd.Series({"</script><b>": 1})]).rename("success").to_csv("p.csv", index_label="level")
    page = open_page(balance.report(scenes, playtests="p.csv", out="r.html"), width=380)
    text = page.inner_text("main")
    assert f"rank correlation is {stats.spearmanr(simulated, typed).statistic:.2f}" in text
    assert "not in the sweep: </script><b>" in text
    assert page.locator(".chart svg").count() == 3 + len(json.loads(scenes.attrs["maps"])) == 9


@pytest.mark.long
def test_a_map_counts_every_step_and_follows_the_walk():
    result = balance.sweep("chips", {"level": "corridor"}, agents="scripted", episodes=3, workers=1)
    (drawn,) = json.loads(result.attrs["maps"])
    assert sum(count for *_, count in drawn["visits"]) == (result["steps"] + 1).sum()
    assert drawn["paths"]["a win"][0] == [1.5, 1.5]
    assert len(drawn["paths"]["a win"]) == len(drawn["paths"]["the shortest solution"]) == 15


@pytest.mark.long
def test_the_interval_of_a_rank_correlation_covers_the_truth():
    random, truth = np.random.default_rng(0), 6 / np.pi * np.arcsin(0.3)
    pairs = random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (1500, 20))
    found = [agreement.rank_correlation(*one.T) for one in pairs]
    assert 0.92 <= np.mean([one.low <= truth <= one.high for one in found]) <= 0.98
    assert agreement.rank_correlation(np.ones(9), np.arange(9.0)) is None
