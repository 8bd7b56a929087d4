"""Self-play in a built-in game: the opponent is an earlier version of the agent, scripted, or idle."""

from collections.abc import Mapping, Sequence

import numpy as np

from balance.agents import forward
from balance.agents.network import Network
from balance.builtin.batch import Batch

_AT_ONCE = 4  # past selves


class SelfPlay:
    """Chooses the opponents' actions in a batch of parallel episodes.

    `shares` says what fraction of the episodes have a past version of the agent, a scripted or an idle
    opponent.
    """

    def __init__(self, batch: Batch, shares: Mapping[str, float]) -> None:
        self._batch = batch
        past, scripted = (shares.get(kind, 0.0) / sum(shares.values()) for kind in ("past", "scripted"))
        cuts = np.rint(np.append(np.linspace(0, past, _AT_ONCE + 1), past + scripted) * len(batch.lanes))
        *groups, self._scripted = map(slice, map(int, cuts), map(int, cuts[1:]))
        self._groups = [lanes for lanes in groups if lanes.stop > lanes.start]
        self._selves: list[tuple[slice, Network, forward.PackedNetwork]] = []

    def face(self, past: Sequence[Network], random: np.random.Generator) -> None:
        """Choose opponents from the agent's `past` networks: the latest, and a few others at random."""
        chosen = [past[-1], *(past[at] for at in random.integers(len(past), size=_AT_ONCE - 1))]
        self._selves = [
            (lanes, network, forward.build(network, lanes.stop - lanes.start))
            for lanes, network in zip(self._groups, chosen, strict=False)
        ]

    def move(self, random: np.random.Generator) -> None:
        """Set every opponent's action for the next step."""
        self._batch.set_scripted_opponents(self._scripted)
        for lanes, network, packed in self._selves:
            count = lanes.stop - lanes.start
            self._batch.opponents_view(lanes, packed.inputs)
            forward.forward(packed, count)
            outputs = packed.outputs[:count]
            noise = 0 if network.decoder.spread == "none" else random.gumbel(size=outputs.shape)
            self._batch.set_opponent_actions(lanes, (outputs + noise).argmax(axis=1))
