"""Making a user's game at given parameter values. Runs only in the game's own process."""

import copy
import dataclasses
import importlib.util
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs import registration

from balance import usercode
from balance.errors import InputError, pick
from balance.isolation.leftovers.caches import caches
from balance.kinds.gym import constants, multi_agent, old_gym, signatures
from balance.kinds.gym.arguments import like, put
from balance.kinds.gym.spec import Source

_entries: dict[str, Any] = {}


def entry(source: Source) -> Any:
    """Return the game's Gymnasium `EnvSpec`, which is made up for an unregistered class or function."""
    if source.spec.env not in _entries:
        env_spec = source.registered or _look_up(source)
        # By name where that works, so that the game is found again once its module is imported anew.
        module, name = (getattr(env_spec.entry_point, part, "") for part in ("__module__", "__name__"))
        if name and getattr(sys.modules.get(module), name, None) is env_spec.entry_point:
            env_spec = dataclasses.replace(env_spec, entry_point=f"{module}:{name}")
        _entries[source.spec.env] = env_spec
    return _entries[source.spec.env]


def _look_up(source: Source) -> Any:
    if source.gym_id is None:
        return registration.EnvSpec("own", usercode.find(source.spec.env, source.root))
    module, _, name = source.gym_id.rpartition(":")
    if module:
        usercode.import_module(module, source.root)
    known = old_gym.registry() | gymnasium.registry
    latest = [key for key in known if key.rpartition("-v")[0].casefold() == name.casefold()]
    if latest:
        version = latest[-1][len(name) :]
        raise InputError(f"The game {name} needs its version. Write gym:{source.gym_id}{version}.")
    also = "" if module else ". A game from another package is written gym:PACKAGE:ID"
    return known[pick("Gymnasium game", name, known, also)]


def creator(source: Source) -> Any:
    """Return the class or function that makes the game."""
    point = entry(source).entry_point
    return point if callable(point) else usercode.find_once(point, source.root)


def home_modules(source: Source) -> list[Any]:
    """Return the modules that define the game's class and its bases, except Gymnasium's and balance's."""
    made_by = creator(source)
    names = {getattr(part, "__module__", "") for part in getattr(made_by, "__mro__", [made_by])}
    names -= {"builtins", "typing", "abc", "gymnasium.core", "gym.core", "__main__", "balance.envs.adapter"}
    return [sys.modules[name] for name in sorted(names) if name in sys.modules]


def source_texts(source: Source) -> dict[Path, str]:
    """Return the text of each file that defines the game, and of the user's other loaded modules."""
    names = [getattr(module, "__file__", "") for module in (*home_modules(source), *usercode.users_modules())]
    paths = [Path(name) for name in names if name and name.endswith(".py")]
    return {path: importlib.util.decode_source(path.read_bytes()) for path in paths if path.is_file()}


def construct(source: Source, arguments: Mapping[str, Any]) -> Any:
    """Return a new env. It has no time limit of Gymnasium's, so that our own cap is recorded as the cause."""
    if source.gym_id is None:
        return signatures.call(creator(source), arguments)
    if not source.registered and entry(source).id not in gymnasium.registry:  # it is in the old package's
        return signatures.call(creator(source), copy.deepcopy(entry(source).kwargs) | dict(arguments))
    unchecked = dataclasses.replace(entry(source), order_enforce=False)  # each wrapper slows every step
    return gymnasium.make(unchecked, max_episode_steps=-1, disable_env_checker=True, **arguments)


def wrap(source: Source, env: Any) -> Any:
    """Apply the spec's wrappers, and return a Gymnasium env or, for a PettingZoo game, a `SeatedMatch`."""
    for reference in source.spec.wrappers:
        wrapper = usercode.find_once(reference, source.root)
        is_ready = old_gym.is_old(wrapper) or multi_agent.is_pettingzoo(env)
        env = wrapper(env if is_ready else old_gym.modernised(env))
    return multi_agent.match_of(env) if multi_agent.is_pettingzoo(env) else old_gym.modernised(env)


def _set_at(holder: Any, dotted: str, value: Any) -> None:
    path, _, key = dotted.rpartition(".")
    put(usercode.get_at(holder, path), key, like(usercode.get_at(holder, dotted), value))
    for cache in caches:
        cache.clear_if_reading(dotted.split("."))


def constant_home(source: Source, target: str) -> tuple[Any, str]:
    """Split `module.NAME` or `module.Class.NAME` into the imported module and the rest of the name."""
    creator(source)
    parts = target.split(".")
    for length in range(len(parts) - 1, 0, -1):
        if (name := ".".join(parts[:length])) in sys.modules:
            return sys.modules[name], ".".join(parts[length:])
    if len(parts) == 1:
        return sys.modules[creator(source).__module__], target
    return usercode.import_module(parts[0], source.root), ".".join(parts[1:])


def patch_constant(stack: ExitStack, source: Source, target: str, value: Any) -> None:
    """Set a module's constant, and its imported copies, until `stack` closes."""
    module, dotted = constant_home(source, target)
    for holder, name in [(module, dotted)] if "." in dotted else constants.copies(module, dotted):
        patch(stack, holder, name, value)


def patch(stack: ExitStack, holder: Any, dotted: str, value: Any) -> None:
    """Set the value at a dotted name until `stack` closes."""
    stack.callback(_set_at, holder, dotted, usercode.get_at(holder, dotted))
    _set_at(holder, dotted, value)


def close(env: Any) -> None:
    """Close an env, and ignore any error that its `close` raises."""
    with suppress(*usercode.FAILURES):  # the episode is already whole, or has failed for a better reason
        env.close()
