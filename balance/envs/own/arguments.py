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
    given: dict[str, Any]  # on Normal
    whole: dict[str, Any]  # those that hold several values, or an Enum, as the game ends up with them
    own_keys: dict[str, set[str]]  # of those, the keys that the game fills in when they are left out

    def change(self, dotted: str, value: Any) -> None:
        """A key goes with the siblings that the game would otherwise lose, and with no others: the game
        may work those out from it."""
        name, _, rest = dotted.partition(".")
        whole, key = self.whole.get(name), rest.partition(".")[0]
        if isinstance(whole, dict):
            needed = {k: v for k, v in whole.items() if k == key or k not in self.own_keys[name]}
            self.given[name] = files.merged(needed, self.given.get(name) or {})
        elif whole is not None:
            self.given.setdefault(name, whole)
        self.given = changed(self.given, dotted, value)


def changed(holder: Any, dotted: str, value: Any) -> Any:
    """A copy of `holder` with `value` at a dotted name. A dataclass is made anew."""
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
    """An Enum is swept by its members' names."""
    if isinstance(old, Enum) and isinstance(value, str) and not isinstance(value, Enum):
        return type(old)[pick(type(old).__name__, value, type(old).__members__)]
    return value


def put(holder: Any, key: str, value: Any) -> None:
    if isinstance(holder, MutableMapping):
        holder[key] = value
    elif getattr(getattr(holder, "__dataclass_params__", None), "frozen", False):
        object.__setattr__(holder, key, value)
    else:
        setattr(holder, key, value)


def defaults_of(creator: Any) -> dict[str, Any]:
    """Follows `**kwargs` up to the classes that name them, so that a misspelt one is never passed on."""
    defaults: dict[str, Any] = {}
    is_class = isinstance(creator, type)
    inits = (
        [vars(cls)["__init__"] for cls in creator.__mro__[:-1] if "__init__" in vars(cls)]
        if is_class
        else [creator]
    )
    for level, function in enumerate(inits):
        parameters = list(inspect.signature(function).parameters.values())[is_class:]
        for one in parameters:
            named = one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)
            if named and (level == 0 or one.default is not one.empty):
                defaults.setdefault(one.name, one.default)
        if not any(one.kind == one.VAR_KEYWORD for one in parameters):
            break
    return defaults
