"""Counting which options an agent is offered and which it takes, as further metrics of each episode."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from balance.agents.policy import Policy, Seat
from balance.analysis.choices import COUNTS, HALFWAY, STARTER, field
from balance.game.protocol import Game

MOST_OPTIONS = 200


def counted(game: Game) -> Game:
    """Return the game with extra metrics: how often each option, such as a card, is offered and taken."""
    options = game.actions.options if len(game.actions.options) <= MOST_OPTIONS else {}
    fields = [HALFWAY, STARTER, *(field(count, at) for count in COUNTS for at in range(len(options)))]
    metrics = {**game.metrics, **dict.fromkeys(fields, "")}
    return replace(game, actions=replace(game.actions, options=options), metrics=metrics)


def are_counted(game: Game) -> bool:
    """Return whether the game has the extra metrics that count how often each option is offered and taken."""
    return HALFWAY in game.metrics


class CountingPolicy(Policy):
    """Wraps `policy`, and counts how often each option, such as a card, is offered to it and taken.

    `inner` is the same policy without wrappers. If it is a tree search, its expected return is recorded too.
    """

    def __init__(self, policy: Policy, inner: Policy, game: Game) -> None:
        self._policy, self._inner, self._first = policy, inner, game.spaces.action[0].starts[0]
        self._holds = np.zeros((len(game.actions.options), game.spaces.action[0].counts[0]))
        for row, actions in zip(self._holds, game.actions.options.values(), strict=True):
            row[list(actions)] = 1

    def begin(self, seat: Seat) -> None:
        self._legal, self._outlooks = seat.legal, list[float]()
        self._counts = np.zeros((len(COUNTS), len(self._holds)))
        self._was_open = self._was_used = np.zeros(len(self._holds), bool)
        self._starter = math.nan if seat.starter is None else seat.starter
        self._policy.begin(seat)

    def act(self, observation: Any) -> Any:
        mask = self._legal() if self._legal else np.ones(self._holds.shape[1], bool)
        action, outlook = self._policy.act(observation), getattr(self._inner, "outlook", None)
        shares = self._holds @ mask / mask.sum()
        offered, taken, by_chance, forced, stretches, used_stretches = self._counts
        forced += shares == 1
        if outlook is None or not math.isnan(outlook) or mask.sum() == 1:  # or else it made no difference
            is_open = (shares > 0) & (shares < 1)
            offered += is_open
            taken += (is_taken := is_open & (self._holds[:, int(action) - self._first] > 0))
            stretches += is_open & ~self._was_open
            used_stretches += is_taken & ~self._was_used
            self._was_open, self._was_used = is_open, is_open & (self._was_used | is_taken)
            by_chance += is_open * shares
            self._outlooks += [] if outlook is None or math.isnan(outlook) else [outlook]
        return action

    def metrics(self) -> list[float]:
        """Return the expected return at the episode's midpoint, who moved first, and each option's counts."""
        halfway = self._outlooks[len(self._outlooks) // 2] if self._outlooks else math.nan
        return [halfway, self._starter, *self._counts.ravel().tolist()]
