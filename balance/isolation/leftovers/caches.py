"""Keeping the results of the user's cached functions between episodes, for as long as that is harmless."""

import functools
import inspect
import os
import random
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from balance import usercode
from balance.isolation.leftovers.state import ATOMS, State
from balance.workspace import current

_MOST_WATCHED = 10_000  # results of one function
_MOST_PICTURES = 2048

Index = Mapping[str, list[Any]]  # the values of each name in the user's modules and classes


class Cache:
    """One of the user's functions under `functools.cache` or `lru_cache`, with its stored results."""

    def __init__(self, function: Callable[..., Any], decorate: Callable[..., Any]) -> None:
        self._function, self._depth = function, 0
        self.results_on_import: list[Any] = []
        self._within: State | None = None  # the modules' state, once the import is over
        self._index: Index = {}
        self._was_used_on_import = False
        self._forget_results()

        @functools.wraps(function)
        def recording(*arguments: Any, **keywords: Any) -> Any:
            before = None if self._depth else _side_effects()
            self._depth += 1
            try:
                result = function(*arguments, **keywords)
            finally:
                self._depth -= 1
            self._note(result, (*arguments, *keywords.values()), bool(before) and before != _side_effects())
            return result

        self.cached = decorate(recording)

    def _forget_results(self) -> None:
        self.results = self._within and State(self._within.ownership, self._within)
        self._has_grown = self._is_spoilt = self._took_objects = False
        self._watched = 0

    def _note(self, result: Any, arguments: tuple[Any, ...], has_side_effects: bool) -> None:
        if self.results is None:
            self._was_used_on_import = True
            if not _is_constant(result):
                self.results_on_import.append(result)
            return
        self._has_grown = True
        self._took_objects = self._took_objects or not _is_constant(arguments)
        self._is_spoilt = self._is_spoilt or has_side_effects or self._watched > _MOST_WATCHED
        if not (self._is_spoilt or _is_constant(result)):
            self._watched += 1
            self.results.watch([result])  # now, before its caller can change it

    def begin(self, within: State, index: Index) -> None:
        """Start tracking changes to newly cached results. `within` is the modules' state after import."""
        self._within, self._index = within, index
        self._forget_results()

    @functools.cached_property
    def _inputs(self) -> tuple[set[str], bool]:
        return _inputs(self._function, self._index)

    def is_stale(self, rebound: set[str] | None, may_defer: bool) -> bool:
        """Return whether the cache must be cleared so that one episode cannot affect the next.

        `rebound` names the module and class attributes that were reassigned. It is None if no module changed.
        """
        if not self._has_grown:
            return False
        if (self.results is not None and self.results.changed(may_defer)) or self._is_spoilt:
            return True
        names, reads_objects = self._inputs
        return rebound is not None and (reads_objects or self._took_objects or bool(names & rebound))

    def clear(self) -> bool:
        """Empty the cache. Return False if that lost results cached while the user's code was imported."""
        self.cached.cache_clear()
        self._forget_results()
        return not self._was_used_on_import

    def clear_if_reading(self, names: Iterable[str]) -> None:
        """Empty the cache if the cached function, or one that it calls, mentions any of these variables."""
        if self._within and not self._inputs[0].isdisjoint(names):
            self.clear()


caches: list[Cache] = []


def _side_effects() -> tuple[Any, ...]:
    """Return a value that changes with each draw from a global generator, and each write to the disk."""
    _, key, *position = np.random.get_state()
    return random.getstate(), key[0], position, current.copy and current.copy.writes


def _is_constant(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(_is_constant, value))
    return type(value) in ATOMS or isinstance(value, PurePath | Enum)


def _is_wrapper(thing: Any) -> bool:
    return not isinstance(thing, type) and bool(inspect.getattr_static(thing, "__wrapped__", None))


def _inputs(function: Any, index: Index) -> tuple[set[str], bool]:
    """Return the names that a function and its callees mention, and whether they read a mutable object."""
    names: set[str] = set()
    waiting, seen, reads_objects = [function], {}, False
    while waiting:
        if id(thing := waiting.pop()) in seen:
            continue
        seen[id(thing)] = thing
        if isinstance(thing, types.CodeType):
            texts = (constant for constant in thing.co_consts if isinstance(constant, str))  # keys of dicts
            names |= (mentioned := {*thing.co_names, *texts})
            waiting += [*thing.co_consts, *(value for name in mentioned for value in index.get(name, ()))]
        elif isinstance(thing, staticmethod | classmethod) or _is_wrapper(thing):
            waiting.append(thing.__wrapped__)
        elif isinstance(thing, types.FunctionType):
            if usercode.is_users(thing.__code__.co_filename):
                cells = [cell.cell_contents for cell in thing.__closure__ or () if cell != types.CellType()]
                waiting += [thing.__code__, thing.__defaults__, *cells, *vars(thing).values()]
                reads_objects |= bool(cells or vars(thing) or thing.__kwdefaults__)
        elif isinstance(thing, type):
            waiting += [getattr(thing, name, None) for name in ("__new__", "__init__", "__post_init__")]
        elif isinstance(thing, property):
            waiting.append(thing.fget)
        elif not (_is_constant(thing) or isinstance(thing, types.BuiltinFunctionType | np.ufunc)):
            reads_objects |= not isinstance(thing, types.WrapperDescriptorType)
    return names, reads_objects


def install() -> None:
    """Patch `functools.lru_cache` to track the user's caches, and pygame to decode each image only once."""
    lru_cache = functools.lru_cache

    @functools.wraps(lru_cache)
    def noted_lru_cache(maxsize: Any = 128, typed: bool = False) -> Any:
        if callable(maxsize):
            return noted_lru_cache(typed=typed)(maxsize)

        def decorate(function: Any) -> Any:
            code = getattr(inspect.unwrap(function), "__code__", None)
            if not (code and usercode.is_users(code.co_filename)):
                return lru_cache(maxsize, typed)(function)
            caches.append(Cache(function, lru_cache(maxsize, typed)))
            return caches[-1].cached

        return decorate

    _cache_pictures()
    functools.lru_cache = noted_lru_cache
    sys.setrecursionlimit(2 * sys.getrecursionlimit())  # each call through a cache now takes two frames


def _cache_pictures() -> None:
    """Have `pygame.image.load` cache decoded images, since a game's own cache is reset between episodes."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import pygame

    load = pygame.image.load
    decoded = functools.lru_cache(_MOST_PICTURES)(lambda path, *_: load(path))

    def load_a_copy(file: Any, *arguments: Any, **keywords: Any) -> pygame.Surface:
        if arguments or keywords or not (isinstance(file, str | os.PathLike) and Path(file).is_file()):
            return load(file, *arguments, **keywords)
        facts = Path(file).stat()
        return decoded(Path(file).absolute(), facts.st_mtime_ns, facts.st_size).copy()

    pygame.image.load = load_a_copy
