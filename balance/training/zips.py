"""Agents saved by stable-baselines3, sb3-contrib or RL Zoo, read without running anything in them."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from balance.agents.agent import Agent, Code
from balance.agents.encoder import Encoder
from balance.agents.network import Activation, Network
from balance.errors import InputError, shorten
from balance.game.protocol import Game
from balance.params import Values
from balance.spaces import Leaf, Spaces
from balance.training import vec_normalize, weights, zip_checks, zip_spaces, zoo
from balance.workspace import Workspace
from balance.workspace.uses import Use

_MAX_BYTES = 500_000_000
_POLICY_MODULES = {  # to the algorithm, as far as a zip tells, and its default activation
    "stable_baselines3.common.policies": ("ppo", "Tanh"),
    "sb3_contrib.common.maskable.policies": ("ppo", "Tanh"),
    "sb3_contrib.common.recurrent.policies": ("rppo", "Tanh"),
    "stable_baselines3.dqn.policies": ("dqn", "ReLU"),
    "sb3_contrib.qrdqn.policies": ("qrdqn", "ReLU"),
    "stable_baselines3.sac.policies": ("sac", "ReLU"),
    "sb3_contrib.tqc.policies": ("tqc", "ReLU"),
    "stable_baselines3.td3.policies": ("td3", "ReLU"),
}
_ACTIVATIONS: dict[str, Activation]
_ACTIVATIONS = {"Tanh": "tanh", "ReLU": "relu", "LeakyReLU": "leaky_relu", "ELU": "elu"}
_EXTRACTORS = {
    f"<class 'stable_baselines3.common.torch_layers.{name}'>"
    for name in ("FlattenExtractor", "NatureCNN", "CombinedExtractor")
}


class NeedsPickle(Exception):
    """Raised where part of an agent is code, which only unpickling can load. The message names the part."""


@dataclass(frozen=True)
class Saved:
    """Everything that a zip and the files beside it say of an agent, except its weights."""

    path: Path
    data: Mapping[str, Any]
    trained: zip_spaces.Bounded
    config: zoo.Config

    @cached_property
    def normalisation(self) -> vec_normalize.Found:
        """The agent's VecNormalize statistics. Raises InputError if it needs some and none are found."""
        return vec_normalize.find(self.path, self.data, self.trained, self.config)

    @property
    def algorithm(self) -> str:
        """The algorithm's name, or `sb3` if its policy is not a known one."""
        module = self.data["policy_class"].get("__module__")
        family = _POLICY_MODULES.get(module, ("sb3",))[0]
        if family == "ppo" and "clip_range" not in self.data:
            return "trpo" if "cg_max_steps" in self.data else "a2c"
        is_ddpg = (self.data.get("policy_delay"), self.data.get("target_noise_clip")) == (1, 0)
        return "ddpg" if family == "td3" and is_ddpg else family


def load(path: Path, game: Game, fixed: Values, allow_pickle: bool, workspace: Workspace) -> Agent:
    """Return the agent in an SB3 zip, as a plain network if possible, or else as a pickle to load later.

    Raises InputError unless its spaces match the game's, at the default parameter values or those in `fixed`.
    """
    saved = open_zip(path)
    _encoders(saved, game.spaces)  # an agent for another game is refused as that, whatever else is wrong
    statistics, doubt = saved.normalisation
    normaliser = statistics.path if statistics and statistics.moments else None
    origin = f"from {path}; {saved.algorithm}" + (f", normalised by {normaliser}" if normaliser else "")
    seed = saved.data.get("seed")
    seed = seed if type(seed) is int and 0 <= seed < 2**63 else -1
    caveats = (
        *zip_checks.bounds(path, saved.trained, statistics, game, fixed),
        *zip_checks.config(path, saved.config, game, fixed),
        *filter(None, [doubt]),
    )
    agent = Agent(path.stem, "network", algorithm=saved.algorithm, training_seed=seed, caveats=caveats)
    try:
        return replace(agent, network=network(saved, game.spaces), origin=origin)
    except NeedsPickle as reason:
        if not allow_pickle:
            raise InputError(
                f"The agent {path} cannot be read as plain numbers: {reason}. Loading it means unpickling, "
                "which runs any code in it. If you trust the file, add --allow-pickle."
            ) from None
    root, frames = path.parent.resolve(), saved.config.frames
    digest = workspace.answer(Use("content", str(path.resolve())))
    if normaliser or frames > 1:  # these change how it plays as much as its weights do
        facts = digest, normaliser and workspace.answer(Use("content", str(normaliser.resolve()))), frames
        digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
    beside = os.path.relpath(normaliser.parent.resolve() / normaliser.name, root) if normaliser else ""
    # For these, SB3 would sample its exploration in training, from generators that no episode seeds.
    explores = saved.data.get("use_sde") or {"exploration_rate", "target_policy_noise"} & set(saved.data)
    code = Code(path.name, root, digest, workspace, beside, frames, can_sample=not explores)
    return replace(agent, kind="pickled", code=code, origin=f"{origin}, unpickled")


def open_zip(path: Path) -> Saved:
    """Read everything about a zip's agent except its weights. Raises InputError if it is damaged."""
    data = read_data(path)
    try:
        trained = zip_spaces.stored_in(data)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise _damaged(path) from None
    return Saved(path, data, trained, zoo.config_for(path))


def read_data(path: Path) -> dict[str, Any]:
    """Return the model's attributes from a zip's JSON. Raises InputError if they are damaged."""
    content = _member(path, "data")
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        data = json.loads(content)
        tables = [data[key] for key in ("policy_class", "observation_space", "action_space")]
        if all(isinstance(table, dict) for table in (*tables, data.get("policy_kwargs") or {})):
            return data
    raise _damaged(path)


def network(saved: Saved, spaces: Spaces) -> Network:
    """Return a zip's agent as a network for these spaces. Raises NeedsPickle if part of it is code."""
    activation, kwargs = _activation(saved), saved.data.get("policy_kwargs") or {}
    state, bounds = _state(saved.path), "tanh" if kwargs.get("squash_output") else "clip"
    encoders = [_normalised(encoder, saved.normalisation.statistics) for encoder in _encoders(saved, spaces)]
    seen = [(encoder, str(encoder.leaf.path[0]) if encoder.leaf.path else None) for encoder in encoders]
    try:
        built = weights.network(state, activation, seen, spaces.action[0], bounds)
    except (ValueError, KeyError, IndexError) as error:
        raise NeedsPickle(str(error)) from None
    ignores_start = any(spaces.action[0].starts)
    decoder = replace(built.decoder, trained_bounds=saved.trained.action, ignores_start=ignores_start)
    return _simplified(replace(built, decoder=decoder))


def _encoders(saved: Saved, spaces: Spaces) -> list[Encoder]:
    """Return the observation encoders for a saved agent. Raises InputError if it does not fit `spaces`."""
    scale = 1 / 255 if (saved.data.get("policy_kwargs") or {}).get("normalize_images", True) else 1.0
    if encoders := zip_spaces.encoders(saved.trained.spaces, spaces, saved.config.frames, scale):
        return encoders
    raise zip_checks.other_spaces(saved.path, saved.trained.spaces, spaces, saved.config)


def _activation(saved: Saved) -> Activation:
    module, kwargs = saved.data["policy_class"].get("__module__"), saved.data.get("policy_kwargs") or {}
    if module not in _POLICY_MODULES:
        raise NeedsPickle(f"its policy is from {shorten(module)}")
    if kwargs.get("features_extractor_class", min(_EXTRACTORS)) not in _EXTRACTORS:
        raise NeedsPickle("it has a feature extractor of its own")
    if kwargs.get("clip_mean", 2.0) not in (0, 2.0) or kwargs.get("lstm_kwargs"):
        raise NeedsPickle("it has unusual policy_kwargs")
    default = f"<class 'torch.nn.modules.activation.{_POLICY_MODULES[module][1]}'>"
    named = str(kwargs.get("activation_fn", default))
    name = named.removeprefix("<class 'torch.nn.modules.activation.").removesuffix("'>")
    if name not in _ACTIVATIONS:
        raise NeedsPickle(f"its activation is {shorten(name)}")
    return _ACTIVATIONS[name]


def _state(path: Path) -> dict[str, np.ndarray]:
    import torch

    content = _member(path, "policy.pth")
    try:
        tensors = torch.load(io.BytesIO(content), "cpu", weights_only=True)
        return {name: tensor.numpy() for name, tensor in tensors.items()}
    except Exception:  # torch refuses code, and reports damage, in many ways
        raise InputError(
            f"The weights in {path} are damaged, or hold more than numbers. Save the agent again."
        ) from None


def _member(path: Path, name: str) -> bytes:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(name).file_size > _MAX_BYTES:
                raise InputError(f"{name} in {path} is over the limit of {_MAX_BYTES:,} bytes.")
            return archive.read(name)
    except InputError:
        raise
    except Exception:  # zipfile and zlib report damage in many ways
        raise _damaged(path) from None


def _damaged(path: Path) -> InputError:
    fix = "Give a file from model.save()."
    return InputError(f"{path} is damaged, or is not a stable-baselines3 agent. {fix}")


def _normalised(encoder: Encoder, statistics: vec_normalize.Statistics | None) -> Encoder:
    if statistics and statistics.is_subclass:
        raise NeedsPickle(f"{statistics.path} holds a kind of VecNormalize of its own")
    if statistics is None or encoder.leaf.path not in statistics.moments:
        return encoder
    if encoder.image:
        raise NeedsPickle("it normalises pictures")
    mean, variance = statistics.moments[encoder.leaf.path]
    return weights.normalised(encoder, mean, variance, statistics.epsilon, statistics.clip)


def _simplified(network: Network) -> Network:
    """Drop the network's observation encoder if it does nothing, so that compiled games can run it."""
    encoder, *others = network.encoders
    is_vector = encoder.leaf == Leaf((), "box", (network.inputs,))
    return replace(network, encoders=()) if is_vector and not others and not encoder.arrays else network
