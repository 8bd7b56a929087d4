"""A policy network as plain arrays."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np

from balance.agents.decoder import Decoder
from balance.agents.encoder import Encoder

Activation = Literal["none", "tanh", "relu", "leaky_relu", "elu"]
LayerKind = Literal["dense", "lstm"]
_Tensor = TypeVar("_Tensor")


@dataclass(frozen=True, eq=False)
class Layer:
    """A dense or LSTM layer, whose `weight` has shape (outputs, inputs).

    An LSTM's inputs are the layer below followed by its own last output, and its outputs are the gates in
    torch's order: input, forget, cell, output.
    """

    kind: LayerKind
    weight: np.ndarray
    bias: np.ndarray
    activation: Activation = "none"

    @property
    def outputs(self) -> int:
        """The size of the layer's output."""
        return len(self.weight) // (4 if self.kind == "lstm" else 1)

    @property
    def inputs(self) -> int:
        """The size of the layer's input, not counting an LSTM's own state."""
        return self.weight.shape[1] - (self.outputs if self.kind == "lstm" else 0)


@dataclass(frozen=True, eq=False)
class Network:
    """A policy network: encoders for the observation, layers, and a decoder for the action."""

    layers: tuple[Layer, ...]
    encoders: tuple[Encoder, ...] = ()  # none where the observation is already the first layer's input
    decoder: Decoder = field(default_factory=Decoder)

    def __post_init__(self) -> None:
        if not self.layers or self.layers[-1].kind != "dense" or self.layers[-1].activation != "none":
            raise ValueError("the last layer must be a plain linear one")
        for index, layer in enumerate(self.layers):
            if layer.weight.ndim != 2 or layer.bias.shape != layer.weight.shape[:1] or layer.inputs < 1:
                raise ValueError(f"layer {index} has weights of the wrong shape")
            if layer.outputs < 1 or (layer.kind == "lstm" and len(layer.weight) % 4):
                raise ValueError(f"layer {index} has the wrong number of outputs")
            if index and layer.inputs != self.layers[index - 1].outputs:
                raise ValueError(f"layer {index} does not fit the layer before it")
            if not (np.isfinite(layer.weight).all() and np.isfinite(layer.bias).all()):
                raise ValueError(f"layer {index} has weights that are not finite")
        if type(self.decoder.repeat) is not int or self.decoder.repeat < 1:
            raise ValueError("its actions must last a step or more")
        if self.encoders and sum(encoder.size for encoder in self.encoders) != self.inputs:
            raise ValueError("its first layer does not fit the observation")

    @property
    def inputs(self) -> int:
        """How many numbers the first layer takes."""
        return self.layers[0].inputs

    @property
    def outputs(self) -> int:
        """How many numbers the last layer gives."""
        return self.layers[-1].outputs

    @property
    def architecture(self) -> list[tuple[LayerKind, Activation]]:
        """Each layer's kind and activation."""
        return [(layer.kind, layer.activation) for layer in self.layers]

    @property
    def wiring(self) -> dict[str, object]:
        """The settings of the observation encoders and action decoder, for agent.json; empty if default."""
        if not self.encoders and self.decoder == Decoder():
            return {}
        return {"senses": [encoder.describe() for encoder in self.encoders], "motor": self.decoder.describe()}

    def tensors(self) -> dict[str, np.ndarray]:
        """Return every array as float32, under its name in the weights file."""
        arrays: dict[str, np.ndarray] = {}
        for index, layer in enumerate(self.layers):
            arrays |= {f"{index}.weight": layer.weight, f"{index}.bias": layer.bias}
        for index, encoder in enumerate(self.encoders):
            arrays |= {f"sense{index}.{name}": array for name, array in sorted(encoder.arrays.items())}
        return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}

    @classmethod
    def from_tensors(
        cls,
        architecture: list[tuple[LayerKind, Activation]],
        wiring: Mapping[str, Any],
        tensors: Mapping[str, np.ndarray],
    ) -> "Network":
        """Rebuild a network from the stored values of its `architecture`, `wiring` and `tensors`."""
        layers = [
            Layer(kind, tensors[f"{index}.weight"], tensors[f"{index}.bias"], activation)
            for index, (kind, activation) in enumerate(architecture)
        ]
        encoders = [
            Encoder.from_description(description, with_prefix(f"sense{index}.", tensors))
            for index, description in enumerate(wiring.get("senses", ()))
        ]
        stored = wiring.get("motor", {})
        decoder = Decoder(**stored | {"log_std": tuple(stored.get("log_std", ()))})
        return cls(tuple(layers), tuple(encoders), decoder)

    @cached_property
    def digest(self) -> str:
        """A hash of the layout and the weights."""
        layout = repr(self.architecture) + (json.dumps(self.wiring) if self.wiring else "")
        digest = hashlib.sha256(layout.encode())
        for name, tensor in self.tensors().items():
            digest.update(f"{name}{tensor.shape}".encode() + tensor.tobytes())
        return digest.hexdigest()[:16]


def with_prefix(prefix: str, tensors: Mapping[str, _Tensor]) -> dict[str, _Tensor]:
    """Return the tensors whose names start with `prefix`, with it removed."""
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
