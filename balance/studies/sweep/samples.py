"""Sobol and Latin hypercube samples, for sweeps over more parameters than a grid can hold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from balance.params import Param, Value, Values, parse_range, parse_values

METHODS = ("sobol", "lhs")
_DIGITS = 6  # so that a sample can be typed back in


def draw(
    typed: Mapping[Param, Any], presets: Mapping[str, Values], method: str, count: int, seed: int
) -> dict[str, tuple[Value, ...]]:
    """Return `count` sampled values of each parameter, from its LOW:HIGH range or its listed values.

    A larger Sobol sample begins with the same points, so that their stored episodes are reused.
    """
    from scipy.stats import qmc

    if method == "sobol":
        shares = qmc.Sobol(len(typed), rng=seed).random_base2((count - 1).bit_length())[:count]
    else:
        shares = qmc.LatinHypercube(len(typed), rng=seed).random(count)
    return {
        param.name: _values(param, text, presets, column)
        for (param, text), column in zip(typed.items(), shares.T, strict=True)
    }


def _values(param: Param, typed: Any, presets: Mapping[str, Values], shares: np.ndarray) -> tuple[Value, ...]:
    choices: Sequence[Any]
    is_range = isinstance(typed, str) and typed.count(":") == 1 and '"' not in typed
    if is_range and param.kind not in ("str", "bool"):
        low, high, whole = parse_range(param, typed, presets)
        if not whole:
            drawn = (float(f"{value:.{_DIGITS}g}") for value in low + (high - low) * shares)
            return tuple(param.check(min(max(value, low), high)) for value in drawn)
        choices = range(int(low), int(high) + 1)
    else:
        choices = parse_values(param, typed, presets)
    return tuple(choices[int(share * len(choices))] for share in shares)
