"""The processes that play for a race, one for each core, as the learners see them."""

import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from balance.agents.agent import Agent, baseline
from balance.errors import TRY_PLAINLY, RunError
from balance.evaluation import general
from balance.evaluation.setup import Setup, failure_record
from balance.isolation import child
from balance.training.job import Job
from balance.training.log import Tally
from balance.training.race import actor
from balance.training.race.actor import Behaviour, Rollout, Task
from balance.training.training_env import ALLOWED_FAILURES

_ROLLOUT_SECONDS = 0.25
_ALLOWED_LOSSES = ALLOWED_FAILURES // 4  # of a process, each of which costs seconds


class Actors(ExitStack):
    """Each actor is a child process, with a thread here that waits for it."""

    def __init__(self, job: Job, count: int, longest_episode: float, seed: Sequence[int]) -> None:
        """An episode that scores an agent is cut after `longest_episode` seconds of computing."""
        super().__init__()
        self.job, self.count, self.tally, self.steps = job, count, Tally(job.recipe.weights), 0
        self._setup, self._longest = Setup(job.game, baseline("random"), 1), longest_episode
        self._random, self._allowance = np.random.default_rng(seed), float(_ALLOWED_LOSSES)
        self._closing, self.last_error = threading.Event(), ""
        self._threads = [self.enter_context(ThreadPoolExecutor(1)) for _ in range(count)]
        for thread in self._threads:
            self.callback(thread.submit, child.close)
        self.callback(self._closing.set)

    def _start(self, function: Callable[..., Any], arguments: Sequence[Sequence[Any]]) -> list[Future[Any]]:
        """Each future gives what its actor yielded, and why the actor was lost if it was."""

        def call(*own: Any) -> tuple[list[Any], child.Lost | None]:
            items: list[Any] = []
            try:
                with closing(general.stream(self._setup, function, self.job, *own)) as stream:
                    items.extend(itertools.takewhile(lambda _: not self._closing.is_set(), stream))
            except child.Lost as lost:
                return items, lost
            return items, None

        return [thread.submit(call, *own) for thread, own in zip(self._threads, arguments, strict=False)]

    def _finish(self, future: Future[Any]) -> list[Any]:
        """A rare hang or crash costs what that actor was playing, and no more."""
        items, lost = future.result()
        if lost is None:
            self._allowance = min(self._allowance + 0.1, _ALLOWED_LOSSES)
        else:
            self._allowance, self.last_error = self._allowance - 1, str(lost)
        if self._allowance < 0:
            raise RunError(
                f"Training on {self.job.game.name} stopped: {lost}. {TRY_PLAINLY} Run again to resume."
            )
        return items

    def start_rollout(self, behaviour: Behaviour, resting: int = 0) -> list[Future[Any]]:
        """Have all but the `resting` play for a moment. Give what this returns to `rollout`."""
        seeds = self._random.integers(2**32, size=self.count - resting).tolist()
        return self._start(actor.collect, [(behaviour, _ROLLOUT_SECONDS, seed) for seed in seeds])

    def rollout(self, futures: list[Future[Any]]) -> Rollout | None:
        """Wait for what they played. None if all were lost."""
        played = [item for future in futures for item in self._finish(future)]
        for _, tally in played:
            self.tally.add(tally)
            self.steps += tally.steps
        return Rollout.joined([rollout for rollout, _ in played]) if played else None

    def score(
        self, agents: Sequence[Agent], seeds: np.ndarray, seconds: float, fewest: int, max_steps: int
    ) -> list[np.ndarray]:
        """Each agent's records on the first `fewest` seeds, and on as many more as there is time for.

        There is a record for every seed. One that failed, or was not played, has no score.
        """
        tasks = [
            Task(agent, seed, max_steps, number < fewest)
            for number, seed in enumerate(seeds.tolist())
            for agent in agents
        ]
        # Dealt out so that no actor has all of one agent's episodes, which may be the long ones.
        turn = np.arange(len(tasks)) + np.arange(len(tasks)) // len(agents) * (1 - len(agents))
        places = [np.flatnonzero(turn % self.count == at) for at in range(self.count)]
        shares = [[tasks[at] for at in own] for own in places]
        futures = self._start(actor.score, [(share, seconds, self._longest) for share in shares])
        game = self.job.game
        records = np.array([failure_record(game, "error")] * len(tasks), game.episode_dtype)
        for own, future in zip(places, futures, strict=True):
            for at, outcome in zip(own, self._finish(future), strict=False):
                if outcome:
                    records[at], self.last_error = outcome.record, outcome.error or self.last_error
        return list(records.reshape(len(seeds), len(agents)).T.copy())
