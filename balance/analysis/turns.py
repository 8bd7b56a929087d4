"""The games that a review of a turn-based game plays on Normal, and the statistics that it takes of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from balance.analysis import estimates, intervals, seats
from balance.analysis.choices import HALFWAY, STARTER
from balance.analysis.estimates import Estimate, Scores
from balance.analysis.options import Bans
from balance.analysis.seats import Sides
from balance.caveats import Caveat
from balance.params import Values
from balance.schema import CAPPED, FAILURES, GameInfo

_WORST = 0.25  # share of games
_ALIKE = 0.85  # share of games with one score, above which a ban has little room to show an effect
_UNCHANGED = 0.95  # share of games
_FEWEST_LEADS = 10  # games with a side far behind, to count comebacks


@dataclass(frozen=True)
class TurnsData:
    """The episodes of a turn-based game on Normal, as (seat, episode) records. Higher scores are better.

    A seat is the side that the agent plays, such as player 1. An exact repeat of an earlier game has no
    score.
    """

    game: GameInfo
    normal: Values
    agent: str
    opponent: str  # empty in a game for one
    episodes: int  # on Normal, and with each ban
    max_steps: int
    budgets: tuple[int, ...]  # search's playouts a move, for the options and the seats; empty if no search
    usual: np.ndarray  # by the agent
    at_random: np.ndarray  # by random play, on the same seeds
    by_seat: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))  # extra games, to compare seats
    seat_doubt: Caveat | None = None  # why `by_seat` cannot show whether a seat is favoured

    @property
    def bounds(self) -> intervals.Bounds:
        """The least and the most that can be scored, as far as that is known."""
        score = self.game.score
        if score.lower_is_better:
            return intervals.UNBOUNDED
        return intervals.bounds_of(self.usual["score"], (score.low, score.high))

    @property
    def counts_wins(self) -> bool:
        """Whether a mean score is a share of wins."""
        return self.bounds == (0.0, 1.0)

    @property
    def is_for_points(self) -> bool:
        """Whether the players compete for a win, so that the score is a win, a draw or a loss."""
        return self.game.score.key == "wins"

    @property
    def is_zero_sum(self) -> bool:
        """Whether there are two players, whose scores add up to one."""
        return len(self.by_seat) == 2 and self.is_for_points

    def failed(self, records: np.ndarray) -> np.ndarray:
        """Return which games crashed or hung."""
        return np.isin(records["cause"], list(map(self.game.endings.names.index, FAILURES)))

    def scores(self, records: np.ndarray) -> Scores:
        """Return the games' scores, marked unknown for games that crashed or were cut off undecided."""
        is_stopped = (records["cause"] == CAPPED) & (records["steps"] >= self.max_steps) & self.is_for_points
        return Scores(records["score"], self.failed(records) | is_stopped)

    def mean(self, records: np.ndarray) -> Estimate:
        """Return the records' mean score, with its interval."""
        return estimates.mean(self.scores(records), self.bounds)

    def bans(self, usual: np.ndarray, banned: Mapping[str, np.ndarray]) -> Bans:
        """Return how much forbidding each option lowers the score, from episodes without and with its ban."""
        scores = {name: self.scores(records) for name, records in banned.items()}
        return Bans.of(self.scores(usual), scores, self.bounds)

    def is_flat(self, banned: Mapping[str, np.ndarray]) -> bool:
        """Return whether scores vary too little to reveal an overpowered option, such as a card.

        That is so if most games end with the same score, or if banning an option never changes it.
        """
        is_unmoved = all(_agree(self.usual["score"], each["score"]) for each in banned.values())
        return ends_alike(self.usual) or (is_unmoved and bool(banned))

    @cached_property
    def skill_lead(self) -> Estimate:
        """The agent's mean score less that of random play."""
        return estimates.difference(self.scores(self.usual), self.scores(self.at_random), self.bounds)

    @property
    def skill_pays(self) -> bool:
        """Whether the interval of the agent's lead over random play lies above zero."""
        return self.skill_lead[1] > 0

    @property
    def choices_matter(self) -> bool:
        """Whether random play and the agent get different scores on the same seeds."""
        return not _agree(self.usual["score"], self.at_random["score"])

    @property
    def seat_scores(self) -> Scores:
        """The agent's scores as player 1, player 2 and so on, with games cut off undecided marked unknown."""
        scores = self.scores(self.by_seat)
        capped = (self.by_seat["cause"] == CAPPED) & np.isfinite(scores.values)
        # If any capped game has a winner, the limit is how the game ends, and a half is a real draw.
        if self.is_for_points and (scores.values[capped] == 0.5).all():
            return scores._replace(is_unknown=scores.is_unknown | capped)
        return scores

    @cached_property
    def seats(self) -> Sides:
        """The agent's mean score as player 1, player 2 and so on, and which of them is favoured, if any."""
        return seats.by_seat(self.seat_scores, self.bounds, self.is_zero_sum)

    @cached_property
    def order(self) -> Sides | None:
        """The mean scores when moving first and when moving later; None if the same player always starts."""
        return seats.by_order(self.seat_scores, self.by_seat[STARTER], self.bounds, self.is_zero_sum)

    @property
    def sides(self) -> list[Sides]:
        """The tests for an unfair advantage: by player number and, if the starter varies, by moving first."""
        return [each for each in (self.seats, self.order) if each]

    @property
    def favoured_seat(self) -> int | None:
        """The number, from 1, of the player with a significant advantage; None if none is shown."""
        return None if self.seat_doubt else self.seats.favoured


class Seating(NamedTuple):
    """Whether a turn-based game favours one player number, such as player 1, or whoever moves first."""

    seats: Sides
    order: Sides | None  # moving first against moving later, if the same seat does not always start
    doubt: Caveat | None  # why that cannot be told
    is_zero_sum: bool
    is_good_play: bool  # the agent beats random play, or choices make no difference
    # These two explain a favoured seat. Both are None if there is none, or if seat 1 always starts.
    starter: int | None  # the seat, from 1, that always starts
    starts: Estimate | None  # or else the share of games that the favoured seat starts


class Course(NamedTuple):
    """How games on Normal go: their length, and the shares of draws, capped games and comebacks."""

    games: int
    moves: tuple[int, ...]  # by the agent: the 10%, 50% and 90% quantiles
    drawn: Estimate | None  # None if the game has no draws
    capped: Estimate
    comebacks: Estimate | None  # wins among the games that look worst half way; None if too few


def seating(data: TurnsData) -> Seating:
    """Summarise whether the game favours one player number, such as player 1, or whoever moves first."""
    starters = data.by_seat[STARTER][np.isfinite(data.by_seat[STARTER])]
    starter = starts = None
    if data.favoured_seat and data.order:
        starts = _share(starters == data.favoured_seat - 1)
    elif data.favoured_seat and starters.any():
        starter = int(starters[0]) + 1
    is_good_play = data.skill_pays or not data.choices_matter
    return Seating(data.seats, data.order, data.seat_doubt, data.is_zero_sum, is_good_play, starter, starts)


def course(data: TurnsData) -> Course:
    """Return the lengths of the agent's games on Normal, and the shares drawn, capped and won from behind."""
    records, game = data.usual[np.isfinite(data.usual["score"])], data.game
    moves = np.quantile(records["steps"], [0.1, 0.5, 0.9], method="nearest")
    drawn = None
    if "drawn" in game.endings.causes:
        drawn = _share(records["cause"] == game.endings.names.index("drawn"))
    return Course(len(records), tuple(moves), drawn, _share(records["cause"] == CAPPED), _comebacks(data))


def _comebacks(data: TurnsData) -> Estimate | None:
    known = data.usual[np.isfinite(data.usual[HALFWAY]) & np.isfinite(data.usual["score"])]
    if not (data.counts_wins and len(known)):
        return None
    # Search expects less than it gets, so only the order of its expectations counts.
    expected, scores = known[HALFWAY], known["score"]
    poor, middle, good = np.quantile(expected, [_WORST, 0.5, 1 - _WORST])
    is_behind = (expected <= poor) & (expected < middle)
    is_ahead = (expected >= good) & (expected > middle) & (data.game.players == 2)
    turned = np.append(scores[is_behind] == 1, scores[is_ahead] == 0)
    return _share(turned) if len(turned) >= _FEWEST_LEADS else None


def ends_alike(records: np.ndarray, share: float = _ALIKE) -> bool:
    """Return whether at least `share` of games end with the commonest score of their group.

    Games are grouped by the agent's player number and by who moved first.
    """
    starters, alike = np.nan_to_num(records[STARTER], nan=-1), 0
    for row, own in zip(records["score"], starters, strict=True):
        for starter in np.unique(own):
            scores = row[(own == starter) & np.isfinite(row)]
            alike += np.unique(scores, return_counts=True)[1].max(initial=0)
    return bool(alike >= share * np.isfinite(records["score"]).sum())


def _share(flags: np.ndarray) -> Estimate:
    mean, low, high = map(float, intervals.of_shares(flags.astype(float)))
    return mean, low, high


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether two arrays of scores on the same seeds are nearly all equal."""
    both = np.isfinite(first) & np.isfinite(second)
    return bool((first == second)[both].sum() >= _UNCHANGED * both.sum())
