"""A trained network as a policy. It is apart from the others, which need no Numba."""

import itertools
import math
from typing import Any

import numpy as np

from balance import rng
from balance.agents import forward
from balance.agents.network import Network
from balance.agents.policy import Policy, Seat
from balance.spaces import Spaces


class NetworkPolicy(Policy):
    """A trained network, which takes its likeliest action unless it is `sampled`."""

    def __init__(self, network: Network, spaces: Spaces, sampled: bool) -> None:
        self._network, self._sampled = network, sampled
        self._action, self._is_one_choice = network.decoder.numbered(spaces.action[0]), spaces.is_one_choice
        self._packed = forward.build(network, 1)
        self._inputs, self._outputs = self._packed.inputs[0, : network.inputs], self._packed.outputs[0]
        sizes = [encoder.size for encoder in network.encoders]
        self._input_parts = np.split(self._inputs, np.cumsum(sizes[:-1], dtype=int))

    def begin(self, seat: Seat) -> None:
        self._packed.memory[:] = 0
        self._seat, self._steps = seat, itertools.count()
        self._readers = [encoder.reader() for encoder in self._network.encoders]
        self._noise = np.random.default_rng([rng.POLICY, seat.seed]) if self._sampled else None
        self._repeats_left, self._held = 0, None

    def act(self, observation: Any) -> Any:
        if not self._repeats_left:
            self._repeats_left, self._held = self._network.decoder.repeat, self._choose(observation)
        self._repeats_left -= 1
        return self._held

    def _choose(self, observation: Any) -> Any:
        if not self._readers:
            self._inputs[:] = observation
        for encoder, read, part in zip(
            self._network.encoders, self._readers, self._input_parts, strict=False
        ):
            part[:] = encoder.features(read(observation))
        forward.forward(self._packed, 1)
        if math.isnan(self._outputs[0]):
            raise FloatingPointError("the agent's network gave NaN")
        if not self._is_one_choice:
            space = self._seat.env.action_space
            return self._network.decoder.act(self._outputs, self._action, space, self._noise)
        if self._sampled:  # drawn as the compiled path draws it
            draw = rng.uniform(self._seat.seed, rng.POLICY, next(self._steps))
            return self._action.starts[0] + forward.sampled(self._packed.outputs, 0, draw)
        return self._action.starts[0] + int(self._outputs.argmax())
