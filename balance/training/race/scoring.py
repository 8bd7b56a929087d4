"""Playing episodes to score agents, in a training's child processes. Nothing here imports torch."""

import math
import time
import zlib
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from balance import usercode
from balance.agents.agent import Agent
from balance.agents.policy import Policy, Seat
from balance.evaluation import general
from balance.evaluation.setup import Setup, failure_record
from balance.evaluation.simulator import Simulator
from balance.game.episode import Episode
from balance.params import Values
from balance.training.job import Job
from balance.training.race import actor

# Fields after those of the game's own record: `Episode.merit` and `stages_cleared`, a checksum of the last
# observation, and whether the cause of a loss was observed.
EXTRA_FIELDS = ("merit", "stages", "last_sight", "saw_loss")
_STEPS_BETWEEN_LOOKS = 32  # at the clock


class Terms(NamedTuple):
    """How an episode that scores an agent is played."""

    max_steps: int
    patience: float = math.inf  # steps with no gain in merit, after which it is cut off
    longest: float = math.inf  # seconds of computing, after which it is cut off too
    presses_late: bool = False  # whether some presses come a step late, as in training
    limits: Values = {}  # noqa: RUF012  # of a player
    watches: bool = False  # whether to find out if the cause of a loss was observed


class Task(NamedTuple):
    """A request to play one episode."""

    agent: Agent
    seed: int
    is_needed: bool  # whether to play it even when the time is up


class Outcome(NamedTuple):
    """The record of one episode with its `EXTRA_FIELDS`, and its error if it failed."""

    record: tuple[Any, ...]
    error: str = ""


class _Late(Policy):
    """Wraps a policy, and now and then keeps up its last action for a step."""

    def __init__(self, policy: Policy, seed: int) -> None:
        self._policy, self._draw, self._held = policy, Random(seed).random, None

    def begin(self, seat: Seat) -> None:
        self._policy.begin(seat)

    def act(self, observation: Any) -> Any:
        action = self._policy.act(observation)
        if self._held is None or self._draw() >= actor.LATE_SHARE:
            self._held = action
        return self._held


def failed(job: Job) -> tuple[Any, ...]:
    """Return the record of an episode that failed or was not played."""
    return *failure_record(job.game, "error"), *[math.nan] * len(EXTRA_FIELDS)


def score(
    simulator: Simulator, job: Job, tasks: Sequence[Task], seconds: float, terms: Terms
) -> Iterator[Outcome | None]:
    """Play each task's episode and yield its outcome, or None if `seconds` ran out first."""
    actor.compile_network()
    actor.close_session()
    deadline, simulators = time.perf_counter() + seconds, dict[Agent, Simulator]()
    for agent, seed, is_needed in tasks:
        if not is_needed and time.perf_counter() > deadline:
            yield None
            continue
        try:
            if agent not in simulators:
                if agent.code:
                    usercode.set_apart(agent.code.reference, agent.code.root)
                simulators[agent] = Simulator(Setup(job.game, agent, terms.max_steps))
            with simulators[agent].episode({**job.cell, **terms.limits}, seed) as episode:
                outcome = Outcome(_record(episode, job, terms))
        except usercode.FAILURES as error:
            outcome = Outcome(failed(job), general.explain(error))
        yield outcome


def _record(episode: Episode, job: Job, terms: Terms) -> tuple[Any, ...]:
    if terms.presses_late:
        episode.policy = _Late(episode.policy, episode.seed)
    if terms.watches:
        episode.watch()
    stop_at, merit, gained_at = time.perf_counter() + terms.longest, -math.inf, 0
    for _ in episode.play():
        if not episode.steps % _STEPS_BETWEEN_LOOKS and episode.score is not None:
            if episode.merit > merit:
                merit, gained_at = episode.merit, episode.steps
            if time.perf_counter() > stop_at or episode.steps - gained_at > terms.patience:
                break
    sight = zlib.crc32(job.game.spaces.as_bytes(episode.observation))
    extras = episode.merit, episode.stages_cleared, sight, episode.saw_loss()
    return episode.oriented_score, *episode.record()[1:], *extras
