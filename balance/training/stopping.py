"""Deciding when a time-limited training may stop early, and assessing the agent that it made."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from balance.agents import folder
from balance.agents.agent import Agent, baseline
from balance.agents.folder import Assessment
from balance.analysis import competence, hazard
from balance.evaluation import baselines, paths
from balance.evaluation.baselines import Baselines, scores_of
from balance.evaluation.setup import Setup
from balance.game.protocol import UserCode
from balance.schema import CAPPED, GameInfo
from balance.seeds import validation_seeds
from balance.training.job import Job

EPISODES_TO_MASTER, _FEWEST_TO_MASTER = 30, 10
_ALIKE = 0.03  # the most that scores may vary, as a share of their mean, and still count as alike
_PATIENCE = 0.12  # of the time allowed; and then as long again as the training took to get there
_NO_GAIN = 0.05  # of the score's size
_FEWEST_PAIRS = 10
_LEARNING_SHARE = 0.9  # of the time; the rest is for the last check, the baselines and saving
_SHORT_EPISODE, _SHORT_EPISODES_TO_MASTER = 100, 200


@dataclass(frozen=True)
class Check:
    """An agent's scores on the validation seeds at one time in its training. A missing score is NaN."""

    seconds: float
    scores: list[float]  # in a race, the merits
    score: float | None = None  # and then the mean score itself

    @property
    def played(self) -> np.ndarray:
        """The scores of the episodes that were completed."""
        return np.array([score for score in self.scores if not math.isnan(score)])

    @property
    def mean(self) -> float:
        """The mean score, or minus infinity if there is none."""
        return float(played.mean()) if len(played := self.played) else -math.inf

    def lower_bound(self, trivial: float) -> float:
        """Return the mean score less one standard error.

        Since a few episodes may agree by chance, the error is widened in proportion to the mean's distance
        from `trivial`, the score of unskilled play.
        """
        if not (count := len(played := self.played)):
            return -math.inf
        variance = (count * played.var() + (self.mean - trivial) ** 2 / 4) / count
        return self.mean - math.sqrt(variance / count)


def is_flawless(game: GameInfo, records: np.ndarray, trivial: np.ndarray) -> bool:
    """Return whether the agent always won or, if there is no win, always lasted with similar scores.

    It must also do better than unskilled play, whose episodes are in `trivial`.
    """
    records, trivial = (each[np.isfinite(each["score"])] for each in (records, trivial))
    if not (len(records) and len(trivial)) or records["score"].mean() <= trivial["score"].mean():
        return False
    if (has_won := bool(hazard.won(game, records).all())) or game.endings.wins:
        return has_won  # one that only lasts may be stuck, or have been cut off before its loss
    is_alike = records["score"].std() <= _ALIKE * abs(records["score"].mean())
    return bool(is_alike and (records["cause"] == CAPPED).all() and (trivial["cause"] == CAPPED).mean() < 0.5)


def is_mastered(game: GameInfo, records: np.ndarray, trivial: np.ndarray) -> bool:
    """Return whether the agent played flawlessly in so many episodes that training can stop."""
    return len(scores_of(records)) >= _FEWEST_TO_MASTER and is_flawless(game, records, trivial)


def has_levelled_off(
    game: GameInfo, checks: Sequence[Check], trivial: np.ndarray, seconds: float, allowed: float
) -> bool:
    """Return whether the validation scores have clearly stopped improving. Noisy scores give False."""
    floor, best = float(scores_of(trivial).mean()), max(checks, key=lambda check: check.mean)
    if best.mean <= floor or (game.score.solved is not None and best.mean < game.score.solved):
        return False
    is_good = game.score.solved is not None or competence.is_far_ahead(best.played, scores_of(trivial))
    since = (seconds - _PATIENCE * allowed * (1 if is_good else 2)) / 2
    early, late = ([check for check in checks if (check.seconds > since) == side] for side in (False, True))
    if not (early and late):
        return False
    before, after = (max(part, key=lambda check: check.lower_bound(floor)) for part in (early, late))
    gains = np.array([new - old for old, new in zip(before.scores, after.scores, strict=False)])
    if len(gains := gains[np.isfinite(gains)]) < _FEWEST_PAIRS:
        return False
    most = gains.mean() + 2 * competence.standard_error(gains)
    return bool(most < _NO_GAIN * competence.size(best.mean, floor, float(best.played.std())))


def assess(
    game: GameInfo, scores: np.ndarray, rival: str, rival_scores: np.ndarray, bot_scores: np.ndarray | None
) -> Assessment:
    """Return an agent's mean score, and which benchmark it falls short of, if any.

    The benchmarks are unskilled play (`rival`), the score that solves the game, and the game's scripted bot.
    """
    short_of = None
    if game.score.solved is not None:
        short_of = None if competence.is_surely_at_least(scores, game.score.solved) else "mark"
    elif not competence.is_far_ahead(scores, rival_scores):
        short_of = "trivial"
    bot_score = float(bot_scores.mean()) if bot_scores is not None and len(bot_scores) > 1 else None
    if bot_scores is not None and bot_score is not None:
        lead = competence.size(bot_score, float(rival_scores.mean()))
        error = competence.standard_error(scores)
        if competence.is_surely_at_least(bot_scores, scores.mean() + lead / 10, error):
            short_of = "bot"
    return Assessment(
        episodes=len(scores),
        score=float(scores.mean()),
        rival=rival,
        rival_score=float(rival_scores.mean()),
        bot_score=bot_score,
        short_of=short_of,
    )


class TimeLimit:
    """Watches a time-limited SB3 training's validation scores, and sets `reason` when it should stop."""

    def __init__(self, job: Job) -> None:
        self._job, self._checks, self._random = job, list[Check](), np.zeros(0)
        self.reason: folder.Stop | None = None

    def share_used(self, seconds: float) -> float:
        """Return the share of the learning time that has passed after `seconds`, at most 1."""
        return min(seconds / (_LEARNING_SHARE * self._job.seconds), 1.0)

    def add_check(self, setup: Setup, records: np.ndarray, seconds: float) -> None:
        """Record validation episodes, and set `self.reason` to stop if play is perfect or has plateaued."""
        job, game = self._job, self._job.game
        if not len(self._random):
            random = replace(setup, agent=baseline("random"))
            self._random = paths.trial(random, job.changes, validation_seeds(baselines.EPISODES)).records
        self._checks.append(Check(seconds, records["score"].tolist()))
        if game.players > 1 or not len(scores_of(self._random)):  # beating one opponent is no mastery
            return
        if is_flawless(game, records, self._random):
            seeds = validation_seeds(EPISODES_TO_MASTER)[len(records) :]
            records = np.append(records, paths.trial(setup, job.cell, seeds).records)
        # With many checks, a small sample may be flawless by chance. Short episodes are cheap to add.
        if is_flawless(game, records, self._random) and records["steps"].mean() < _SHORT_EPISODE:
            more = validation_seeds(_SHORT_EPISODES_TO_MASTER)[len(records) :]
            records = np.append(records, paths.trial(setup, job.cell, more).records)
        if is_mastered(game, records, self._random):
            self.reason = "mastered"
        elif has_levelled_off(game, self._checks, self._random, seconds, job.seconds):
            self.reason = "no_gain"


def outcome(job: Job, agent: Agent, stopped: folder.Stop) -> folder.Timed:
    """Return a summary of a time-limited SB3 training, for agent.json.

    For a user's one-player game, it includes how the agent compares with random and constant-action play.
    """
    game, timed = job.game, folder.Timed(minutes=job.seconds / 60, stopped=stopped)
    if not isinstance(game, UserCode) or game.players > 1:  # where no score can be five times another
        return timed
    setup = Setup(game, replace(agent, trained_at=tuple(job.changes.items())), game.max_steps)
    comparison = Baselines().against_best(setup, job.player.limits)
    scores, others = scores_of(comparison.records), scores_of(comparison.rival_records)
    if len(scores) and len(others):
        timed.assessment = assess(game, scores, baselines.label(comparison.rival), others, None)
    timed.is_proven = comparison.verdict == "clear"
    return timed
