"""Actions that are looked up are those that the network would give."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from balance import kinds
from balance.agents import action_table, forward, regions
from balance.agents.network import Layer, Network
from balance.kinds.builtin import compiled
from balance.players.player import load
from balance.training.lookup import AgentFinder


def random_network(random, sizes, gain):
    layers = [
        Layer("dense", *(np.float32(random.normal(0, gain * i**-0.5, shape)) for shape in ((o, i), o)), name)
        for (i, o), name in zip(
            itertools.pairwise(sizes), ["tanh"] * (len(sizes) - 2) + ["none"], strict=True
        )
    ]
    return Network(tuple(layers))


def actions_of(network, inputs):
    packed = forward.build(network, len(inputs))
    packed.inputs[: len(inputs), : network.inputs] = inputs
    forward.forward(packed, len(inputs))
    return packed.outputs[: len(inputs)].argmax(axis=1)


@given(st.integers(1, 5), st.lists(st.integers(1, 20), min_size=1, max_size=3), st.integers(0, 999))
def test_a_proven_action_holds_at_the_corners_of_its_box_and_inside(inputs, hidden, seed):
    random = np.random.default_rng(seed)
    network = random_network(random, [inputs, *hidden, random.integers(2, 5)], random.choice([1, 3]))
    centres, radii = random.normal(size=(200, inputs)), 10 ** random.uniform(-1.5, 0, inputs)
    first, second, plane = regions.choices(network, centres, radii)
    offsets = np.vstack([*itertools.product((-1, 1), repeat=inputs), random.uniform(-1, 1, (30, inputs))])
    points = centres[:, None] + offsets * radii
    found = actions_of(network, points.reshape(-1, inputs)).reshape(len(centres), -1)
    leads = plane[:, :1] + (points * plane[:, None, 1:]).sum(axis=2)
    is_claimed = (first != regions.UNPROVEN)[:, None] & ((first == second)[:, None] | (np.abs(leads) > 1))
    assert (found == np.where(leads > 0, first[:, None], second[:, None]))[is_claimed].all()


def test_a_bump_that_the_slopes_at_the_centre_do_not_show_is_not_proven_away():
    """The second action wins only between 0.5 and 1."""
    hidden = Layer("dense", np.float32([[20], [20]]), np.float32([-10, -20]), "tanh")
    network = Network((hidden, Layer("dense", np.float32([[0, 0], [1, -1]]), np.float32([1, 0]))))
    centres = np.array([[0.0], [0.75], [1.5]])
    narrow, wide = (regions.choices(network, centres, np.array([radius])) for radius in (0.05, 0.6))
    assert narrow.first.tolist() == narrow.second.tolist() == [0, 1, 0]
    assert (wide.first != wide.second).all() and (np.abs(wide.plane[:, 0]) < 1).all()


@pytest.mark.long
@pytest.mark.parametrize("player", ["perfect", "casual"])
def test_episodes_are_the_same_with_no_table_a_new_one_and_a_full_one(player, monkeypatch):
    game, seeds = kinds.load("flappy"), np.arange(96)
    (agent,) = AgentFinder(game).agents(["a2c"])
    # The last is so tall that its observations are outside the table.
    changes = {"gap": 90.0}, {"gap": 200.0}, {"screen_height": 2000.0, "gap_middle": 1700.0, "gap": 1000.0}
    cells = [{**load(player).limits, **each} for each in changes]
    action_table._table_of.cache_clear()
    new, full = (compiled.play(game, agent, cells, seeds % 3, seeds, 8000) for _ in range(2))
    assert np.count_nonzero(action_table.start(agent.network, 1).planes[:, 0]) > 300
    monkeypatch.setattr(regions, "can_prove", lambda _: False)
    assert (
        new.tobytes() == full.tobytes() == compiled.play(game, agent, cells, seeds % 3, seeds, 8000).tobytes()
    )
