"""How well each of the competing learners has done so far, and which of them train next."""

import math
from dataclasses import dataclass, field

import numpy as np

from balance.agents.network import Network
from balance.training.candidates import Candidate
from balance.training.log import Row
from balance.training.stopping import Check

# Once this share of the time has passed, this share of the candidates goes on; at the last, only one.
_FIRST_HALVING = 0.18
_HALVINGS = ((_FIRST_HALVING, 1 / 2), (0.36, 1 / 4))
_LAST_HALVING = 0.55
_STUCK_SHARE = 0.15  # of the time, with no lead over trivial play; it doubles with each restart


def by_merit(records: np.ndarray) -> np.ndarray:
    """Return a race's episode records with each merit in place of the score, to rank by."""
    ranked = records.copy()
    ranked["score"] = records["merit"]
    return ranked


@dataclass
class Entry:
    """One competing learner's progress: its training time, its validation scores and its best network."""

    candidate: Candidate
    seconds: float = 0.0  # of its own, since it last started
    restarts: int = 0
    checks: list[Check] = field(default_factory=list)  # since then
    rows: list[Row] = field(default_factory=list)
    best: Network | None = None
    best_check: Check | None = None
    best_step: int = 0
    has_mastered: bool = False

    @property
    def best_score(self) -> float:
        """The mean validation score of the candidate's best network."""
        if self.best_check is None:
            return -math.inf
        return self.best_check.mean if self.best_check.score is None else self.best_check.score

    @property
    def projected_score(self) -> float:
        """The score that learners are ranked by: the recent validation mean, plus half its recent rise."""
        means = [check.mean for check in self.checks if math.isfinite(check.mean)]
        if not means:
            return -math.inf if self.checks else math.inf
        now = (2 * means[-1] + means[-2:][0]) / 3
        return now + max(now - max(means[: max(len(means) // 2, 1)]), 0) / 2

    def add(self, check: Check, network: Network, step: int, trivial: float) -> None:
        """Record a validation result, and keep the network if it is at least as good as the best so far."""
        self.checks.append(check)
        if not self.best_check or check.lower_bound(trivial) >= self.best_check.lower_bound(trivial):
            self.best, self.best_check, self.best_step = network, check, step

    def is_stuck(self, trivial: float, allowed: float) -> bool:
        """Return whether the learner has had a fair part of the time without beating unskilled play.

        `trivial` is the score of unskilled play, and `allowed` is the whole time limit in seconds.
        """
        has_had_time = self.seconds > _STUCK_SHARE * allowed * 2**self.restarts
        return has_had_time and all(check.mean <= trivial for check in self.checks[-2:])


def has_leader(entries: list[Entry], trivial: float) -> bool:
    """Return whether any learner has beaten `trivial`, the score of random or constant-action play."""
    return any(entry.best_check and entry.best_check.lower_bound(trivial) > trivial for entry in entries)


def next_round(entries: list[Entry], share_used: float, trivial: float) -> list[Entry]:
    """Return the learners that train next: the best ones, and fewer of them as time runs out.

    None is dropped for a low score until some learner beats `trivial`, the score of unskilled play. Later on,
    a lead need not be sure: a slow game has too few episodes for that.
    """
    waiting = [entry for entry in entries if not entry.has_mastered]
    waiting.sort(key=lambda entry: -entry.projected_score)
    seems_ahead = share_used >= _HALVINGS[-1][0] and any(
        trivial < each.projected_score < math.inf for each in waiting
    )
    if not (has_leader(entries, trivial) or seems_ahead):
        explorers = [entry for entry in waiting if entry.candidate.explores]
        return waiting + explorers if share_used >= _FIRST_HALVING else waiting
    share = min((kept for passed, kept in _HALVINGS if share_used >= passed), default=1.0)
    count = 1 if share_used >= _LAST_HALVING else max(math.ceil(share * len(entries)), 2)
    leaders = waiting[:count]
    # CMA-ES starts fastest, and is often overtaken.
    if count > 1 and all(entry.candidate.method == "cmaes" for entry in leaders):
        leaders[-1:] = [entry for entry in waiting if entry.candidate.method != "cmaes"][:1] or leaders[-1:]
    return leaders
