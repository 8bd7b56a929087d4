"""The `Policy` protocol, and the random policy, which works in any game."""

import copy
import math
from collections.abc import Mapping
from random import Random
from typing import Any, NamedTuple, Protocol

import numpy as np

from balance.agents.masks import LegalActions

_RANDOM_PLAY = 1000 << 32
_UNLIMITED = {"look_ahead_ms": math.inf, "attention": math.inf}


class Seat(NamedTuple):
    """Everything that a policy is given at the start of an episode."""

    env: Any  # just reset
    seed: int  # for the player's own random choices
    number: int = 0  # 0 for the agent; opponents count from 1
    forecaster: Any = None  # under a player's limits, what the policy sees the game through
    legal: LegalActions | None = None  # if any action may be illegal or banned
    state: Any = None  # a function that gives the true `State`, for search
    ban: tuple[int, frozenset[int]] = (0, frozenset())  # a player in `state`, and their banned actions
    planning: Mapping[str, float] = _UNLIMITED  # how far a bot may plan
    starter: int | None = None  # in a game for several, the seat that moved first, if one did


class Policy(Protocol):
    """Something that chooses one player's actions, for one episode at a time."""

    def begin(self, seat: Seat) -> None:
        """Forget the last episode, and start a new one in this seat."""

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
