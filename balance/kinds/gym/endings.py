"""Guessing why and where an episode ended, from the names that games commonly use."""

import re
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np

from balance import usercode
from balance.errors import shorten

SUCCESS = "is_success"
_CAUSE = re.compile(r"cause|reason|killed|died|death|outcome|result|ending", re.IGNORECASE)
_NO_CAUSE = re.compile(
    r"done|terminated|truncated|(is_?)?(game_?)?over|ended|finished|TimeLimit.*", re.IGNORECASE
)
_OWNERS = ("player", "agent", "avatar", "hero")
_PAIRS = [(f"{owner}{mark}x", f"{owner}{mark}y") for owner in _OWNERS for mark in ("_", ".", ".rect.")]
_POINTS = [f"{owner}{mark}{word}" for owner in _OWNERS for mark in "_." for word in ("pos", "position")]
_PLACES = [*_PAIRS, *((name,) for name in _POINTS), ("x", "y"), ("position",), ("pos",)]


def words_and_flags(info: Any) -> dict[str, str | bool]:
    """Return the strings and booleans in `info` that may say why an episode ended, by key."""
    pairs = info.items() if isinstance(info, Mapping) else ()
    plain = {str(key): value.name if isinstance(value, Enum) else value for key, value in pairs}
    return {
        key: str(value).strip() if isinstance(value, str) else bool(value)
        for key, value in plain.items()
        if isinstance(value, str | bool | np.bool_) and key != SUCCESS and not _NO_CAUSE.fullmatch(key)
    }


def cause(last: Mapping[str, str | bool], before: Mapping[str, str | bool]) -> str:
    """Guess why an episode ended, from the strings and booleans in `info` after and before the last step.

    A string under a key such as "reason" comes first, then a flag that became true, then a string that
    changed.
    """
    words = {key: value for key, value in last.items() if isinstance(value, str) and value}
    named = [word for key, word in words.items() if _CAUSE.search(key)]
    raised = [key for key, value in last.items() if value is True and not before.get(key)]
    changed = [word for key, word in words.items() if before.get(key) != word]
    return shorten(next(iter([*named, *raised, *changed]), ""), 40)


def place(holder: Any, names: tuple[str, ...]) -> tuple[float, ...]:
    """Return the (x, y) in the keys or attributes `names` of `holder`, such as ("pos",); () if absent."""
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        numbers = np.array([usercode.get_at(holder, name) for name in names], float).ravel()
        if len(numbers) == 2 and np.isfinite(numbers).all():
            return tuple(numbers.tolist())
    return ()


def place_names(holder: Any) -> tuple[str, ...]:
    """Return the names under which an env or its `info` holds the player's position; () if there are none."""
    return next((names for names in _PLACES if place(holder, names)), ())
