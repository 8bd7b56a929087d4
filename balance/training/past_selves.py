"""Self-play in a user's game: the opponents are earlier versions of the agent, and sometimes random play."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from balance.agents.network import Network
from balance.agents.network_policy import NetworkPolicy
from balance.agents.policy import Policy, RandomPolicy
from balance.game.seats import SEAT, SeatedEnv
from balance.training.job import Job

_LATEST_SHARE, _KEPT_POLICIES = 0.5, 40


class PastSelves:
    """Chooses the opponents for one copy of the game from `past`, the agent's earlier networks."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.past: Sequence[Network] = ()
        self._policy_of = lru_cache(_KEPT_POLICIES)(self._new_policy)
        self._past_share = job.settings.opponents.get("past", 0) / sum(job.settings.opponents.values())

    def seat(self, env: SeatedEnv, random: np.random.Generator) -> None:
        """Draw the agent's seat, unless that is set, and its opponents for the next episode."""
        if SEAT.name not in self._job.changes:
            env.move_to(int(random.integers(env.match.seats)))

        def opponent_for(number: int) -> Policy:
            if not self.past or random.random() >= self._past_share:
                return RandomPolicy()
            at = -1 if random.random() < _LATEST_SHARE else int(random.integers(len(self.past)))
            return self._policy_of(self.past[at], number)

        env.opponent_for = opponent_for

    def _new_policy(self, network: Network, number: int) -> Policy:
        """Return a policy for one seat. `number` only keys the cache, as each seat needs its own memory."""
        return NetworkPolicy(network, self._job.game.spaces, network.decoder.spread != "none")
