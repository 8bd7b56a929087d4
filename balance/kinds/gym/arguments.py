"""A user's game's constructor arguments, and changing one key deep within them."""

import copy
import dataclasses
import inspect
from collections.abc import Mapping, MutableMapping
from enum import Enum
from typing import Any

from balance import files
from balance.errors import pick


@dataclasses.dataclass
class Arguments:
    """The arguments that a game's constructor is called with, which can be changed by dotted name."""

    passed: dict[str, Any]  # what is passed on Normal
    whole: dict[str, Any]  # the arguments that are dicts, records or Enums, as the game completes them
    optional_keys: dict[str, set[str]]  # for each dict, the keys that the game fills in if left out

    def change(self, dotted: str, value: Any) -> None:
        """Set one argument, or a key within one.

        The key's siblings are passed too only if the game needs them, since it may derive them from the key.
        """
        name, _, rest = dotted.partition(".")
        whole, key = self.whole.get(name), rest.partition(".")[0]
        if isinstance(whole, dict):
            needed = {k: v for k, v in whole.items() if k == key or k not in self.optional_keys[name]}
            self.passed[name] = files.merged(needed, self.passed.get(name) or {})
        elif whole is not None:
            self.passed.setdefault(name, whole)
        self.passed = changed(self.passed, dotted, value)


def changed(holder: Any, dotted: str, value: Any) -> Any:
    """Return a copy of the dict or object `holder` with `value` at a dotted name."""
    key, _, rest = dotted.partition(".")
    old = holder.get(key) if isinstance(holder, Mapping) else getattr(holder, key)
    new = changed({} if old is None else old, rest, value) if rest else like(old, value)
    if isinstance(holder, Mapping):
        return {**holder, key: new}
    if dataclasses.is_dataclass(holder) and key in inspect.signature(type(holder)).parameters:
        return dataclasses.replace(holder, **{key: new})  # type: ignore[type-var]
    holder = copy.copy(holder)
    put(holder, key, new)
    return holder


def like(old: Any, value: Any) -> Any:
    """Return the member called `value` if `old` is an Enum's member, and otherwise `value` itself."""
    if isinstance(old, Enum) and isinstance(value, str) and not isinstance(value, Enum):
        return type(old)[pick(type(old).__name__, value, type(old).__members__)]
    return value


def put(holder: Any, key: str, value: Any) -> None:
    """Set a key or an attribute, even of a frozen dataclass."""
    if isinstance(holder, MutableMapping):
        holder[key] = value
    elif getattr(getattr(holder, "__dataclass_params__", None), "frozen", False):
        object.__setattr__(holder, key, value)
    else:
        setattr(holder, key, value)
