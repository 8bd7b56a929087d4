"""All that the review of a game of turns has played."""

from dataclasses import dataclass, field

import numpy as np

from balance.analysis import intervals
from balance.analysis.choices import HALFWAY
from balance.analysis.matchups import Matchups
from balance.analysis.options import Estimate, Option, corrected
from balance.analysis.recommendations import Advice
from balance.caveats import Caveat
from balance.params import Values
from balance.schema import GameInfo

_WORST = 0.25  # share of games


@dataclass
class TurnsData:
    """Records have scores of which more is better."""

    game: GameInfo
    normal: Values
    agent: str
    opponent: str  # empty in a game for one
    episodes: int  # with each ban
    budgets: tuple[
        int, ...
    ]  # search's playouts a move, for the options and for the seats; empty if another agent
    usual: np.ndarray  # (episode,) records on Normal, from all seats alike
    options: list[Option] = field(default_factory=list)
    by_player: dict[str, np.ndarray] = field(default_factory=dict)  # (episode,) scores, weakest first
    by_seat: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))  # (seat, episode) scores
    matchups: Matchups | None = None
    advice: Advice = field(default_factory=Advice)
    caveats: list[Caveat] = field(default_factory=list)

    @property
    def bounds(self) -> intervals.Bounds:
        """The least and the most that can be scored, as far as that is known."""
        score = self.game.score
        return (
            intervals.UNBOUNDED
            if score.lower_is_better
            else intervals.bounds_of(self.usual["score"], (score.low, score.high))
        )

    @property
    def counts_wins(self) -> bool:
        """Whether a mean score is a share of wins."""
        return self.bounds == (0.0, 1.0)

    @property
    def is_incompetent(self) -> bool:
        """Whether the agent plays so badly that nothing can be concluded."""
        return any(caveat.severity == "disqualifying" for caveat in self.caveats)

    def estimate(self, scores: np.ndarray, confidence: float = intervals.CONFIDENCE) -> Estimate:
        """Return the mean of (episode,) scores, with its interval."""
        mean, low, high = intervals.of_scores(scores, self.bounds, confidence)
        return float(mean), float(low), float(high)

    @property
    def is_zero_sum(self) -> bool:
        """Whether one seat's score tells the other's."""
        return len(self.by_seat) == 2 and self.counts_wins

    @property
    def seats(self) -> list[Estimate]:
        """Each seat's mean score. In a game for two, the games from both seats tell of both."""
        if not self.is_zero_sum:
            return [self.estimate(row, corrected(len(self.by_seat))) for row in self.by_seat]
        first = np.append(self.by_seat[0], 1 - self.by_seat[1])
        return [self.estimate(first), self.estimate(1 - first)]

    @property
    def favoured_seat(self) -> int | None:
        """The best seat, from 1, if it is surely better than the worst."""
        if len(seats := self.seats) < 2:
            return None
        best = max(seats)
        return seats.index(best) + 1 if best[1] > (0.5 if self.is_zero_sum else min(seats)[2]) else None

    @property
    def comebacks(self) -> np.ndarray:
        """For each game in which a side stood worst half way, whether it went on to win.

        Search expects less than it gets, so only the order of its expectations counts.
        """
        known = self.usual[np.isfinite(self.usual[HALFWAY]) & np.isfinite(self.usual["score"])]
        expected, scores = known[HALFWAY], known["score"]
        if not (self.counts_wins and len(known)):
            return np.zeros(0)
        poor, middle, good = np.quantile(expected, [_WORST, 0.5, 1 - _WORST])
        is_behind = (expected <= poor) & (expected < middle)
        is_ahead = (expected >= good) & (expected > middle) & (self.game.players == 2)
        return np.append(scores[is_behind] == 1, scores[is_ahead] == 0).astype(float)
