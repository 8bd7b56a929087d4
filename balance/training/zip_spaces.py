"""Reading the spaces that a zip was trained with, and matching them to a game's."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from balance.agents.decoder import Bounds
from balance.agents.encoder import Encoder
from balance.spaces import Leaf, Spaces
from balance.training import safe_unpickle


@dataclass(frozen=True)
class Bounded:
    """The observation and action spaces of a game or a saved agent, with the bounds of each Box in them."""

    spaces: Spaces
    observation: Mapping[tuple[str | int, ...], Bounds]
    action: Bounds | None


def stored_in(data: Mapping[str, Any]) -> Bounded:
    """Return the spaces in a zip's data. Raises ValueError if they are damaged."""
    observation, action = _fields(data["observation_space"]), _fields(data["action_space"])
    parts: dict[tuple[str | int, ...], Any] = {(): observation}
    if "spaces" in observation:
        parts = {(key,): part.state for key, part in observation["spaces"].items()}
    leaves = tuple(_leaf(path, fields) for path, fields in parts.items())
    bounds = {path: found for path, fields in parts.items() if (found := _bounds(fields))}
    return Bounded(Spaces(leaves, (_leaf((), action),)), bounds, _bounds(action))


def _fields(entry: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the attributes of a space that SB3 saved.

    They come from its pickle if possible, since the text that SB3 saves beside it is rounded.
    """
    with suppress(ValueError):
        if isinstance(state := getattr(safe_unpickle.serialized(entry), "state", None), dict):
            return state
    return entry


def _numbers(value: Any) -> np.ndarray:
    if isinstance(value, str):
        return np.array(re.findall(r"-?(?:inf|\d[\d.]*(?:e[-+]?\d+)?)", value), float)
    return safe_unpickle.array(value)


def _bounds(fields: Mapping[str, Any]) -> Bounds | None:
    if "low" not in fields or isinstance(fields["low"], str):
        return None
    return Bounds(*(safe_unpickle.array(fields[name]).astype(float) for name in Bounds._fields))


def _leaf(path: tuple[str | int, ...], fields: Mapping[str, Any]) -> Leaf:
    shape = tuple(int(_numbers(side).item()) for side in fields.get("_shape", fields.get("shape")) or ())
    if "low" in fields:
        low, high = _numbers(fields["low"]), _numbers(fields["high"])
        is_bytes = high.dtype == np.uint8 and (low == 0).all() and (high == 255).all()
        return Leaf(path, "bytes" if is_bytes else "box", shape)
    if "nvec" not in fields and shape:
        return Leaf(path, "binary", shape)
    counts = _numbers(fields["nvec" if "nvec" in fields else "n"]).astype(int).ravel()
    starts = _numbers(fields.get("start", 0)).astype(int).ravel() + 0 * counts
    return Leaf(path, "discrete", shape, tuple(counts.tolist()), tuple(starts.tolist()))


def encoders(trained: Spaces, game: Spaces, frames: int, scale: float) -> list[Encoder] | None:
    """Return encoders that preprocess the game's observations as SB3 did when it trained the agent.

    The result is None if the `trained` spaces do not match the game's.
    """
    leaves, (action, *others) = {leaf.path: leaf for leaf in game.observation}, game.action
    if set(leaves) != {leaf.path for leaf in trained.observation} or others:
        return None
    if _layout(action) != _layout(trained.action[0]):
        return None
    found = [_encoder(stored, leaves[stored.path], frames, scale) for stored in trained.observation]
    return [encoder for encoder in found if encoder] if all(found) else None


def _layout(leaf: Leaf) -> tuple[object, ...]:
    kind = "box" if leaf.kind == "bytes" else leaf.kind
    return (leaf.path, leaf.counts, leaf.starts) if kind == "discrete" else (leaf.path, kind, leaf.shape)


def _encoder(stored: Leaf, leaf: Leaf, frames: int, scale: float) -> Encoder | None:
    if "discrete" in (stored.kind, leaf.kind):
        # SB3 one-hot encodes the value itself, wherever the space starts.
        fits = _layout(stored) == _layout(leaf) and frames == 1
        return Encoder(replace(leaf, starts=(0,) * len(leaf.starts))) if fits else None
    stacked = (*leaf.shape[:-1], leaf.shape[-1] * frames) if leaf.shape else ()
    is_picture = stored.kind == "bytes" and len(stored.shape) == 3
    # SB3 takes the shortest side for the channels, and does so again once frames are stacked.
    if is_picture and len(leaf.shape) == 3 and (np.argmin(leaf.shape) == 0 or np.argmin(stacked) != 0):
        height, width = leaf.shape[1:] if np.argmin(leaf.shape) == 0 else leaf.shape[:2]
        picture = Encoder(leaf, image=(height, width), frames=frames, scale=scale)
        return picture if picture.shape == stored.shape else None
    fits = leaf.kind != "other" and stored.shape == stacked
    return Encoder(leaf, frames=frames, scale=scale if is_picture else 1.0) if fits else None
