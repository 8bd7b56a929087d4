"""Flappy and its agent as one `lax.scan`, the fastest other way that we know of."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp

from balance.agents.network import Network
from balance.builtin.flappy import rules


def build(
    network: Network, p: Any, episodes: int, steps: int, by_column: bool, unroll: int
) -> Callable[[], np.ndarray]:
    """A function that returns each episode's score. `by_column` puts episodes along the last axis."""
    pipes = int(steps * p.pipe_speed / p.pipe_spacing) + 2
    # Drawn beforehand and not timed, in JAX's favour.
    centres = jnp.array(
        [[rules.gap_centre(seed, p, pipe) for seed in range(episodes)] for pipe in range(pipes)]
    )
    layers = [(jnp.array(layer.weight), jnp.array(layer.bias)) for layer in network.layers]
    # Two logits are one comparison, so the head is a single row.
    head, threshold = layers[-1][0][1] - layers[-1][0][0], layers[-1][1][0] - layers[-1][1][1]
    c = {name: float(p[name]) for name in p.dtype.names}
    middle, passage = c["screen_height"] / 2, c["pipe_width"] + c["bird_width"]

    def flaps(features: list[Any]) -> Any:
        x = jnp.stack(features, axis=0 if by_column else 1)
        for weight, bias in layers[:-1]:
            x = jnp.tanh(weight @ x + bias[:, None] if by_column else x @ weight.T + bias)
        return (head @ x if by_column else x @ head) > threshold

    def step(state: tuple[Any, ...], _: None) -> tuple[tuple[Any, ...], None]:
        y, velocity, distance, pipe, score, alive = state
        top = centres[pipe] - c["gap"] / 2
        seen = [(y + c["bird_height"] / 2 - middle) * 0.02, velocity * 0.2, jnp.full_like(y, distance * 0.01)]
        flap = flaps([*seen, (top - middle) * 0.02, (top + c["gap"] - middle) * 0.02])
        velocity = jnp.minimum(
            jnp.where(flap, -c["flap_speed"], velocity) + c["gravity"], c["max_fall_speed"]
        )
        y, distance = y + velocity, distance - c["pipe_speed"]
        cleared = distance <= -passage
        distance += cleared * c["pipe_spacing"]
        bottom = y + c["bird_height"]
        hit = (
            (y < 0)
            | (bottom > c["screen_height"])
            | ((distance < 0) & ((y < top) | (bottom > top + c["gap"])))
        )
        return (y, velocity, distance, pipe + cleared, score + (cleared & alive), alive & ~hit), None

    @jax.jit
    def scores(y: Any) -> Any:
        start = (y, y * 0, jnp.float32(c["first_pipe"]), jnp.int32(0), jnp.zeros(episodes, jnp.int32), y > 0)
        return jax.lax.scan(step, start, length=steps, unroll=unroll)[0][4]

    return lambda: np.asarray(scores(jnp.full(episodes, c["start_y"], jnp.float32)))
