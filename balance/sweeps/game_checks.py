"""Quick checks of a user's game for the ways in which a sweep of it goes wrong in silence."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balance import progress
from balance.agents.agent import Agent, baseline
from balance.envs.own.game import OwnGame
from balance.errors import InputError
from balance.evaluation.general import Setup
from balance.params import Value, Values, show
from balance.sweeps import probes
from balance.sweeps.no_effect import LONG, NoEffect
from balance.sweeps.probes import Request
from balance.sweeps.suspicion import Suspicion, listed

_MAX_VALUES = 60  # of each parameter
_SHORT = 60  # steps
_SEEDS = 4


class GameChecks:
    """Making one refuses what cannot be swept. It needs no agent, so that comes before any training."""

    def __init__(
        self,
        game: OwnGame,
        axes: Mapping[str, Sequence[Value]],
        fixed: Values,
        max_steps: int,
        timeout: float | None,
    ) -> None:
        self._game, self._fixed, self._max_steps = game, fixed, max_steps
        self._axes = {name: _some(values) for name, values in axes.items()}
        self._random = Setup(game, baseline("random"), min(_SHORT, max_steps), timeout)
        self._base = probes.run(self._random, [Request(fixed, seed, policy_seed=0) for seed in range(_SEEDS)])
        self._by_value = {
            name: probes.run(self._random, [Request({**fixed, name: value}) for value in values])
            for name, values in self._axes.items()
        }
        self._require_playable()
        self._require_same_spaces()
        self._require_score()
        self._clocks = self._real_clocks()
        for suspicion in self._clocks:  # now, since training would be spoilt too
            progress.listener().warn(suspicion.text)

    def _require_playable(self) -> None:
        if all(probe.error for probe in itertools.chain(self._base, *self._by_value.values())):
            raise InputError(
                f"{self._game.name} fails at every value tried: {self._base[0].error}. Fix the game."
            )

    def _require_same_spaces(self) -> None:
        game = self._game
        shapes = next((probe.shapes for probe in self._base if probe.shapes), None)
        for name, found in self._by_value.items():
            for value, probe in zip(self._axes[name], found, strict=True):
                if probe.spaces not in (None, game.spaces):
                    change = f"{probe.spaces}, where on Normal it {game.spaces}"
                elif shapes and probe.shapes not in (None, shapes):
                    change = f"gives observations of shape {probe.shapes}, where on Normal they are {shapes}"
                else:
                    continue
                raise InputError(
                    f"At {name} = {show(value)} the game {change}. One agent cannot play both: keep the "
                    f"observation's size fixed, or run a sweep for each size with --set {name}."
                )

    def _require_score(self) -> None:
        if not any(probe.has_score for probe in self._base):  # it may come only at the end
            whole = probes.run(
                replace(self._random, max_steps=self._max_steps),
                [Request(self._fixed, seed) for seed in range(2)],
            )
            if not any(probe.has_score or probe.error for probe in whole):
                keys = ", ".join(f"info.{key}" for key in sorted(whole[0].info_keys))
                raise InputError(
                    f"{self._game.name} never gives {self._game.score_key}. Choose from: "
                    f"{keys + ', ' if keys else ''}return, steps."
                )

    def suspicions(self, agents: Sequence[Agent]) -> list[Suspicion]:
        players = [
            replace(self._random, agent=agent, max_steps=min(LONG, self._max_steps)) for agent in agents[:3]
        ]
        seeding, repeats = self._seeding(players[0])
        effects = NoEffect(players, self._axes, self._fixed).suspicions(self._by_value) if repeats else []
        values = [*effects, *self._changed_values(), *self._caveats()]
        return [*self._clocks, *values, *seeding, *self._other_score()]

    def _real_clocks(self) -> list[Suspicion]:
        (probe,) = probes.run(self._random, [Request(self._fixed, watch_clocks=True)])
        return [
            Suspicion(
                f"{self._game.name} uses the real clock: {use}. Games are played here far faster than real "
                "time, so whatever it times is wrong, and waiting only slows the sweep. Count frames, or "
                "call pygame.time.get_ticks() or set_timer() from within an Adapter's start() and frame().",
                is_told=True,
            )
            for use in probe.clocks[:1]
        ]

    def _seeding(self, player: Setup) -> tuple[list[Suspicion], bool]:
        seed = next((seed for seed, probe in enumerate(self._base) if not probe.error), 0)
        first, name = Request(self._fixed, seed), self._game.name
        requests = [first, Request(self._fixed, seed + 1), first, replace(first, global_seed=seed + 99)]
        for setup in (replace(player, agent=self._random.agent), player):
            once, _, again, other_globals = (probe.trace for probe in probes.run(setup, requests))
            if once != again:
                who = name if setup.agent.kind != "function" else f"{name}, played by {setup.agent.name},"
                text = (
                    f"{who} plays differently each time under the same seed: it ignores its seed, or keeps "
                    "something from earlier episodes. Values are not compared on the same levels, episodes "
                    "cannot be replayed, a value with no effect cannot be noticed, and intervals hold only "
                    "if episodes do not affect each other. Draw all randomness from the generator that "
                    "reset(seed=...) seeds."
                )
                return [Suspicion(text)], False
            if once != other_globals and setup.agent.kind != "function":
                text = (
                    f"{name} ignores its seed and draws from Python's or NumPy's global generator. balance "
                    "seeds those for each episode, so results repeat, but reset(seed=...) alone will not "
                    "replay one."
                )
                return [Suspicion(text)], True
        longer = probes.run(player, [Request(self._fixed, seed, policy_seed=0) for seed in range(_SEEDS)])
        if probes.all_alike(self._base) and probes.all_alike(longer):
            text = (
                f"Every seed gives the same episode of {name}. For an agent that does not act at random, "
                "each value is then one game played many times, and has no confidence interval."
            )
            return [Suspicion(text)], True
        return [], True

    def _changed_values(self) -> list[Suspicion]:
        asked = {
            name: list(zip(values, self._by_value[name], strict=True)) for name, values in self._axes.items()
        }
        asked |= {name: [(value, self._base[0])] for name, value in self._fixed.items()}
        found = []
        for name, pairs in asked.items():
            turned = [
                (value, probe.taken[name])
                for value, probe in pairs
                if not _same(value, probe.taken.get(name, value))
            ]
            if turned:
                given, taken = (list(dict.fromkeys(side)) for side in zip(*turned, strict=True))
                text = (
                    f"The game did not keep {name} = {listed(given)}: after reset it reads "
                    f"{listed(taken)}. It clamps or overwrites the value, so those results may not be for "
                    "the values that they are labelled with."
                )
                found.append(Suspicion(text))
        return found

    def _caveats(self) -> list[Suspicion]:
        names = dict.fromkeys([*self._axes, *self._fixed, *self._game.always])
        return [
            Suspicion(f"{name} {caveat}") for name in names if (caveat := self._game.bindings[name].caveat)
        ]

    def _other_score(self) -> list[Suspicion]:
        chosen = self._game.score_is_chosen
        keys = sorted(
            key for probe in self._base for key in probe.info_keys if key.casefold() in ("score", "points")
        )
        if chosen or not keys:
            return []
        return [
            Suspicion(
                f"The score here is the sum of rewards, but the game also reports info.{keys[0]}. "
                f"If that is its real score, add --score info.{keys[0]}."
            )
        ]


def _some(values: Sequence[Value]) -> list[Value]:
    return [values[at] for at in np.unique(np.linspace(0, len(values) - 1, _MAX_VALUES).round().astype(int))]


def _same(asked: Any, taken: Any) -> bool:
    both_numbers = not isinstance(asked, str) and not isinstance(taken, str)
    return math.isclose(asked, taken, rel_tol=1e-6) if both_numbers else asked == taken
