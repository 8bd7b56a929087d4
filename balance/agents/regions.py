"""Proving which action a network takes throughout a box of inputs, without running it at each point.

Affine arithmetic approximates each output by a linear function with a bounded error. One action is proven to
beat another wherever its lead exceeds that error.
"""

from typing import NamedTuple

import numpy as np

from balance.agents.network import Layer, Network

UNPROVEN = -1
_TANH_ERROR = 1e-5  # of the forward pass's tanh and NumPy's together, with room to spare
_ROUNDING = 4 * 2.0**-23  # for each term of a sum, in the forward pass and here


class Choices(NamedTuple):
    """The one or two actions that a network is proven to choose from, in each of several boxes of inputs.

    At input x, it takes `first` if `plane` · (1, x) > 1, and `second` if that is < -1. If the box has only
    one action, `first` equals `second`. If it may have more than two, both are UNPROVEN.
    """

    first: np.ndarray
    second: np.ndarray
    plane: np.ndarray  # (box, 1 + input), as float32


def can_prove(network: Network) -> bool:
    """Return whether the network's actions can be proven over input regions: it must be a tanh MLP."""
    return set(network.architecture[:-1]) == {("dense", "tanh")} and network.outputs > 1


def choices(network: Network, centres: np.ndarray, radii: np.ndarray) -> Choices:
    """Return which actions the network provably takes within each of several boxes of input space.

    `centres` has shape (box, input), and `radii` holds the boxes' half-width along each input.
    """
    outputs, errors, rounding = _outputs(network, centres, radii)
    head, boxes = network.layers[-1].weight, np.arange(len(centres))
    first = outputs[:, 0].argmax(axis=1)
    leads = outputs[boxes, :, first][..., None] - outputs
    doubts = (np.abs(head[:, None] - head)[first] * errors).sum(axis=2) + 2 * rounding
    is_rival = leads[:, 0] - np.abs(leads[:, 1:]).sum(axis=1) <= doubts
    is_rival[boxes, first] = False
    second = np.where(is_rival.any(axis=1), is_rival.argmax(axis=1), first)
    lead, doubt = leads[boxes, :, second].astype(float), doubts[boxes, second]
    slopes = lead[:, 1:] / radii
    plane = np.column_stack([lead[:, 0] - (slopes * centres).sum(axis=1), slopes])
    largest = np.abs(plane[:, 0]) + (np.abs(slopes) * (np.abs(centres) + radii)).sum(axis=1)
    doubt = doubt + _ROUNDING * largest
    is_proven = (is_rival.sum(axis=1) <= 1) & np.isfinite(doubts + leads.sum(axis=1)).all(axis=1)
    first, second = np.where(is_proven, [first, second], UNPROVEN)
    return Choices(first, second, (plane / doubt[:, None]).astype(np.float32))


def _outputs(
    network: Network, centres: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Bound the network's outputs over boxes of input space, by affine arithmetic.

    Returns the outputs' values and slopes at each centre, the error bounds of the last hidden layer, and a
    bound on floating-point rounding.
    """
    forms = np.zeros((len(centres), 1 + len(radii), len(radii)), np.float32)  # the value, then the slopes
    forms[:, 0], forms[:, 1:] = centres, np.diag(radii)
    errors, largest = np.zeros_like(forms[:, :1]), np.abs(forms).sum(axis=1, keepdims=True)
    *hidden, head = network.layers
    for layer in hidden:
        forms, rounding = _through(layer, forms, largest)
        errors = errors @ np.ascontiguousarray(np.abs(layer.weight.T)) + rounding
        sums, reach = forms[:, :1], np.abs(forms[:, 1:]).sum(axis=1, keepdims=True) + errors
        values = np.tanh(sums)
        slopes = 1 - values**2
        # Tanh is furthest from its tangent at an end, or where its slope is the same again.
        steps = np.array([reach, -reach, np.clip(-2 * sums, -reach, reach)])
        gaps = np.tanh(sums + steps) - values - slopes * steps
        below, above = gaps.min(axis=0, initial=0), gaps.max(axis=0, initial=0)
        forms *= slopes
        forms[:, :1] = values + (below + above) / 2
        errors = slopes * errors + (above - below) / 2 + _TANH_ERROR * (1 + reach)
        largest = (np.abs(forms[:, :1]) + reach + errors).max(axis=0, keepdims=True)
    forms, rounding = _through(head, forms, largest)
    return forms, errors, float(rounding.max())


def _through(layer: Layer, forms: np.ndarray, largest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pass affine forms (a value, and a slope for each input) through a layer's weights and bias.

    Also returns a bound on the rounding error, given that no input exceeds `largest` in size.
    """
    forms = forms @ np.ascontiguousarray(layer.weight.T)  # many small products, so BLAS starts no threads
    forms[:, 0] += layer.bias
    return forms, _ROUNDING * (layer.inputs + 1) * (largest @ np.abs(layer.weight.T) + np.abs(layer.bias))
