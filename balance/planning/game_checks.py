"""Quick checks of a user's game for faults that would make a sweep wrong without any error."""

import itertools
import math
import zlib
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balance.agents.agent import Agent, baseline
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.errors import TRY_PLAINLY, InputError
from balance.evaluation import self_reset
from balance.evaluation.setup import Setup
from balance.game.protocol import Game, UserCode
from balance.params import Value, Values, show
from balance.planning import probes
from balance.planning.probes import Probe, Probed
from balance.planning.request import Axes

_MAX_VALUES = 60  # of each parameter
_SHORT, _LONG = 60, 2000  # steps
_SEEDS = 4
_SEEDS_ALIKE, _STEPS_ALIKE = 30, 20_000  # so many identical seeds, or steps, show a game without chance
_WAITS = ("time.sleep", "Clock.tick", "pygame.time.wait", "pygame.time.delay")
_MOST_SEEDS = 60  # on which two values are compared


class GameChecks:
    """Checks a user's game in trial episodes. The constructor raises InputError if it cannot be swept."""

    def __init__(self, game: Game, axes: Axes, fixed: Values, max_steps: int, timeout: float | None) -> None:
        self._game, self._fixed, self._max_steps = game, fixed, max_steps
        self._axes = {name: _evenly_thinned(values) for name, values in axes.items()}
        self._random = Setup(game, baseline("random"), min(_SHORT, max_steps), timeout)
        self._base = probes.play(self._random, [Probe(fixed, seed, policy_seed=0) for seed in range(_SEEDS)])
        self._long: list[Probed] = []
        self._by_value = {
            name: probes.play(self._random, [Probe({**fixed, name: value}) for value in values])
            for name, values in self._axes.items()
        }
        self._require_playable()
        self._require_same_spaces()
        self._require_score()
        (watched,) = probes.play(self._random, [Probe(fixed, watch_clocks=True)])
        readings = [use for use in watched.clocks if not use.startswith(_WAITS)]
        kind = "real_clock" if readings else "real_wait"
        clocks = [Caveat(kind, game=game.name, use=use) for use in (readings or watched.clocks)[:1]]
        self._early = [*clocks, *watched.caveats]
        warn(*self._early)  # before training, which they would spoil too
        if all(probe.was_imported_anew for probe in self._base[1:]):  # slow, but it changes no result
            warn(Caveat("imported_anew", game=game.name))

    def _require_playable(self) -> None:
        if all(probe.error for probe in itertools.chain(self._base, *self._by_value.values())):
            error = self._base[0].error
            raise InputError(f"{self._game.name} fails at every value tried: {error}. {TRY_PLAINLY}")

    def _require_same_spaces(self) -> None:
        game = self._game
        shapes = next((probe.shapes for probe in self._base if probe.shapes), None)
        for name, probed in self._by_value.items():
            for value, probe in zip(self._axes[name], probed, strict=True):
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
        if not any(probe.has_score for probe in self._base):  # a game may give its score only at the end
            uncut = replace(self._random, max_steps=self._max_steps)
            whole = probes.play(uncut, [Probe(self._fixed, seed) for seed in range(2)])
            if not any(probe.has_score or probe.error for probe in whole):
                keys = ", ".join(f"info.{key}" for key in sorted(whole[0].info_keys))
                raise InputError(
                    f"{self._game.name} never gives {self._game.score.key}. Choose from: "
                    f"{keys + ', ' if keys else ''}return, steps."
                )

    def caveats(self, agents: Sequence[Agent]) -> list[Caveat]:
        """Play trial episodes with these agents; return a warning for each fault, like an ignored seed."""
        game, steps = self._game, min(_LONG, self._max_steps)
        assert isinstance(game, UserCode)
        quick = [self._random.agent if agent.copies_game else agent for agent in agents[:3]]  # search is slow
        setups = [replace(self._random, agent=agent, max_steps=steps) for agent in quick]
        seeding = self._seeding(setups[0])
        whole = [replace(setup, max_steps=self._max_steps) for setup in (self._random, *setups[:1])]
        caveats = [*self_reset.caveats(whole, self._fixed), *self._early]
        not_kept = list(self._values_not_kept())
        if not (seeding and seeding.kind == "unrepeatable"):
            explained = {("all_alike", caveat.facts["name"]) for caveat in not_kept}
            alike = _NoEffect(setups, self._axes, self._fixed).caveats(self._by_value)
            caveats += [caveat for caveat in alike if (caveat.kind, caveat.facts["name"]) not in explained]
        caveats += [*not_kept, *game.caveats([*self._axes, *self._fixed])]
        if seeding:
            caveats.append(seeding)
        keys = [key for probe in self._base for key in probe.info_keys]
        keys = [key for key in keys if key.rpartition(".")[2].casefold() in ("score", "points")]
        if keys and not game.score_is_chosen:
            caveats.append(Caveat("other_score", key=min(sorted(keys), key=len)))
        return caveats

    @property
    def traces(self) -> dict[str, int]:
        """Checksums of the trial episodes on Normal, by which `diff` tells whether an edit changed play."""
        rows = {
            "random": [each.trace for each in self._base],
            "random, sorted": [each.unordered_trace for each in self._base],
            "long, sorted": [each.unordered_trace for each in self._long],
        }
        return {name: zlib.crc32(repr(row).encode()) for name, row in rows.items() if row and None not in row}

    def _seeding(self, skilled: Setup) -> Caveat | None:
        seed = next((seed for seed, probe in enumerate(self._base) if not probe.error), 0)
        first, name, errors = Probe(self._fixed, seed), self._game.name, []
        asked = [first, Probe(self._fixed, seed + 1), first, replace(first, global_seed=seed + 99)]
        for setup in (replace(skilled, agent=self._random.agent), skilled):
            once, _, again, other_globals = probes.play(setup, asked)
            self._long.append(once)
            bot = setup.agent.name if setup.agent.kind == "function" else ""
            if once.trace != again.trace:
                return Caveat("unrepeatable", game=name, bot=bot)
            if once.trace != other_globals.trace and not bot:
                return Caveat("global_generator", game=name)
            errors.append(once.error)
        if all(errors):
            return Caveat("seeding_unchecked", game=name, error=errors[0])
        is_one_episode = probes.all_alike(self._base) and self._has_one_episode(skilled)
        return Caveat("one_episode", game=name) if is_one_episode else None

    def _has_one_episode(self, skilled: Setup) -> bool:
        """Return whether every seed gives the same episode.

        Whole episodes are played at both ends of the sweep, since chance may come late or only at some
        values.
        """
        whole = replace(skilled, max_steps=self._max_steps)
        ends = [{name: values[end] for name, values in self._axes.items()} for end in (0, -1)]
        for cell in ({**self._fixed, **end} for end in (ends if ends[0] != ends[1] else ends[:1])):
            (first,) = probes.play(whole, [Probe(cell, 0, policy_seed=0)])
            for seed in range(1, min(max(_STEPS_ALIKE // max(first.steps, 1), _SEEDS), _SEEDS_ALIKE)):
                if not probes.all_alike([first, *probes.play(whole, [Probe(cell, seed, policy_seed=0)])]):
                    return False
        return True

    def _on_normal(self, name: str, values: Sequence[Value]) -> list[Probed]:
        """Play a one-step trial with the parameter `name` at its default, for comparison.

        It is needed only when `values` holds a single, non-default value. Otherwise the result is [].
        """
        default = self._game.param(name).default
        is_needed = len(values) == 1 and default not in (None, *values)
        asked = [Probe({**self._fixed, name: default})] if is_needed else []  # type: ignore[dict-item]
        return probes.play(replace(self._random, max_steps=1), asked)

    def _values_not_kept(self) -> Iterator[Caveat]:
        tried = {name: (values, self._by_value[name]) for name, values in self._axes.items()}
        tried |= {name: ([value], self._base[:1]) for name, value in self._fixed.items()}
        for name, (values, probed) in tried.items():
            held = {value: probe.held.get(name, value) for value, probe in zip(values, probed, strict=True)}
            # A value may change in play. If several have become one by the first step, it was overwritten.
            later = [probe.held_in_play.get(name) for probe in (*probed, *self._on_normal(name, values))]
            for value, kept in zip(values, later, strict=False):
                held[value] = kept if kept is not None and later.count(kept) > 1 else held[value]
            if changed := {value: kept for value, kept in held.items() if not _same(value, kept)}:
                facts = {"name": name, "asked": list(changed), "held": list(dict.fromkeys(changed.values()))}
                span = {"span": (name, _ranges(values, changed))} if name in self._axes else {}
                yield Caveat("value_not_kept", **facts, **span)


def _ranges(values: Sequence[Value], chosen: Container[Value]) -> list[tuple[Value, Value]]:
    """Return (first, last) for each run of consecutive `values` that are all in `chosen`."""
    if any(isinstance(value, str) for value in values):
        return [(str(value), str(value)) for value in values if value in chosen]
    runs = [list(run) for is_in, run in itertools.groupby(sorted(values), chosen.__contains__) if is_in]
    return [(run[0], run[-1]) for run in runs]


def _evenly_thinned(values: Sequence[Value]) -> list[Value]:
    return [values[at] for at in np.unique(np.linspace(0, len(values) - 1, _MAX_VALUES).round().astype(int))]


def _same(asked: Any, taken: Any) -> bool:
    both_numbers = not isinstance(asked, str) and not isinstance(taken, str)
    return math.isclose(asked, taken, rel_tol=1e-6) if both_numbers else asked == taken


class _NoEffect:
    """Finds parameter values that a game ignores, clamps or rounds, by looking for identical episodes."""

    def __init__(self, setups: Sequence[Setup], axes: Axes, fixed: Values) -> None:
        self._setups = [*setups, replace(setups[0], agent=baseline("random"))]
        self._axes, self._fixed = axes, fixed

    def caveats(self, by_value: Mapping[str, Sequence[Probed]]) -> list[Caveat]:
        """Return warnings on parameter values that change nothing in play.

        `by_value` maps each swept parameter to a short trial episode at each of its values.
        """
        return [*self._ignored_settings(), *self._alike_values(by_value)]

    def _play_alike(self, name: str, first: Values, second: Values) -> bool:
        """Return whether the parameter settings `first` and `second` give identical episodes for every agent.

        Any swept parameter other than `name` is tried at both ends of its range.
        """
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
                if seed and steps >= _LONG:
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
        """Retest, in longer episodes, values of parameter `name` that gave identical short episodes.

        Returns the lists of consecutive values in `group` that still give identical episodes.
        """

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
