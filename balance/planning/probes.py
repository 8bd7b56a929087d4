"""Probes: short trial episodes that show how a user's game handles values, seeds and its own state."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np

from balance import files, usercode
from balance.caveats import Caveat
from balance.errors import InputError
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator
from balance.game import answers
from balance.game.protocol import Game, UserCode
from balance.isolation import child
from balance.isolation.snapshot import SNAPSHOT
from balance.params import Value, Values
from balance.spaces import Spaces


@dataclass(frozen=True)
class Probe:
    """The parameter values and seeds for one short trial episode, which tests a user's game for faults."""

    changes: Values
    seed: int = 0
    global_seed: int | None = None  # for `random` and `numpy.random`, if not the episode's
    policy_seed: int | None = None
    watch_clocks: bool = False  # record the game's uses of the real clock, which is slow


@dataclass
class Probed:
    """What was observed in one trial episode."""

    trace: int | None = None  # a checksum of all that happened; none if it failed
    unordered_trace: int | None = None  # likewise, whatever the order of an observation's numbers
    error: str = ""
    spaces: Spaces | None = None
    shapes: tuple[tuple[int, ...], ...] | None = None  # the first observation's actual shapes
    held: dict[str, Value] = field(default_factory=dict)  # values as the game holds them after reset
    held_in_play: dict[str, Value] = field(default_factory=dict)  # and after the first step
    held_at_end: dict[str, Value] = field(default_factory=dict)
    info_keys: set[str] = field(default_factory=set)
    has_score: bool = False
    steps: int = 0
    was_imported_anew: bool = False  # the game was imported again, to undo the last episode's state
    clocks: list[str] = field(default_factory=list)  # each use of the real clock, with its source line
    caveats: list[Caveat] = field(default_factory=list)


def all_alike(episodes: Sequence[Probed]) -> bool:
    """Return whether the episodes all ran without error and were identical step for step."""
    traces = {episode.trace for episode in episodes}
    return len(traces) <= 1 and None not in traces


def play(setup: Setup, probes: Sequence[Probe]) -> list[Probed]:
    """Play each short trial episode, and return what was seen. One that crashes or hangs gets an `error`."""
    shown: list[Probed] = []
    while len(shown) < len(probes):
        try:
            for probed in general.stream(setup, _play_all, probes[len(shown) :]):
                shown.append(probed)
        except child.Leaked:
            continue
        except child.Lost as lost:
            shown.append(Probed(error=str(lost)))
    return shown


def _play_all(simulator: Simulator, probes: Sequence[Probe]) -> Iterator[Probed]:
    from balance.stand_ins import real_clock  # late, since it imports pygame

    for probe in probes:
        probed = Probed()
        try:
            with real_clock.noting_uses(probed.clocks) if probe.watch_clocks else nullcontext():
                _play(simulator, probe, probed)
        except InputError:
            raise
        except usercode.FAILURES as error:
            probed.error = general.explain(error)
        yield probed


def _play(simulator: Simulator, probe: Probe, probed: Probed) -> None:
    game, imports = simulator.setup.game, SNAPSHOT.imports
    with simulator.episode(probe.changes, probe.seed, False, probe.global_seed, probe.policy_seed) as episode:
        probed.spaces, probed.was_imported_anew = Spaces.of(episode.env), SNAPSHOT.imports > imports
        leaves = [leaf for leaf in game.spaces.observation if leaf.kind != "other"]
        probed.shapes = tuple(np.shape(leaf.of(episode.observation)) for leaf in leaves)
        probed.held = _held(game, episode.env, probe.changes)
        trace, unordered = zlib.crc32(game.spaces.as_bytes(episode.observation)), 0
        for _ in episode.play():
            outcome = repr((episode.reward, episode.score, bool(episode.terminated))).encode()
            trace = zlib.crc32(game.spaces.as_bytes(episode.observation) + outcome, trace)
            for numbers in (np.asarray(leaf.of(episode.observation)) for leaf in leaves):
                ordered = np.sort(numbers) + 0 if numbers.ndim == 1 else numbers  # + 0 makes -0.0 into 0.0
                unordered = zlib.crc32(ordered.tobytes(), unordered)
            unordered = zlib.crc32(outcome, unordered)
            if episode.steps == 1:
                probed.held_in_play = _held(game, episode.env, probe.changes)
            probed.info_keys |= set(answers.keys(episode.info))
        probed.trace, probed.steps, probed.has_score = trace, episode.steps, episode.score is not None
        probed.held_at_end = _held(game, episode.env, probe.changes)
        probed.unordered_trace, probed.caveats = unordered, episode.caveats()


def _held(game: Game, env: object, names: Values) -> dict[str, Value]:
    if not isinstance(game, UserCode):
        return {}
    return files.without_none({name: game.read_back(env, name) for name in names})
