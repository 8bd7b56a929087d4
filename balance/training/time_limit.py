"""The time limit of a stable-baselines3 training: when to stop, and the summary for the manifest."""

from dataclasses import replace

import numpy as np

from balance.agents import folder
from balance.agents.agent import Agent, baseline
from balance.evaluation import baselines, paths
from balance.evaluation.baselines import Baselines, scores_of
from balance.evaluation.setup import Setup
from balance.game.protocol import UserCode
from balance.seeds import validation_seeds
from balance.training import stopping
from balance.training.job import Job

_LEARNING_SHARE = 0.9  # of the time; the rest is for the last check, the baselines and saving
_SHORT_EPISODE, _SHORT_EPISODES_TO_MASTER = 100, 200


class TimeLimit:
    """Watches a training's validation checks, and sets `reason` once it should stop early."""

    def __init__(self, job: Job) -> None:
        self._job, self._checks, self._random = job, list[stopping.Check](), np.zeros(0)
        self.reason: folder.Stop | None = None

    def share_used(self, seconds: float) -> float:
        """Return the share of the learning time that has passed after `seconds`, at most 1."""
        return min(seconds / (_LEARNING_SHARE * self._job.seconds), 1.0)

    def add_check(self, setup: Setup, records: np.ndarray, seconds: float) -> None:
        """Record a validation check, and set `reason` if the agent has mastered the game or levelled off."""
        job, game = self._job, self._job.game
        if not len(self._random):
            random = replace(setup, agent=baseline("random"))
            self._random = paths.trial(random, job.changes, validation_seeds(baselines.EPISODES)).records
        self._checks.append(stopping.Check(seconds, records["score"].tolist()))
        if game.players > 1 or not len(scores_of(self._random)):  # beating one opponent is no mastery
            return
        if stopping.is_flawless(game, records, self._random):
            seeds = validation_seeds(stopping.EPISODES_TO_MASTER)[len(records) :]
            records = np.append(records, paths.trial(setup, job.cell, seeds).records)
        # With many checks, a small sample may be flawless by chance. Short episodes are cheap to add.
        if stopping.is_flawless(game, records, self._random) and records["steps"].mean() < _SHORT_EPISODE:
            more = validation_seeds(_SHORT_EPISODES_TO_MASTER)[len(records) :]
            records = np.append(records, paths.trial(setup, job.cell, more).records)
        if stopping.is_mastered(game, records, self._random):
            self.reason = "mastered"
        elif stopping.has_levelled_off(game, self._checks, self._random, seconds, job.seconds):
            self.reason = "no_gain"


def outcome(job: Job, agent: Agent, stopped: folder.Stop) -> folder.Timed:
    """Return the training's summary for the manifest. In a user's game, it is compared with trivial play."""
    game, timed = job.game, folder.Timed(minutes=job.seconds / 60, stopped=stopped)
    if not isinstance(game, UserCode) or game.players > 1:  # where no score can be five times another
        return timed
    setup = Setup(game, replace(agent, trained_at=tuple(job.changes.items())), game.max_steps)
    comparison = Baselines().against_best(setup, job.player.limits)
    scores, others = scores_of(comparison.records), scores_of(comparison.rival_records)
    if len(scores) and len(others):
        timed.assessment = stopping.assess(game, scores, baselines.label(comparison.rival), others, None)
    timed.is_proven = comparison.verdict == "clear"
    return timed
