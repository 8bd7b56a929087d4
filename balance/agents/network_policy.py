"""A trained network as a policy. It has its own module so that the other policies need not load Numba."""

from typing import Any

import numpy as np

from balance import rng
from balance.agents.network import Network
from balance.agents.policy import Policy, Seat
from balance.agents.single_row import LIKELIEST, NOT_A_NUMBER, SingleRow
from balance.spaces import Spaces


class NetworkPolicy(Policy):
    """A policy that takes a network's likeliest action, or samples one if `sampled`.

    Pass `reads` if the observation was reordered after training: network input i is then
    `observation[reads[i]]`.
    """

    def __init__(self, network: Network, spaces: Spaces, sampled: bool, reads: tuple[int, ...] = ()) -> None:
        self._reads = np.array(reads) if reads else None
        self._network, self._sampled, self._row = network, sampled, SingleRow(network)
        self._action, self._is_one_choice = network.decoder.numbered(spaces.action[0]), spaces.is_one_choice
        self._first_action = self._action.starts[0] if self._is_one_choice else 0
        self._inputs, self._repeat = np.zeros(network.inputs, np.float32), network.decoder.repeat
        sizes = [encoder.size for encoder in network.encoders]
        self._input_parts = np.split(self._inputs, np.cumsum(sizes[:-1], dtype=int))
        self._of_inputs = self._row.chooser(self._inputs.dtype, normalises=False)
        # A plain vector of floats goes to the kernel as it is.
        is_plain = len(sizes) <= 1 and all(encoder.is_plain_vector for encoder in network.encoders)
        self._plain_shape = self._inputs.shape if is_plain else None
        self._of_plain = {
            np.dtype(kind): self._row.chooser(np.dtype(kind), True) for kind in "fd" if sizes and is_plain
        }

    def begin(self, seat: Seat) -> None:
        self._row.memory[:] = 0
        self._seat, self._seed, self._step = seat, int(seat.seed), LIKELIEST
        self._readers = [encoder.reader() for encoder in self._network.encoders]
        self._noise = np.random.default_rng([rng.POLICY, seat.seed]) if self._sampled else None
        self._repeats_left, self._held, self._legal = 0, None, seat.legal

    def act(self, observation: Any) -> Any:
        if self._repeats_left:
            self._repeats_left -= 1
            return self._held
        self._step += self._sampled  # so it is drawn as the compiled path draws it
        if self._reads is not None:
            observation = np.asarray(observation)[self._reads]
        is_plain = type(observation) is np.ndarray and observation.shape == self._plain_shape
        if is_plain and (choose := self._of_plain.get(observation.dtype)):
            action: Any = choose(observation, self._seed, self._step)
        else:
            action = self._of_inputs(self._encoded(observation), self._seed, self._step)
        if action == NOT_A_NUMBER:
            raise FloatingPointError("the agent's network gave NaN")
        if self._is_one_choice and not self._legal:
            action += self._first_action
        else:
            space, outputs = self._seat.env.action_space, self._row.outputs
            outputs = np.where(self._legal(), outputs, -np.inf) if self._legal else outputs
            action = self._network.decoder.act(outputs, self._action, space, self._noise)
            action = int(action) if self._is_one_choice else action
        self._repeats_left, self._held = self._repeat - 1, action
        return action

    def _encoded(self, observation: Any) -> np.ndarray:
        if not self._readers:
            self._inputs[:] = observation
        encoders = self._network.encoders
        for encoder, read, part in zip(encoders, self._readers, self._input_parts, strict=False):
            part[:] = encoder.features(read(observation))
        return self._inputs
