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
from balance.evaluation.policies import Act, Policy
from balance.training import zips

_CLASSES = {"rppo": "RecurrentPPO"}


@functools.cache
def _load(code: Code, algorithm: str) -> tuple[Any, Any]:
    sys.path.append(str(code.root))  # its classes may live beside it
    path = code.root / code.reference
    if algorithm == "sb3":
        algorithm = _guess(zips.open_zip(path).data)
    name = _CLASSES.get(algorithm, algorithm.upper())
    model = (
        getattr(stable_baselines3, name, None)
        or getattr(sb3_contrib, name, None)
        or getattr(sb3_contrib, algorithm)
    ).load(path, device="cpu")
    return model, pickle.loads(Path(code.root / code.normaliser).read_bytes()) if code.normaliser else None


def _guess(data: Any) -> str:
    """The class that can load a policy which is not one of SB3's own."""
    module = str(data["policy_class"].get("__module__"))
    for word, name in (("maskable", "MaskablePPO"), ("crossq", "CrossQ"), (".ars.", "ars")):
        if word in module:
            return name
    marks = (
        ("_last_lstm_states", "rppo"),
        ("exploration_rate", "dqn"),
        ("target_entropy", "sac"),
        ("policy_delay", "td3"),
        ("clip_range", "ppo"),
    )
    return next((name for key, name in marks if key in data), "a2c")


def policy(agent: Agent) -> Policy:
    assert agent.code is not None
    (model, normaliser), frames = _load(agent.code, agent.algorithm), agent.code.frames

    def start(env: Any, seed: int) -> Act:
        torch.manual_seed(seed)
        memory: list[Any] = [None]
        latest = frame_memory(frames)

        def act(observation: Any) -> Any:
            seen = normaliser.normalize_obs(observation) if normaliser else observation
            if frames > 1:
                seen = np.concatenate(
                    latest(seen), axis=0 if seen.ndim == 3 and np.argmin(seen.shape) == 0 else -1
                )
            masks = (
                {"action_masks": env.get_wrapper_attr("action_masks")()}
                if isinstance(model, sb3_contrib.MaskablePPO)
                else {}
            )
            action, memory[0] = model.predict(seen, memory[0], deterministic=not agent.sampled, **masks)
            return action[()]

        return act

    return start
