"""A network that is asked from Python about one observation at a time, at the cost of one plain call."""

from collections.abc import Callable
from functools import partial

import numpy as np

from balance import rng
from balance.agents import forward
from balance.agents.forward import PackedNetwork
from balance.agents.network import Network
from balance.jit import kernel, without_dispatch

LIKELIEST = NOT_A_NUMBER = -1


class SingleRow:
    """Write `inputs`, and then call `choose(bits, seed, step)`, which fills `outputs` and returns an action.

    `bits` is 0 if the inputs are ready for the first layer. Otherwise they are normalised as the encoders
    would, in floats of that size. The action is drawn with `seed` and `step`, unless `step` is LIKELIEST.
    """

    choose: Callable[[int, int, int], int]

    def __init__(self, network: Network) -> None:
        packed, table = forward.build(network, 1), np.zeros((4, network.inputs))
        self.inputs, self.outputs, self.memory = table[0], packed.outputs[0], packed.memory
        table[2], table[3], at = 1, np.inf, 0
        for encoder in network.encoders:
            if len(encoder.arrays.get("mean", ())) == encoder.size:
                own = table[1:, at : at + encoder.size]
                own[0], own[1], own[2] = encoder.arrays["mean"], encoder.arrays["std"], encoder.clip
            at += encoder.size
        self.choose = partial(without_dispatch(_choose, packed, table, 0, 0, 0), packed, table)


@kernel
def _choose(network: PackedNetwork, table: np.ndarray, bits: int, seed: int, step: int) -> int:
    """The table's rows are the inputs, their means, their standard deviations and their limits."""
    for at in range(table.shape[1]):
        value = table[0, at]
        if bits:  # a float32 result is the float64 one, rounded
            value = np.float64(np.float32(value - table[1, at])) if bits == 32 else value - table[1, at]
            value = min(max(value / table[2, at], -table[3, at]), table[3, at])
        network.inputs[0, at] = value
    forward.forward(network, 1)
    if np.isnan(network.outputs[0, 0]):
        return NOT_A_NUMBER
    if step == LIKELIEST:
        return forward.likeliest(network.outputs, 0)
    return forward.sampled(network.outputs, 0, rng.uniform(seed, rng.POLICY, step))
