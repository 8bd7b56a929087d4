"""Playing an agent's .zip through stable-baselines3 itself, which unpickles it. Needs --allow-pickle."""

import functools
import pickle
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import sb3_contrib
import stable_baselines3
import torch
from gymnasium.spaces import Box, flatdim
from stable_baselines3.common.vec_env import StackedObservations

from balance.agents.agent import Agent, Code
from balance.agents.policy import Policy, Seat
from balance.training import zips

_CLASSES = {"rppo": "RecurrentPPO"}
_TELLING_KEYS = {"_last_lstm_states": "rppo", "exploration_rate": "dqn", "target_entropy": "sac"}
_TELLING_KEYS |= {"policy_delay": "td3", "clip_range": "ppo"}
# Playing needs none of these. A replay buffer can take gigabytes, or an env, and schedules are often lambdas.
_FOR_TRAINING: dict[str, Any] = {"buffer_size": 1, "replay_buffer_class": None, "replay_buffer_kwargs": {}}
_FOR_TRAINING |= {"learning_rate": 0.0, "lr_schedule": None, "clip_range": 0.1, "seed": None}


@functools.cache
def _load(code: Code, algorithm: str) -> tuple[Any, Any]:
    sys.path.append(str(code.root))  # its classes may live beside it
    path = code.root / code.reference
    if algorithm == "sb3":
        algorithm = _guess(zips.read_data(path))
    name = _CLASSES.get(algorithm, algorithm.upper())
    loader = getattr(stable_baselines3, name, None) or getattr(sb3_contrib, name, None)
    with warnings.catch_warnings():
        # SB3 would go on with its default activation and feature extractor.
        warnings.filterwarnings("error", "Could not deserialize object policy")
        try:
            model = (loader or getattr(sb3_contrib, algorithm)).load(path, None, "cpu", _FOR_TRAINING)
        except UserWarning as warning:
            raise ImportError(f"a part of its policy is missing: {warning.__context__}") from None
    return model, pickle.loads((code.root / code.normaliser).read_bytes()) if code.normaliser else None


def _guess(data: Any) -> str:
    """Return the algorithm that can load a zip with a custom policy, judged from the zip's data."""
    module = " ".join(
        str((data.get(key) or {}).get("__module__")) for key in ("policy_class", "rollout_buffer_class")
    )
    for word, name in (("maskable", "MaskablePPO"), ("crossq", "CrossQ"), (".ars.", "ars")):
        if word in module:
            return name
    return next((name for key, name in _TELLING_KEYS.items() if key in data), "a2c")


class PickledPolicy(Policy):
    """A policy that has stable-baselines3 load an agent's zip, and calls its `predict`."""

    def __init__(self, agent: Agent) -> None:
        assert agent.code is not None
        self._model, self._normaliser = _load(agent.code, agent.algorithm)
        self._frames, self._sampled = agent.code.frames, agent.sampled

    def begin(self, seat: Seat) -> None:
        torch.manual_seed(seat.seed)
        self._env, self._legal, self._state, self._stack = seat.env, seat.legal, None, None
        if self._frames > 1:
            # A VecNormalize has the agent's own shapes if it came after the stacking.
            space = getattr(self._normaliser, "observation_space", None)
            self._stacks_first = space is not None and flatdim(space) > flatdim(seat.env.observation_space)
            frame = seat.env.observation_space if self._stacks_first or space is None else space
            self._stack = StackedObservations(1, self._frames, frame)  # which starts as zeros

    def act(self, observation: Any) -> Any:
        if self._stack and self._stacks_first:
            seen = self._normalised(self._stacked(observation))
        else:
            seen = self._stacked(self._normalised(observation))
        is_masked = isinstance(self._model, sb3_contrib.MaskablePPO)
        masks = {"action_masks": self._legal()} if is_masked and self._legal else {}
        action, self._state = self._model.predict(seen, self._state, deterministic=not self._sampled, **masks)
        space = self._env.action_space  # whose bounds a sweep may have moved
        return action.clip(space.low, space.high) if isinstance(space, Box) else action[()]

    def _normalised(self, observation: Any) -> Any:
        return self._normaliser.normalize_obs(observation) if self._normaliser else observation

    def _stacked(self, observation: Any) -> Any:
        if self._stack is None:
            return observation
        batch = _for_each(observation, lambda part: np.asarray(part)[None])
        return _for_each(self._stack.update(batch, np.zeros(1, bool), [{}])[0], lambda part: part[0])


def _for_each(observation: Any, function: Callable[[Any], np.ndarray]) -> Any:
    if isinstance(observation, dict):
        return {key: function(part) for key, part in observation.items()}
    return function(observation)
