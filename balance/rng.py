"""Keyed randomness: a draw is a pure function of (episode seed, stream, index).

Nothing is consumed, so the nth pipe of a seed is the same whatever the agent, the parameters or the order
in which episodes run.
"""

import math

import numpy as np

from balance.jit import rule
from balance.seeds import OPPONENT as OPPONENT

WORLD = 0  # a game numbers its own streams from here
POLICY = 1000
PLAYER = 2000  # human limits number theirs from here


@rule
def _scramble(bits: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    bits += np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def uniform(seed: int, stream: int, index: int) -> float:
    """Return a uniform random number in [0, 1), which depends only on the arguments."""
    key = _scramble(_scramble(np.uint64(seed)) ^ np.uint64(stream))
    return float(_scramble(key + np.uint64(index)) >> np.uint64(11)) * 2.0**-53


@rule
def between(seed: int, stream: int, index: int, low: float, high: float) -> float:
    """Return a uniform random number in [low, high), which depends only on the arguments."""
    return low + (high - low) * uniform(seed, stream, index)


@rule
def below(seed: int, stream: int, index: int, count: int) -> int:
    """Return a random whole number in [0, count), which depends only on the arguments."""
    return int(uniform(seed, stream, index) * count)


@rule
def normal(seed: int, stream: int, index: int) -> float:
    """Return a standard normal number, by the Box-Muller transform."""
    radius = math.sqrt(-2 * math.log(1 - uniform(seed, stream, 2 * index)))
    return radius * math.cos(2 * math.pi * uniform(seed, stream, 2 * index + 1))
