"""Building a stable-baselines3 model from settings, and exporting its actor as plain arrays."""

import inspect
import math
from typing import Any

import numpy as np
import torch
from sb3_contrib import TRPO, RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from balance.agents.network import Activation, Layer, Network
from balance.errors import InputError, pick, shorten
from balance.training.settings import Settings

CLASSES: dict[str, Any] = {"ppo": PPO, "a2c": A2C, "trpo": TRPO, "rppo": RecurrentPPO}
ACTIVATIONS: dict[Activation, type[torch.nn.Module]] = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}
_OURS_TO_SET = {"self", "policy", "env", "seed", "device", "verbose", "tensorboard_log", "_init_setup_model"}


def build(algorithm: str, settings: Settings, env: VecEnv, seed: int) -> Any:
    signature = inspect.signature(CLASSES[algorithm].__init__).parameters
    allowed = [name for name in signature if name not in _OURS_TO_SET]
    given = {pick(f"{algorithm} setting", name, allowed): value for name, value in settings.sb3.items()}
    for name, value in given.items():
        _require_like(name, value, signature[name].default)
    arguments = {name: signature[name].default for name in ("gamma", "learning_rate")} | given
    try:
        policy_kwargs = arguments["policy_kwargs"] = dict(arguments.get("policy_kwargs", {}))
        if "activation_fn" in policy_kwargs:
            name: Any = pick("activation", str(policy_kwargs["activation_fn"]), ACTIVATIONS)
            policy_kwargs["activation_fn"] = ACTIVATIONS[name]
        if settings.anneal:
            arguments["learning_rate"] = LinearSchedule(float(arguments["learning_rate"]), 0.0, 1.0)
        if settings.normalise_reward:
            env = VecNormalize(env, norm_obs=False, gamma=arguments["gamma"])
        policy = "MlpLstmPolicy" if algorithm == "rppo" else "MlpPolicy"
        model = CLASSES[algorithm](policy, env, seed=seed, device="cpu", **arguments)
    except InputError:
        raise
    except (TypeError, ValueError, AssertionError) as error:
        raise InputError(f"{algorithm} refuses these settings: {shorten(error, 200)}. Fix [sb3].") from error
    model.set_logger(Logger(None, []))
    return model


def _require_like(name: str, value: Any, default: Any) -> None:
    """SB3 takes most wrong values in silence, and fails only once training is under way."""
    if isinstance(default, bool) or not isinstance(default, int | float):
        return
    is_count = isinstance(default, int)
    least = min(default, 1) if is_count else 0
    if type(value) not in ((int,) if is_count else (int, float)) or not least <= value < math.inf:
        kind = "a whole number" if is_count else "a number"
        raise InputError(f"The setting {name} must be {kind}, {least} or more, not {shorten(repr(value))}.")


def export(policy: Any) -> Network:
    """The part of an actor-critic policy that chooses actions."""
    layers = []
    lstm = getattr(policy, "lstm_actor", None)
    for level in range(lstm.num_layers if lstm else 0):
        w_in, w_own, b_in, b_own = map(_array, lstm.all_weights[level])  # type: ignore[union-attr]
        layers.append(Layer("lstm", np.hstack([w_in, w_own]), b_in + b_own))
    activation = next(name for name, kind in ACTIVATIONS.items() if kind is policy.activation_fn)
    for module in policy.mlp_extractor.policy_net:
        if isinstance(module, torch.nn.Linear):
            layers.append(Layer("dense", _array(module.weight), _array(module.bias), activation))
    layers.append(Layer("dense", _array(policy.action_net.weight), _array(policy.action_net.bias)))
    return Network(tuple(layers))


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().numpy().copy()
