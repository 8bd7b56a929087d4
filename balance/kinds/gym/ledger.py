"""Totalling each seat's reward in a PettingZoo AEC env, which reports it in both `rewards` and `last()`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from balance.game import answers


def as_number(reward: Any, name: Any) -> float:
    """Return the reward of the player `name` as a number. Raises TypeError if it is not one."""
    return reward if type(reward) in (int, float) else answers.number(reward, f"the reward of {name}")


def _owed(env: Any) -> Mapping[Any, Any]:
    """Return the reward that `last()` would give each player now."""
    return getattr(env, "_cumulative_rewards", None) or {}


def _is_close(first: float, second: float) -> bool:
    return first == second or math.isclose(first, second, rel_tol=1e-5, abs_tol=1e-9)


class Ledger:
    """Keeps each seat's total reward in an AEC env, whose `rewards` and `last()` may disagree.

    `last()` counts, as in PettingZoo's own loop, unless the env never fills it, or never clears it and so
    keeps a running total.
    """

    def __init__(self, names: Sequence[Any]) -> None:
        self._names = names
        self._paid = dict.fromkeys(names, 0.0)  # the sum of `rewards` after each move
        self._collected = dict.fromkeys(names, 0.0)  # the sum of `last()` at each of a player's turns
        self._agrees = self._is_running_total = True
        self._is_filled = False

    def pay(self, rewards: Mapping[Any, Any]) -> None:
        """Add the env's `rewards` after one move."""
        for name, reward in rewards.items():
            if type(reward) is not int or reward:  # most are 0, and search plays millions of moves
                self._paid[name] += as_number(reward, name)

    def collect(self, env: Any, name: Any) -> None:
        """Add the reward that `last()` gives the player `name`, whose turn has come."""
        owed, paid = _owed(env).get(name, 0), self._paid[name]
        if owed or paid:
            owed = as_number(owed, name)
            self._collected[name] += owed
            self._is_filled |= bool(owed)
            self._agrees &= _is_close(self._collected[name], paid)
            self._is_running_total &= _is_close(owed, paid)

    def totals(self, env: Any, mover: Any) -> list[float]:
        """Return each seat's reward so far. `mover` is the player to move, or None once the game is over."""
        if mover is not None and self._agrees:
            return list(self._paid.values())
        owed = {name: as_number(_owed(env).get(name, 0), name) for name in env.agents if name != mover}
        is_running_total = self._is_running_total and all(
            _is_close(amount, self._paid[name]) for name, amount in owed.items()
        )
        if is_running_total or not (self._is_filled or any(owed.values())):
            return list(self._paid.values())
        gone = self._paid if self._agrees else self._collected  # an env may drop a player with no last turn
        return [self._collected[name] + owed[name] if name in owed else gone[name] for name in self._names]
