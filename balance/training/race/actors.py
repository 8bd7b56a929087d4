"""The pool of child processes, one for each core, that play the game while agents are trained."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing
from typing import Any

import numpy as np

from balance import progress
from balance.agents.agent import Agent, baseline
from balance.errors import TRY_PLAINLY, RunError
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.evaluation.workers import LocalPool
from balance.isolation import child
from balance.training.copies import ALLOWED_FAILURES
from balance.training.job import Job
from balance.training.log import Tally
from balance.training.race import actor, scoring
from balance.training.race.actor import Behaviour, Rollout
from balance.training.race.scoring import Task, Terms

_ROLLOUT_SECONDS = 0.25
_ALLOWED_LOSSES = ALLOWED_FAILURES // 4  # child processes that may hang or die; each costs seconds


class Actors(LocalPool):
    """A pool of child processes that collect rollouts for training, and play episodes to score agents.

    An episode that scores an agent is cut off after `longest_episode` seconds of computing.
    """

    def __init__(self, job: Job, workers: int, longest_episode: float, seed: Sequence[int]) -> None:
        super().__init__(workers)
        self.job, self.tally, self.steps, self.last_error = job, Tally(job.recipe.weights), 0, ""
        self._setup = Setup(job.game, baseline("random"), 1)
        self.terms = Terms(job.game.max_steps, longest=longest_episode)
        self._random, self._allowance = np.random.default_rng(seed), float(_ALLOWED_LOSSES)

    def _in_child(self, function: Callable[..., Any], *arguments: Any) -> tuple[list[Any], child.Lost | None]:
        """Run `function` in a child process. Return what it yields, and the error if it hung or died."""
        items = []
        try:
            with closing(general.stream(self._setup, function, self.job, *arguments)) as stream:
                for item in stream:
                    progress.raise_if_stopped()
                    items.append(item)
        except child.Lost as lost:
            return items, lost
        return items, None

    def _finish(self, future: Future[Any]) -> list[Any]:
        """Wait for a child process's results, which are partial if it hung or crashed.

        Raises RunError if that has happened too often.
        """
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
        """Start a short rollout on every worker except `resting` of them, and return their futures."""
        seeds = self._random.integers(2**32, size=self.workers - resting).tolist()
        return [self.submit(self._in_child, actor.collect, behaviour, _ROLLOUT_SECONDS, one) for one in seeds]

    def rollout(self, futures: list[Future[Any]]) -> Rollout | None:
        """Wait for the workers' rollouts and concatenate them. None if every worker hung or crashed."""
        played = [item for future in futures for item in self._finish(future)]
        for _, tally in played:
            self.tally.add(tally)
            self.steps += tally.steps
        return Rollout.joined([rollout for rollout, _ in played]) if played else None

    def unplayed(self, count: int) -> np.ndarray:
        """Return records for episodes that have not been played, with `scoring.EXTRA_FIELDS`."""
        fields = [*self.job.game.episode_dtype.descr, *((name, "f8") for name in scoring.EXTRA_FIELDS)]
        return np.array([scoring.failed(self.job)] * count, fields)

    def score(
        self,
        agents: Sequence[Agent],
        seeds: np.ndarray,
        seconds: float,
        fewest: int,
        **changes: Any,
    ) -> list[np.ndarray]:
        """Evaluate each agent on the first `fewest` seeds, and on as many more as `seconds` allow.

        Returns an array for each agent, with an episode record for every seed. The score is NaN where the
        episode failed or was not played. `changes` replace some of the usual `terms`.
        """
        tasks = [
            Task(agent, seed, number < fewest)
            for number, seed in enumerate(seeds.tolist())
            for agent in agents
        ]
        # Dealt out so that no actor has all of one agent's episodes, which may be the long ones.
        turn = np.arange(len(tasks)) + np.arange(len(tasks)) // len(agents) * (1 - len(agents))
        places = [np.flatnonzero(turn % self.workers == at) for at in range(self.workers)]
        shares = [[tasks[at] for at in own] for own in places]
        terms = self.terms._replace(**changes)
        futures = [self.submit(self._in_child, scoring.score, own, seconds, terms) for own in shares]
        records = self.unplayed(len(tasks))
        for own, future in zip(places, futures, strict=True):
            for at, outcome in zip(own, self._finish(future), strict=False):
                if outcome:
                    records[at], self.last_error = outcome.record, outcome.error or self.last_error
        return list(records.reshape(len(seeds), len(agents)).T.copy())
