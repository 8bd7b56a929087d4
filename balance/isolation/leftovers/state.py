"""Taking a snapshot of every object reachable from the user's modules, to find later what has changed."""

import collections
import functools
import gc
import io
import itertools
import random
import sys
import time
import types
import weakref
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from balance import usercode
from balance.isolation.leftovers import parts

ATOMS = {type(None), bool, int, float, complex, str, bytes, range, types.CodeType, *np.sctypeDict.values()}
ATOMS -= {np.void}  # it may be a row of an array
ATOMS |= {types.GetSetDescriptorType, types.MemberDescriptorType}
# Built-in classes whose objects hold nothing that the garbage collector does not see.
_TRANSPARENT = {object, tuple, frozenset, property, staticmethod, classmethod, partial, weakref.ref}
_TRANSPARENT |= {types.FunctionType, types.MethodType, types.BuiltinFunctionType, types.MethodWrapperType}
_TRANSPARENT |= {types.CellType, types.SimpleNamespace, types.MappingProxyType, *parts.CONTAINERS}
_TRANSPARENT |= {int, float, str, bytes}
# Libraries whose objects are no part of a game's state, though they change with use.
_IGNORED = {"logging", "pathlib", "re", "typing", "_thread", "_abc", "balance", "numpy.dtypes", "pygame.time"}
_IGNORED |= {"gymnasium.spaces", "gym.spaces"}
# Parts of pygame whose objects hold no state of the game's, but are useless once it has been shut down.
_RESOURCES = ("pygame.font", "pygame.freetype", "pygame.mixer")
# Libraries whose objects lead outside the process, or change at any time.
_UNREADABLE = ("threading", "multiprocessing", "concurrent", "subprocess", "socket", "asyncio", "matplotlib")
_NUMBERS = ("Rect", "FRect", "Vector2", "Vector3", "Color")
_PICKLING = ("__reduce_ex__", "__reduce__", "__getstate__")
_BATCH = 2000  # items that are checked together
_SLOW_SECONDS, _SHARE_OF_TIME = 0.002, 0.05
_LARGE = 256  # items; the order of a smaller dict or set is watched too
_LARGEST_PICKLED = 50_000_000


@dataclass(frozen=True)
class Ownership:
    """Tells the objects that belong to the user's code from those that belong to libraries."""

    modules: frozenset[str]  # the names of the user's modules
    foreign: frozenset[int]  # the ids of what the other modules hold, such as the global random generators
    random_states: set[bytes] | None = None  # the random generators' states after the previous import

    def owns(self, kind: type) -> bool:
        """Return whether a class was defined by the user's code."""
        home = getattr(kind, "__module__", None)
        is_made = home not in sys.modules or home in ("types", "abc")  # by a call, or in a renamed module
        return home in self.modules or (is_made and id(kind) not in self.foreign and not _is_built_in(kind))


@functools.lru_cache(1)
def held_by(modules: frozenset[types.ModuleType]) -> frozenset[int]:
    """Return the ids of these modules' namespaces, and of every object named in them."""
    spaces = [vars(module) for module in modules]
    return frozenset(map(id, itertools.chain(spaces, *(list(space.values()) for space in spaces))))


class State:
    """A snapshot of some objects and all that they refer to, except those in the snapshot `within`."""

    def __init__(self, ownership: Ownership, within: "State | None" = None) -> None:
        self.ownership, self._tables, self._holders = ownership, parts.Tables(), parts.Holders()
        self.parts: list[parts.Part] = [self._tables, self._holders]
        self.is_complete = True  # False if some object holds state that cannot be seen
        self.holds_database = False
        self.was_late = False  # whether a change was found only after episodes that it may have reached
        self._often_checked: dict[parts.Part, None] = {}  # an ordered set of the parts that have ever changed
        self._seconds: collections.deque[float] = collections.deque(maxlen=3)
        self._has_deferred, self._due_at = False, 0.0
        self._seen: dict[int, Any] = {}  # by id; holding the objects keeps their ids from being reused
        self._seen_outside: dict[int, Any] = within._seen if within else {}

    def changed(self, may_defer: bool = False) -> list[parts.Part]:
        """Return the pieces of the snapshot whose objects have changed since it was taken.

        With `may_defer`, a large snapshot saves time by only occasionally checking pieces that never changed.
        """
        started = time.perf_counter()
        if may_defer and self.is_large and started < self._due_at:
            self._has_deferred = True
            return [part for part in self._often_checked if part.has_changed()]
        changed = [part for part in self.parts if part.has_changed()]
        self.was_late |= self._has_deferred and not self._often_checked.keys() >= set(changed)
        self._often_checked |= dict.fromkeys(changed)
        took = time.perf_counter() - started
        self._has_deferred, self._due_at = False, started + took / _SHARE_OF_TIME
        self._seconds.append(took)
        return changed

    @property
    def is_large(self) -> bool:
        """Whether the snapshot is slow to check for changes, judging by the last few full checks."""
        return len(self._seconds) == self._seconds.maxlen and min(self._seconds) > _SLOW_SECONDS

    def watch_modules(self, modules: Iterable[types.ModuleType]) -> None:
        """Save the state of these modules and of everything in them."""
        self._seen |= {id(vars(module)): module for module in modules}
        self.watch([value for module in modules for value in self._namespace(module)])

    def watch_pygame(self, module: str) -> None:
        """If this pygame module is initialised, track it so that quitting it counts as a change."""
        is_running = getattr(sys.modules.get(module), "get_init", None)
        if is_running and is_running():
            self.parts.append(parts.Reading(is_running))

    def watch(self, waiting: list[Any]) -> None:
        """Save the state of these objects and of all that they refer to. This empties the list."""
        seen, outside, foreign = self._seen, self._seen_outside, self.ownership.foreign
        while waiting:
            thing = waiting.pop()
            if type(thing) in ATOMS or (key := id(thing)) in seen or key in foreign or key in outside:
                continue
            seen[key] = thing
            try:
                waiting += self._watch_one(thing)
            except usercode.FAILURES:  # a library's object may refuse to be read in any way
                self.is_complete = False

    def _watch_one(self, thing: Any) -> Iterable[Any]:
        """Save the state of one object, and return the objects that it refers to."""
        kind: Any = type(thing)
        if kind in (tuple, frozenset):
            return _mutable(thing)
        if kind in (list, dict, set):
            return self._container(thing)
        if issubclass(kind, type):
            return [*self._namespace(thing), *thing.__bases__, kind] if self.ownership.owns(thing) else ()
        base, is_own = _built_in_base(kind), self.ownership.owns(kind)
        is_ignored = not is_own and _is_of(kind, _IGNORED)
        if is_ignored or issubclass(kind, types.ModuleType | random.SystemRandom):
            return ()
        if _is_of(kind, _RESOURCES):
            self.watch_pygame(kind.__module__)
            return ()
        if _is_of(kind, _UNREADABLE):
            self.is_complete = False
            return ()
        if any(_is_of(parent, ("sqlite3",)) for parent in kind.__mro__):
            self.holds_database = True
            return ()
        if base in _TRANSPARENT and (is_own or base is not object):
            return self._holder(thing, base)
        if callable(thing) and not is_own:  # code, such as a compiled function, that keeps what it compiles
            return [getattr(thing, "__wrapped__", None)]
        inner = self._library_object(thing, base)
        return [*inner, kind, getattr(thing, "__dict__", None)] if is_own else inner

    def _namespace(self, holder: Any) -> list[Any]:
        self.parts.append(namespace := parts.Namespace(holder))
        return list(namespace.members.values())

    def _container(self, container: Any) -> Iterable[Any]:
        is_dict = type(container) is dict
        inner = _mutable([*container, *container.values()] if is_dict else container)
        if inner or not (type(container) is list or len(container) > _LARGE):
            self._holder(container, type(container))
            return inner
        if self._tables.size + len(container) > _BATCH:
            self._tables = parts.Tables()
            self.parts.append(self._tables)
        self._tables.add(container)
        return inner

    def _holder(self, holder: Any, base: type) -> list[Any]:
        # Python creates `__dict__` and `__annotations__` on first use, which must not count as a change.
        if type(holder).__dictoffset__:
            object.__getattribute__(holder, "__dict__")
        with suppress(NameError):
            getattr(holder if base is types.FunctionType else None, "__annotations__", None)
        held = gc.get_referents(holder)
        if self._holders.size + len(held) > _BATCH:
            self._holders = parts.Holders()
            self.parts.append(self._holders)
        self._holders.add(holder, base, held)
        return held

    def _library_object(self, thing: Any, base: type) -> Iterable[Any]:
        if isinstance(thing, parts.GENERATORS):
            self.parts.append(parts.RandomState(thing, self.ownership.random_states))
        elif isinstance(thing, np.random.Generator):
            return [thing.bit_generator]
        elif isinstance(thing, np.ndarray):
            return self._array(thing)
        elif base.__name__ == "Surface" and _is_of(base, ("pygame",)):
            self.parts.append(parts.Memory(lambda: np.frombuffer(thing.get_buffer(), np.uint8)))
            self.parts.append(parts.Reading(lambda: (thing.get_alpha(), thing.get_colorkey())))
        elif base.__name__ in _NUMBERS and _is_of(base, ("pygame",)) and not hasattr(thing, "__slots__"):
            self.parts.append(parts.numbers(thing, base))
        elif isinstance(thing, types.GeneratorType):
            self.parts.append(parts.Reading(lambda: thing.gi_frame and thing.gi_frame.f_lasti))
            return self._holder(thing, base)
        elif isinstance(thing, itertools.count | itertools.repeat):
            self.parts.append(parts.Reading(thing.__repr__))
        elif isinstance(thing, io.IOBase) and not isinstance(thing, io.StringIO | io.BytesIO):
            self.is_complete = False
            if thing.readable():
                self.parts.append(parts.Reading(thing.tell))
        elif base is object and not _pickles_itself(type(thing)):
            return self._holder(thing, base)
        else:
            return self._opaque(thing)
        return ()

    def _array(self, array: np.ndarray) -> Iterable[Any]:
        if array.dtype.hasobject:
            self.parts.append(parts.Reading(array.tobytes))  # the addresses of its objects
            items = array.ravel().tolist()
            self._seen[id(items)] = items
            return items
        is_constant = not array.flags.writeable and (array.base is None or isinstance(array, np.memmap))
        if not is_constant:
            self.parts.append(parts.Memory(partial(np.asarray, array)))
        return ()

    def _opaque(self, thing: Any) -> Iterable[Any]:
        """Snapshot a library's object by its buffer or its pickle. Returns the user's objects inside it."""

        def is_left_out(inner: Any) -> bool:
            is_code = isinstance(inner, types.FunctionType) and inner.__module__ in self.ownership.modules
            is_own = self.ownership.owns(inner if isinstance(inner, type) else type(inner))
            return is_code or is_own or type(inner).__name__ == "Surface"

        if _has_buffer(thing):
            self.parts.append(parts.Memory(lambda: np.asarray(memoryview(thing))))
            return ()
        read = partial(parts.pickled_checksum, thing, is_left_out)
        try:
            _, size, left_out = read()
        except usercode.FAILURES:
            if not hasattr(thing, "__next__"):
                raise
            self.parts.append(parts.Reading(object))  # its position is hidden, so it always counts as changed
            return ()
        if size > _LARGEST_PICKLED:
            self.is_complete = False
            return ()
        self.parts.append(parts.Reading(lambda: read()[0]))
        return left_out


def _mutable(items: Any) -> list[Any]:
    """Return the items that are not numbers, text, or tuples of those."""
    found: list[Any] = []
    while kinds := set(map(type, items)) - ATOMS:
        others = kinds - {tuple}
        found += [item for item in items if type(item) in others] if others else ()
        items = gc.get_referents(*[item for item in items if type(item) is tuple])
    return found


def _has_buffer(thing: Any) -> bool:
    try:
        memoryview(thing).release()
    except TypeError:
        return False
    return True


def _is_built_in(kind: type) -> bool:
    is_heap_type = kind.__flags__ & 1 << 9
    return not is_heap_type or isinstance(vars(kind).get("__new__"), types.BuiltinFunctionType)


def _built_in_base(kind: type) -> type:
    return next(base for base in kind.__mro__ if _is_built_in(base) and base is not collections.defaultdict)


def _is_of(kind: type, packages: Container[str]) -> bool:
    names = str(kind.__module__).split(".")
    return names[0] in packages or ".".join(names[:2]) in packages


def _pickles_itself(kind: type) -> bool:
    return any(getattr(kind, name) is not getattr(object, name) for name in _PICKLING)
