"""Tree search as a policy."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from random import Random
from typing import Any

import numpy as np

from balance.agents.policy import Policy, Seat
from balance.agents.search.records import NO_ACTION, Records
from balance.agents.search.state import Sampler, State, WithBan
from balance.agents.search.tree import Tree
from balance.isolation.child import heartbeat

_SEARCH = 1002 << 32
Samplers = Callable[[Any, Random], AbstractContextManager[Sampler]]  # from the true state, for one move


class SearchPolicy(Policy):
    """Chooses each move by `budget` playouts of at most `horizon` moves, whose results go into `records`."""

    def __init__(self, samplers: Samplers, records: Records, budget: int, horizon: int) -> None:
        self._samplers, self._records, self._budget, self._horizon = samplers, records, budget, horizon

    def begin(self, seat: Seat) -> None:
        self._seat, self._random, self._last = seat, Random(seat.seed + _SEARCH), NO_ACTION
        self._first, self._has_chance = int(seat.env.action_space.start), False
        self.outlook = math.nan  # the return that it expected at its last move; NaN if that was no choice

    def act(self, observation: Any) -> int:
        seat, self.outlook = self._seat, math.nan
        state = seat.state()
        legal = np.flatnonzero(seat.legal()).tolist() if seat.legal else state.legal_actions()
        action = legal[0]
        if legal[1:]:
            with self._samplers(state, self._random) as sample:
                if sample.is_moot(legal):
                    return self._first + action
                action, self.outlook = self._search(state, sample, legal)
        self._last = action
        return self._first + action

    def _search(self, state: State, sample: Sampler, legal: Sequence[int]) -> tuple[int, float]:
        may_prove = not (self._has_chance or state.is_simultaneous or sample.hides_moves)
        tree = Tree(
            (state.player, self._last), self._records, self._random.random, self._horizon, may_prove, sample
        )
        banned_player, banned = self._seat.ban
        for count in range(self._budget):
            tree.add_playout(WithBan(sample(), banned_player, banned) if banned else sample())
            heartbeat.count += 1
            is_last = tree.is_proven or count == self._budget - 1
            if may_prove and (is_last or not count) and sample.has_chance():
                self._has_chance = True  # so a line that won once proves nothing
                return self._search(state, sample, legal)
            if is_last:
                break
        return tree.best(legal)
