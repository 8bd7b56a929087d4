"""The transfer study and its measures."""

import json
from pathlib import Path

import numpy as np
import pytest

import balance
from balance.analysis import transfer
from balance.studies.sweep.request import SweepRequest
from balance.studies.sweep.sweep import sweep


def test_the_transfer_measures_match_a_case_worked_out_on_paper():
    #                      level 1    2    3
    performance = np.array([[0.9, 0.2, 0.1], [0.6, 0.8, 0.4], [0.3, 0.9, 0.6]])  # after 1, 2 and 3
    np.testing.assert_allclose(transfer.overall(performance), [0.4, 0.6, 0.6])
    np.testing.assert_allclose(transfer.forgetting(performance), [0.6, -0.1, 0])
    curves, fresh = np.array([[0.5, 1], [0, 0.2], [1, 1]]), np.array([[0.25, 0.75], [0.2, 0.6], [1, 1]])
    np.testing.assert_allclose(transfer.forward_transfer(curves, fresh), [0.5, -0.5, np.nan])
    holds = np.array([[1, 0], [1, 1], [0, 1], [0, 1]])
    np.testing.assert_allclose(transfer.by_group(np.array([1, 0.5, 0, 0.4]), holds), [0.75, 0.3])


@pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
def test_a_transfer_study_reports_what_sweeps_of_its_checkpoints_give(open_page, monkeypatch):
    monkeypatch.setattr("balance.studies.level_maps.hardest", lambda *_: [])  # only the wins are compared
    order = [["first-steps", "lone-walker"], ["hollow"]]
    spec = f'kind = "transfer"\ngame = "platformer"\nordering = {json.dumps(order)}\n'
    Path("t.toml").write_text(spec + "steps = 16384\npoints = 2\nepisodes = 10\n")
    found = balance.study("t.toml", workers=1, out="t")
    through, fresh = sorted(Path("t/agents").glob("*/checkpoints"), key=lambda one: -len(list(one.iterdir())))

    def won(agents, level):
        options = {"episodes": 10, "workers": 1}
        result = sweep(SweepRequest.of(game="platformer", params={"level": level}, agents=agents, **options))
        return result["won"].mean(["player", "level", "episode"]).values

    first, second = (won(through, level) for level in order)
    np.testing.assert_allclose(found["performance"], [first[1::2], second[1::2]])
    np.testing.assert_allclose(found["forgetting"], [first[1] - first[3], 0])
    reference = won(fresh, order[1]).mean()
    assert reference < 1
    assert found["forward_transfer"][1] == pytest.approx((second[2:].mean() - reference) / (1 - reference))
    np.testing.assert_allclose(found["patterns"]["valley"], second[1::2])
    assert open_page(found["report"]).locator(".chart svg").count() == 3
