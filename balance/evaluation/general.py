"""Playing any game with any agent in Python, one episode at a time, in a child process where need be."""

import contextlib
import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

import numpy as np

from balance import usercode
from balance.agents.agent import baseline
from balance.agents.policy import IllegalMove
from balance.errors import BotFailure, Failure, InputError, RunError
from balance.evaluation.setup import Played, Setup, failure_record
from balance.evaluation.simulator import OpponentFailed, Simulator
from balance.game.episode import Episode
from balance.game.protocol import LOADING_SECONDS
from balance.isolation import child
from balance.isolation.snapshot import SNAPSHOT
from balance.params import Values
from balance.seeds import seed_globals
from balance.workspace import current

Answer = TypeVar("Answer")
Fault = Literal["", "opponent", "game"]
_Job = tuple[Values, int]
_warmed: set[object] = set()


def stream(
    setup: Setup, function: Callable[..., Iterator[Any]], *arguments: Any
) -> Generator[Any, None, None]:
    """Yield what `function(simulator, *arguments)` yields, given a simulator of the setup's game and agents.

    It runs in a child process if any of them is the user's code. Raises `child.Lost` if that process hangs or
    dies.
    """
    if setup.workspace is None:
        yield from function(Simulator(setup), *arguments)
        return
    with contextlib.closing(child.stream(setup.workspace, _when_warm, setup, function, arguments)) as items:
        try:
            next(items)
        except child.Lost as lost:
            raise RunError(f"Loading {setup.game.name} and {setup.agent.name} failed: {lost}.") from None
        yield from items


def _when_warm(setup: Setup, function: Callable[..., Iterator[Any]], arguments: Any) -> Iterator[Any]:
    """Load the game and its agents, yield None to signal that they are ready, then yield from `function`."""
    simulator = _warm_up(setup)
    yield None
    child.allow(_timeout(setup))
    yield from function(simulator, *arguments)


def _warm_up(setup: Setup) -> Simulator:
    """Return a simulator, after playing one step so that imports and compiling do not count as a hang."""
    child.allow_memory(setup.max_bytes)
    key = tuple((agent.digest, agent.code and agent.code.root) for agent in setup.agents)
    codes = [agent.code for agent in setup.agents if agent.code and key not in _warmed]
    codes = [code for code in codes if not code.untrusted]
    if codes:
        seed_globals(0)
        with contextlib.suppress(*usercode.FAILURES):
            setup.game.restore(0)  # imports the game, whose modules a bot may share
    for code in codes:
        usercode.set_apart(code.reference, code.root)
    seed_globals(0)  # for whatever draws on import
    simulator = Simulator(setup)
    if key not in _warmed:
        child.allow(max(_timeout(setup), LOADING_SECONDS))
        _warmed.add(key)
        has_sandbox = any(agent.code and agent.code.untrusted for agent in setup.agents)
        trusted = Simulator(_without_sandboxes(setup)) if has_sandbox else simulator
        # What fails here fails again in the episodes that count, where it is reported.
        with contextlib.suppress(*usercode.FAILURES), trusted.episode({}, 0) as episode:
            next(episode.play())
    return simulator


def _timeout(setup: Setup) -> float:
    return setup.timeout or setup.game.timeout


def _without_sandboxes(setup: Setup) -> Setup:
    """Return the setup with each sandboxed bot replaced by random play, for a quick warm-up step."""
    agent, *opponent = (
        baseline("random") if each.code and each.code.untrusted else each for each in setup.agents
    )
    return replace(setup, agent=agent, opponent=next(iter(opponent), None))


def play(
    setup: Setup, cells: list[Values], cell_of: np.ndarray, seeds: np.ndarray, seconds: float = math.inf
) -> Played:
    """Play one episode for each seed, where episode i uses the parameter values `cells[cell_of[i]]`.

    It stops early after `seconds`, or if the game hangs.
    """
    jobs = [(cells[cell], seed) for cell, seed in zip(cell_of.tolist(), seeds.tolist(), strict=True)]
    rows: list[tuple[Any, ...]] = []
    played = Played(np.zeros(0))

    def add(row: Any, error: str, fault: Fault, fell: bool, took: float) -> None:
        by_opponent = fault == "opponent"
        if fault == "game":
            played.game_errors.add(len(rows))
        if error:
            played.errors[len(rows)] = f"the opponent: {error}" if by_opponent else error
        if by_opponent:
            played.opponent_errors[len(rows)] = error
        played.fell.append(fell)
        played.seconds += took
        rows.append(row)

    try:
        for outcome in _sound_outcomes(setup, jobs, seconds):
            add(*outcome)
    except child.Lost as lost:
        by_opponent = bool(setup.opponent and setup.opponent.code and (not setup.agent.code or lost.turn))
        row = failure_record(setup.game, "hung" if lost.hung else "error")
        add(row, str(lost), "opponent" if by_opponent else "", False, _timeout(setup) if lost.hung else 0.0)
    played.records = np.array(rows, setup.game.episode_dtype)
    return played


def _sound_outcomes(setup: Setup, jobs: list[_Job], seconds: float) -> Iterator[Any]:
    """Play an episode for each (parameter values, seed) pair in `jobs`, and yield its outcome.

    An episode is played again if earlier ones may have affected it, or if a memory leak killed its process.
    """
    done, may_defer = 0, True
    while done < len(jobs):
        outcomes, is_unsure, lost = [], False, None
        try:
            for some, is_unsure in stream(setup, _played, jobs[done:], seconds, may_defer):  # noqa: B007
                outcomes += some
        except child.Lost as error:
            lost = error
        if is_unsure:
            may_defer = False
            continue
        yield from outcomes
        done += len(outcomes)
        if lost is None:
            return
        if done < len(jobs) and not isinstance(lost, child.Leaked):
            raise lost


def _played(
    simulator: Simulator, jobs: list[_Job], seconds: float, may_defer: bool
) -> Iterator[tuple[list[Any], bool]]:
    """Play an episode for each job, and yield `([outcome], is_suspect)` after each.

    `is_suspect` is true if one episode may have affected another. It is provisional until the last item,
    which is `([], is_suspect)`.
    """
    watched: list[Any] = []
    with contextlib.ExitStack() as stack:
        if current.copy:
            stack.enter_context(current.copy.deferring(may_defer))
            watched.append(current.copy)
        if may_defer:
            stack.enter_context(SNAPSHOT.deferring())
            watched.append(SNAPSHOT)
        for outcome in _outcomes(simulator, jobs, seconds):
            yield [outcome], any(each.is_large or each.was_late for each in watched)
    yield [], any(each.was_late for each in watched)


def _outcomes(simulator: Simulator, jobs: list[_Job], seconds: float) -> Iterator[Any]:
    deadline = time.perf_counter() + seconds
    for cell, seed in jobs:
        started, episode = time.perf_counter(), None
        try:
            with simulator.episode(cell, seed) as episode:
                while episode.is_running:
                    episode.step(episode.policy.act(episode.observation))
                outcome = episode.record(), "", "", episode.score_fell
        except usercode.FAILURES as error:
            cause = error.cause if isinstance(error, Failure) else "error"
            row = failure_record(simulator.setup.game, cause, episode.steps if episode else 0)
            outcome = row, explain(error), _whose(error, simulator.setup), False
        yield *outcome, time.perf_counter() - started
        if time.perf_counter() > deadline:
            return


def _whose(error: BaseException, setup: Setup) -> Fault:
    """Return who caused an episode's error: "opponent", "game", or "" if it may have been the agent."""
    if isinstance(error, OpponentFailed):
        return "opponent"
    are_checked = all(not agent.code or agent.code.untrusted for agent in setup.agents)
    return "game" if are_checked and not isinstance(error, BotFailure | IllegalMove) else ""


def inspect_episodes(
    setup: Setup,
    cell: Values,
    seeds: Sequence[int],
    function: Callable[[Episode], Answer],
    steps: float = math.inf,
) -> tuple[list[Answer], list[str]]:
    """Start an episode for each seed, and have `function` play it. Return its results, and any errors.

    `cell` holds the parameter values. No further episode is begun once `steps` have been played, or after a
    hang.
    """
    answers, errors = [], []
    try:
        for answer, error in stream(setup, _inspected, cell, seeds, function, steps):
            if error:
                errors.append(error)
            else:
                answers.append(answer)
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
    """Return the error that failed an episode, as one line of text."""
    if isinstance(error, OpponentFailed) and error.__cause__:
        return explain(error.__cause__)
    return str(error) if isinstance(error, Failure) else usercode.explain(error)
