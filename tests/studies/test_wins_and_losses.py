"""A user's game whose score is a win or a loss, through the commands."""

import json

import numpy as np
import pytest
from scipy import stats

import balance


@pytest.mark.long
def test_a_sweep_gives_exact_intervals_and_trusts_an_agent_that_wins_under_half(cli, toys):
    game = ["--game", f"{toys}/coin.py:Coin", "--agent", f"{toys}/bot.py:act", "--workers", 1]
    outcome = cli("sweep", *game, "--param", "chance", "0,0.1,0.9,1", "--episodes", 12, "--json")
    found = json.loads(outcome.out)
    assert found["warnings"] == []
    exact = [stats.binomtest(round(12 * cell["mean"]), 12).proportion_ci() for cell in found["cells"]]
    np.testing.assert_allclose([(cell["low"], cell["high"]) for cell in found["cells"]], exact, atol=1e-9)
    assert "0.74 to 1" in balance.report(found["result"]).read_text(encoding="utf-8")
