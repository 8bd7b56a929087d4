"""Making a user's game at given parameter values. Runs only in the game's own process."""

import copy
import dataclasses
import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Mapping, MutableMapping
from contextlib import ExitStack, suppress
from enum import Enum
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs import registration

from balance import files, usercode
from balance.errors import InputError, pick
from balance.isolation.leftovers.caches import caches
from balance.kinds.gym import constants, multi_agent, old_gym, signatures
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


def code_digest(source: Source, extra: bytes) -> str:
    """Return a digest of the user's loaded modules, the game's packages and `extra`. Make the game first."""
    digest = hashlib.sha256(f"{gymnasium.__version__} {np.__version__}".encode())
    homes = home_modules(source)
    modules = (*homes, *usercode.package_modules(homes), *usercode.users_modules())
    paths = {getattr(module, "__file__", None) for module in modules}
    for content in sorted(Path(path).read_bytes() for path in paths if path and Path(path).is_file()):
        digest.update(content)
    digest.update(extra)
    return digest.hexdigest()[:16]


@dataclasses.dataclass
class Arguments:
    """The arguments that a game's constructor is called with, which can be changed by dotted name."""

    passed: dict[str, Any]  # what is passed on Normal
    whole: dict[str, Any]  # the arguments that are dicts, records or Enums, as the game completes them
    optional_keys: dict[str, set[str]]  # for each dict, the keys that the game fills in if left out

    def change(self, dotted: str, value: Any) -> None:
        """Set a constructor argument, or a key nested in one, by a dotted name such as `config.speed`.

        The other optional keys of a dict argument are not filled in, since the game may compute them from the
        new value.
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
    new = changed({} if old is None else old, rest, value) if rest else _like(old, value)
    if isinstance(holder, Mapping):
        return {**holder, key: new}
    if dataclasses.is_dataclass(holder) and key in inspect.signature(type(holder)).parameters:
        return dataclasses.replace(holder, **{key: new})  # type: ignore[type-var]
    holder = copy.copy(holder)
    _put(holder, key, new)
    return holder


def _like(old: Any, value: Any) -> Any:
    """Return `value`, converted from a name to an Enum member if it replaces the Enum member `old`."""
    if isinstance(old, Enum) and isinstance(value, str) and not isinstance(value, Enum):
        return type(old)[pick(type(old).__name__, value, type(old).__members__)]
    return value


def _put(holder: Any, key: str, value: Any) -> None:
    """Set a key or an attribute, even of a frozen dataclass."""
    if isinstance(holder, MutableMapping):
        holder[key] = value
    elif getattr(getattr(holder, "__dataclass_params__", None), "frozen", False):
        object.__setattr__(holder, key, value)
    else:
        setattr(holder, key, value)


def construct(source: Source, arguments: Mapping[str, Any]) -> Any:
    """Return a new env without Gymnasium's `TimeLimit`, since balance applies and records its own limit."""
    if source.gym_id is None:
        return signatures.call(creator(source), arguments)
    if not source.registered and entry(source).id not in gymnasium.registry:  # it is in the old package's
        return signatures.call(creator(source), copy.deepcopy(entry(source).kwargs) | dict(arguments))
    unchecked = dataclasses.replace(entry(source), order_enforce=False)  # each wrapper slows every step
    return gymnasium.make(unchecked, max_episode_steps=-1, disable_env_checker=True, **arguments)


def wrap(source: Source, env: Any) -> Any:
    """Apply the wrappers that the game's TOML file lists. A PettingZoo env becomes a `SeatedMatch`."""
    for reference in source.spec.wrappers:
        wrapper = usercode.find_once(reference, source.root)
        is_ready = old_gym.is_old(wrapper) or multi_agent.is_pettingzoo(env)
        env = wrapper(env if is_ready else old_gym.modernised(env))
    return multi_agent.match_of(env) if multi_agent.is_pettingzoo(env) else old_gym.modernised(env)


def _set_at(holder: Any, dotted: str, value: Any) -> None:
    path, _, key = dotted.rpartition(".")
    _put(usercode.get_at(holder, path), key, _like(usercode.get_at(holder, dotted), value))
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
