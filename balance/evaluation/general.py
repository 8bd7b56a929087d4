"""The general path: any Gymnasium game and any agent, one episode at a time."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from balance import usercode
from balance.agents.agent import Agent
from balance.builtin.definition import Definition
from balance.envs.own import build
from balance.envs.own.pristine import PRISTINE
from balance.envs.own.spec import DEFAULT_TIMEOUT
from balance.errors import RunError
from balance.evaluation import child, episode, footprint
from balance.evaluation.games import LOADING_SECONDS, AnyGame
from balance.evaluation.policies import OpponentFailed, Policy, policy_of
from balance.params import Values

OPPONENTS_FAULT = "the opponent: "  # how such an episode's error starts


@dataclass(frozen=True)
class Setup:
    """All that decides an episode, but for its parameter values and seed."""

    game: AnyGame
    agent: Agent
    max_steps: int
    given_timeout: float | None = None
    opponent: Agent | None = None  # in a game for two; if none, the scripted player
    max_bytes: int | None = None  # of memory, for the process that runs users' code

    @property
    def agents(self) -> tuple[Agent, ...]:
        return (self.agent, self.opponent) if self.opponent else (self.agent,)

    @property
    def timeout(self) -> float:
        """Seconds after which a step counts as hung."""
        return self.given_timeout or (
            DEFAULT_TIMEOUT if isinstance(self.game, Definition) else self.game.source.spec.timeout
        )

    @property
    def session(self) -> str | None:
        """The process to play in, if any of the user's code is involved."""
        if isinstance(self.game, Definition):
            return next((agent.code.session for agent in self.agents if agent.code), None)
        return self.game.session


@dataclass
class Played:
    records: np.ndarray
    seconds: float
    errors: dict[int, str] = field(default_factory=dict)  # by position
    fell: list[bool] = field(default_factory=list)  # whether each score ever went down, where that is unknown
    files: dict[str, str] = field(default_factory=dict)  # the user's that were read, with their digests


def stream(setup: Setup, function: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]:
    """What `function(setup, policy, *arguments)` yields. `child.Lost`: its next item hung or crashed."""
    if setup.session is None:
        yield from function(setup, policy_of(setup.game, setup.agent, setup.opponent), *arguments)
        return
    with contextlib.closing(child.stream(setup.session, _ready_then, setup, function, arguments)) as items:  # type: ignore[type-var]
        try:
            next(items)
        except child.Lost as lost:
            raise RunError(f"Loading {setup.game.name} and {setup.agent.name} failed: {lost}.") from None
        yield from items


_warmed: set[tuple[str, ...]] = set()


def _ready_then(
    setup: Setup, function: Callable[..., Iterator[Any]], arguments: Sequence[Any]
) -> Iterator[Any]:
    """First imports and kernels take their time before any clock runs."""
    source = getattr(setup.game, "source", None)
    child.allow_memory(setup.max_bytes)
    build.seed_globals(0)  # for whatever draws on import
    policy = policy_of(setup.game, setup.agent, setup.opponent)
    PRISTINE.restore(source)
    if (digests := tuple(agent.digest for agent in setup.agents)) not in _warmed:
        child.allow(max(setup.timeout, LOADING_SECONDS))
        _warmed.add(digests)
        with (
            contextlib.suppress(Exception, SystemExit),
            episode.opened(setup.game, {}, 0, policy, 1) as first,
        ):
            first.step()
    yield None
    child.allow(setup.timeout)
    yield from function(setup, policy, *arguments)


def play(
    setup: Setup, cells: list[Values], cell_of: np.ndarray, seeds: np.ndarray, seconds: float = math.inf
) -> Played:
    """Records of the first episodes: all of them, unless `seconds` pass or one hangs or crashes."""
    jobs = [(cells[cell], seed) for cell, seed in zip(cell_of.tolist(), seeds.tolist(), strict=True)]
    rows: list[tuple[Any, ...]] = []
    played = Played(np.zeros(0), 0.0)
    try:
        for row, error, fell, took, files in stream(setup, _episodes, jobs, seconds):
            played.errors |= {len(rows): error} if error else {}
            played.fell.append(fell)
            played.seconds += took
            played.files |= files
            rows.append(row)
    except child.Lost as lost:
        played.errors[len(rows)] = OPPONENTS_FAULT * _was_opponent(setup, lost) + str(lost)
        played.fell.append(False)
        played.seconds += setup.timeout * lost.hung
        rows.append(failure(setup.game, "hung" if lost.hung else "error"))
    played.records = np.array(rows, setup.game.episode_dtype)
    return played


def _was_opponent(setup: Setup, lost: child.Lost) -> bool:
    return bool(setup.opponent and setup.opponent.code and (not setup.agent.code or lost.turn == 1))


def trial(setup: Setup, changes: Values, seeds: np.ndarray) -> Played:
    """Episodes of one cell. It gives up at the third hang or crash, which keeps a trial short."""
    whole = Played(np.zeros(0, setup.game.episode_dtype), 0.0)
    for _ in range(3):
        if len(left := seeds[len(whole.records) :]):
            part = play(setup, [changes], np.zeros_like(left), left)
            whole.errors |= {len(whole.records) + at: error for at, error in part.errors.items()}
            whole.records = np.append(whole.records, part.records)
    return whole


def failure(game: AnyGame, cause: str, steps: int = 0) -> tuple[Any, ...]:
    return (math.nan, steps, math.nan, game.cause_names.index(cause), *[math.nan] * len(game.metrics))


def explain(error: BaseException) -> str:
    if isinstance(error, OpponentFailed) and error.__cause__:
        return OPPONENTS_FAULT + explain(error.__cause__)
    return str(error) if isinstance(error, episode.NotFinite) else usercode.explain(error)


def _episodes(setup: Setup, policy: Policy, jobs: list[tuple[Values, int]], seconds: float) -> Iterator[Any]:
    deadline, files_told = time.perf_counter() + seconds, 0
    for changes, seed in jobs:
        started, one = time.perf_counter(), None
        try:
            with episode.opened(setup.game, changes, seed, policy, setup.max_steps) as one:
                while one.is_running:
                    one.step()
                outcome = one.record(), "", one.scorer.fell
        except (Exception, SystemExit) as error:
            cause = "not_finite" if isinstance(error, episode.NotFinite) else "error"
            outcome = failure(setup.game, cause, one.scorer.steps if one else 0), explain(error), False
        yield (
            *outcome,
            time.perf_counter() - started,
            dict(footprint.files) if len(footprint.files) > files_told else {},
        )
        files_told = len(footprint.files)
        if time.perf_counter() > deadline:
            return
