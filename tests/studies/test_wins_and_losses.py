"""A user's game whose score is a win or a loss, through the commands."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import balance
from balance import results
from balance.analysis import summary


@pytest.mark.long
def test_a_sweep_gives_exact_intervals_and_trusts_an_agent_that_wins_under_half(cli, toys):
    game = ["--game", f"{toys}/coin.py:Coin", "--agent", f"{toys}/bot.py:act", "--workers", 1]
    outcome = cli("sweep", *game, "--param", "chance", "0,0.1,0.9,1", "--episodes", 12, "--json")
    found = json.loads(outcome.out)
    assert found["warnings"] == []
    exact = [stats.binomtest(round(12 * cell["mean"]), 12).proportion_ci() for cell in found["cells"]]
    np.testing.assert_allclose([(cell["low"], cell["high"]) for cell in found["cells"]], exact, atol=1e-9)
    assert "0.74 to 1" in balance.report(found["result"]).read_text(encoding="utf-8")

    old, new = (results.load(Path(found["result"])) for _ in range(2))
    new["score"][:] = 1 - new["score"]
    for seeds in (old["seed"].values, old["seed"].values + 100):
        cells = balance.diff(old, new.assign_coords(seed=("episode", seeds)))["cells"]
        assert all(-1 <= cell["low"] < cell["high"] <= 1 for cell in cells)
        assert (cells[0]["change"], cells[0]["high"], cells[0]["changed"]) == (1, 1, True)


@pytest.mark.long
def test_one_won_game_played_many_times_gets_no_interval(toy, toys):
    Path("same.py").write_text(
        (toys / "coin.py").read_text().replace("reset(seed=seed)", "reset(seed=0)"), encoding="utf-8"
    )
    result, warnings = toy("same.py:Coin", {"chance": [0, 1]})
    assert any("Every seed gives the same episode" in warning for warning in warnings)
    assert summary.summarise(result.expand_dims(["agent", "player"]))["low"].isnull().all()
