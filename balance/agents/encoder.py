"""Turning one part of an observation into the numbers that a network's first layer takes."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from balance.spaces import Leaf

Reader = Callable[[Any], np.ndarray]


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns one part of an observation, such as one entry of a Dict, into inputs for a network.

    `arrays` may hold a `mean` and `std` to normalise by, for one frame or for all stacked frames. For an
    image it may hold a CNN's `convN.weight`, `linear.weight` and their biases.
    """

    leaf: Leaf
    image: tuple[int, int] | None = None  # the height and width that the network sees, if it is one
    frames: int = 1  # how many of the latest are stacked, oldest first
    scale: float = 1.0
    clip: float = 10.0  # after normalising
    strides: tuple[int, ...] = ()  # of the convolutions
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)

    def describe(self) -> dict[str, object]:
        """Return the fields, other than `arrays`, for storing as JSON."""
        fields = {name: value for name, value in vars(self).items() if name != "arrays"}
        return fields | {"leaf": asdict(self.leaf)}

    @classmethod
    def from_description(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Encoder":
        """Rebuild an encoder from the result of `describe` and its arrays."""

        def tupled(table: Mapping[str, Any]) -> dict[str, Any]:
            return {name: tuple(value) if isinstance(value, list) else value for name, value in table.items()}

        parts: dict[str, Any] = {"leaf": Leaf(**tupled(description["leaf"])), "arrays": arrays}
        return cls(**tupled(description) | parts)

    @property
    def _channels_first(self) -> bool:
        return len(self.leaf.shape) == 3 and int(np.argmin(self.leaf.shape)) == 0

    @property
    def is_plain_vector(self) -> bool:
        """Whether the whole observation is one vector that needs no encoding but normalisation."""
        is_row = self.leaf.kind == "box" and len(self.leaf.shape) == 1 and not self.leaf.path
        return is_row and self.frames == self.scale == 1 and not self.image

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of this part of the observation once encoded and stacked, before any convolutions."""
        if self.image:
            channels = 1 if len(self.leaf.shape) == 2 else self.leaf.shape[0 if self._channels_first else 2]
            return (channels * self.frames, *self.image)
        return ((sum(self.leaf.counts) or math.prod(self.leaf.shape)) * self.frames,)

    @property
    def size(self) -> int:
        """How many numbers this encoder feeds to the network's first layer."""
        return len(self.arrays["linear.bias"]) if self.strides else math.prod(self.shape)

    def reader(self) -> Reader:
        """Return a function that encodes, normalises and stacks this part of one episode's observations."""
        encode = self._encode_image if self.image else self._encode_vector
        if self.frames == 1:
            return encode if self.image else lambda observation: encode(observation).ravel()
        recent: deque[np.ndarray] = deque(maxlen=self.frames)

        def stacked(observation: Any) -> np.ndarray:
            frame = encode(observation)
            if not recent:
                recent.extend([np.zeros_like(frame)] * self.frames)
            recent.append(np.array(frame))  # a copy, since a game may reuse its array
            stack = np.concatenate(list(recent), 0 if self.image else -1)
            return stack if self.image else self._normalised(stack).ravel()

        return stacked

    def features(self, read: np.ndarray) -> np.ndarray:
        """Turn an encoded observation into a flat vector, by scaling it and applying any convolutions."""
        x = read if self.scale == 1 else read.astype(np.float32) * np.float32(self.scale)
        for index, stride in enumerate(self.strides):
            weight, bias = self.arrays[f"conv{index}.weight"], self.arrays[f"conv{index}.bias"]
            patches = sliding_window_view(x, weight.shape[2:], axis=(1, 2))[:, ::stride, ::stride]
            x = np.maximum(np.tensordot(weight, patches, ((1, 2, 3), (0, 3, 4))) + bias[:, None, None], 0)
        if self.strides:
            return np.maximum(self.arrays["linear.weight"] @ x.ravel() + self.arrays["linear.bias"], 0)
        return x.ravel()

    def _encode_vector(self, observation: Any) -> np.ndarray:
        x = np.asarray(self.leaf.of(observation))
        if x.shape != self.leaf.shape and x.size != math.prod(self.leaf.shape):
            raise ValueError(
                f"an observation has {x.size} numbers in place of {math.prod(self.leaf.shape)}; their count "
                "must never change, and must match any observation_space"
            )
        if self.leaf.kind == "discrete":
            chosen, counts = x.ravel() - self.leaf.starts, self.leaf.counts
            if not all(0 <= value < count for value, count in zip(chosen.tolist(), counts, strict=True)):
                raise ValueError(f"the observation {x} is outside its space, {self.leaf}")
            x = np.zeros(sum(counts), np.float32)
            x[np.cumsum([0, *counts[:-1]]) + chosen.astype(int)] = 1
        return self._normalised(x.reshape(x.shape or 1))

    def _normalised(self, x: np.ndarray) -> np.ndarray:
        """Standardise a frame or a stack of frames, if the stored statistics have its size."""
        if len(self.arrays.get("mean", ())) != x.size:
            return x
        normalised = (x.ravel() - self.arrays["mean"]) / self.arrays["std"]
        return np.minimum(np.maximum(normalised, -self.clip), self.clip).reshape(x.shape)

    def _encode_image(self, observation: Any) -> np.ndarray:
        x = np.asarray(self.leaf.of(observation))
        x = x if self._channels_first else np.atleast_3d(x).transpose(2, 0, 1)
        if self.image is None or x.shape[1:] == self.image:
            return x
        from PIL import Image  # late, since most games' processes never need it

        size = self.image[1], self.image[0]
        planes = [Image.fromarray(plane.astype(np.uint8)) for plane in x]
        return np.stack([np.asarray(plane.resize(size, Image.Resampling.BOX)) for plane in planes])
