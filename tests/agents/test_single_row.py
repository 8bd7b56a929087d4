"""The quick way to ask about one observation gives the bits that the encoders and a batch do."""

import numpy as np
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from balance.agents import forward
from balance.agents.encoder import Encoder
from balance.agents.network import Layer, Network
from balance.agents.network_policy import NetworkPolicy
from balance.agents.policy import Seat
from balance.spaces import Spaces, leaves


@given(st.integers(1, 40), st.sampled_from("fdi"), st.sampled_from(["f", "d", None]), st.integers(0, 99))
def test_outputs_are_equal_to_the_bit_in_every_precision(size, kind, statistics, seed):
    random = np.random.default_rng(seed)
    game = Spaces(tuple(leaves(spaces.Box(-99, 99, (size,)))), tuple(leaves(spaces.Discrete(3, start=5))))
    arrays = {name: random.uniform(0.1, 3, size).astype(statistics) for name in ("mean", "std") if statistics}
    encoder = Encoder(game.observation[0], clip=4.3, arrays=arrays)
    shapes = {(70, size): "tanh", (3, 70): "none"}
    layers = [
        Layer("dense", np.float32(random.normal(size=at)), np.zeros(at[0], "f"), shapes[at]) for at in shapes
    ]
    network, observations = Network(tuple(layers), (encoder,)), random.normal(0, 4, (6, size)).astype(kind)
    batch, policy = forward.build(network, 6), NetworkPolicy(network, game, sampled=False)
    batch.inputs[:, :size] = list(map(encoder.reader(), observations))
    forward.forward(batch, 6)
    policy.begin(Seat(None, 0))
    for observation, outputs in zip(observations, batch.outputs, strict=True):
        assert policy.act(observation) == 5 + outputs.argmax()
        assert policy._row.outputs.tobytes() == outputs.tobytes()
