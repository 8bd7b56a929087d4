"""The parameters of a user's game: finding its values, and where each of a spec's goes."""

import dataclasses
import inspect
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np

from balance import usercode
from balance.envs.own import build, constants
from balance.envs.own.game import Binding
from balance.envs.own.spec import PLACES, ParamSpec, Source
from balance.errors import InputError, pick
from balance.params import Param

_MAX_DEPTH = 4
_MAX_FOUND = 5000
GYMNASIUMS_OWN = {
    "render_mode",
    "metadata",
    "spec",
    "action_space",
    "observation_space",
    "_np_random_seed",
    "_is_protocol",
}

Found = dict[str, tuple[Binding, Any]]  # name to its place and default


def scalars(holder: Any, prefix: str, none_too: bool = False) -> Iterator[tuple[str, Any]]:
    """Numbers, switches and words by dotted name, within dicts and the game's own objects."""
    if isinstance(holder, Mapping):
        members = dict(holder)
    else:
        members = {}
        for name in dir(holder):
            declared = inspect.getattr_static(holder, name, None)
            if not name.startswith("__") and not (isinstance(declared, property) and declared.fset is None):
                with suppress(Exception):
                    members[name] = getattr(holder, name)
    for name, value in list(members.items())[:_MAX_FOUND]:
        if not isinstance(name, str) or (not prefix and name in GYMNASIUMS_OWN):
            continue
        value = (
            value.name
            if isinstance(value, Enum)
            else value.item()
            if isinstance(value, np.generic)
            else value
        )
        if type(value) in (bool, int, float, str) or (value is None and none_too):
            yield prefix + name, value
        elif prefix.count(".") < _MAX_DEPTH - 1 and (isinstance(value, dict) or is_part(value)):
            yield from scalars(value, f"{prefix}{name}.", none_too)


def is_part(value: Any) -> bool:
    module = sys.modules.get(type(value).__module__)
    is_settings = dataclasses.is_dataclass(value) or type(value).__name__ in ("SimpleNamespace", "Namespace")
    is_theirs = usercode.is_users(getattr(module, "__file__", None)) and not hasattr(
        value, "observation_space"
    )
    return not isinstance(value, type) and (is_settings or is_theirs)


def as_attribute(target: str) -> Binding:
    caveat = (
        "is set as an attribute after the game is made, so anything that the constructor worked out from it "
        "keeps its old value. If there is such a thing, give it a `setter` in a game spec."
    )
    return Binding("attribute", target, mirror=target, caveat=caveat)


def declare(
    source: Source, found: Found, attributes: Mapping[str, Any]
) -> tuple[dict[str, Param], dict[str, Binding]]:
    """The spec's parameters first, then all that were found, constructor arguments before attributes."""
    params, bindings = {}, {}
    for name, given in source.spec.params.items():
        bindings[name], default = _bind(source, name, given, found, attributes)
        params[name] = _param(name, default if given.default is None else given.default, given)
    # What a spec has renamed or given a setter must not be reachable around it.
    taken = {binding.target for binding in bindings.values()} | set(params)
    for name, (binding, default) in sorted(found.items(), key=lambda item: item[1][0].place != "argument"):
        if name not in taken and not source.hosting:
            bindings[name], params[name] = binding, _param(name, default, ParamSpec(help=binding.place))
    return params, bindings


def _bind(
    source: Source, name: str, given: ParamSpec, found: Found, attributes: Mapping[str, Any]
) -> tuple[Binding, Any]:
    place = next((place for place in PLACES if getattr(given, place)), None)
    target = getattr(given, place) if place else name
    if place is None:
        return found[pick(f"{source.name} parameter", name, found, ", or say in the spec where it is")]
    if place == "attribute":
        target = pick("attribute", target, attributes)
        return as_attribute(target), attributes[target]
    if place == "constant":
        return _constant(source, target)
    if place == "setter":
        usercode.find(target, source.root)
        return Binding(place, target), attributes.get(name)
    if place == "option":
        return Binding(place, target), dict(scalars(source.spec.options, "")).get(target)
    arguments = [key for key, (binding, _) in found.items() if binding.place == "argument"]
    if target not in arguments and given.default is not None:  # one that only `**kwargs` or a dict takes
        return Binding(place, target), None
    return found[pick("argument", target, arguments, ", or give it a default")]


def _constant(source: Source, target: str) -> tuple[Binding, Any]:
    module, dotted = build.constant_home(source, target)
    plain = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    with suppress(AttributeError, KeyError):
        value = build.get_at(module, dotted)
        uses = list(constants.uses_on_import(module, dotted))
        caveat = (
            f"is also read once, on import ({min(uses)}), and what is worked out there keeps its old value. "
            "Move that into a function, or sweep it too."
            if uses
            else ""
        )
        return Binding("constant", target, caveat=caveat), value.name if isinstance(value, Enum) else value
    if homes := [other.__name__ for other in usercode.users_modules() if dotted in vars(other)]:
        raise InputError(f"There is no constant {target} in {module.__name__}. Write {homes[0]}.{dotted}.")
    pick(f"constant in {module.__name__}", dotted, dict(scalars(plain, "")))
    raise InputError(f"Write the constant {target} in the letter case that the game uses.")


def _param(name: str, default: Any, given: ParamSpec) -> Param:
    if default is not None and type(default) not in (bool, int, float, str):
        raise InputError(
            f"{name} is a {type(default).__name__}. Only numbers, true or false, and text can be swept."
        )
    # A default of 10 is as often a speed as a count, so only a spec can insist on whole numbers.
    kind = given.type or ("number" if type(default) is int else "")
    low, high = (
        limit if bound is None else bound for bound, limit in ((given.low, -math.inf), (given.high, math.inf))
    )
    return Param(name, default, low, high, given.unit, given.help, kind)
