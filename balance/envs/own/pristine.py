"""Keeping what one episode leaves in a module or a class from reaching the next.

Plain data is put back as it was on import. Anything else, such as a cache of pictures, is left alone.
"""

import copy
import sys
from collections import deque
from enum import Enum, EnumType
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from balance import usercode

_SCALARS = (type(None), bool, int, float, complex, str, bytes, np.generic)
_MAX_DEPTH = 6


def _is_plain(value: Any, depth: int = 0) -> bool:
    if isinstance(value, _SCALARS):
        return True
    if isinstance(value, np.ndarray):
        return value.dtype != object
    if depth == _MAX_DEPTH or not isinstance(value, list | tuple | set | frozenset | dict | deque):
        return False
    return all(_is_plain(item, depth + 1) for item in (value.items() if isinstance(value, dict) else value))


def _equal(a: Any, b: Any) -> bool:
    try:
        return a is b or (np.array_equal(a, b) if isinstance(a, np.ndarray) else bool(a == b))
    except ValueError:  # arrays within containers
        return False


class Pristine:
    def __init__(self) -> None:
        self._modules_seen = 0
        self._kept: dict[int, tuple[Any, dict[str, tuple[Any, Any]]]] = {}  # name to (object, copy of it)

    def restore(self, *more: ModuleType) -> bool:
        """Undo changes in the user's modules and in `more`. True if there were any."""
        if len(sys.modules) != self._modules_seen:
            self._modules_seen = len(sys.modules)
            more = (*more, *usercode.users_modules())
        for module in more:
            self._keep(module, module.__name__)
        return any([self._restore(holder, kept) for holder, kept in self._kept.values()])  # noqa: C419

    def _keep(self, holder: Any, module: str) -> None:
        if id(holder) in self._kept:
            return
        names = {name: value for name, value in vars(holder).items() if not name.startswith("__")}
        self._kept[id(holder)] = holder, {n: (v, copy.deepcopy(v)) for n, v in names.items() if _is_plain(v)}
        for value in names.values():
            home = value.__module__ if isinstance(value, type | FunctionType) else type(value).__module__
            is_theirs = home == module or usercode.is_users(getattr(sys.modules.get(home), "__file__", None))
            if is_theirs and hasattr(value, "__dict__") and not isinstance(value, Enum | EnumType):
                self._keep(value, module)
        for index, default in enumerate(getattr(holder, "__defaults__", None) or ()):
            if isinstance(default, list | dict | set) and _is_plain(default):
                self._kept[id(holder)][1][f"<default {index}>"] = (default, copy.deepcopy(default))

    @staticmethod
    def _restore(holder: Any, kept: dict[str, tuple[Any, Any]]) -> bool:
        changed, now = False, vars(holder)
        for name, (original, saved) in kept.items():
            if original is not saved and not _equal(original, saved) and _is_plain(original):
                _refill(original, copy.deepcopy(saved))
                changed = True
            if now.get(name, original) is not original and _is_plain(now[name]):
                changed = changed or not _equal(now[name], original)
                _put(holder, name, original)
        return changed


def _put(holder: Any, name: str, value: Any) -> None:
    if isinstance(holder, type):
        setattr(holder, name, value)
    else:
        vars(holder)[name] = value


def _refill(container: Any, content: Any) -> None:
    """In place, since others may hold the same container."""
    if isinstance(container, np.ndarray):
        if container.flags.writeable:
            container[...] = content
    elif isinstance(container, tuple):
        for part, part_content in zip(container, content, strict=True):
            _refill(part, part_content)
    elif isinstance(container, list | deque):
        container.clear()
        container.extend(content)
    elif isinstance(container, set | dict):
        container.clear()
        container.update(content)


PRISTINE = Pristine()
