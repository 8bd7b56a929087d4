"""One algorithm trained by time: when it ends, and how its agent then stands."""

from dataclasses import replace

import numpy as np

from balance.agents import folder
from balance.agents.agent import Agent, baseline
from balance.evaluation import paths, yardsticks
from balance.evaluation.setup import Setup
from balance.evaluation.yardsticks import Yardsticks, scores_of
from balance.game.protocol import UserCode
from balance.seeds import validation_seeds
from balance.training import stopping
from balance.training.job import Job

_LEARNING_SHARE = 0.9  # of the time; the rest is for the last check, the yardsticks and saving
_SHORT_EPISODE, _SHORT_EPISODES_TO_MASTER = 100, 200


class TimeLimit:
    """Follows a training's checks. `reason` is set once it should stop early."""

    def __init__(self, job: Job) -> None:
        self._job, self._checks, self._random = job, list[stopping.Check](), np.zeros(0)
        self.reason: folder.Stop | None = None

    def share_used(self, seconds: float) -> float:
        """The share of the time for learning that has passed; at most 1."""
        return min(seconds / (_LEARNING_SHARE * self._job.seconds), 1.0)

    def add_check(self, setup: Setup, records: np.ndarray, seconds: float) -> None:
        """Take the records of the check that an agent has just played."""
        job, game = self._job, self._job.game
        if not len(self._random):
            random = replace(setup, agent=baseline("random"))
            self._random = paths.trial(random, job.changes, validation_seeds(yardsticks.EPISODES)).records
        self._checks.append(stopping.Check(seconds, records["score"].tolist()))
        if game.players > 1 or not len(scores_of(self._random)):  # beating one opponent is no mastery
            return
        if stopping.is_flawless(game, records, self._random):
            seeds = validation_seeds(stopping.EPISODES_TO_MASTER)[len(records) :]
            records = np.append(records, paths.trial(setup, job.cell, seeds).records)
        # Where a few games are lost by luck, so few may all be won by luck, at one of the many checks.
        if stopping.is_flawless(game, records, self._random) and records["steps"].mean() < _SHORT_EPISODE:
            more = validation_seeds(_SHORT_EPISODES_TO_MASTER)[len(records) :]
            records = np.append(records, paths.trial(setup, job.cell, more).records)
        if stopping.is_mastered(game, records, self._random):
            self.reason = "mastered"
        elif stopping.has_levelled_off(game, self._checks, self._random, seconds, job.seconds):
            self.reason = "no_gain"


def outcome(job: Job, agent: Agent, stopped: folder.Stop) -> folder.Timed:
    """What the manifest says of the training. In a user's game, the agent meets the yardsticks for that."""
    game, timed = job.game, folder.Timed(minutes=job.seconds / 60, stopped=stopped)
    if not isinstance(game, UserCode) or game.players > 1:  # where no score can be five times another
        return timed
    setup = Setup(game, replace(agent, trained_at=tuple(job.changes.items())), game.max_steps)
    comparison = Yardsticks().against_best(setup, job.player.limits)
    scores, others = scores_of(comparison.records), scores_of(comparison.rival_records)
    if len(scores) and len(others):
        timed.assessment = stopping.assess(game, scores, yardsticks.label(comparison.rival), others, None)
    timed.is_proven = comparison.verdict == "clear"
    return timed
