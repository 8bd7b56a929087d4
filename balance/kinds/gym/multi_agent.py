"""PettingZoo's AEC and parallel interfaces, each as a `SeatedMatch`."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from balance.agents.masks import find_mask
from balance.agents.search.state import OVER
from balance.errors import InputError
from balance.game.match import SeatedMatch
from balance.kinds.gym.ledger import Ledger, as_number

# They check what we have checked already, and take most of a step's time.
_CHECKING_WRAPPERS = ("OrderEnforcingWrapper", "AssertOutOfBoundsWrapper", "TerminateIllegalWrapper")


def is_pettingzoo(env: Any) -> bool:
    """Return whether an env has one of PettingZoo's interfaces."""
    is_subclass = any(kind.__module__ == "pettingzoo.utils.env" for kind in type(env).__mro__)
    return is_subclass or (hasattr(type(env), "action_space") and hasattr(env, "possible_agents"))


def match_of(env: Any) -> SeatedMatch:
    """Return a PettingZoo env as a match, without PettingZoo's slow checking wrappers."""
    while type(env).__name__ in _CHECKING_WRAPPERS and type(env).__module__.startswith("pettingzoo."):
        env = env.env
    if not getattr(env, "possible_agents", None):
        raise InputError(f"{type(env).__name__} does not list its players. Give it `possible_agents`.")
    return _Aec(env) if hasattr(env, "observe") and hasattr(env, "last") else _Parallel(env)


def _has_choice(mask: Any) -> bool:
    return mask is None or bool(np.count_nonzero(mask) > 1)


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
        self._ledger = Ledger(self._names)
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
    """A match over a parallel env. The players choose one after another, and the env steps once all have."""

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
        seen, rewards, ended, cut, infos = self.env.step({n: self._chosen[n] for n in self._in_order()})
        self._seen.update(seen)
        self._infos.update(infos)
        for name, reward in rewards.items():
            self.totals[self._seat_of[name]] += as_number(reward, name)
        if any(cut.values()):
            self._note_truncated(ended, cut)
        self._start_round([name for name in self.env.agents if not (ended.get(name) or cut.get(name))])

    def starter(self) -> int | None:
        """Return the only seat with a choice, if there is one: a turn-based game may ask all for a move."""
        masks = {at: find_mask(self.observation(at), self.info(at), None) for at in range(self.seats)}
        choosers = [at for at, mask in masks.items() if not self._all[at] or _has_choice(mask)]
        return choosers[0] if len(choosers) == 1 else None

    def _in_order(self) -> list[Any]:
        """Return the players who have chosen, in seat order: a game may settle ties by that order."""
        return [name for name in self._names if name in self._chosen]

    def forget_choices(self, seat: int) -> None:
        live = [*self._chosen, *self._waiting]
        first = live.index(own) if (own := self._names[seat]) in live else 0
        self._start_round(live[first:] + live[:first])

    def observation(self, seat: int) -> Any:
        return self._seen.get(self._names[seat])
