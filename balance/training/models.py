"""Building a stable-baselines3 model from settings, and exporting its actor as plain arrays."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Dict
from sb3_contrib import TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from balance.agents.encoder import Encoder
from balance.agents.network import Activation, Network
from balance.errors import InputError, pick, shorten
from balance.spaces import Leaf
from balance.training import weights
from balance.training.encoding import VECTOR, image_keys
from balance.training.settings import Settings

CLASSES: dict[str, Any] = {"ppo": PPO, "a2c": A2C, "trpo": TRPO, "rppo": RecurrentPPO, "dqn": DQN}
ACTIVATIONS: dict[Activation, type[torch.nn.Module]] = {
    "tanh": torch.nn.Tanh,
    "relu": torch.nn.ReLU,
    "leaky_relu": torch.nn.LeakyReLU,
    "elu": torch.nn.ELU,
}
_OURS_TO_SET = {"self", "policy", "env", "seed", "device", "verbose", "tensorboard_log", "_init_setup_model"}


class Convolutions(BaseFeaturesExtractor):
    """SB3's NatureCNN, with layers of any size."""

    def __init__(self, space: Any, convolutions: Sequence[tuple[int, int, int]], features: int) -> None:
        super().__init__(space, features)
        layers: list[torch.nn.Module] = []
        channels = space.shape[0]
        for filters, size, stride in convolutions:
            layers += [torch.nn.Conv2d(channels, filters, size, stride), torch.nn.ReLU()]
            channels = filters
        self.cnn = torch.nn.Sequential(*layers, torch.nn.Flatten())
        inputs = self.cnn(torch.zeros(1, *space.shape)).shape[1]
        self.linear = torch.nn.Sequential(torch.nn.Linear(inputs, features), torch.nn.ReLU())

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.linear(self.cnn(pictures))


def settings_of(algorithm: str) -> list[str]:
    """Return the SB3 constructor arguments of this algorithm that a settings file may set."""
    arguments = inspect.signature(CLASSES[algorithm].__init__).parameters
    return [name for name in arguments if name not in _OURS_TO_SET]


def build(algorithm: str, settings: Settings, env: VecEnv, seed: int, is_masked: bool = False) -> Any:
    """Return a new stable-baselines3 model. Raises InputError for settings that it refuses."""
    kind = MaskablePPO if is_masked and algorithm == "ppo" else CLASSES[algorithm]
    signature = inspect.signature(CLASSES[algorithm].__init__).parameters
    allowed = settings_of(algorithm)
    chosen = {pick(f"{algorithm} setting", name, allowed): value for name, value in settings.sb3.items()}
    for name, value in chosen.items():
        _require_like(name, value, signature[name].default)
    arguments = {name: signature[name].default for name in ("gamma", "learning_rate")} | chosen
    try:
        policy_kwargs = arguments["policy_kwargs"] = dict(arguments.get("policy_kwargs", {}))
        if algorithm == "dqn":  # its many small updates are mostly the optimiser's time
            policy_kwargs.setdefault("optimizer_kwargs", {"fused": True})
        if "activation_fn" in policy_kwargs:
            activation: Any = pick("activation", str(policy_kwargs["activation_fn"]), ACTIVATIONS)
            policy_kwargs["activation_fn"] = ACTIVATIONS[activation]
        if settings.anneal:
            arguments["learning_rate"] = LinearSchedule(float(arguments["learning_rate"]), 0.0, 1.0)
        space: Any = env.observation_space
        policy_kind = "MultiInput" if isinstance(space, Dict) else "Cnn" if len(space.shape) == 3 else "Mlp"
        if policy_kind == "Cnn":
            layers = {"convolutions": settings.convolutions, "features": settings.features}
            policy_kwargs |= {"features_extractor_class": Convolutions, "features_extractor_kwargs": layers}
            policy_kwargs.setdefault("net_arch", [])  # as SB3 does for its own convolutions alone
        has_vector = policy_kind == "Mlp" or (policy_kind == "MultiInput" and VECTOR in space.spaces)
        normalise = settings.normalise_observations and has_vector
        if settings.normalise_reward or normalise:
            keys = [VECTOR] if normalise and policy_kind == "MultiInput" else None
            env = VecNormalize(
                env, True, normalise, settings.normalise_reward, gamma=arguments["gamma"], norm_obs_keys=keys
            )
        if algorithm == "dqn" and policy_kind == "MultiInput":
            arguments["n_steps"] = 1  # SB3 has no multi-step buffer for dicts
        if env.num_envs < settings.envs:  # each update should still see as many steps
            key = "train_freq" if algorithm == "dqn" else "n_steps"
            arguments[key] = arguments.get(key, signature[key].default) * settings.envs // env.num_envs
        policy = policy_kind + ("LstmPolicy" if algorithm == "rppo" else "Policy")
        model = kind(policy, env, seed=seed, device="cpu", **arguments)
    except InputError:
        raise
    except (TypeError, ValueError, AssertionError, RuntimeError) as error:
        raise InputError(f"{algorithm} refuses these settings: {shorten(error, 200)}. Fix [sb3].") from error
    model.set_logger(Logger(None, []))
    return model


def _require_like(name: str, value: Any, default: Any) -> None:
    """Raise InputError unless a setting is the same kind of number as its default. SB3 would not check."""
    if isinstance(default, bool) or not isinstance(default, int | float):
        return
    is_count = isinstance(default, int)
    least = min(default, 1) if is_count else 0
    if type(value) not in ((int,) if is_count else (int, float)) or not least <= value < math.inf:
        kind = "a whole number" if is_count else "a number"
        raise InputError(f"The setting {name} must be {kind}, {least} or more, not {shorten(repr(value))}.")


def follow(model: Any, share_left: Callable[[], float]) -> None:
    """Make the model's learning-rate and exploration schedules advance by `share_left`, not by step count.

    `share_left` returns the fraction of the training that remains.
    """
    for name in ("lr_schedule", "exploration_schedule"):
        if schedule := getattr(model, name, None):
            setattr(model, name, lambda _, schedule=schedule: schedule(max(share_left(), 0.0)))


def steps_per_update(model: Any) -> int:
    """Return how many steps the model collects between two updates, over all its envs."""
    return int(model.n_envs * (model.train_freq.frequency if hasattr(model, "train_freq") else model.n_steps))


def export(model: Any, encoders: Sequence[Encoder], action: Leaf) -> Network:
    """Return the model's actor as a `Network`. `encoders` are those that it saw the game through."""
    state = {name: tensor.numpy().copy() for name, tensor in model.policy.state_dict().items()}
    activation = next(name for name, kind in ACTIVATIONS.items() if kind is model.policy.activation_fn)
    normaliser, vectors = model.get_vec_normalize_env(), [each for each in encoders if not each.image]
    if normaliser and normaliser.norm_obs:
        running = normaliser.obs_rms[VECTOR] if isinstance(normaliser.obs_rms, dict) else normaliser.obs_rms
        cuts = np.cumsum([encoder.size for encoder in vectors[:-1]], dtype=int)
        moments = zip(vectors, np.split(running.mean, cuts), np.split(running.var, cuts), strict=True)
        vectors = [
            weights.normalised(encoder, mean, var, normaliser.epsilon, normaliser.clip_obs)
            for encoder, mean, var in moments
        ]
    layers = model.policy.features_extractor_kwargs.get("convolutions", ())
    images = [replace(each, strides=tuple(layer[2] for layer in layers)) for each in encoders if each.image]
    keys = image_keys(len(images)) if isinstance(model.observation_space, Dict) else [None]
    seen = [(encoder, None) for encoder in vectors] + list(zip(images, keys, strict=False))
    bounds = "rescale" if action.kind in ("box", "bytes") else "clip"
    return weights.network(state, activation, seen, action, bounds)


def load_network(model: Any, network: Network) -> None:
    """Copy a network's weights into a model of the same architecture. The critic is left as it is."""
    policy, layers = model.policy, list(network.layers)
    arrays: list[tuple[Any, Any]] = []
    if hasattr(policy, "q_net"):
        heads = [policy.q_net.q_net, policy.q_net_target.q_net]
    else:
        heads = [[*policy.mlp_extractor.policy_net, policy.action_net]]
    for index, layer in enumerate(layer for layer in network.layers if layer.kind == "lstm"):
        parts = {"weight_ih": layer.weight[:, : layer.inputs], "weight_hh": layer.weight[:, layer.inputs :]}
        parts |= {"bias_ih": layer.bias, "bias_hh": 0 * layer.bias}
        arrays += [(getattr(policy.lstm_actor, f"{name}_l{index}"), part) for name, part in parts.items()]
        layers.remove(layer)
    for head in heads:
        linears = [module for module in head if isinstance(module, torch.nn.Linear)]
        for linear, layer in zip(linears, layers, strict=True):
            arrays += [(linear.weight, layer.weight), (linear.bias, layer.bias)]
    if network.decoder.log_std:
        arrays.append((policy.log_std, network.decoder.log_std))
    with torch.no_grad():
        for parameter, array in arrays:
            parameter.copy_(torch.tensor(np.array(array)))
    if scaled := [encoder.arrays for encoder in network.encoders if "mean" in encoder.arrays]:
        running = model.get_vec_normalize_env().obs_rms
        running.mean = np.concatenate([moments["mean"] for moments in scaled], dtype=float)
        running.var = np.concatenate([moments["std"] for moments in scaled], dtype=float) ** 2
        running.count = 1e12  # so that they stay what the weights were learnt under
