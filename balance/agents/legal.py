"""A policy wrapper that keeps any policy to the legal actions."""

from random import Random
from typing import Any

from balance.agents.policy import Policy, Seat

_SUBSTITUTES = 1001 << 32  # added to the seed, for a random stream of their own


class IllegalMove(ValueError):
    """A bot chose an action that the rules forbid."""


class LegalPolicy(Policy):
    """A wrapper that replaces an illegal action by the first legal one, or by a random one if `at_random`."""

    def __init__(self, policy: Policy, at_random: bool = False, bot: str = "") -> None:
        """If `bot` is given, an action against the rules raises IllegalMove with that name instead."""
        self._policy, self._at_random, self._bot = policy, at_random, bot

    def begin(self, seat: Seat) -> None:
        self._legal, self._draw = seat.legal, Random(seat.seed + _SUBSTITUTES).random
        self._policy.begin(seat)

    def act(self, observation: Any) -> Any:
        action, legal = self._policy.act(observation), self._legal
        if legal is None or legal.allows(action, legal()):
            return action
        if self._bot and not legal.allows(action, legal.by_rules()):
            raise IllegalMove(f"{self._bot} played {legal.complaint(action)}")
        return legal.pick(self._draw) if self._at_random else legal.pick()
