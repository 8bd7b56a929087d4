"""Finding the parameters of a user's game, and where in the game each one's value must be set."""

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
from balance.errors import InputError, pick
from balance.kinds.gym import build, constants
from balance.kinds.gym.spec import PLACES, ParamSpec, Source
from balance.params import Param

EPISODE = "episode"  # the place of our own `seat` and `ban`, which never reach the game
_MAX_DEPTH = 4
_MAX_FOUND = 5000
GYMNASIUMS_OWN = {"render_mode", "metadata", "spec", "action_space", "observation_space"}
GYMNASIUMS_OWN |= {"_np_random_seed", "_is_protocol"}


@dataclasses.dataclass(frozen=True)
class Binding:
    """How a parameter's value reaches the game.

    `place` is "argument", "attribute", "constant", "option" (of `reset`) or "setter" (a function), and
    `target` is the name of that argument, attribute and so on.
    """

    place: str
    target: str
    held_in: str = ""  # an attribute that holds the value as the game took it
    read_before: str = ""  # the "file, line" that reads a constant or attribute before it can be set


Discovered = dict[str, tuple[Binding, Any]]  # name to its place and default


def scalars(holder: Any, prefix: str, none_too: bool = False) -> Iterator[tuple[str, Any]]:
    """Yield (dotted name, value) for each number, boolean and string in a dict or object, recursively."""
    if isinstance(holder, Mapping):
        members = dict(holder)
    else:
        members = {}
        for name in dir(holder):
            declared = inspect.getattr_static(holder, name, None)
            if not name.startswith("__") and not (isinstance(declared, property) and declared.fset is None):
                with suppress(*usercode.FAILURES):  # a property that fails is no parameter
                    members[name] = getattr(holder, name)
    for name, value in list(members.items())[:_MAX_FOUND]:
        if not isinstance(name, str) or (not prefix and name in GYMNASIUMS_OWN):
            continue
        if isinstance(value, Enum | np.generic):
            value = value.name if isinstance(value, Enum) else value.item()
        if type(value) in (bool, int, float, str) or (value is None and none_too):
            yield prefix + name, value
        elif prefix.count(".") < _MAX_DEPTH - 1 and (isinstance(value, dict) or is_part(value)):
            yield from scalars(value, f"{prefix}{name}.", none_too)


def is_part(value: Any) -> bool:
    """Return whether to search an object for parameters: a dataclass, namespace or user-defined object."""
    module = sys.modules.get(type(value).__module__)
    is_settings = dataclasses.is_dataclass(value) or type(value).__name__ in ("SimpleNamespace", "Namespace")
    is_users = usercode.is_users(getattr(module, "__file__", None))
    is_component = is_users and not hasattr(value, "observation_space")  # which would be another env
    return not isinstance(value, type) and (is_settings or is_component)


def declare(
    source: Source, discovered: Discovered, attributes: Mapping[str, Any]
) -> tuple[dict[str, Param], dict[str, Binding]]:
    """Return two dicts by parameter name: the parameters, and where in the game each is set.

    Those declared in the game's TOML file come first, then constructor arguments, then attributes.
    """
    params, bindings = {}, {}
    for name, declared in source.spec.params.items():
        bindings[name], default = _bind(source, name, declared, discovered, attributes)
        params[name] = _param(name, default if declared.default is None else declared.default, declared)
    # What a spec has renamed or given a setter must not be reachable around it.
    taken = {binding.target for binding in bindings.values()} | set(params)
    for name in sorted(discovered, key=lambda name: discovered[name][0].place != "argument"):
        binding, default = discovered[name]
        if name not in taken and not source.declared_only:
            is_private = any(part.startswith("_") for part in name.split("."))
            param = _param(name, default, ParamSpec(help=binding.place))
            bindings[name], params[name] = binding, dataclasses.replace(param, is_listed=not is_private)
    return params, bindings


def _bind(
    source: Source, name: str, declared: ParamSpec, discovered: Discovered, attributes: Mapping[str, Any]
) -> tuple[Binding, Any]:
    place = next((place for place in PLACES if getattr(declared, place)), None)
    target = getattr(declared, place) if place else name
    if place is None:
        hint = ", or say in the spec where it is"
        return discovered[pick(f"{source.name} parameter", name, discovered, hint)]
    if place == "attribute":
        target = pick("attribute", target, attributes)
        found, _ = discovered[target]
        read_before = found.read_before if found.place == "attribute" else ""
        return Binding("attribute", target, target, read_before), attributes[target]
    if place == "constant":
        return _constant(source, target)
    if place == "setter":
        usercode.find(target, source.root)
        return Binding(place, target), attributes.get(name)
    if place == "option":
        return Binding(place, target), dict(scalars(source.spec.options, "")).get(target)
    arguments = [key for key, (binding, _) in discovered.items() if binding.place == "argument"]
    if target not in arguments and declared.default is not None:  # one that only `**kwargs` or a dict takes
        return Binding(place, target), None
    return discovered[pick("argument", target, arguments, ", or give it a default")]


def _constant(source: Source, target: str) -> tuple[Binding, Any]:
    module, dotted = build.constant_home(source, target)
    plain = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    with suppress(AttributeError, KeyError):
        value = usercode.get_at(module, dotted)
        first_use = min(constants.uses_on_import(module, dotted), default="")
        return Binding("constant", target, "", first_use), value.name if isinstance(value, Enum) else value
    if homes := [other.__name__ for other in usercode.users_modules() if dotted in vars(other)]:
        raise InputError(f"There is no constant {target} in {module.__name__}. Write {homes[0]}.{dotted}.")
    pick(f"constant in {module.__name__}", dotted, dict(scalars(plain, "")))
    raise InputError(f"Write the constant {target} in the letter case that the game uses.")


def _param(name: str, default: Any, declared: ParamSpec) -> Param:
    if default is not None and type(default) not in (bool, int, float, str):
        raise InputError(
            f"{name} is a {type(default).__name__}. Only numbers, true or false, and text can be swept."
        )
    # A default of 10 is as often a speed as a count, so only a spec can insist on whole numbers.
    kind = declared.type or ("number" if type(default) is int else "")
    low = -math.inf if declared.low is None else declared.low
    high = math.inf if declared.high is None else declared.high
    return Param(name, default, low, high, declared.unit, declared.help, kind)
