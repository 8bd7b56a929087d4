"""A policy network as plain arrays."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

Activation = Literal["none", "tanh", "relu"]
LayerKind = Literal["dense", "lstm"]


@dataclass(frozen=True, eq=False)
class Layer:
    """`weight` is (outputs, inputs).

    An LSTM's inputs are the layer below followed by its own last output, and its outputs are the gates in
    torch's order: input, forget, cell, output.
    """

    kind: LayerKind
    weight: np.ndarray
    bias: np.ndarray
    activation: Activation = "none"

    @property
    def outputs(self) -> int:
        return len(self.weight) // (4 if self.kind == "lstm" else 1)

    @property
    def inputs(self) -> int:
        return self.weight.shape[1] - (self.outputs if self.kind == "lstm" else 0)


@dataclass(frozen=True, eq=False)
class Network:
    """Observation in, one number per action out."""

    layers: tuple[Layer, ...]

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

    @property
    def inputs(self) -> int:
        return self.layers[0].inputs

    @property
    def outputs(self) -> int:
        return self.layers[-1].outputs

    @property
    def architecture(self) -> list[tuple[LayerKind, Activation]]:
        return [(layer.kind, layer.activation) for layer in self.layers]

    def tensors(self) -> dict[str, np.ndarray]:
        return {
            f"{index}.{part}": np.ascontiguousarray(getattr(layer, part), np.float32)
            for index, layer in enumerate(self.layers)
            for part in ("weight", "bias")
        }

    @classmethod
    def from_tensors(
        cls, architecture: list[tuple[LayerKind, Activation]], tensors: Mapping[str, np.ndarray]
    ) -> "Network":
        return cls(
            tuple(
                Layer(kind, tensors[f"{index}.weight"], tensors[f"{index}.bias"], activation)
                for index, (kind, activation) in enumerate(architecture)
            )
        )

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(repr(self.architecture).encode())
        for name, tensor in self.tensors().items():
            digest.update(f"{name}{tensor.shape}".encode() + tensor.tobytes())
        return digest.hexdigest()[:16]
