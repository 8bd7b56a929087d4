"""Converting a stable-baselines3 policy's arrays to a `Network`, whether trained here or read from a zip."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balance.agents.decoder import Decoder
from balance.agents.encoder import Encoder
from balance.agents.network import Activation, Layer, Network, with_prefix
from balance.spaces import Leaf

State = Mapping[str, np.ndarray]
_NATURE_STRIDES = (4, 2, 1)
_EXTRACTORS = ("pi_", "q_net.", "quantile_net.", "actor.", "")


def network(
    state: State,
    activation: Activation,
    seen: Sequence[tuple[Encoder, str | None]],
    action: Leaf,
    bounds: Any,
) -> Network:
    """Convert an SB3 policy's state dict to a `Network`. Raises ValueError if its layout is unknown.

    `seen` lists the observation's encoders, each with its key in a Dict observation or else None.
    """
    extractors = (with_prefix(f"{prefix}features_extractor.", state) for prefix in _EXTRACTORS)
    extractor = next(filter(None, extractors), {})
    encoders = tuple(
        _with_cnn(encoder, with_prefix(f"extractors.{key}.", extractor) if key else extractor)
        for encoder, key in seen
    )
    if extractor and not any(encoder.strides for encoder in encoders):
        raise ValueError("it has convolutions for something other than a picture of bytes")
    if "action_net.weight" in state:
        layers, decoder = _actor_critic(state, activation, bounds)
    elif "q_net.q_net.0.weight" in state:
        layers, decoder = _ending_plain(_stack(state, "q_net.q_net.", activation)), Decoder(spread="none")
    elif "quantile_net.quantile_net.0.weight" in state:
        *layers, last = _stack(state, "quantile_net.quantile_net.", activation)
        # Q is the mean of the quantiles, and a mean of linear outputs is one linear output.
        weight = last.weight.reshape(-1, action.counts[0], last.inputs).mean(axis=0)
        layers.append(Layer("dense", weight, last.bias.reshape(-1, action.counts[0]).mean(axis=0)))
        decoder = Decoder(spread="none")
    elif "actor_target.mu.0.weight" in state:
        layers, decoder = _ending_plain(_stack(state, "actor.mu.", activation)), Decoder("tanh", "none")
    elif "actor.log_std.weight" in state:
        weight, bias = (
            np.concatenate([state[f"actor.{name}.{part}"] for name in ("mu", "log_std")])
            for part in ("weight", "bias")
        )
        layers = [*_stack(state, "actor.latent_pi.", activation), Layer("dense", weight, bias)]
        decoder = Decoder("tanh", "outputs")
    elif "actor.log_std" in state:  # state-dependent exploration, whose mean may be cut at 2
        mu = with_prefix("actor.mu.0.", state) or with_prefix("actor.mu.", state)
        layers = [*_stack(state, "actor.latent_pi.", activation), Layer("dense", mu["weight"], mu["bias"])]
        decoder = Decoder("tanh", "none", mean_limit=2.0 if "actor.mu.0.weight" in state else None)
    else:
        raise ValueError("its layers are not those of a known policy")
    if decoder.outputs_for(action) != layers[-1].outputs:
        raise ValueError(f"its last layer does not fit the action, {action}")
    return Network(tuple(layers), encoders, decoder)


def normalised(
    encoder: Encoder, mean: np.ndarray, variance: np.ndarray, epsilon: float, clip: float
) -> Encoder:
    """Return the encoder set to standardise its input as VecNormalize would with these statistics."""
    arrays = {"mean": np.float32(mean).ravel(), "std": np.float32(np.sqrt(variance + epsilon)).ravel()}
    return replace(encoder, clip=float(clip), arrays=arrays)


def _actor_critic(state: State, activation: Activation, bounds: Any) -> tuple[list[Layer], Decoder]:
    layers: list[Layer] = []
    while f"lstm_actor.weight_ih_l{len(layers)}" in state:
        w_in, w_own, b_in, b_own = (
            state[f"lstm_actor.{name}_l{len(layers)}"]
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        layers.append(Layer("lstm", np.hstack([w_in, w_own]), b_in + b_own))
    for part in ("shared_net", "policy_net"):
        layers += _stack(state, f"mlp_extractor.{part}.", activation)
    layers.append(Layer("dense", state["action_net.weight"], state["action_net.bias"]))
    log_std = state.get("log_std", np.zeros(0))
    # State-dependent exploration has a matrix here, and only its likeliest action is reproduced.
    if log_std.ndim > 1:
        return layers, Decoder(bounds, "none")
    return layers, Decoder(bounds, "fixed", tuple(log_std.tolist()))


def _stack(state: State, prefix: str, activation: Activation) -> list[Layer]:
    """Return the linear layers of the torch Sequential under `prefix`, each with the activation."""
    arrays = with_prefix(prefix, state)
    places = range(0, len(arrays), 2)
    if set(arrays) != {f"{place}.{part}" for place in places for part in ("weight", "bias")}:
        raise ValueError(f"{prefix.rstrip('.')} holds more than linear layers")
    return [Layer("dense", arrays[f"{at}.weight"], arrays[f"{at}.bias"], activation) for at in places]


def _ending_plain(layers: list[Layer]) -> list[Layer]:
    return [*layers[:-1], replace(layers[-1], activation="none")]


def _with_cnn(encoder: Encoder, extractor: State) -> Encoder:
    if not encoder.image or not extractor:
        return encoder
    arrays = {
        re.sub(r"^cnn\.(\d+)", lambda m: f"conv{int(m[1]) // 2}", name).replace("linear.0", "linear"): array
        for name, array in extractor.items()
    }
    strides = encoder.strides or _NATURE_STRIDES
    layers = (*(f"conv{index}" for index in range(len(strides))), "linear")
    if set(arrays) != {f"{layer}.{part}" for layer in layers for part in ("weight", "bias")}:
        raise ValueError("its picture layers are not SB3's NatureCNN")
    return replace(encoder, strides=strides, arrays=arrays)
