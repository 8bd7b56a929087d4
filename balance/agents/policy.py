"""What chooses the actions in an episode: the protocol, and the policies that work in any game."""

import copy
import inspect
import math
from collections.abc import Mapping
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from balance import usercode
from balance.agents.agent import Code
from balance.isolation.snapshot import SNAPSHOT
from balance.seeds import seed_globals
from balance.usercode import scopes

if TYPE_CHECKING:
    from balance.agents.legal import LegalActions

MASK = "action_mask"  # its name in an observation, in `info`, and among a bot's arguments
LIMITS = "limits"  # among a bot's arguments
_RANDOM_PLAY = 1000 << 32
_UNLIMITED = {"look_ahead_ms": math.inf, "attention": math.inf}


class Seat(NamedTuple):
    """A player's place in one episode."""

    env: Any  # just reset
    seed: int  # for all that the player draws at random
    number: int = 0  # the opponents' are from 1
    forecaster: Any = None  # under a player's limits, what the policy sees the game through
    legal: "LegalActions | None" = None  # if any action may be illegal or banned
    state: Any = None  # a function that gives the true `State`, for search
    ban: tuple[int, frozenset[int]] = (0, frozenset())  # a player of that state, and what they may not do
    planning: Mapping[str, float] = _UNLIMITED  # how far a bot may plan
    starter: int | None = None  # in a game for several, the seat that moved first, if one did


class Policy(Protocol):
    """Plays episodes, one at a time."""

    def begin(self, seat: Seat) -> None:
        """Forget the last episode, and take a seat in a new one."""

    def act(self, observation: Any) -> Any:
        """The action to take."""

    def close(self) -> None:
        """Let go of anything that it held for the episode."""
        return


def copied(value: Any) -> Any:
    """An observation or action that can be kept or written on, whatever its giver goes on to do with it."""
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
    """Draws each action from the legal ones."""

    def begin(self, seat: Seat) -> None:
        self._space, self._legal = seat.env.action_space, seat.legal
        self._draw = Random(seat.seed + _RANDOM_PLAY).random if seat.legal else float
        self._space.seed(seat.seed + _RANDOM_PLAY)  # not the seed, whose draws would be the game's own

    def act(self, observation: Any) -> Any:
        return self._legal.pick(self._draw) if self._legal else self._space.sample()


class FunctionPolicy(Policy):
    """The user's bot: a function of the observation, or a class of them, made anew for each episode."""

    def __init__(self, code: Code, restores: bool) -> None:
        """With `restores`, it undoes what the last episode left, as a user's game would have done."""
        self._code, self._restores = code, restores
        usercode.find_once(code.reference, code.root)

    def begin(self, seat: Seat) -> None:
        if self._restores:
            scopes.return_to_game()
            SNAPSHOT.restore()
            seed_globals(seat.seed)
        bot = usercode.find_once(self._code.reference, self._code.root)  # it may have been imported anew
        self._scope = scopes.active()  # which `find_once` left so
        self._bot, self._seat = bot() if isinstance(bot, type) else bot, seat
        self._takes_mask = takes_mask(self._bot)
        self._limits = {LIMITS: dict(seat.planning)} if self._code.takes_limits else {}

    def act(self, observation: Any) -> Any:
        seen, legal = copied(observation), self._seat.legal
        if legal and legal.banned and isinstance(seen, dict) and MASK in seen:
            seen[MASK] = legal().astype(np.asarray(seen[MASK]).dtype)
        mask = {MASK: legal().copy() if legal else None} if self._takes_mask else {}
        scopes.activate(self._scope)
        return self._bot(seen, **mask, **self._limits) if mask or self._limits else self._bot(seen)


def takes_limits(bot: Any) -> bool:
    """Whether a bot asks for the player's limits. One with a default for that argument means its own."""
    _, *others = inspect.signature(bot).parameters.values()
    return any(other.name == LIMITS and other.default is other.empty for other in others)


def takes_mask(bot: Any) -> bool:
    """Whether a bot asks for the legal actions, as an argument after the observation."""
    return MASK in list(inspect.signature(bot).parameters)[1:]
