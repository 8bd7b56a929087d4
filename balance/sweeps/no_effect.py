"""Values that a user's game ignores, clamps or rounds: those whose trial episodes match step for step."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from balance.agents.agent import baseline
from balance.evaluation.general import Setup
from balance.params import Value, Values, show
from balance.sweeps import probes
from balance.sweeps.probes import Probe, Request
from balance.sweeps.suspicion import Suspicion, listed

LONG = 2000  # steps
_MOST_SEEDS = 60


class NoEffect:
    def __init__(self, players: Sequence[Setup], axes: Mapping[str, Sequence[Value]], fixed: Values) -> None:
        self._players = [*players, replace(players[0], agent=baseline("random"))]
        self._axes, self._fixed = axes, fixed

    def suspicions(self, by_value: Mapping[str, Sequence[Probe]]) -> list[Suspicion]:
        """`by_value` has a short random episode at each value of each parameter."""
        return [*self._ignored_settings(), *self._alike_values(by_value)]

    def _play_alike(self, name: str, first: Values, second: Values) -> bool:
        """Under every agent, and at both ends of the other swept parameters, which may switch it on."""
        others = {other: values for other, values in self._axes.items() if other != name}
        contexts = (
            [{other: values[end] for other, values in others.items()} for end in (0, -1)] if others else [{}]
        )
        for setup, context in itertools.product(self._players, contexts):
            steps = 0
            for seed in range(_MOST_SEEDS):  # many short episodes, or a few long ones
                pair = probes.run(setup, [Request({**cell, **context}, seed) for cell in (first, second)])
                if not probes.all_alike(pair):
                    return False
                steps += pair[0].steps
                if seed and steps >= LONG:
                    break
        return True

    def _alike_values(self, by_value: Mapping[str, Sequence[Probe]]) -> list[Suspicion]:
        found = []
        for name, values in self._axes.items():
            groups: dict[int | None, list[Value]] = {}
            for value, probe in zip(values, by_value[name], strict=True):
                groups.setdefault(probe.trace, []).append(value)
            for group in (group for trace, group in groups.items() if trace is not None and len(group) > 1):
                for alike in self._still_alike(name, group):
                    if len(alike) == len(values):
                        text = (
                            f"{name} has no effect: trial episodes were identical, step for step, at every "
                            "value. The game may ignore it, need another setting switched on, or use a "
                            "value worked out from it earlier."
                        )
                    else:
                        text = (
                            f"{name} = {listed(alike)} gave identical trial episodes, step for step. "
                            "The game may clamp or round it."
                        )
                    found.append(Suspicion(text, name, tuple(alike)))
        return found

    def _still_alike(self, name: str, group: list[Value]) -> list[list[Value]]:
        """Short random play seldom gets far enough to tell values apart, so the agents have a longer look."""

        def ends_alike(values: list[Value]) -> bool:
            return self._play_alike(name, {**self._fixed, name: values[0]}, {**self._fixed, name: values[-1]})

        if ends_alike(group):
            return [group]
        longer = probes.run(self._players[0], [Request({**self._fixed, name: value}) for value in group])
        runs = [
            [value for value, _ in run]
            for _, run in itertools.groupby(zip(group, longer, strict=True), lambda pair: pair[1].trace)
        ]
        return [run for run in runs if 1 < len(run) < len(group) and ends_alike(run)]

    def _ignored_settings(self) -> list[Suspicion]:
        return [
            Suspicion(
                f"Setting {name} = {show(value)} has no effect: trial episodes were identical, step for "
                "step, without it. It may be ignored, or matter only rarely."
            )
            for name, value in self._fixed.items()
            if value != self._players[0].game.param(name).default
            and self._play_alike(
                name, self._fixed, {key: item for key, item in self._fixed.items() if key != name}
            )
        ]
