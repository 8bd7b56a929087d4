"""Games written for the old `gym` package, or in its manner, as Gymnasium envs.

Shimmy's wrappers would not do: they need `gym` to be installed, and take only the pure interface of its
version 0.21 or 0.26, where games mix the two and often subclass Gymnasium's `Env`.
"""

import inspect
import sys
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium import spaces
from gymnasium.envs import registration
from gymnasium.utils import seeding

from balance import usercode

CURE = (
    "It is written for the old gym package. Install that with `pip install gym`, or change the import to "
    "`import gymnasium as gym`."
)


def is_missing(error: BaseException | None) -> bool:
    """Return whether an error was caused by importing `gym` when that is not installed."""
    while error and not (isinstance(error, ModuleNotFoundError) and error.name == "gym"):
        error = error.__cause__
    return error is not None


def registry() -> dict[str, registration.EnvSpec]:
    """Return the games in the old package's registry; empty unless the user's code has imported it."""
    known = getattr(sys.modules.get("gym.envs.registration"), "registry", {})
    entries = {}
    for name, old in getattr(known, "env_specs", known).items():
        kwargs = getattr(old, "kwargs", None) or getattr(old, "_kwargs", {})
        entries[name] = registration.EnvSpec(
            name, old.entry_point, max_episode_steps=old.max_episode_steps, kwargs=kwargs
        )
    return entries


def modernised(env: Any) -> Any:
    """Return the env, wrapped in Gymnasium's interface if it is the old package's or takes no seed."""
    if not hasattr(env, "reset") or isinstance(env, _Modernised):
        return env
    kinds = (type(env), type(getattr(env, "action_space", None)))
    return _Modernised(env) if any(map(is_old, kinds)) or not _takes(env.reset, "seed") else env


def is_old(kind: Any) -> bool:
    """Return whether `kind` is a class of the old `gym` package, or derives from one."""
    return any(map(_is_old_class, getattr(kind, "__mro__", ())))


def _is_old_class(kind: type) -> bool:
    return kind.__module__.startswith("gym.")


def _takes(method: Any, name: str) -> bool:
    code = getattr(inspect.unwrap(method), "__code__", None)  # a signature takes longer than many episodes
    if code is None or code.co_flags & inspect.CO_VARKEYWORDS:
        return True
    return name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def _space(old: Any) -> Any:
    """Return Gymnasium's equivalent of a space from the old package; any other space as it is."""
    match next((kind.__name__ for kind in type(old).__mro__ if _is_old_class(kind)), ""):
        case "Box":
            return spaces.Box(old.low, old.high, old.shape, old.dtype.type)
        case "Discrete":
            return spaces.Discrete(int(old.n), start=int(getattr(old, "start", 0)))
        case "MultiDiscrete":
            return spaces.MultiDiscrete(old.nvec)
        case "MultiBinary":
            return spaces.MultiBinary(old.shape)
        case "Tuple":
            return spaces.Tuple([_space(part) for part in old.spaces])
        case "Dict":
            return spaces.Dict([(key, _space(part)) for key, part in old.spaces.items()])
    return old


class _Modernised(gymnasium.Env[Any, Any]):
    """Gymnasium's interface over an old env. Each method accepts both the old form and the new."""

    def __init__(self, env: Any) -> None:
        self._env, self._game = env, usercode.unwrapped(env)
        self.observation_space, self.action_space = _space(env.observation_space), _space(env.action_space)

    @property
    def unwrapped(self) -> Any:
        return self._game

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        arguments = {} if options is None else {"options": options}
        if callable(getattr(self._env, "seed", None)):
            self._env.seed(seed)
        elif hasattr(type(self._game), "np_random"):
            self._game.np_random = seeding.np_random(seed)[0]
        if _takes(self._env.reset, "seed") and _takes(self._game.reset, "seed"):
            arguments["seed"] = seed
        first = self._env.reset(**arguments)
        has_info = isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], Mapping)
        space = self.observation_space
        if has_info and isinstance(space, spaces.Tuple) and isinstance(space[-1], spaces.Dict):
            has_info = first[1].keys() != space[-1].keys()
        return first if has_info else (first, {})

    def step(self, action: Any) -> Any:
        answer = self._env.step(action)
        if len(answer) != 4:
            return answer
        observation, reward, done, info = answer
        is_cut = isinstance(info, Mapping) and bool(info.get("TimeLimit.truncated"))
        return observation, reward, False if is_cut else done, is_cut, info

    def render(self) -> Any:
        has_mode = "mode" in inspect.signature(self._game.render).parameters
        return self._env.render(mode="rgb_array") if has_mode else self._env.render()

    def close(self) -> None:
        self._env.close()
