"""Making a user's game at given parameter values. Runs only in the game's own process."""

import copy
import functools
import random
import sys
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest.mock import patch

import gymnasium
import numpy as np
from gymnasium.envs import registration

from balance import usercode
from balance.envs.own.game import Binding, OwnGame
from balance.envs.own.spec import Source
from balance.errors import InputError, pick
from balance.params import Values

_entries: dict[str, Any] = {}


def entry(source: Source) -> Any:
    """The game's Gymnasium entry. A class or function from a file is given one."""
    if source.spec.env not in _entries:
        _entries[source.spec.env] = source.registered or _look_up(source)
    return _entries[source.spec.env]


def _look_up(source: Source) -> Any:
    if source.gym_id is None:
        return registration.EnvSpec("own", usercode.find(source.spec.env, source.root))
    module, _, name = source.gym_id.rpartition(":")
    if module:
        usercode.import_module(module, source.root)
    latest = [key for key in gymnasium.registry if key.rpartition("-v")[0].casefold() == name.casefold()]
    if latest:
        raise InputError(
            f"The game {name} needs its version. Write gym:{source.gym_id}{latest[-1][len(name) :]}."
        )
    also = "" if module else ". A game from another package is written gym:PACKAGE:ID"
    return gymnasium.registry[pick("Gymnasium game", name, gymnasium.registry, also)]


def creator(source: Source) -> Any:
    point = entry(source).entry_point
    return point if callable(point) else _found(point, source.root)


def construct(source: Source, arguments: Mapping[str, Any]) -> Any:
    """The game with no time limit of Gymnasium's: the cap is ours, so that it is recorded as one."""
    if source.gym_id is None:
        return creator(source)(**arguments)
    return gymnasium.make(entry(source), max_episode_steps=-1, disable_env_checker=True, **arguments)


def wrap(source: Source, env: Any) -> Any:
    for reference in source.spec.wrappers:
        env = _found(reference, source.root)(env)
    return env


_found = functools.cache(usercode.find)


def seed_globals(seed: int) -> None:
    """Many games draw from these in place of the generator that `reset(seed=...)` seeds."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


def get_at(holder: Any, dotted: str) -> Any:
    for key in dotted.split(".") if dotted else ():
        holder = holder[key] if isinstance(holder, Mapping) else getattr(holder, key)
    return holder


def set_at(holder: Any, dotted: str, value: Any) -> None:
    path, _, key = dotted.rpartition(".")
    for step in path.split(".") if path else ():
        holder = holder.setdefault(step, {}) if isinstance(holder, dict) else getattr(holder, step)
    if isinstance(holder, MutableMapping):
        holder[key] = value
    elif getattr(getattr(holder, "__dataclass_params__", None), "frozen", False):
        object.__setattr__(holder, key, value)
    else:
        setattr(holder, key, value)


def constant_home(source: Source, target: str) -> tuple[Any, str]:
    """The module that `module.NAME` or `module.Class.NAME` starts with, and the rest of the name."""
    creator(source)
    parts = target.split(".")
    for length in range(len(parts) - 1, 0, -1):
        if (name := ".".join(parts[:length])) in sys.modules:
            return sys.modules[name], ".".join(parts[length:])
    if len(parts) == 1:
        return sys.modules[creator(source).__module__], target
    return usercode.import_module(parts[0], source.root), ".".join(parts[1:])


def _patch_constant(stack: ExitStack, source: Source, target: str, value: Any) -> None:
    module, dotted = constant_home(source, target)
    path, _, name = dotted.rpartition(".")
    holder = get_at(module, path)
    if isinstance(holder, dict):
        stack.enter_context(patch.dict(holder, {name: value}))
        return
    before, holders = getattr(holder, name), [holder]
    if not path:  # `from settings import SPEED` made copies, and each must change
        package = module.__name__.partition(".")[0]
        family = [other for key, other in list(sys.modules.items()) if key.partition(".")[0] == package]
        others = {*family, *usercode.users_modules()} - {module}
        holders += [other for other in others if getattr(other, "__dict__", {}).get(name, ...) is before]
    for one in holders:
        stack.enter_context(patch.object(one, name, value))


@contextmanager
def made(game: OwnGame, changes: Values, render: bool = False) -> Iterator[tuple[Any, dict[str, Any] | None]]:
    """A new game under Normal and `changes`, and the options for its `reset`."""
    source = game.source
    values: list[tuple[Binding, Any]] = [(game.bindings[n], v) for n, v in {**game.always, **changes}.items()]
    # A changed key goes to the constructor with all its siblings, however the game merges them.
    touched = {binding.target.partition(".")[0] for binding, _ in values if binding.place == "argument"}
    whole = {name: table for name, table in game.tables.items() if name in touched}
    arguments, options = copy.deepcopy((dict(game.arguments) | whole, source.spec.options))
    with ExitStack() as stack:
        for binding, value in values:
            if binding.place == "constant":
                _patch_constant(stack, source, binding.target, value)
            elif binding.place in ("argument", "option"):
                set_at(arguments if binding.place == "argument" else options, binding.target, value)
        env = construct(
            source, arguments | ({"render_mode": "rgb_array"} if render and game.takes_render_mode else {})
        )
        stack.callback(close, env)
        for binding, value in values:
            if binding.place == "attribute":
                # Undone afterwards, since a dotted name may lead into something that games share.
                stack.callback(set_at, core(env), binding.target, get_at(core(env), binding.target))
                set_at(core(env), binding.target, value)
        for binding, value in values:
            if binding.place == "setter":
                _found(binding.target, source.root)(core(env), value)
        yield wrap(source, env), options or None


def core(env: Any) -> Any:
    """The game beneath its wrappers, which would take a new attribute and pass nothing on."""
    return getattr(env, "unwrapped", env)


def close(env: Any) -> None:
    with suppress(Exception):  # the episode is already whole, or has failed for a better reason
        env.close()
