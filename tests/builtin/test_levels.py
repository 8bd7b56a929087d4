"""Level files, sweeps over levels, and what their reports say."""

import json
import pickle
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
CLEAN = "patterns: Gap, Enemy\n######\n#1.c.#\n#f#se#\n######\n"
pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


def read(text, game=CHIPS, name="a level é.txt"):
    Path(name).write_bytes(text.encode())
    (level,) = game.level.check(name).each
    return level.rows, level.patterns


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.upper(),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace(".", " "),
        CLEAN.replace(",", ";").strip(),
        CLEAN.replace("\n", "\n    "),
        "; my first\nTitle: The vault\nformat-version: 1\n" + CLEAN + "// the end",
    ],
)
def test_a_level_reads_alike_however_it_was_saved(saved):
    assert read(saved) == (("######", "#1.c.#", "#f#se#", "######"), ("gap", "enemy"))


@pytest.mark.parametrize(
    ("game", "text", "message"),
    [
        (CHIPS, CLEAN.replace("f#", "f?"), "line 4, column 3: '?' is not a tile"),
        (CHIPS, CLEAN.replace("c.#", "c#"), "line 3, column 6: this row has 5 tiles"),
        (CHIPS, CLEAN.replace("c.#", "c1#"), "line 3, column 5: one player (1) too many"),
        (CHIPS, CLEAN.replace("se#", "s.#"), "line 2, column 1: the level that starts here has no exit"),
        (CHIPS, "My level\n" + CLEAN, "line 1, column 1: 'm' is not a tile"),
        (CHIPS, "paterns: gap\n1e", "line 1, column 1: Unknown heading 'paterns'. Did you mean 'patterns'"),
        (CHIPS, "1e" + "." * 40, "line 1, column 33: a level may have 32 columns"),
        (CHIPS, "1e\n" + "..\n" * 40, "line 33, column 1: a level may have 32 rows"),
        (CHIPS, "1e" + "c" * 17, "line 1, column 19: one chip (c) too many"),
        (CHIPS, "format_version: 2\n1e", "Upgrade balance"),
        (CHIPS, "\n; nothing\n", "has no level in it"),
        (PLATFORMER, "g..s\n####", "line 1, column 1: the goal must be right of the start"),
    ],
)
def test_a_malformed_level_is_refused_with_its_line_and_column(refused, game, text, message):
    Path("bad.txt").write_text(text)
    assert message in refused("sweep", "--game", game.name, "--param", "level", "bad.txt")


def test_a_folder_sweeps_in_natural_order_and_travels_with_its_content():
    Path("mine").mkdir()
    for number in (10, 2):
        Path(f"mine/level{number}.txt").write_text("1" + "." * number + "e")
    result = balance.sweep("chips", {"level": "mine"}, agents="scripted", episodes=2, workers=1)
    assert result["level"].values.tolist() == ["mine/level2.txt", "mine/level10.txt"]
    assert result["steps"].isel(episode=0).values.ravel().tolist() == [3, 11]
    packed = pickle.dumps(CHIPS.level.check("mine/level2.txt"))
    Path("mine/level2.txt").write_text("1e")
    assert pickle.loads(packed).each[0].rows == ("1..e",)
    again = balance.sweep("chips", {"level": "mine"}, agents="scripted", episodes=2, workers=1)
    assert again["steps"].isel(episode=0).values.ravel().tolist() == [1, 11]
    assert again.attrs["reused_episodes"] == 2


def test_a_set_group_plays_its_levels_by_turns_and_a_spec_finds_them_beside_it():
    Path("my gamé/levels").mkdir(parents=True)
    for number in (1, 2, 3):
        Path(f"my gamé/levels/{number}.txt").write_text("1" + "." * number + "e")
    spec = 'game = "chips"\nagents = "scripted"\nparams.step_limit = [50]\nset.level = "./levels"\n'
    Path("my gamé/s.toml").write_text(spec, encoding="utf-8")
    for path in ("compiled", "general"):
        result = balance.sweep(spec="my gamé/s.toml", episodes=5, workers=1, path=path)
        assert result["steps"].values.ravel().tolist() == [2, 3, 4, 2, 3]


def test_the_platformer_has_forty_training_scenes_and_every_pattern_of_the_paper():
    found = balance.levels("platformer", out="scenes.csv")
    assert sum(level["group"] == "training" for level in found) >= 40
    assert len({pattern for level in found for pattern in level["patterns"]}) == 28
    dealt = balance.curriculum("scenes.csv", 5)
    assert (dealt["scenes"], dealt["patterns"]) == (len(found), 28)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("scenes"))
        options = {"players": ["perfect", "novice"], "episodes": 20, "workers": 1}
        return balance.sweep("platformer", {"level": "all"}, out=folder / "scenes.nc", **options)


def test_the_platformers_agent_clears_nine_in_ten_of_its_training_scenes(scenes):
    success = levels.success(scenes)["ppo (perfect)"]
    assert (success[scenes["level_group"].values == "training"] > 0.5).mean() >= 0.9
    assert any("on the 10 of held-out" in finding.text for finding in findings.describe(scenes))


def test_success_by_pattern_is_the_mean_over_the_scenes_that_hold_it(scenes):
    holders = [
        level.name for level in PLATFORMER.levels_in({"level": "all"}) if "pillar gap" in level.patterns
    ]
    expected = scenes["score"].sel(player="novice", level=holders).mean().item()
    table = levels.by_pattern(scenes, levels.success(scenes))
    assert table.loc["pillar gap", "ppo (novice)"] == pytest.approx(expected)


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
    people, unknown = levels.playtested([Path("p.csv")], "platformer", ["ferry", "gap", "lift"])
    np.testing.assert_array_equal(people, [1, 0.25, np.nan])
    assert unknown == []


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


def test_a_map_counts_every_step_and_follows_the_walk():
    result = balance.sweep("chips", {"level": "corridor"}, agents="scripted", episodes=3, workers=1)
    (drawn,) = json.loads(result.attrs["maps"])
    assert sum(count for *_, count in drawn["visits"]) == (result["steps"] + 1).sum()
    assert drawn["paths"]["a win"][0] == [1.5, 1.5]
    assert len(drawn["paths"]["a win"]) == len(drawn["paths"]["the shortest solution"]) == 15


def test_the_interval_of_a_rank_correlation_covers_the_truth():
    random, truth = np.random.default_rng(0), 6 / np.pi * np.arcsin(0.3)
    pairs = random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (1500, 20))
    found = [agreement.rank_correlation(*one.T) for one in pairs]
    assert 0.92 <= np.mean([one.low <= truth <= one.high for one in found]) <= 0.98
    assert agreement.rank_correlation(np.ones(9), np.arange(9.0)) is None
