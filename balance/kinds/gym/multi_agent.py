"""Adapters from PettingZoo's AEC and parallel APIs to balance's multiplayer interface, `SeatedMatch`."""

import copy
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from balance.agents.masks import find_mask
from balance.agents.search.state import OVER
from balance.errors import InputError
from balance.game import answers
from balance.game.match import SeatedMatch

# They check what we have checked already, and take most of a step's time.
_CHECKING_WRAPPERS = ("OrderEnforcingWrapper", "AssertOutOfBoundsWrapper", "TerminateIllegalWrapper")


def is_pettingzoo(env: Any) -> bool:
    """Return whether an env has one of PettingZoo's interfaces."""
    is_subclass = any(kind.__module__ == "pettingzoo.utils.env" for kind in type(env).__mro__)
    return is_subclass or (hasattr(type(env), "action_space") and hasattr(env, "possible_agents"))


def match_of(env: Any) -> SeatedMatch:
    """Adapt a PettingZoo env to balance's multiplayer interface, dropping its slow checking wrappers."""
    while type(env).__name__ in _CHECKING_WRAPPERS and type(env).__module__.startswith("pettingzoo."):
        env = env.env
    if not getattr(env, "possible_agents", None):
        raise InputError(f"{type(env).__name__} does not list its players. Give it `possible_agents`.")
    return _Aec(env) if hasattr(env, "observe") and hasattr(env, "last") else _Parallel(env)


def _as_number(reward: Any, name: Any) -> float:
    """Return the reward of the player `name` as a number. Raises TypeError if it is not one."""
    return reward if type(reward) in (int, float) else answers.number(reward, f"the reward of {name}")


def _owed(env: Any) -> Mapping[Any, Any]:
    """Return the reward that a PettingZoo AEC env's `last()` would give each player now."""
    return getattr(env, "_cumulative_rewards", None) or {}


def _is_close(first: float, second: float) -> bool:
    return first == second or math.isclose(first, second, rel_tol=1e-5, abs_tol=1e-9)


class _Ledger:
    """Keeps each player's total reward in a PettingZoo AEC env, whose `rewards` and `last()` may disagree.

    The rewards from `last()` are summed, as in PettingZoo's own loop. `rewards` is summed instead if `last()`
    is always 0, or is a running total because the env never clears it.
    """

    def __init__(self, names: Sequence[Any]) -> None:
        self._names = names
        self._paid = dict.fromkeys(names, 0.0)  # the sum of `rewards` after each move
        self._collected = dict.fromkeys(names, 0.0)  # the sum of `last()` at each of a player's turns
        self._agrees = self._is_running_total = True
        self._is_filled = False

    def pay(self, rewards: Mapping[Any, Any]) -> None:
        """Add the env's `rewards` dict for one move to each player's running sum."""
        for name, reward in rewards.items():
            if type(reward) is not int or reward:  # most are 0, and search plays millions of moves
                self._paid[name] += _as_number(reward, name)

    def collect(self, env: Any, name: Any) -> None:
        """Add the reward that `last()` gives the player `name`, whose turn has come."""
        owed, paid = _owed(env).get(name, 0), self._paid[name]
        if owed or paid:
            owed = _as_number(owed, name)
            self._collected[name] += owed
            self._is_filled |= bool(owed)
            self._agrees &= _is_close(self._collected[name], paid)
            self._is_running_total &= _is_close(owed, paid)

    def totals(self, env: Any, mover: Any) -> list[float]:
        """Return each player's reward so far. `mover` is the player to move; None once the game is over."""
        if mover is not None and self._agrees:
            return list(self._paid.values())
        owed = {name: _as_number(_owed(env).get(name, 0), name) for name in env.agents if name != mover}
        is_running_total = self._is_running_total and all(
            _is_close(amount, self._paid[name]) for name, amount in owed.items()
        )
        if is_running_total or not (self._is_filled or any(owed.values())):
            return list(self._paid.values())
        gone = self._paid if self._agrees else self._collected  # an env may drop a player with no last turn
        return [self._collected[name] + owed[name] if name in owed else gone[name] for name in self._names]


class _PettingZoo(SeatedMatch):
    def __init__(self, env: Any) -> None:
        self._names = list(env.possible_agents)
        self._seat_of = {name: at for at, name in enumerate(self._names)}
        super().__init__(env, [env.action_space(name) for name in self._names])

    @abstractmethod
    def _begin(self, first: Any) -> None:
        """Set up an episode, given what the env's `reset` returned."""

    def reset(self, seed: int, options: Any = None) -> None:
        self.truncated = frozenset()
        self._infos: dict[Any, Any] = {}
        self._seen: dict[Any, Any] = {}
        self._begin(self.env.reset(seed=seed, **({"options": options} if options else {})))

    def _note_truncated(self, terminations: Any, truncations: Any) -> None:
        names = (name for name in self._names if truncations.get(name) and not terminations.get(name))
        self.truncated |= {self._seat_of[name] for name in names}

    def mask(self) -> Any:
        return find_mask(self.observation(self.player), self.info(self.player), None)

    def info(self, seat: int) -> Any:
        return self._infos.get(self._names[seat], {})

    def spaces(self, seat: int) -> Any:
        seen, acts = self.env.observation_space(self._names[seat]), self.env.action_space(self._names[seat])
        return SimpleNamespace(observation_space=seen, action_space=copy.deepcopy(acts))

    def render(self) -> Any:
        return self.env.render()


class _Aec(_PettingZoo):
    def _begin(self, first: Any) -> None:
        self._ledger = _Ledger(self._names)
        self._find_player()

    @property
    def totals(self) -> Sequence[float]:  # type: ignore[override]
        return self._ledger.totals(self.env, None if self.player == OVER else self._names[self.player])

    def step(self, action: Any) -> None:
        self.env.step(action)
        self._ledger.pay(self.env.rewards)
        self._find_player()

    def _find_player(self) -> None:
        env = self.env
        self._infos.update(env.infos)
        self._seen = {name: seen for name, seen in self._seen.items() if name not in env.agents}
        if any(env.truncations.values()):
            self._note_truncated(env.terminations, env.truncations)
        for _ in range(self.seats + 1):
            if all(env.terminations[name] or env.truncations[name] for name in env.agents):
                self.player = OVER
                return
            self._ledger.collect(env, name := env.agent_selection)
            if not (env.terminations[name] or env.truncations[name]):
                self.player = self._seat_of[name]
                return
            self._seen[name] = env.observe(name)
            env.step(None)  # by which a player who is out leaves
        raise RuntimeError(f"{name} is out, but step(None) does not take them from `agents`")

    def observation(self, seat: int) -> Any:
        if (name := self._names[seat]) not in self._seen:
            self._seen[name] = self.env.observe(name)
        return self._seen[name]


class _Parallel(_PettingZoo):
    """Plays a PettingZoo parallel env one player at a time, and steps it once all have chosen."""

    is_simultaneous = True

    def _begin(self, first: Any) -> None:
        if not (isinstance(first, tuple) and len(first) == 2):
            raise TypeError("reset() must return (observations, infos), as PettingZoo's does")
        self._seen, self._infos = dict(first[0]), dict(first[1])
        self.totals: list[float] = [0.0] * self.seats
        self._start_round(list(self.env.agents))

    def _start_round(self, names: list[Any]) -> None:
        self._waiting, self._chosen, self.is_choosing = names, dict[Any, Any](), False
        self.player = self._seat_of[names[0]] if names else OVER

    def step(self, action: Any) -> None:
        self._chosen[self._waiting.pop(0)] = action
        if self._waiting:
            self.player, self.is_choosing = self._seat_of[self._waiting[0]], True
            return
        # In seat order, since a game may settle ties by that order.
        actions = {name: self._chosen[name] for name in self._names if name in self._chosen}
        seen, rewards, ended, cut, infos = self.env.step(actions)
        self._seen.update(seen)
        self._infos.update(infos)
        for name, reward in rewards.items():
            self.totals[self._seat_of[name]] += _as_number(reward, name)
        if any(cut.values()):
            self._note_truncated(ended, cut)
        self._start_round([name for name in self.env.agents if not (ended.get(name) or cut.get(name))])

    def starter(self) -> int | None:
        """Return the index of the only player with several legal actions, who moves first; else None.

        A turn-based game in the parallel API may ask every player for a move on every step.
        """
        masks = {at: find_mask(self.observation(at), self.info(at), None) for at in range(self.seats)}
        masked = {at: mask for at, mask in masks.items() if self._all[at] and mask is not None}
        choosers = [at for at in masks if at not in masked or np.count_nonzero(masked[at]) > 1]
        return choosers[0] if len(choosers) == 1 else None

    def forget_choices(self, seat: int) -> None:
        live = [*self._chosen, *self._waiting]
        first = live.index(own) if (own := self._names[seat]) in live else 0
        self._start_round(live[first:] + live[:first])

    def observation(self, seat: int) -> Any:
        return self._seen.get(self._names[seat])
