"""Agents that take the same action at every step: doing nothing, or holding one control."""

import math
from typing import Any

import numpy as np

from balance.agents.agent import Agent, baseline
from balance.agents.policy import Policy, Seat
from balance.spaces import Leaf, Spaces

_MOST = 32  # controls that are tried; a game with more gets an evenly spaced selection


def agents(spaces: Spaces, names: tuple[str, ...] = ()) -> list[Agent]:
    """Return the agents that always take one action: doing nothing, or holding one control at one value.

    `names` are the actions' names, which are used in the agents' names.
    """
    holds = [
        (number, element, level)
        for number, leaf in enumerate(spaces.action)
        for element in range(min(math.prod(leaf.shape), _MOST))
        for level in _levels(leaf, element)
    ]
    holds = holds[:: max(math.ceil(len(holds) / _MOST), 1)]
    return [baseline("idle"), *(Agent(_label(spaces, names, *hold), "constant", hold=hold) for hold in holds)]


def _levels(leaf: Leaf, element: int) -> range | tuple[int, ...]:
    """Return the values at which to try holding one control, leaving out the value that does nothing.

    Discrete values are counted from the space's start. For a Box, -1 means its minimum and 1 its maximum.
    """
    if leaf.kind == "discrete":
        return range(1, leaf.counts[element], math.ceil(leaf.counts[element] / _MOST))
    return {"binary": (1,), "other": ()}.get(leaf.kind, (-1, 1))


def _label(spaces: Spaces, names: tuple[str, ...], number: int, element: int, level: int) -> str:
    leaf = spaces.action[number]
    if spaces.is_one_choice:
        return f"always {names[level]}" if names else f"always action {leaf.starts[0] + level}"
    keys = (*leaf.path, element) if leaf.shape else leaf.path
    control = "action" + "".join(f"[{key!r}]" for key in keys)
    if leaf.kind in ("discrete", "binary"):
        return f"always {control} = {level + (leaf.starts[element] if leaf.starts else 0)}"
    return f"always the {'greatest' if level > 0 else 'least'} {control}"


class ConstantPolicy(Policy):
    """A policy that repeats one action: a single control is held, and the others are left at rest."""

    def __init__(self, spaces: Spaces, hold: tuple[int, int, int] | None) -> None:
        self._leaves, self._hold = spaces.action, hold

    def begin(self, seat: Seat) -> None:
        self._action = seat.env.action_space.sample()  # for its layout
        for number, leaf in enumerate(self._leaves):
            if leaf.kind != "other":
                hold = self._hold[1:] if self._hold and self._hold[0] == number else (0, 0)
                value = _value(leaf, leaf.of(seat.env.action_space), *hold)
                self._action = leaf.replaced(self._action, value)

    def act(self, observation: Any) -> Any:
        return self._action


def _value(leaf: Leaf, space: Any, element: int, level: int) -> Any:
    if leaf.kind in ("discrete", "binary"):
        values = np.array(leaf.starts or [0] * math.prod(leaf.shape))
        values[element] += level
        return values.reshape(leaf.shape).astype(space.dtype) if leaf.shape else int(values[0])
    values = np.clip(0.0, space.low, space.high).ravel()
    if level:
        end = (space.high if level > 0 else space.low).flat[element]
        values[element] = end if np.isfinite(end) else values[element] + level
    return values.reshape(leaf.shape).astype(space.dtype)
