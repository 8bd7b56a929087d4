"""What chooses the actions in an episode: the protocol, and the policies that work in any game."""

import copy
from typing import Any, NamedTuple, Protocol

import numpy as np

from balance import usercode
from balance.agents.agent import Code
from balance.isolation.snapshot import SNAPSHOT
from balance.seeds import seed_globals
from balance.usercode import scopes

_RANDOM_PLAY = 1000 << 32


class Seat(NamedTuple):
    """A player's place in one episode."""

    env: Any  # just reset
    seed: int  # for all that the player draws at random
    number: int = 0  # 1 is the opponent's
    forecaster: Any = None  # under a player's limits, what the policy sees the game through


class Policy(Protocol):
    """Plays episodes, one at a time."""

    def begin(self, seat: Seat) -> None:
        """Forget the last episode, and take a seat in a new one."""

    def act(self, observation: Any) -> Any:
        """The action to take."""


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
    """Draws each action from the action space."""

    def begin(self, seat: Seat) -> None:
        self._space = seat.env.action_space
        self._space.seed(seat.seed + _RANDOM_PLAY)  # not the seed, whose draws would be the game's own

    def act(self, observation: Any) -> Any:
        return self._space.sample()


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
        self._bot = bot() if isinstance(bot, type) else bot

    def act(self, observation: Any) -> Any:
        scopes.activate(self._scope)
        return self._bot(copied(observation))
