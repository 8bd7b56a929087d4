"""Short episodes of a user's game that show what it did with a value, a seed and its own state."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from balance.envs.own import build
from balance.envs.own.game import OwnGame
from balance.errors import InputError
from balance.evaluation import child, episode, general
from balance.evaluation.general import Setup
from balance.evaluation.policies import Policy
from balance.params import Values
from balance.spaces import Spaces
from balance.sweeps import real_time


@dataclass(frozen=True)
class Request:
    changes: Values
    seed: int = 0
    global_seed: int | None = None  # for `random` and `numpy.random`, if not the episode's
    policy_seed: int | None = None
    watch_clocks: bool = False  # which slows it


@dataclass
class Probe:
    trace: int | None = None  # a checksum of all that happened; none if it failed
    error: str = ""
    spaces: Spaces | None = None
    shapes: tuple[tuple[int, ...], ...] | None = None  # of the first observation, whatever the spaces claim
    taken: dict[str, Any] = field(default_factory=dict)  # values as the game holds them after reset
    info_keys: set[str] = field(default_factory=set)
    has_score: bool = False
    steps: int = 0
    clocks: list[str] = field(default_factory=list)  # real ones that it used, with the place


def all_alike(found: Sequence[Probe]) -> bool:
    return all(probe.trace == found[0].trace and probe.trace is not None for probe in found)


def run(setup: Setup, requests: Sequence[Request]) -> list[Probe]:
    probes: list[Probe] = []
    while len(probes) < len(requests):
        try:
            for probe in general.stream(setup, _probe_all, requests[len(probes) :]):
                probes.append(probe)
        except child.Lost as lost:
            probes.append(Probe(error=str(lost)))
    return probes


def _probe_all(setup: Setup, policy: Policy, requests: Sequence[Request]) -> Iterator[Probe]:
    for request in requests:
        probe = Probe()
        try:
            with real_time.noting_uses(probe.clocks) if request.watch_clocks else nullcontext():
                _probe(setup, policy, request, probe)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            probe.error = general.explain(error)
        yield probe


def _probe(setup: Setup, policy: Policy, request: Request, probe: Probe) -> None:
    game = setup.game
    assert isinstance(game, OwnGame)

    def start(env: Any, seed: int) -> Any:
        probe.spaces = Spaces.of(env)
        return policy(env, seed if request.policy_seed is None else request.policy_seed)

    with episode.opened(
        game, request.changes, request.seed, start, setup.max_steps, False, request.global_seed
    ) as one:
        probe.shapes = tuple(
            np.shape(leaf.of(one.observation)) for leaf in game.spaces.observation if leaf.kind != "other"
        )
        for name in request.changes:
            with suppress(AttributeError, KeyError):
                held = build.get_at(build.core(one.env), game.bindings[name].mirror)
                held = held.item() if isinstance(held, np.generic) else held
                probe.taken |= {name: held} if type(held) in (bool, int, float, str) else {}
        trace = zlib.crc32(episode.as_bytes(game, one.observation))
        while one.is_running:
            one.step()
            outcome = repr((one.scorer.reward, one.scorer.score, bool(one.terminated))).encode()
            trace = zlib.crc32(episode.as_bytes(game, one.observation) + outcome, trace)
            probe.info_keys |= set(map(str, one.info))
        probe.trace, probe.steps, probe.has_score = trace, one.scorer.steps, one.scorer.score is not None
