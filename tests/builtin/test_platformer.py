"""The platformer's reach and scenes."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from balance import kinds
from balance.agents.agent import baseline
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


@pytest.mark.long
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
