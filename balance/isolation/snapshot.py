"""Keeping what one episode leaves in a module or a class from reaching the next.

If anything there has changed, the user's code is imported anew. Putting the old values back would be
cheaper, but would leave code that loads once half loaded.
"""

import sys
from collections import deque
from collections.abc import Callable
from enum import Enum, EnumType
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from balance import usercode
from balance.isolation.imports import import_anew

_CONTAINERS = (list, tuple, set, dict, deque)
_SCALARS = (bool, int, float, str, np.generic)
_MAX_DEPTH = 4


def _outline(value: Any, depth: int = 0) -> Any:
    """Equal for two moments only if the value held the same things at both."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, _CONTAINERS) and depth < _MAX_DEPTH:
        return [_outline(item, depth + 1) for item in (value.items() if isinstance(value, dict) else value)]
    return repr(value) if isinstance(value, _SCALARS) else id(value)


def _outlines(members: dict[str, Any]) -> tuple[list[str], list[Any]]:
    return list(members), list(map(_outline, members.values()))


class ModuleSnapshot:
    """What the user's modules, classes and functions held when they were imported."""

    def __init__(self) -> None:
        self._modules_seen = 0
        self._watched: dict[int, tuple[Any, Any, Any]] = {}  # a holder, its outline, and what keeps ids alive

    def restore(self, game_modules: Callable[[], list[ModuleType]] = list) -> bool:
        """Undo any change since import in the user's and the game's modules. Returns whether it had to."""
        changed = any(_outlines(_members(holder)) != before for holder, before, _ in self._watched.values())
        if changed:
            self._watched.clear()
            import_anew(game_modules())
        if changed or len(sys.modules) != self._modules_seen or not self._watched:
            for module in [*game_modules(), *usercode.users_modules()]:
                self._watch(module, module.__name__)
            self._modules_seen = len(sys.modules)
        return changed

    def _watch(self, holder: Any, module: str) -> None:
        if id(holder) in self._watched:
            return
        members = _members(holder)
        self._watched[id(holder)] = holder, _outlines(members), members
        for value in members.values():
            home = value.__module__ if isinstance(value, type | FunctionType) else type(value).__module__
            is_users = home == module or usercode.is_users(getattr(sys.modules.get(home), "__file__", None))
            if is_users and hasattr(value, "__dict__") and not isinstance(value, Enum | EnumType):
                self._watch(value, module)


def _members(holder: Any) -> dict[str, object]:
    members = {name: value for name, value in vars(holder).items() if not name.startswith(("__", "_abc_"))}
    members = {name: value for name, value in members.items() if not isinstance(value, ModuleType)}
    return members | {"<defaults>": holder.__defaults__} if isinstance(holder, FunctionType) else members


SNAPSHOT = ModuleSnapshot()
