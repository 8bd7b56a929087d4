"""Copying a game in play: by pickling it, by its own save and restore, or by replaying it."""

import io
import logging
import pickle
import threading
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle

from balance import usercode
from balance.evaluation.search.generators import KINDS, Generators, reseed_all
from balance.game.episode import Episode
from balance.game.protocol import Game, Restorable
from balance.params import Values
from balance.schema import GameInfo

Load = Callable[[], Any]  # returns a state, which is valid only until any Load is called again
_RESAMPLE = "resample_hidden"
_SHARED = (
    *(type, types.FunctionType, types.ModuleType, Enum, EnvSpec, GameInfo, logging.Logger, io.IOBase),
    *(type(threading.Lock()), type(threading.RLock())),
)
_PLAIN = (int, float, str, bytes, bool, list, tuple, dict, type(None))


class Copier(NamedTuple):
    """Saves states of a game so that they can be loaded many times, with new random draws each time."""

    saved: Callable[[Any], Load]
    replays: bool  # `saved` does not work in this game, so a state must be reached by playing again
    generators: Generators

    def of(self, state: Load) -> Load:
        """Return a function that gives a new copy of the game state that `state()` gives.

        It loads a saved copy or, if the game cannot be saved, calls `state` again.
        """
        return partial(reseeded, state, self.generators) if self.replays else self.saved(state())


@contextmanager
def copying(game: Game, values: Values, replays: bool, generators: Generators) -> Iterator[Copier]:
    """Yield an object that copies game states, by the game's own save and restore or else by pickling."""
    if isinstance(game, Restorable):
        with game.saver(values, generators.python) as saved:
            yield Copier(saved, replays, generators)
    else:
        yield Copier(partial(Frozen, generators=generators), replays, generators)


def reseeded(load: Load, generators: Generators) -> Any:
    """Load a state, and reseed its own random generators from `generators`."""
    state = load()
    reseed_all(usercode.unwrapped(state.env), partial(generators.python.getrandbits, 31))
    return state


def can_resample(state: Any) -> bool:
    """Return whether a state's env has a `resample_hidden` method."""
    return hasattr(usercode.unwrapped(state.env), _RESAMPLE)


def resampled(load: Load, seat: int, generator: np.random.Generator | int) -> Any:
    """Load a state, and have its env redraw what player `seat` cannot see, if it has `resample_hidden`."""
    state = load()
    state.forget_choices(seat)
    if resample := getattr(usercode.unwrapped(state.env), _RESAMPLE, None):
        resample(seat, np.random.default_rng(generator))
    return state


class Frozen:
    """A pickled snapshot of an object. Calling it returns a new copy.

    If `generators` are given, they replace the random generators inside the copy.
    """

    def __init__(self, original: Any, generators: Generators | None) -> None:
        pickler = _Pickler(content := io.BytesIO(), generators)
        pickler.dump(original)
        self.content = content.getvalue()
        members = {"persistent_load": staticmethod(pickler.shared.__getitem__)}
        self._loader = type("Loader", (pickle.Unpickler,), members)

    def __call__(self) -> Any:
        """Return a new copy."""
        return self._loader(io.BytesIO(self.content)).load()


def saved_in_place(episode: Episode) -> Callable[[], Episode] | None:
    """Return a function that puts this very episode back as it is now; None if its env cannot save itself.

    The env needs `clone_state` and `restore_state`, as in the Arcade Learning Environment. Its wrappers are
    copied shallowly.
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
    def __init__(self, file: io.BytesIO, generators: Generators | None) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.shared: list[Any] = []
        self._generators, self._places = generators, dict[int, int]()

    def persistent_id(self, part: Any) -> int | None:
        if type(part) in _PLAIN:
            return None
        if self._generators and isinstance(part, KINDS):
            part = self._generators.like(part)
        # A Discrete space is copied, since a game may draw its own opponent's moves from it.
        elif not isinstance(part, (*_SHARED, spaces.Space)) or isinstance(part, spaces.Discrete):
            return None
        if id(part) not in self._places:
            self._places[id(part)] = len(self.shared)
            self.shared.append(part)
        return self._places[id(part)]

    def reducer_override(self, part: Any) -> Any:
        """Pickle an object by its attributes where the usual way would fail to copy it.

        Gymnasium's EzPickle would start a new game, and a wrapper's `__getattr__` would recurse without end.
        """
        forwards = hasattr(type(part), "__getattr__") and not isinstance(part, dict)
        if isinstance(part, Episode):
            members = {name: value for name, value in vars(part).items() if name not in Episode.OF_PLAYERS}
        elif isinstance(part, EzPickle) or forwards:
            members = vars(part)
        else:
            return NotImplemented
        return object.__new__, (type(part),), members, None, None, _fill


def _fill(empty: Any, members: dict[str, Any]) -> None:
    object.__getattribute__(empty, "__dict__").update(members)
