"""The forward pass against NumPy."""

from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from balance.agents import forward
from balance.agents.network import Layer, Network


def run(machine, observations):
    machine.inputs[: len(observations), : observations.shape[1]] = observations
    forward.forward(machine, len(observations))
    return machine.outputs[: len(observations)].copy()


def test_tanh_is_within_its_stated_error():
    one = np.ones((1, 1), np.float32)
    network = Network((Layer("dense", one, one[0] * 0, "tanh"), Layer("dense", one, one[0] * 0)))
    x = np.concatenate([np.linspace(-12, 12, 20_001), [-1e30, 1e30]]).astype(np.float32)[:, None]
    assert np.abs(run(forward.build(network, len(x)), x) - np.tanh(x.astype(float))).max() < 2e-6


@given(st.lists(st.integers(1, 70), min_size=2, max_size=5), st.integers(1, 15), st.integers(0, 99))
def test_any_shape_matches_numpy_and_no_row_depends_on_the_others(sizes, rows, seed):
    random = np.random.default_rng(seed)
    x = expected = random.normal(size=(rows, sizes[0])).astype(np.float32)
    layers = []
    for index, (inputs, outputs) in enumerate(pairwise(sizes)):
        weight, bias = random.normal(0, inputs**-0.5, (outputs, inputs)), random.normal(size=outputs)
        activation = "none" if index == len(sizes) - 2 else ("tanh", "relu")[index % 2]
        layers.append(Layer("dense", weight.astype(np.float32), bias.astype(np.float32), activation))
        expected = {"none": np.array, "tanh": np.tanh, "relu": lambda v: v.clip(0)}[activation](
            expected @ weight.T + bias
        )
    network = Network(tuple(layers))
    together = run(forward.build(network, rows), x)
    np.testing.assert_allclose(together, expected, atol=3e-5)
    np.testing.assert_array_equal(run(forward.build(network, 1), x[-1:]), together[-1:])


def test_sampled_actions_follow_the_softmax():
    logits = np.array([[0.0, 1.0, -1.0, 0.5]], np.float32)
    counts = np.bincount([forward.sampled(logits, 0, draw) for draw in np.random.default_rng(0).random(5000)])
    assert stats.chisquare(counts, 5000 * special.softmax(logits[0].astype(float))).pvalue > 0.01
