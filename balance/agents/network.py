"""A policy network as plain arrays."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from balance.agents.decoder import Decoder
from balance.agents.encoder import Encoder

Activation = Literal["none", "tanh", "relu", "leaky_relu", "elu"]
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
        if self.encoders and sum(encoder.size for encoder in self.encoders) != self.inputs:
            raise ValueError("its first layer does not fit the observation")

    @property
    def inputs(self) -> int:
        return self.layers[0].inputs

    @property
    def outputs(self) -> int:
        return self.layers[-1].outputs

    @property
    def architecture(self) -> list[tuple[LayerKind, Activation]]:
        return [(layer.kind, layer.activation) for layer in self.layers]

    @property
    def wiring(self) -> dict[str, Any]:
        """Its senses and motor as JSON, but for their arrays. Empty for a plain network."""
        if not self.encoders and self.decoder == Decoder():
            return {}
        return {"senses": [encoder.describe() for encoder in self.encoders], "motor": asdict(self.decoder)}

    def tensors(self) -> dict[str, np.ndarray]:
        arrays = {
            f"{index}.{part}": getattr(layer, part)
            for index, layer in enumerate(self.layers)
            for part in ("weight", "bias")
        }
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
        layers = [
            Layer(kind, tensors[f"{index}.weight"], tensors[f"{index}.bias"], activation)
            for index, (kind, activation) in enumerate(architecture)
        ]
        encoders = [
            Encoder.from_description(description, under(f"sense{index}.", tensors))
            for index, description in enumerate(wiring.get("senses", ()))
        ]
        decoder = wiring.get("motor", {})
        return cls(
            tuple(layers),
            tuple(encoders),
            Decoder(**decoder | {"log_std": tuple(decoder.get("log_std", ()))}),
        )

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(
            (repr(self.architecture) + (json.dumps(self.wiring) if self.wiring else "")).encode()
        )
        for name, tensor in self.tensors().items():
            digest.update(f"{name}{tensor.shape}".encode() + tensor.tobytes())
        return digest.hexdigest()[:16]


def under(prefix: str, tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
