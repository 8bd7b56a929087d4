"""The general path: any game and any agent, one episode at a time, in a child process where need be."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from balance import usercode
from balance.errors import InputError, RunError
from balance.evaluation.setup import Played, Setup, failure_record
from balance.evaluation.simulator import OpponentFailed, Simulator
from balance.game.episode import Episode, NotFinite
from balance.game.protocol import LOADING_SECONDS
from balance.isolation import child, files_read
from balance.params import Values
from balance.seeds import seed_globals

Answer = TypeVar("Answer")
_warmed: set[tuple[str, ...]] = set()


def stream(setup: Setup, function: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]:
    """What `function(simulator, *arguments)` yields. Raises `child.Lost` if its process hangs or dies."""
    if setup.process is None:
        yield from function(Simulator(setup), *arguments)
        return
    with contextlib.closing(child.stream(setup.process, _warm_up_then, setup, function, arguments)) as items:
        try:
            next(items)
        except child.Lost as lost:
            raise RunError(f"Loading {setup.game.name} and {setup.agent.name} failed: {lost}.") from None
        yield from items


def _warm_up_then(setup: Setup, function: Callable[..., Iterator[Any]], arguments: Any) -> Iterator[Any]:
    """First imports and kernels take their time before the step timeout applies."""
    child.allow_memory(setup.max_bytes)
    seed_globals(0)  # for whatever draws on import
    simulator, timeout = Simulator(setup), setup.timeout or setup.game.timeout
    if (digests := tuple(agent.digest for agent in setup.agents)) not in _warmed:
        child.allow(max(timeout, LOADING_SECONDS))
        _warmed.add(digests)
        # What fails here fails again in the episodes that count, where it is reported.
        with contextlib.suppress(*usercode.FAILURES), simulator.episode({}, 0) as episode:
            next(episode.play())
    yield None
    child.allow(timeout)
    yield from function(simulator, *arguments)


def play(
    setup: Setup, cells: list[Values], cell_of: np.ndarray, seeds: np.ndarray, seconds: float = math.inf
) -> Played:
    """Episode i plays `seeds[i]` at `cells[cell_of[i]]`. It stops after `seconds`, or at a hang."""
    jobs = [(cells[cell], seed) for cell, seed in zip(cell_of.tolist(), seeds.tolist(), strict=True)]
    rows: list[tuple[Any, ...]] = []
    played = Played(np.zeros(0))

    def add(row: Any, error: str, by_opponent: bool, fell: bool, took: float, files: dict[str, str]) -> None:
        if error:
            played.errors[len(rows)] = f"the opponent: {error}" if by_opponent else error
        if by_opponent:
            played.opponent_errors[len(rows)] = error
        played.fell.append(fell)
        played.seconds += took
        played.files |= files
        rows.append(row)

    try:
        for outcome in stream(setup, _outcomes, jobs, seconds):
            add(*outcome)
    except child.Lost as lost:
        by_opponent = bool(setup.opponent and setup.opponent.code and (not setup.agent.code or lost.turn))
        row = failure_record(setup.game, "hung" if lost.hung else "error")
        add(row, str(lost), by_opponent, False, (setup.timeout or setup.game.timeout) * lost.hung, {})
    played.records = np.array(rows, setup.game.episode_dtype)
    return played


def _outcomes(simulator: Simulator, jobs: list[tuple[Values, int]], seconds: float) -> Iterator[Any]:
    deadline, files_told = time.perf_counter() + seconds, 0
    for cell, seed in jobs:
        started, episode = time.perf_counter(), None
        try:
            with simulator.episode(cell, seed) as episode:
                while episode.is_running:
                    episode.step(episode.policy.act(episode.observation))
                outcome = episode.record(), "", False, episode.score_fell
        except usercode.FAILURES as error:
            cause = "not_finite" if isinstance(error, NotFinite) else "error"
            row = failure_record(simulator.setup.game, cause, episode.steps if episode else 0)
            outcome = row, explain(error), isinstance(error, OpponentFailed), False
        files = dict(files_read.digests) if len(files_read.digests) > files_told else {}
        yield *outcome, time.perf_counter() - started, files
        files_told = len(files_read.digests)
        if time.perf_counter() > deadline:
            return


def inspect_episodes(
    setup: Setup,
    cell: Values,
    seeds: Sequence[int],
    function: Callable[[Episode], Answer],
    steps: float = math.inf,
) -> tuple[list[Answer], list[str]]:
    """What `function` returns for each seed's episode, which it plays; and the errors of those that failed.

    No further episode is begun once `steps` have been played, or after a hang.
    """
    answers, errors = [], []
    try:
        for answer, error in stream(setup, _inspected, cell, seeds, function, steps):
            answers += [] if error else [answer]
            errors += [error] if error else []
    except child.Lost as lost:
        errors.append(str(lost))
    return answers, errors


def _inspected(
    simulator: Simulator, cell: Values, seeds: Sequence[int], function: Callable[[Episode], Any], steps: float
) -> Iterator[tuple[Any, str]]:
    for seed in seeds:
        episode = None
        try:
            with simulator.episode(cell, seed) as episode:
                outcome = function(episode), ""
            steps -= episode.steps
        except usercode.FAILURES as error:
            if episode is None and isinstance(error, InputError):  # the game refuses these values
                raise
            outcome = None, explain(error)
        yield outcome
        if steps <= 0:
            return


def explain(error: BaseException) -> str:
    """An episode's failure on one line."""
    if isinstance(error, OpponentFailed) and error.__cause__:
        return explain(error.__cause__)
    return str(error) if isinstance(error, NotFinite) else usercode.explain(error)
