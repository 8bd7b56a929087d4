"""All that the review of a game of turns has played."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from balance.analysis import estimates, intervals, seats, support
from balance.analysis.choices import HALFWAY, STARTER
from balance.analysis.estimates import Estimate, Scores
from balance.analysis.matchups import Matchups
from balance.analysis.options import Bans, Option
from balance.analysis.recommendations import Advice
from balance.analysis.seats import Sides
from balance.caveats import Caveat
from balance.params import Values
from balance.schema import CAPPED, FAILURES, GameInfo

_WORST = 0.25  # share of games
_ALIKE = 0.85  # share of games with one score, from which a ban has little room to show
_UNCHANGED = 0.95  # share of games


@dataclass
class TurnsData:
    """Records are (seat, episode), with scores of which more is better. A repeat of a game has none."""

    game: GameInfo
    normal: Values
    agent: str
    opponent: str  # empty in a game for one
    episodes: int  # with each ban
    max_steps: int
    budgets: tuple[int, ...]  # search's playouts a move, for the options and the seats; empty if no search
    usual: np.ndarray  # records on Normal
    banned: dict[str, np.ndarray] = field(default_factory=dict)  # and on the same seeds with each ban
    options: list[Option] = field(default_factory=list)
    by_player: dict[str, Scores] = field(default_factory=dict)  # weakest first
    by_seat: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))  # records
    matchups: Matchups | None = None
    advice: Advice = field(default_factory=Advice)
    option_doubt: Caveat | None = None  # why it cannot tell whether an option is too strong
    seat_doubt: Caveat | None = None  # or whether a seat is favoured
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
    def is_for_points(self) -> bool:
        """Whether the seats play against each other for a win."""
        return self.game.score_key == "wins"

    @property
    def is_zero_sum(self) -> bool:
        """Whether one seat's score tells the other's."""
        return len(self.by_seat) == 2 and self.is_for_points

    @property
    def is_withheld(self) -> bool:
        """Whether nothing at all can be concluded."""
        return bool(support.doubts(self.caveats))

    def failed(self, records: np.ndarray) -> np.ndarray:
        """Return which games crashed or hung."""
        return np.isin(records["cause"], list(map(self.game.cause_names.index, FAILURES)))

    def scores(self, records: np.ndarray) -> Scores:
        """Return their scores. Who would have won is unknown if we stopped the game."""
        is_stopped = (records["cause"] == CAPPED) & (records["steps"] >= self.max_steps) & self.is_for_points
        return Scores(records["score"], self.failed(records) | is_stopped)

    def undecided(self, records: np.ndarray) -> np.ndarray:
        """Return which games were capped, unless that is how the game ends: with a winner on points."""
        capped = (records["cause"] == CAPPED) & np.isfinite(records["score"])
        return capped & (self.is_for_points and (records["score"][capped] == 0.5).all())

    def estimate(self, scores: Scores) -> Estimate:
        """Return the mean score, with its interval."""
        return estimates.mean(scores, self.bounds)

    def bans(self, usual: np.ndarray, banned: Mapping[str, np.ndarray]) -> Bans:
        """Return what each ban costs, from records on the same seeds."""
        scores = {name: self.scores(records) for name, records in banned.items()}
        return Bans.of(self.scores(usual), scores, self.bounds)

    def flagged(self, verdict: str) -> list[Option]:
        """Return the options with that verdict, the costliest to ban first."""
        found = [option for option in self.options if option.verdict == verdict]
        return sorted(found, key=lambda option: -option.cost[0] if option.cost else 0)

    def ends_alike(self, records: np.ndarray, share: float = _ALIKE) -> bool:
        """Return whether that share of games have the usual score for their seat and their first mover."""
        starters, alike = np.nan_to_num(records[STARTER], nan=-1), 0
        for row, own in zip(records["score"], starters, strict=True):
            for starter in np.unique(own):
                scores = row[(own == starter) & np.isfinite(row)]
                alike += np.unique(scores, return_counts=True)[1].max(initial=0)
        return bool(alike >= share * np.isfinite(records["score"]).sum())

    @property
    def is_flat(self) -> bool:
        """Whether a must-pick may not show: scores are at a ceiling or a floor, or no ban moves them."""
        is_unmoved = all(_agree(self.usual["score"], each["score"]) for each in self.banned.values())
        return self.ends_alike(self.usual) or (is_unmoved and bool(self.banned))

    def _beside_random(self) -> tuple[Scores, Scores]:
        random = self.by_player["random"]
        return self.scores(self.usual[:, : random.values.shape[1]]), random

    @property
    def skill_lead(self) -> Estimate:
        """The agent's mean score less that of random play, on the same seeds."""
        return estimates.difference(*self._beside_random(), self.bounds)

    @property
    def skill_pays(self) -> bool:
        """Whether the agent surely does better than random play."""
        return self.skill_lead[1] > 0

    @property
    def choices_matter(self) -> bool:
        """Whether random play ends otherwise than the agent's, on the same seeds."""
        return not _agree(*(each.values for each in self._beside_random()))

    @property
    def seat_scores(self) -> Scores:
        """Those of `by_seat`. A game that reached its limit with no result is no evidence of even seats."""
        scores = self.scores(self.by_seat)
        return scores._replace(is_unknown=scores.is_unknown | self.undecided(self.by_seat))

    @property
    def seats(self) -> Sides:
        """Each seat's mean score."""
        if not len(self.by_seat):
            return Sides([], None, False)
        return seats.by_seat(self.seat_scores, self.bounds, self.is_zero_sum)

    @property
    def order(self) -> Sides | None:
        """That of moving first and of moving later, unless the same seat always starts."""
        if not len(self.by_seat):
            return None
        return seats.by_order(self.seat_scores, self.by_seat[STARTER], self.bounds, self.is_zero_sum)

    @property
    def sides(self) -> list[Sides]:
        """The seats, and the order of play if that is another matter."""
        return [each for each in (self.seats, self.order) if each]

    @property
    def favoured_seat(self) -> int | None:
        """The best seat, from 1, if it is surely better than the worst."""
        return None if self.seat_doubt else self.seats.favoured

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


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether scores on the same seeds are nearly all equal."""
    both = np.isfinite(first) & np.isfinite(second)
    return bool((first == second)[both].sum() >= _UNCHANGED * both.sum())
