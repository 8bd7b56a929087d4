"""Making a user's game at given parameter values. Runs only in the game's own process."""

import copy
import dataclasses
import pickle
import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs import registration

from balance import usercode
from balance.envs.own import constants
from balance.envs.own.arguments import Arguments, changed, like, put
from balance.envs.own.game import Binding, OwnGame
from balance.envs.own.spec import Source
from balance.errors import InputError, pick
from balance.params import Values

_entries: dict[str, Any] = {}


def entry(source: Source) -> Any:
    """The game's Gymnasium entry. A class or function from a file is given one."""
    if source.spec.env not in _entries:
        found = source.registered or _look_up(source)
        # By name where that works, so that the game is found again once its module is imported anew.
        module, name = (getattr(found.entry_point, part, "") for part in ("__module__", "__name__"))
        if name and getattr(sys.modules.get(module), name, None) is found.entry_point:
            found = dataclasses.replace(found, entry_point=f"{module}:{name}")
        _entries[source.spec.env] = found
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
    return point if callable(point) else usercode.find_once(point, source.root)


def home_modules(source: Source) -> list[Any]:
    """The modules that define the game, wherever they are installed."""
    made_by = creator(source)
    names = {getattr(part, "__module__", "") for part in getattr(made_by, "__mro__", [made_by])}
    names -= {"builtins", "typing", "abc", "gymnasium.core", "__main__", "balance.envs.adapter"}
    return [sys.modules[name] for name in sorted(names) if name in sys.modules]


def family(source: Source | None) -> list[Any]:
    """Every loaded module of the packages that define the game, unless they are Gymnasium or balance."""
    packages = {module.__name__.partition(".")[0] for module in (home_modules(source) if source else ())}
    packages -= {"gymnasium", "balance"}
    return [module for name, module in list(sys.modules.items()) if name.partition(".")[0] in packages]


def construct(source: Source, arguments: Mapping[str, Any]) -> Any:
    """The game with no time limit of Gymnasium's: the cap is ours, so that it is recorded as one."""
    if source.gym_id is None:
        return creator(source)(**arguments)
    return gymnasium.make(entry(source), max_episode_steps=-1, disable_env_checker=True, **arguments)


def wrap(source: Source, env: Any) -> Any:
    for reference in source.spec.wrappers:
        env = usercode.find_once(reference, source.root)(env)
    return env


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
    put(get_at(holder, path), key, like(get_at(holder, dotted), value))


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
    for holder, name in [(module, dotted)] if "." in dotted else constants.copies(module, dotted):
        _set_for_now(stack, holder, name, value)


def _set_for_now(stack: ExitStack, holder: Any, dotted: str, value: Any) -> None:
    stack.callback(set_at, holder, dotted, get_at(holder, dotted))
    set_at(holder, dotted, value)


@contextmanager
def made(game: OwnGame, changes: Values, render: bool = False) -> Iterator[tuple[Any, dict[str, Any] | None]]:
    """A new game under Normal and `changes`, and the options for its `reset`."""
    source = game.source
    values: list[tuple[Binding, Any]] = [(game.bindings[n], v) for n, v in {**game.always, **changes}.items()]
    arguments: Arguments = pickle.loads(game.arguments)
    options = copy.deepcopy(source.spec.options)
    with ExitStack() as stack:
        for binding, value in values:
            if binding.place == "constant":
                _patch_constant(stack, source, binding.target, value)
            elif binding.place == "argument":
                arguments.change(binding.target, value)
            elif binding.place == "option":
                options = changed(options, binding.target, value)
        drawing = {"render_mode": "rgb_array"} if render and game.takes_render_mode else {}
        env = construct(source, arguments.given | drawing)
        stack.callback(close, env)
        for binding, value in values:
            if binding.place == "attribute":
                # Undone afterwards, since a dotted name may lead into something that games share.
                _set_for_now(stack, core(env), binding.target, value)
        for binding, value in values:
            if binding.place == "setter":
                usercode.find_once(binding.target, source.root)(core(env), value)
        yield wrap(source, env), options or None


def core(env: Any) -> Any:
    """The game beneath its wrappers, which would take a new attribute and pass nothing on."""
    return getattr(env, "unwrapped", env)


def close(env: Any) -> None:
    with suppress(Exception):  # the episode is already whole, or has failed for a better reason
        env.close()
