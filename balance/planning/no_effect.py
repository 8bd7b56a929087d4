"""Finding values that a user's game ignores, clamps or rounds, because their trial episodes are identical."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from balance.agents.agent import baseline
from balance.caveats import Caveat
from balance.evaluation.setup import Setup
from balance.params import Value, Values
from balance.planning import probes
from balance.planning.probes import Probe, Probed

LONG = 2000  # steps
_MOST_SEEDS = 60


class NoEffect:
    """Compares trial episodes between values, under each of `setups` and under random play."""

    def __init__(self, setups: Sequence[Setup], axes: Mapping[str, Sequence[Value]], fixed: Values) -> None:
        self._setups = [*setups, replace(setups[0], agent=baseline("random"))]
        self._axes, self._fixed = axes, fixed

    def caveats(self, by_value: Mapping[str, Sequence[Probed]]) -> list[Caveat]:
        """Return caveats on values that change nothing. `by_value` has a short trial at each swept value."""
        return [*self._ignored_settings(), *self._alike_values(by_value)]

    def _play_alike(self, name: str, first: Values, second: Values) -> bool:
        """Whether two cells play alike for every agent, at both ends of any other swept parameter."""
        others = {other: values for other, values in self._axes.items() if other != name}
        ends = (0, -1) if others else (0,)
        contexts = [{other: values[end] for other, values in others.items()} for end in ends]
        for setup, context in itertools.product(self._setups, contexts):
            steps = 0
            for seed in range(_MOST_SEEDS):  # many short episodes, or a few long ones
                pair = probes.play(setup, [Probe({**cell, **context}, seed) for cell in (first, second)])
                if not probes.all_alike(pair):
                    return False
                steps += pair[0].steps
                if seed and steps >= LONG:
                    break
        return True

    def _alike_values(self, by_value: Mapping[str, Sequence[Probed]]) -> list[Caveat]:
        caveats = []
        for name, values in self._axes.items():
            groups: dict[int | None, list[Value]] = {}
            for value, probe in zip(values, by_value[name], strict=True):
                groups.setdefault(probe.trace, []).append(value)
            for group in (group for trace, group in groups.items() if trace is not None and len(group) > 1):
                for alike in self._still_alike(name, group):
                    if len(alike) < len(values):
                        caveats.append(Caveat("values_alike", name=name, alike=alike))
                    elif [probe.held_at_end.get(name) for probe in by_value[name]] == list(values):
                        caveats.append(Caveat("no_effect", name=name, alike=alike))
                    else:  # nothing shows that the game played these values at all
                        span = name, [(min(values), max(values))]
                        caveats.append(Caveat("all_alike", name=name, alike=alike, span=span))
        return caveats

    def _still_alike(self, name: str, group: list[Value]) -> list[list[Value]]:
        """Return the runs of values in `group` that still play alike in the agents' longer episodes."""

        def ends_alike(values: list[Value]) -> bool:
            return self._play_alike(name, {**self._fixed, name: values[0]}, {**self._fixed, name: values[-1]})

        if ends_alike(group):
            return [group]
        longer = probes.play(self._setups[0], [Probe({**self._fixed, name: value}) for value in group])
        trace_at = {value: probed.trace for value, probed in zip(group, longer, strict=True)}
        runs = [list(run) for _, run in itertools.groupby(group, trace_at.get)]
        return [run for run in runs if 1 < len(run) < len(group) and ends_alike(run)]

    def _ignored_settings(self) -> list[Caveat]:
        return [
            Caveat("setting_ignored", name=name, value=value)
            for name, value in self._fixed.items()
            if value != self._setups[0].game.param(name).default
            and self._play_alike(name, self._fixed, {k: v for k, v in self._fixed.items() if k != name})
        ]
