"""Snapshots that detect and undo changes to Python objects, with one class for each type of object.

The checks run before every episode, so they avoid loops in Python.
"""

import gc
import operator
import pickle
import random
import warnings
import zlib
from collections import OrderedDict, deque
from collections.abc import Callable
from itertools import chain
from types import CellType, ModuleType
from typing import Any, Protocol

import numpy as np

from balance import usercode

CONTAINERS = (list, dict, set, deque, OrderedDict)
GENERATORS = (random.Random, np.random.BitGenerator, np.random.RandomState)
_BOUNDARY = (object(),)  # between two holders, so that an item cannot pass unseen from one to the next
# Names that Python itself keeps in modules and classes, and may add at any time.
_PYTHONS_OWN = {"__builtins__", "__spec__", "__loader__", "__path__", "__warningregistry__", "__dict__"}
_PYTHONS_OWN |= {"__slotnames__", "__annotations__", "_abc_impl", "_value2member_map_"}


class Part(Protocol):
    """A saved state of some objects, which can be compared with them and restored."""

    def has_changed(self) -> bool:
        """Return whether the objects differ from the saved state."""

    def put_back(self) -> bool:
        """Restore the saved state, and return whether that was possible."""


def _are_same(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


def members(holder: Any) -> dict[str, Any]:
    """Return the attributes of a module or class, except modules and internals such as `__builtins__`."""
    kept = vars(holder).items()
    return {name: value for name, value in kept if name not in _PYTHONS_OWN and type(value) is not ModuleType}


class Namespace(Part):
    """The saved attributes of a module or a class."""

    def __init__(self, holder: Any) -> None:
        self._holder, self.members = holder, members(holder)

    def rebound(self) -> set[str]:
        """Return the names that have been added, deleted or bound to another object."""
        now, before = members(self._holder), self.members
        return (now.keys() ^ before.keys()) | {name for name in now if now[name] is not before.get(name)}

    def has_changed(self) -> bool:
        return bool(self.rebound())

    def put_back(self) -> bool:
        owner: Any = type if isinstance(self._holder, type) else ModuleType  # an Enum's own would refuse
        for name in self.rebound():
            if name in self.members:
                owner.__setattr__(self._holder, name, self.members[name])
            else:
                owner.__delattr__(self._holder, name)
        return True


class Holders(Part):
    """A snapshot of what many objects refer to, such as list items, as `gc.get_referents` reports it."""

    def __init__(self) -> None:
        self.size = 0
        self._holders: list[Any] = []
        self._dicts: list[Any] = []
        self._keys: list[Any] = []  # the garbage collector does not report string keys
        self._held: list[Any] = []
        self._each: list[tuple[Any, Any, list[Any], Any]] = []

    def add(self, holder: Any, base: Any, held: list[Any]) -> None:
        """Add `holder` to the snapshot. `held` is what it refers to, `base` its nearest built-in class."""
        content: Any = None
        if isinstance(holder, dict):
            self._dicts.append(holder)
            self._keys += dict.keys(holder)
            content = dict(base.items(holder))
        elif base in CONTAINERS:
            content = list(base.__iter__(holder))
        self._holders += (holder, _BOUNDARY)
        self._held += chain(held, _BOUNDARY)
        self.size += len(held) + 1
        self._each.append((holder, base, held, content))

    def has_changed(self) -> bool:
        keys = list(chain.from_iterable(map(dict.keys, self._dicts)))
        return keys != self._keys or not _are_same(gc.get_referents(*self._holders), self._held)

    def put_back(self) -> bool:
        for holder, base, held, content in self._each:
            is_renamed = isinstance(holder, dict) and list(dict.keys(holder)) != list(content)
            if content is not None and (is_renamed or not _are_same(gc.get_referents(holder), held)):
                _refill(holder, base, content)
            elif base is CellType and held:
                holder.cell_contents = held[0]
        return not self.has_changed()


def _refill(holder: Any, base: Any, content: Any) -> None:
    base.clear(holder)
    if isinstance(content, dict):
        for key, value in content.items():
            base.__setitem__(holder, key, value)
    else:
        (base.update if base is set else base.extend)(holder, content)


class Tables(Part):
    """A snapshot of lists, sets and dicts that hold only numbers and text, so `==` quickly finds changes."""

    def __init__(self) -> None:
        self.size = 0
        self._tables: list[Any] = []
        self._copies: list[Any] = []

    def add(self, table: Any) -> None:
        """Add a copy of a list, set or dict to the snapshot."""
        self.size += len(table) + 1
        self._tables.append(table)
        self._copies.append(table.copy())

    def has_changed(self) -> bool:
        return _differ(self._tables, self._copies)

    def put_back(self) -> bool:
        for table, copy in zip(self._tables, self._copies, strict=True):
            if _differ(table, copy):
                if type(table) is set:  # refilled, it might iterate in another order
                    return False
                _refill(table, type(table), copy)
        return True


def _differ(table: Any, copy: Any) -> bool:
    try:
        return bool(table != copy)
    except usercode.FAILURES:  # it now holds something, such as an array, that does not compare so
        return True


class Memory(Part):
    """The saved bytes of an array or a picture. `view` returns an array that shares its memory."""

    def __init__(self, view: Callable[[], np.ndarray]) -> None:
        self._view, array = view, view()
        self._form, self._bytes = (array.shape, array.dtype), array.tobytes("A")

    def _in_order(self) -> np.ndarray | None:
        try:
            array = self._view()
        except (RuntimeError, ValueError):  # pygame has been shut down, or the buffer released
            return None
        is_same_form = (array.shape, array.dtype) == self._form
        return (array.T if np.isfortran(array) else array) if is_same_form else None

    def has_changed(self) -> bool:
        array = self._in_order()
        return array is None or not self._bytes.startswith(array.ravel().view(np.uint8).data)

    def put_back(self) -> bool:
        array = self._in_order()
        if array is None or not array.flags.writeable:
            return False
        array[...] = np.frombuffer(self._bytes, array.dtype).reshape(array.shape)
        return True


class Reading(Part):
    """A snapshot of the value that `read()` returns. It can be restored only if `write` is given."""

    def __init__(self, read: Callable[[], Any], write: Callable[[Any], object] | None = None) -> None:
        self._read, self._write, self._before = read, write, read()

    def has_changed(self) -> bool:
        try:
            return bool(self._read() != self._before)
        except usercode.FAILURES:  # it can no longer be read as it was
            return True

    def put_back(self) -> bool:
        if self._write:
            self._write(self._before)
        return self._write is not None and not self.has_changed()


def numbers(thing: Any, base: Any) -> Reading:
    """Return a snapshot of a pygame rect, vector or colour, read through its built-in class `base`."""

    def write(values: list[float]) -> None:
        for at, value in enumerate(values[: base.__len__(thing)]):
            base.__setitem__(thing, at, value)

    return Reading(lambda: [base.__getitem__(thing, at) for at in range(base.__len__(thing))], write)


class RandomState(Part):
    """A snapshot of a random generator's state, which is restored only if the generator has a fixed seed.

    The seed counts as fixed if the state is in `earlier`, the states seen when the user's code was last
    imported.
    """

    def __init__(self, generator: Any, earlier: set[bytes] | None) -> None:
        self._generator, self._earlier = generator, earlier
        self._state = _state_of(generator)
        self.pickled = pickle.dumps(self._state)

    def has_changed(self) -> bool:
        return pickle.dumps(_state_of(self._generator)) != self.pickled

    def put_back(self) -> bool:
        generator = self._generator
        if self._earlier is None:  # only a second import shows whether it is seeded
            return False
        if self.pickled not in self._earlier:  # it has no seed, so it is not meant to repeat itself
            return True
        if isinstance(generator, random.Random):
            random.Random.setstate(generator, self._state)
        elif isinstance(generator, np.random.RandomState):
            generator.set_state(self._state)
        else:
            generator.state = self._state
        return True


def _state_of(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return random.Random.getstate(generator)
    is_legacy = isinstance(generator, np.random.RandomState)
    return generator.get_state(legacy=False) if is_legacy else generator.state


class _Checksum:
    value = size = 0

    def write(self, data: Any) -> None:
        data = data.raw() if isinstance(data, pickle.PickleBuffer) else data
        self.value, self.size = zlib.crc32(data, self.value), self.size + len(data)


def pickled_checksum(thing: Any, is_left_out: Callable[[Any], bool]) -> tuple[int, int, list[Any]]:
    """Return the CRC and size of `thing`'s pickle, and the inner objects that `is_left_out` excluded."""
    checksum, left_out = _Checksum(), []

    class Pickler(pickle.Pickler):
        def reducer_override(self, inner: Any) -> Any:
            if inner is thing or not is_left_out(inner):
                return NotImplemented
            left_out.append(inner)
            return int, (id(inner),)

    with warnings.catch_warnings(action="ignore"):
        Pickler(checksum, 5).dump(thing)
    return checksum.value, checksum.size, left_out
