"""The torch network that balance's own PPO and DQN train, and its conversion to NumPy layers."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import nn

from balance.agents.network import Layer

_RULED_OUT = 30.0  # more than any action's advantage
_SHARED_GAIN = 10.0  # a few weights that every action's steps teach can safely move this much faster


def shared_weights(features: np.ndarray, weights: np.ndarray, inputs: int) -> np.ndarray:
    """Return an (action, input) matrix that applies the same `weights` to each action's own features.

    `features` holds the features' indices in the observation, shaped (action, feature).
    """
    matrix = np.zeros((len(features), inputs), np.float32)
    np.add.at(matrix, (np.arange(len(features))[:, None], features), weights)
    return matrix


class Mlp(nn.Module):
    """A network with two hidden layers, whose last layer's initial weights are scaled by `gain`.

    `features` may give, for each action, the indices of the inputs that describe it. A linear function of
    those inputs, with weights shared by all actions, is then added to that action's output. `futile` may give
    the input that rules each action out, which `choices` and the exported layers obey.
    """

    def __init__(
        self,
        inputs: int,
        width: int,
        outputs: int,
        gain: float,
        features: np.ndarray,
        futile: Sequence[int] = (),
    ) -> None:
        super().__init__()
        sizes = (inputs, width), (width, width), (width, outputs)
        self.first, self.second, self.last = (nn.Linear(*size) for size in sizes)
        for linear, scale in zip(self.linears, (1.0, 1.0, gain), strict=True):
            nn.init.orthogonal_(linear.weight, scale)
            nn.init.zeros_(linear.bias)
        self._features, self._futile = torch.as_tensor(features), list(futile)
        self.shared = nn.Parameter(torch.zeros(features.shape[1])) if features.size else None

    @property
    def linears(self) -> tuple[nn.Linear, ...]:
        """The three linear layers, in order."""
        return self.first, self.second, self.last

    def silence(self, outputs: int) -> None:
        """Take the hidden layers out of the first `outputs` outputs, which then go by the features alone."""
        self.last.weight.data[:outputs] = 0

    def shrink_inputs(self, amount: float) -> None:
        """Shorten each input's weights by `amount`, as a group lasso does, so that scenery is ignored."""
        weight = self.first.weight.data
        weight *= (1 - amount / (weight.norm(dim=0) + 1e-9)).clamp(min=0)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        outputs = self.last(self.second(self.first(x).relu()).relu())
        if self.shared is None:
            return outputs
        described = x.index_select(1, self._features.ravel()).view(len(x), *self._features.shape)
        added = (described * (_SHARED_GAIN * self.shared)).sum(dim=2)
        return outputs + nn.functional.pad(added, (0, outputs.shape[1] - added.shape[1]))

    def choices(self, x: torch.Tensor, outputs: int) -> torch.Tensor:
        """Return the best action for each row, among those that are not futile."""
        return (self(x)[:, :outputs] - (_RULED_OUT * x[:, self._futile] if self._futile else 0)).argmax(dim=1)

    def layers(self, outputs: int) -> list[Layer]:
        """Export the network as NumPy layers, keeping only its first `outputs` outputs."""
        weights = [linear.weight.detach().numpy().copy() for linear in self.linears]
        biases = [linear.bias.detach().numpy().copy() for linear in self.linears]
        weights[2], biases[2] = weights[2][:outputs], biases[2][:outputs]
        if self.shared is not None:
            scaled = _SHARED_GAIN * self.shared.detach().numpy()
            added = shared_weights(self._features.numpy(), scaled, weights[0].shape[1])
            added[range(len(self._futile)), self._futile] -= _RULED_OUT
            # A sum passes the hidden layers in two halves, as relu(x) - relu(-x).
            same = np.eye(outputs, dtype=np.float32)
            weights[0] = np.vstack([weights[0], added, -added])
            weights[1], weights[2] = block_diag(weights[1], same, same), np.hstack([weights[2], same, -same])
            biases[:2] = [np.pad(bias, (0, 2 * outputs)) for bias in biases[:2]]
        first, second, last = zip(weights, biases, strict=True)
        return [Layer("dense", *first, "relu"), Layer("dense", *second, "relu"), Layer("dense", *last)]

    @torch.no_grad()
    def load_layers(self, layers: Sequence[Layer]) -> None:
        """Load weights from exported NumPy layers. Outputs that those layers lack keep their weights."""
        for linear, layer in zip(self.linears, layers, strict=True):
            weight = torch.tensor(layer.weight[: linear.out_features, : linear.in_features])
            linear.weight[: len(weight)] = weight
            linear.bias[: len(weight)] = torch.tensor(layer.bias[: len(weight)])
        if self.shared is not None:
            added = layers[0].weight[self.first.out_features]
            self.shared[:] = torch.tensor(added[self._features[0].numpy()]) / _SHARED_GAIN
