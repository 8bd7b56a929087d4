from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import balance


def test_the_thesis_study_sets_the_shipped_agents_beside_the_published(root, open_page):
    text = (root / "studies" / "thesis.toml").read_text(encoding="utf-8")
    Path("small.toml").write_text(
        text.replace("episodes = 100", "episodes = 4\nmax_steps = 2000"), encoding="utf-8"
    )
    outcome = balance.study("small.toml", shipped=True, workers=1, out="out")
    scores = pd.DataFrame(outcome["scores"]).set_index(["game", "algorithm", "preset"])
    snake = xr.load_dataset("out/snake.nc")["score"].sel(agent="trpo", acceleration=1.0)
    assert scores.loc["snake", "trpo", "hard"][["mean", "published"]].tolist() == [snake.mean().item(), 54.4]
    assert scores.loc["flappy", "human", "easy"]["published"] == 194.3
    assert len(scores) == 3 * 7 * 3
    page = open_page(outcome["report"])
    assert page.locator(".chart svg").count() == 4
    assert "may be the luck of training" in page.inner_text(".finding")


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
def test_a_study_trains_each_seed_once(cli):
    Path("quick.toml").write_text("envs = 8\nchecks = 1\ncheck_episodes = 1\n[sb3]\nn_steps = 16\n")
    Path("s.toml").write_text(
        'games = ["snake"]\nsettings = "quick.toml"\nsteps = 256\nepisodes = 3\n'
        "max_steps = 50\n[seeds]\nppo = [0, 1]\na2c = [4]"
    )
    outcome = balance.study("s.toml", workers=1)
    assert {row["algorithm"]: row["training_seeds"] for row in outcome["ranking"]} == {"ppo": 2, "a2c": 1}
    assert outcome["cost"][0]["training_steps"] == 3 * 256
    assert cli("study", "s.toml", "--workers", 1).err.count("already trained") == 3
