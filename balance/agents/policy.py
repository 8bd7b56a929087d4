"""The `Policy` protocol, random play, and a wrapper that keeps any policy to the legal actions."""

import copy
import math
from collections.abc import Mapping
from random import Random
from typing import Any, NamedTuple, Protocol

import numpy as np

from balance.agents.masks import LegalActions

_RANDOM_PLAY = 1000 << 32
_UNLIMITED = {"look_ahead_ms": math.inf, "attention": math.inf}
_SUBSTITUTES = 1001 << 32  # added to the seed, for a random stream of their own


class Aim(NamedTuple):
    """How an agent with a person's reflexes allows for its errors, mostly by seeing things displaced."""

    lead_ms: float = 0.0  # things are seen where they will be this much later, so presses come sooner
    lift: float = 0.0  # the avatar is seen lower by this share of its height, so it keeps higher
    margin: float = 0.0  # and larger by this share, so it keeps further off
    reluctance: float = 0.0  # added to the network's output for pressing nothing; below 0, it presses readily


class Seat(NamedTuple):
    """What a policy is given at the start of an episode: the env, a seed, which player it is, and so on."""

    env: Any  # just reset
    seed: int  # for the player's own random choices
    number: int = 0  # 0 for the agent; opponents count from 1
    forecaster: Any = None  # under a player's limits, what the policy sees the game through
    legal: LegalActions | None = None  # if any action may be illegal or banned
    state: Any = None  # a function that gives the true `State`, for search
    ban: tuple[int, frozenset[int]] = (0, frozenset())  # a player in `state`, and their banned actions
    planning: Mapping[str, float] = _UNLIMITED  # how far a bot may plan
    starter: int | None = None  # in a game for several, the seat that moved first, if one did
    aim: Aim = Aim()  # for a forecaster that knows where things are


class Policy(Protocol):
    """Something that chooses one player's actions, for one episode at a time."""

    def begin(self, seat: Seat) -> None:
        """Forget the last episode and start a new one, with the env and seed that `seat` holds."""

    def act(self, observation: Any) -> Any:
        """Return the action to take on this observation."""

    def close(self) -> None:
        """Release any resources that were held for the episode."""
        return


def copied(value: Any) -> Any:
    """Return a copy of an observation or action that shares no mutable data with the original."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.copy("K")
    if isinstance(value, dict):
        same_kind = copy.copy(value)
        for key, part in value.items():
            same_kind[key] = copied(part)
        return same_kind
    if type(value) in (list, tuple):
        return type(value)(map(copied, value))
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(copied, value))
    is_collection = hasattr(type(value), "__len__") and hasattr(type(value), "__setitem__")
    return copy.deepcopy(value) if is_collection or isinstance(value, set) else value


class RandomPolicy(Policy):
    """A policy that takes a random legal action at every step."""

    def begin(self, seat: Seat) -> None:
        self._space, self._legal = seat.env.action_space, seat.legal
        self._draw = Random(seat.seed + _RANDOM_PLAY).random if seat.legal else float
        self._space.seed(seat.seed + _RANDOM_PLAY)  # offset, or its draws would equal the game's

    def act(self, observation: Any) -> Any:
        return self._legal.pick(self._draw) if self._legal else self._space.sample()


class IllegalMove(ValueError):
    """A bot chose an action that the rules forbid."""


class LegalPolicy(Policy):
    """A wrapper that replaces an illegal action by the first legal one, or by a random one if `at_random`.

    If a bot's name is given as `bot`, an action that breaks the game's rules raises IllegalMove instead.
    """

    def __init__(self, policy: Policy, at_random: bool = False, bot: str = "") -> None:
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
