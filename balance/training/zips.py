"""Agents saved by stable-baselines3, sb3-contrib or RL Zoo, read without running anything in them."""

import io
import json
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from balance import files
from balance.agents.encoder import Encoder
from balance.agents.network import Activation, Network
from balance.errors import InputError, shorten
from balance.spaces import Leaf, Spaces
from balance.training import safe_unpickle, weights

MAX_BYTES = 500_000_000
_POLICY_MODULES = {  # to the algorithm, as far as a zip tells, and its default activation
    "stable_baselines3.common.policies": ("ppo", "Tanh"),
    "sb3_contrib.common.recurrent.policies": ("rppo", "Tanh"),
    "stable_baselines3.dqn.policies": ("dqn", "ReLU"),
    "sb3_contrib.qrdqn.policies": ("qrdqn", "ReLU"),
    "stable_baselines3.sac.policies": ("sac", "ReLU"),
    "sb3_contrib.tqc.policies": ("tqc", "ReLU"),
    "stable_baselines3.td3.policies": ("td3", "ReLU"),
}
_ACTIVATIONS: dict[str, Activation] = {
    "Tanh": "tanh",
    "ReLU": "relu",
    "LeakyReLU": "leaky_relu",
    "ELU": "elu",
}
_EXTRACTORS = {
    f"<class 'stable_baselines3.common.torch_layers.{name}'>"
    for name in ("FlattenExtractor", "NatureCNN", "CombinedExtractor")
}


class NeedsPickle(Exception):
    """Says which part of the agent is code."""


@dataclass(frozen=True)
class Saved:
    path: Path
    data: Mapping[str, Any]
    normaliser: Path | None
    frames: int
    wrappers: str  # that RL Zoo trained it through

    @property
    def algorithm(self) -> str:
        module = self.data["policy_class"].get("__module__")
        family = _POLICY_MODULES.get(module, ("sb3",))[0]
        if family == "ppo" and "clip_range" not in self.data:
            return "trpo" if "cg_max_steps" in self.data else "a2c"
        return family


def open_zip(path: Path) -> Saved:
    try:
        data = json.loads(_member(path, "data"))
        if not all(
            isinstance(data[key], dict) for key in ("policy_class", "observation_space", "action_space")
        ):
            raise TypeError
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(path) from None
    # RL Zoo keeps an agent's settings and statistics in a folder beside it.
    beside = [path.with_suffix(""), *sorted(found.parent for found in path.parent.glob("*/config.yml"))]
    zoo = next(
        (folder for folder in beside[: 1 + (len(beside) == 2)] if (folder / "config.yml").is_file()), None
    )
    config = _zoo_config(zoo / "config.yml") if zoo else {}
    frames = str(config.get("frame_stack", "1"))
    wrappers = " ".join(str(config[key]) for key in ("env_wrapper", "vec_env_wrapper") if key in config)
    return Saved(
        path,
        data,
        _normaliser(path, data, zoo),
        int(frames) if frames.isdecimal() else 1,
        shorten(wrappers, 150),
    )


def network(saved: Saved, spaces: Spaces) -> Network:
    activation, kwargs = _activation(saved), saved.data.get("policy_kwargs") or {}
    state = _state(saved.path)
    try:
        seen = _normalised(saved, encoders(saved, spaces))
        bounds = "tanh" if kwargs.get("squash_output") else "clip"
        return _simplified(weights.network(state, activation, seen, spaces.action[0], bounds))
    except InputError:
        raise
    except (ValueError, KeyError, IndexError) as error:
        raise NeedsPickle(str(error)) from None


def encoders(saved: Saved, spaces: Spaces) -> list[tuple[Encoder, str | None]]:
    """How SB3 would see this game, with each sense's key, or a refusal if the agent was made for another."""
    observed, action = saved.data["observation_space"], saved.data["action_space"]
    scale = 1 / 255 if (saved.data.get("policy_kwargs") or {}).get("normalize_images", True) else 1.0
    found = [
        (_encoder(leaf, saved.frames, scale), str(leaf.path[0]) if leaf.path else None)
        for leaf in spaces.observation
    ]
    fits = all(leaf.kind != "other" and len(leaf.path) < 2 for leaf in spaces.observation)
    fits = fits and len(spaces.action) == 1 and _fits(action, spaces.action[0], spaces.action[0].shape)
    if "spaces" in observed:
        keys = re.findall(r"'([^']+)'[:,] (?:Box|Discrete|Multi)", str(observed["spaces"]))
        fits = fits and set(keys) == {key for _, key in found}
        found.sort(key=lambda pair: keys.index(pair[1]) if fits else 0)
    else:
        encoder, key = found[0]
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
    return found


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
    named = str(
        kwargs.get("activation_fn", f"<class 'torch.nn.modules.activation.{_POLICY_MODULES[module][1]}'>")
    )
    name = named.removeprefix("<class 'torch.nn.modules.activation.").removesuffix("'>")
    if name not in _ACTIVATIONS:
        raise NeedsPickle(f"its activation is {shorten(name)}")
    return _ACTIVATIONS[name]


def _state(path: Path) -> dict[str, np.ndarray]:
    import torch

    content = _member(path, "policy.pth")
    try:
        return {
            name: tensor.numpy()
            for name, tensor in torch.load(io.BytesIO(content), "cpu", weights_only=True).items()
        }
    except Exception:  # torch refuses code, and reports damage, in many ways
        raise InputError(
            f"The weights in {path} are damaged, or hold more than numbers. Save the agent again."
        ) from None


def _member(path: Path, name: str) -> bytes:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(name).file_size > MAX_BYTES:
                raise InputError(f"{name} in {path} is over the limit of {MAX_BYTES:,} bytes.")
            return archive.read(name)
    except InputError:
        raise
    except Exception:  # zipfile and zlib report damage in many ways
        raise _damaged(path) from None


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a stable-baselines3 agent. Give a file from model.save()."
    )


def _zoo_config(path: Path) -> dict[str, Any]:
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
    names = [
        f"{path.stem}/vecnormalize",
        f"{path.stem}_vecnormalize",
        f"{path.stem}.vecnormalize",
        checkpoint,
    ]
    candidates = [path.parent / f"{name}.pkl" for name in names] + ([zoo / "vecnormalize.pkl"] if zoo else [])
    loose = [
        found for found in path.parent.glob("*.pkl") if re.fullmatch(r"vec_?normali[sz]e", found.stem, re.I)
    ]
    found = next((candidate for candidate in [*candidates, *loose] if candidate.is_file()), None)
    if found is None and last:
        raise InputError(
            f"The agent {path} was trained with VecNormalize, and may play badly without its statistics. "
            f"Save that wrapper beside it, as {path.stem}_vecnormalize.pkl."
        )
    return found


def _normalised(saved: Saved, seen: list[tuple[Encoder, str | None]]) -> list[tuple[Encoder, str | None]]:
    if saved.normaliser is None:
        return seen
    if saved.normaliser.stat().st_size > MAX_BYTES:
        raise InputError(f"{saved.normaliser} is over the limit of {MAX_BYTES:,} bytes.")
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
    """Without a sense that does nothing, so that the compiled path can play it."""
    encoder, *others = network.encoders
    is_vector = encoder.leaf == Leaf((), "box", (network.inputs,))
    return replace(network, encoders=()) if is_vector and not others and not encoder.arrays else network
