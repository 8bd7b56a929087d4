"""The platformer's reach, and the measures of the transfer study."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import balance
from balance import kinds
from balance.agents.agent import baseline
from balance.analysis import transfer
from balance.kinds.builtin import compiled
from balance.training import lookup

GAME = kinds.load("platformer")
GAP_TILES, HERO_WIDTH = 4, 0.7


def reach(jump_strength, run_speed, gravity, coyote_time):
    """The hero's width, and a stride for each frame from its last on the ground to its first below it."""
    jump, pull, grace = jump_strength / 30, gravity / 900, int(coyote_time * 30 / 1000)
    sunk = pull * grace * (grace + 1) / 2
    # After n frames it is sunk - n jump + pull n (n + 1) / 2 below the ground.
    rise = jump - pull / 2
    frames = math.floor((rise + math.sqrt(rise**2 - 2 * pull * sunk)) / pull)
    return HERO_WIDTH + run_speed / 30 * (grace + frames + 1)


def cleared(agent, width, **values):
    seeds = np.arange(150)
    cell = {"level": "gap", "gap_scale": width / GAP_TILES, **values}
    return compiled.play(GAME, agent, [cell], 0 * seeds, seeds, 250)["score"].mean()


@settings(max_examples=5)
@given(st.floats(13, 19), st.floats(4, 8), st.sampled_from([0.0, 50.0, 100.0, 170.0]))
def test_success_ends_exactly_at_the_jumps_reach(jump_strength, run_speed, coyote_time):
    values = {"jump_strength": jump_strength + 0.001, "run_speed": run_speed, "coyote_time": coyote_time}
    furthest, stride = reach(gravity=42, **values), run_speed / 30
    # Where within a stride of the edge the last frame falls is the seed's luck.
    assert cleared(baseline("scripted"), furthest - 1.01 * stride, **values) == 1
    assert 0 < cleared(baseline("scripted"), furthest - 0.1 * stride, **values) < 0.3
    for agent in (baseline("scripted"), *lookup.AgentFinder(GAME, sampled=True).agents(["ppo"])):
        assert cleared(agent, furthest + 1e-6, **values) == 0


def test_the_scripted_player_clears_every_scene():
    seeds = np.arange(500)
    assert compiled.play(GAME, baseline("scripted"), [{"level": "all"}], 0 * seeds, seeds, 3600)[
        "score"
    ].all()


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
def test_a_transfer_study_reports_what_sweeps_of_its_checkpoints_give(open_page):
    order = [["first-steps", "lone-walker"], ["hollow"]]
    spec = f'kind = "transfer"\ngame = "platformer"\nordering = {json.dumps(order)}\n'
    Path("t.toml").write_text(spec + "steps = 16384\npoints = 2\nepisodes = 10\n")
    found = balance.study("t.toml", workers=1, out="t")
    through, fresh = sorted(Path("t/agents").glob("*/checkpoints"), key=lambda one: -len(list(one.iterdir())))

    def won(agents, level):
        result = balance.sweep("platformer", {"level": level}, agents=agents, episodes=10, workers=1)
        return result["won"].mean(["player", "level", "episode"]).values

    first, second = (won(through, level) for level in order)
    np.testing.assert_allclose(found["performance"], [first[1::2], second[1::2]])
    np.testing.assert_allclose(found["forgetting"], [first[1] - first[3], 0])
    reference = won(fresh, order[1]).mean()
    assert reference < 1
    assert found["forward_transfer"][1] == pytest.approx((second[2:].mean() - reference) / (1 - reference))
    np.testing.assert_allclose(found["patterns"]["valley"], second[1::2])
    assert open_page(found["report"]).locator(".chart svg").count() == 3
