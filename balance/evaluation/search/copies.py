"""Copying a game in play. It is pickled once, and each copy is then quick to load."""

import io
import logging
import pickle
import threading
import types
from collections.abc import Callable
from enum import Enum
from typing import Any

from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle

from balance import usercode
from balance.evaluation.search import dice as generators
from balance.evaluation.search.dice import Dice
from balance.game.episode import Episode
from balance.schema import GameInfo

_SHARED = (
    *(type, types.FunctionType, types.ModuleType, Enum, EnvSpec, GameInfo, logging.Logger, io.IOBase),
    *(type(threading.Lock()), type(threading.RLock())),
)
_PLAIN = (int, float, str, bytes, bool, list, tuple, dict, type(None))


class Frozen:
    """An object as it is now. Calling this gives a copy, whose generators are the `dice` if there are any."""

    def __init__(self, original: Any, dice: Dice | None) -> None:
        pickler = _Pickler(content := io.BytesIO(), dice)
        pickler.dump(original)
        self.content = content.getvalue()
        members = {"persistent_load": staticmethod(pickler.shared.__getitem__)}
        self._loader = type("Loader", (pickle.Unpickler,), members)

    def __call__(self) -> Any:
        """Return a new copy."""
        return self._loader(io.BytesIO(self.content)).load()


def saved_in_place(episode: Episode) -> Callable[[], Episode] | None:
    """Return what puts this very episode back as it is now, if its env has `clone_state` and `restore_state`.

    The names are the Arcade Learning Environment's. Wrappers keep little, which is copied shallowly.
    """
    game = usercode.unwrapped(episode.env)
    if not (hasattr(game, "clone_state") and hasattr(game, "restore_state")):
        return None
    state, holders, env = game.clone_state(), [(vars(episode), dict(vars(episode)))], episode.env
    while env is not None and env is not game:
        holders.append((members := vars(env), dict(members)))
        env = members.get("env", members.get("_env"))

    def load() -> Episode:
        game.restore_state(state)
        for members, kept in holders:
            members.update(kept)
        return episode

    return load


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, dice: Dice | None) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.shared: list[Any] = []
        self._dice, self._places = dice, dict[int, int]()

    def persistent_id(self, part: Any) -> int | None:
        if type(part) in _PLAIN:
            return None
        if self._dice and isinstance(part, generators.KINDS):
            part = self._dice.like(part)
        # A Discrete space is copied, since a game may draw its own opponent's moves from it.
        elif not isinstance(part, (*_SHARED, spaces.Space)) or isinstance(part, spaces.Discrete):
            return None
        if id(part) not in self._places:
            self._places[id(part)] = len(self.shared)
            self.shared.append(part)
        return self._places[id(part)]

    def reducer_override(self, part: Any) -> Any:
        """EzPickle would give a new game, and a wrapper's `__getattr__` would recur while it is empty."""
        if isinstance(part, Episode):
            members = {name: value for name, value in vars(part).items() if name not in Episode.OF_PLAYERS}
        elif isinstance(part, EzPickle) or (
            hasattr(type(part), "__getattr__") and not isinstance(part, dict)
        ):
            members = vars(part)
        else:
            return NotImplemented
        return object.__new__, (type(part),), members, None, None, _fill


def _fill(empty: Any, members: dict[str, Any]) -> None:
    object.__getattribute__(empty, "__dict__").update(members)
