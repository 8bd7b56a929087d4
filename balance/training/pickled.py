"""Playing a zip through stable-baselines3 itself, which unpickles it. Needs --allow-pickle."""

import functools
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import sb3_contrib
import stable_baselines3
import torch

from balance.agents.agent import Agent, Code
from balance.agents.encoder import frame_memory
from balance.agents.policy import Policy, Seat
from balance.training import zips

_CLASSES = {"rppo": "RecurrentPPO"}
_TELLING_KEYS = {"_last_lstm_states": "rppo", "exploration_rate": "dqn", "target_entropy": "sac"}
_TELLING_KEYS |= {"policy_delay": "td3", "clip_range": "ppo"}


@functools.cache
def _load(code: Code, algorithm: str) -> tuple[Any, Any]:
    sys.path.append(str(code.root))  # its classes may live beside it
    path = code.root / code.reference
    if algorithm == "sb3":
        algorithm = _guess(zips.open_zip(path).data)
    name = _CLASSES.get(algorithm, algorithm.upper())
    loader = getattr(stable_baselines3, name, None) or getattr(sb3_contrib, name, None)
    model = (loader or getattr(sb3_contrib, algorithm)).load(path, device="cpu")
    return model, pickle.loads(Path(code.root / code.normaliser).read_bytes()) if code.normaliser else None


def _guess(data: Any) -> str:
    """The class that can load a policy which is not one of SB3's own."""
    module = str(data["policy_class"].get("__module__"))
    for word, name in (("maskable", "MaskablePPO"), ("crossq", "CrossQ"), (".ars.", "ars")):
        if word in module:
            return name
    return next((name for key, name in _TELLING_KEYS.items() if key in data), "a2c")


class PickledPolicy(Policy):
    """An agent's zip, loaded and run by stable-baselines3."""

    def __init__(self, agent: Agent) -> None:
        assert agent.code is not None
        self._model, self._normaliser = _load(agent.code, agent.algorithm)
        self._frames, self._sampled = agent.code.frames, agent.sampled

    def begin(self, seat: Seat) -> None:
        torch.manual_seed(seat.seed)
        self._env, self._state, self._latest = seat.env, None, frame_memory(self._frames)

    def act(self, observation: Any) -> Any:
        seen = self._normaliser.normalize_obs(observation) if self._normaliser else observation
        if self._frames > 1:
            has_channels_first = seen.ndim == 3 and np.argmin(seen.shape) == 0
            seen = np.concatenate(self._latest(seen), axis=0 if has_channels_first else -1)
        is_masked = isinstance(self._model, sb3_contrib.MaskablePPO)
        masks = {"action_masks": self._env.get_wrapper_attr("action_masks")()} if is_masked else {}
        action, self._state = self._model.predict(seen, self._state, deterministic=not self._sampled, **masks)
        return action[()]
