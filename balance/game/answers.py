"""Reading what a game's `step` returns, in whichever form it comes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from balance.errors import shorten

NUMBERS = (int, float, np.integer, np.floating, np.bool_)
_MAX_DEPTH, _MOST_KEYS, _MOST_NUMBERS = 4, 50, 100
# Where a game that resets itself keeps the info of the episode that has ended, by Gymnasium's custom.
_FINAL = "final_info"


def number(value: Any, name: str) -> float:
    """Convert a value, or a one-item array or list, to a float. `name` is used in error messages."""
    try:
        return float(_single(value, name, "number"))
    except (ValueError, OverflowError):
        raise _wrong_type(value, name, "a number") from None


def flag(value: Any, name: str) -> bool:
    """Convert a value, or a one-item array or list, to a bool. `name` is used in error messages."""
    return value is not None and bool(_single(value, name, "value"))


def _single(value: Any, name: str, what: str) -> Any:
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        items = np.ravel(np.asarray(value, object))
        if len(items) != 1:
            raise TypeError(
                f"{name} holds {len(items)} {what}s, {shorten(items.tolist(), 40)}, in place of one"
            )
        value = items[0]
    if value is None or isinstance(value, Mapping) or (what == "number" and not _is_numeric(value)):
        raise _wrong_type(value, name, "a number" if what == "number" else "true or false")
    return value


def _is_numeric(value: Any) -> bool:
    return hasattr(value, "__float__") or hasattr(value, "__index__") or isinstance(value, str)


def _wrong_type(value: Any, name: str, wanted: str) -> TypeError:
    return TypeError(f"{name} is {'None' if value is None else 'a ' + type(value).__name__}, not {wanted}")


def final(info: Any) -> Any:
    """Return the last `info` of an episode, with its `final_info` merged in if the game has reset itself."""
    kept = info.get(_FINAL) if isinstance(info, Mapping) else None
    return {**info, **kept} if isinstance(kept, Mapping) else info


def look_up(info: Any, dotted: str) -> Any:
    """Return the value at a dotted name in `info`, through keys, attributes and indices; None if absent."""
    if isinstance(info, Mapping) and dotted in info:
        return info[dotted]
    key, _, rest = dotted.partition(".")
    if isinstance(info, Mapping):
        inner = next((value for name, value in info.items() if str(name) == key), None)
    elif isinstance(info, Sequence | np.ndarray) and key.isdecimal():
        inner = info[int(key)] if int(key) < len(info) else None
    else:
        inner = getattr(info, key, None)
    return look_up(inner, rest) if rest and inner is not None else inner


def keys(info: Any, depth: int = 1, most: int = _MOST_KEYS) -> Iterator[str]:
    """Yield the dotted name of each value in a nested `info`, for up to `most` keys at each level."""
    for key, value in list(info.items())[:most] if isinstance(info, Mapping) else ():
        inner = list(keys(value, depth + 1, most)) if depth < _MAX_DEPTH else []
        yield from [f"{key}.{name}" for name in inner] or [str(key)]


def numbers_in(info: Any) -> dict[str, float]:
    """Return the numbers and booleans in a nested `info` as floats, by dotted key."""
    values = {key: look_up(info, key) for key in keys(info, most=_MOST_NUMBERS)}
    return {
        key: float(value)
        for key, value in values.items()
        if isinstance(value, NUMBERS) and not key.startswith(("TimeLimit.", "_", "final_"))
    }
