"""Agents saved by stable-baselines3, sb3-contrib or RL Zoo, read without running anything in them."""

import io
import json
import os
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from balance import files
from balance.agents.agent import Agent, Code
from balance.agents.encoder import Encoder
from balance.agents.network import Activation, Network
from balance.caveats import Caveat
from balance.errors import InputError, shorten
from balance.isolation import files_read
from balance.spaces import Leaf, Spaces
from balance.training import safe_unpickle, weights

_MAX_BYTES = 500_000_000
_POLICY_MODULES = {  # to the algorithm, as far as a zip tells, and its default activation
    "stable_baselines3.common.policies": ("ppo", "Tanh"),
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
_Keyed = list[tuple[Encoder, str | None]]  # each with its key in a dict observation


class NeedsPickle(Exception):
    """A part of the agent is code. The message says which."""


@dataclass(frozen=True)
class Saved:
    """What a zip, and the files beside it, say of an agent."""

    path: Path
    data: Mapping[str, Any]
    normaliser: Path | None
    frames: int
    wrappers: str  # that RL Zoo trained it through

    @property
    def algorithm(self) -> str:
        """The algorithm's name, or `sb3` if its policy is not a known one."""
        module = self.data["policy_class"].get("__module__")
        family = _POLICY_MODULES.get(module, ("sb3",))[0]
        if family == "ppo" and "clip_range" not in self.data:
            return "trpo" if "cg_max_steps" in self.data else "a2c"
        return family


def load(path: Path, spaces: Spaces, allow_pickle: bool, process: str) -> Agent:
    """The agent in a zip: as plain numbers if it can be, else as code to unpickle in that child process."""
    saved = open_zip(path)
    origin = f"from {path}; {saved.algorithm}" + f", normalised by {saved.normaliser}" * bool(
        saved.normaliser
    )
    seed = saved.data.get("seed")
    seed = seed if type(seed) is int and 0 <= seed < 2**63 else -1
    caveats = (Caveat("trained_through_wrappers", agent=path.stem, wrappers=saved.wrappers),) * bool(
        saved.wrappers
    )
    agent = Agent(path.stem, "network", algorithm=saved.algorithm, training_seed=seed, caveats=caveats)
    try:
        return replace(agent, network=network(saved, spaces), origin=origin)
    except NeedsPickle as reason:
        if not allow_pickle:
            raise InputError(
                f"The agent {path} cannot be read as plain numbers: {reason}. Loading it means unpickling, "
                "which runs any code in it. If you trust the file, add --allow-pickle."
            ) from None
    _encoders(saved, spaces)  # refuses an agent that was made for another game
    root = path.resolve().parent
    normaliser = os.path.relpath(saved.normaliser.resolve(), root) if saved.normaliser else ""
    code = Code(path.name, root, files_read.digest(str(path)), process, normaliser, saved.frames)
    return replace(agent, kind="pickled", code=code, origin=f"{origin}, unpickled")


def open_zip(path: Path) -> Saved:
    """Read all of an agent but its weights. Raises InputError if it is damaged."""
    try:
        data = json.loads(_member(path, "data"))
        if {type(data[key]) for key in ("policy_class", "observation_space", "action_space")} != {dict}:
            raise TypeError
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(path) from None
    # RL Zoo keeps an agent's settings and statistics in a folder beside it.
    beside = [path.with_suffix(""), *sorted(config.parent for config in path.parent.glob("*/config.yml"))]
    candidates = beside[: 1 + (len(beside) == 2)]
    zoo = next((folder for folder in candidates if (folder / "config.yml").is_file()), None)
    config = _zoo_config(zoo / "config.yml") if zoo else {}
    frames = str(config.get("frame_stack", "1"))
    wrappers = " ".join(str(config[key]) for key in ("env_wrapper", "vec_env_wrapper") if key in config)
    stacked = int(frames) if frames.isdecimal() else 1
    return Saved(path, data, _normaliser(path, data, zoo), stacked, shorten(wrappers, 150))


def network(saved: Saved, spaces: Spaces) -> Network:
    """The agent as a network for these spaces. Raises NeedsPickle if it is more than numbers."""
    activation, kwargs = _activation(saved), saved.data.get("policy_kwargs") or {}
    state = _state(saved.path)
    try:
        seen = _normalised(saved, _encoders(saved, spaces))
        bounds = "tanh" if kwargs.get("squash_output") else "clip"
        return _simplified(weights.network(state, activation, seen, spaces.action[0], bounds))
    except InputError:
        raise
    except (ValueError, KeyError, IndexError) as error:
        raise NeedsPickle(str(error)) from None


def _encoders(saved: Saved, spaces: Spaces) -> _Keyed:
    """How SB3 would see this game. Raises InputError if the agent was made for another."""
    observed, action = saved.data["observation_space"], saved.data["action_space"]
    scale = 1 / 255 if (saved.data.get("policy_kwargs") or {}).get("normalize_images", True) else 1.0
    keyed = [
        (_encoder(leaf, saved.frames, scale), str(leaf.path[0]) if leaf.path else None)
        for leaf in spaces.observation
    ]
    fits = all(leaf.kind != "other" and len(leaf.path) < 2 for leaf in spaces.observation)
    fits = fits and len(spaces.action) == 1 and _fits(action, spaces.action[0], spaces.action[0].shape)
    if "spaces" in observed:
        keys = re.findall(r"'([^']+)'[:,] (?:Box|Discrete|Multi)", str(observed["spaces"]))
        fits = fits and set(keys) == {key for _, key in keyed}
        keyed.sort(key=lambda pair: keys.index(pair[1]) if fits else 0)
    else:
        encoder, key = keyed[0]
        shape = encoder.leaf.shape and (
            encoder.shape
            if encoder.image
            else (*encoder.leaf.shape[:-1], encoder.leaf.shape[-1] * saved.frames)
        )
        fits = fits and key is None and _fits(observed, encoder.leaf, shape)
    if not fits:
        wrappers = f" It was trained through {saved.wrappers}." if saved.wrappers else ""
        raise InputError(
            f"The agent {saved.path} observes {_describe(observed)} and acts {_describe(action)}, but this "
            f"game {spaces}.{wrappers} If it was trained through wrappers, list them in a game spec."
        )
    return keyed


def _encoder(leaf: Leaf, frames: int, scale: float) -> Encoder:
    if leaf.kind != "bytes" or len(leaf.shape) != 3:
        return Encoder(leaf, frames=frames)
    sides = leaf.shape[1:] if np.argmin(leaf.shape) == 0 else leaf.shape[:2]
    return Encoder(leaf, image=(sides[0], sides[1]), frames=frames, scale=scale)


def _fits(stored: Mapping[str, Any], leaf: Leaf, shape: tuple[int, ...]) -> bool:
    if leaf.kind == "discrete":
        return tuple(map(int, re.findall(r"\d+", str(stored.get("nvec", stored.get("n")))))) == leaf.counts
    return "nvec" not in stored and tuple(stored.get("_shape", stored.get("shape")) or ()) == shape


def _describe(stored: Mapping[str, Any]) -> str:
    if "spaces" in stored:
        return shorten(stored["spaces"], 120)
    counts = stored.get("nvec", stored.get("n"))
    return f"discrete({counts})" if counts else f"box[{'x'.join(map(str, stored.get('_shape', ())))}]"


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


def _zoo_config(path: Path) -> dict[str, object]:
    try:
        tree = yaml.load(files.read_text(path), yaml.BaseLoader)  # builds only text, lists and dicts
        return tree if isinstance(tree, dict) else dict(tree[0])
    except (yaml.YAMLError, ValueError, TypeError, IndexError, RecursionError):
        raise InputError(f"{path} is not an RL Zoo config. Restore it, or remove it.") from None


def _normaliser(path: Path, data: Mapping[str, Any], zoo: Path | None) -> Path | None:
    """The statistics are not in the zip, but it shows whether VecNormalize was used."""
    last, raw = ((data.get(key) or {}).get(":serialized:") for key in ("_last_obs", "_last_original_obs"))
    if last and not raw:
        return None
    checkpoint = re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1", path.stem)
    names = [*(f"{path.stem}{mark}vecnormalize" for mark in "/_."), checkpoint]
    candidates = [path.parent / f"{name}.pkl" for name in names] + ([zoo / "vecnormalize.pkl"] if zoo else [])
    loose = [pkl for pkl in path.parent.glob("*.pkl") if re.fullmatch(r"vec_?normali[sz]e", pkl.stem, re.I)]
    statistics = next(filter(Path.is_file, [*candidates, *loose]), None)
    if statistics is None and last:
        raise InputError(
            f"The agent {path} was trained with VecNormalize, and may play badly without its statistics. "
            f"Save that wrapper beside it, as {path.stem}_vecnormalize.pkl."
        )
    return statistics


def _normalised(saved: Saved, seen: _Keyed) -> _Keyed:
    if saved.normaliser is None:
        return seen
    if saved.normaliser.stat().st_size > _MAX_BYTES:
        raise InputError(f"{saved.normaliser} is over the limit of {_MAX_BYTES:,} bytes.")
    try:
        state = safe_unpickle.read(saved.normaliser.read_bytes()).state
        result = []
        for encoder, key in seen:
            running = (state["obs_rms"].get(key) if key else state["obs_rms"]) if state["norm_obs"] else None
            if running is not None:
                mean, variance = (safe_unpickle.array(running.state[name]) for name in ("mean", "var"))
                if encoder.image:
                    raise NeedsPickle("it normalises pictures")
                if mean.shape != encoder.leaf.shape:
                    raise ValueError("its statistics are of another shape")
                encoder = weights.normalised(
                    encoder, mean, variance, float(state["epsilon"]), state["clip_obs"]
                )
            result.append((encoder, key))
        return result
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        reason = error if isinstance(error, ValueError) else "it holds no statistics"
        raise InputError(
            f"{saved.normaliser} is not this agent's VecNormalize file: {reason}. Put the right one there."
        ) from None


def _simplified(network: Network) -> Network:
    """Without an encoder that does nothing, so that the compiled path can play it."""
    encoder, *others = network.encoders
    is_vector = encoder.leaf == Leaf((), "box", (network.inputs,))
    return replace(network, encoders=()) if is_vector and not others and not encoder.arrays else network
