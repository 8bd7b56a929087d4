"""Running a network on one observation at a time from Python, with as little overhead as possible."""

from collections.abc import Callable
from functools import partial

import numpy as np

from balance import rng
from balance.agents import forward
from balance.agents.forward import PackedNetwork
from balance.agents.network import Network
from balance.jit import kernel, without_dispatch

LIKELIEST = NOT_A_NUMBER = -1
Chooser = Callable[[np.ndarray, int, int], int]


class SingleRow:
    """A network with working memory for one episode. `outputs` holds the result of the latest call."""

    def __init__(self, network: Network) -> None:
        self._packed, self._statistics = forward.build(network, 1), np.zeros((3, network.inputs))
        self.outputs, self.memory = self._packed.outputs[0], self._packed.memory
        self._statistics[1], self._statistics[2], self._precision, at = 1, np.inf, np.dtype(np.float32), 0
        for encoder in network.encoders:
            if len(mean := encoder.arrays.get("mean", np.zeros(0))) == encoder.size:
                own, self._precision = self._statistics[:, at : at + encoder.size], mean.dtype
                own[0], own[1], own[2] = mean, encoder.arrays["std"], encoder.clip
            at += encoder.size

    def chooser(self, dtype: np.dtype, normalises: bool) -> Chooser:
        """Return a function `(inputs, seed, step) -> action` that runs the network on one observation.

        It samples the action, or takes the likeliest if `step` is the constant LIKELIEST. The inputs must be
        a vector of the network's size and of this `dtype`, which is not checked. With `normalises`, they are
        first standardised by the network's stored mean and deviation.
        """
        bits = 8 * np.result_type(dtype, self._precision).itemsize if normalises else 0
        fixed, any_vector = (self._packed, self._statistics, bits), np.broadcast_to(np.zeros((), dtype), 2)
        return partial(without_dispatch(_choose, *fixed, any_vector, 0, 0), *fixed)


@kernel
def _choose(
    network: PackedNetwork, statistics: np.ndarray, bits: int, inputs: np.ndarray, seed: int, step: int
) -> int:
    """Return the network's action for one input vector.

    The input is first standardised in `bits`-bit floats, or left alone if `bits` is 0. The rows of
    `statistics` are the means, standard deviations and clipping limits.
    """
    for at in range(statistics.shape[1]):
        value = np.float64(inputs[at])
        mean, std, limit = statistics[0, at], statistics[1, at], statistics[2, at]
        if bits:  # a float32 result is the float64 one, rounded
            value = np.float64(np.float32(value - mean)) if bits == 32 else value - mean
            value = min(max(value / std, -limit), limit)
        network.inputs[0, at] = value
    forward.call(network, 1)
    if np.isnan(network.outputs[0, 0]):
        return NOT_A_NUMBER
    if step == LIKELIEST:
        return forward.likeliest(network.outputs, 0)
    return forward.sampled(network.outputs, 0, rng.uniform(seed, rng.POLICY, step))
