"""A trained network as a policy. It is apart from the others, which need no Numba."""

from typing import Any

import numpy as np

from balance import rng
from balance.agents.network import Network
from balance.agents.policy import Policy, Seat
from balance.agents.single_row import LIKELIEST, NOT_A_NUMBER, SingleRow
from balance.spaces import Spaces


class NetworkPolicy(Policy):
    """A trained network, which takes its likeliest action unless it is `sampled`."""

    def __init__(self, network: Network, spaces: Spaces, sampled: bool) -> None:
        self._network, self._sampled, self._row = network, sampled, SingleRow(network)
        self._action, self._is_one_choice = network.decoder.numbered(spaces.action[0]), spaces.is_one_choice
        self._first_action = self._action.starts[0] if self._is_one_choice else 0
        self._inputs, self._repeat, encoders = self._row.inputs, network.decoder.repeat, network.encoders
        sizes = [encoder.size for encoder in encoders]
        self._input_parts = np.split(self._inputs, np.cumsum(sizes[:-1], dtype=int))
        # By its type of number, the precision in which a plain vector is normalised.
        self._bits: dict[np.dtype, int] = {}
        if len(encoders) == 1 and encoders[0].is_plain_vector:
            mean = encoders[0].arrays.get("mean", np.float32)
            self._bits = {np.dtype(kind): 8 * np.result_type(kind, mean).itemsize for kind in "fd"}

    def begin(self, seat: Seat) -> None:
        self._row.memory[:] = 0
        self._seat, self._seed, self._step = seat, int(seat.seed), LIKELIEST
        self._readers = [encoder.reader() for encoder in self._network.encoders]
        self._noise = np.random.default_rng([rng.POLICY, seat.seed]) if self._sampled else None
        self._repeats_left, self._held = 0, None

    def act(self, observation: Any) -> Any:
        if self._repeats_left:
            self._repeats_left -= 1
            return self._held
        is_vector = type(observation) is np.ndarray and observation.shape == self._inputs.shape
        bits = self._bits.get(observation.dtype, 0) if is_vector else 0
        if bits or not self._readers:
            self._inputs[:] = observation
        else:
            for encoder, read, part in zip(
                self._network.encoders, self._readers, self._input_parts, strict=True
            ):
                part[:] = encoder.features(read(observation))
        self._step += self._sampled  # so it is drawn as the compiled path draws it
        action: Any = self._row.choose(bits, self._seed, self._step)
        if action == NOT_A_NUMBER:
            raise FloatingPointError("the agent's network gave NaN")
        if self._is_one_choice:
            action += self._first_action
        else:
            space = self._seat.env.action_space
            action = self._network.decoder.act(self._row.outputs, self._action, space, self._noise)
        self._repeats_left, self._held = self._repeat - 1, action
        return action
