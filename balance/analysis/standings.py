"""The outcome of a tournament: each entrant's place and ratings, and how the top two compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from balance.analysis import intervals, ratings
from balance.analysis.brackets import Bout, Pair
from balance.caveats import Caveat


class MatchScore(NamedTuple):
    """The points that each of two entrants took in a match."""

    pair: Pair
    points: list[float]  # forfeits included
    by_forfeit: list[float]


class Clip(NamedTuple):
    """A GIF of the end of one game."""

    gif: bytes
    first: str  # the entrant that played p1
    second: str
    cause: str  # why the game ended
    command: str  # that shows the whole game; empty if there is none


class HeadToHead(NamedTuple):
    """The share of the points that the winner took from the runner-up, with its 95% interval."""

    share: float
    low: float
    high: float
    distinct_games: float
    repeats: float  # games that only repeat one of the distinct ones
    void: float  # games in which the game itself failed


@dataclass(frozen=True)
class Tournament:
    """A finished tournament. Entrants are numbered as in `names`, and each matrix is (entrant, opponent)."""

    game_title: str
    format: str
    names: list[str]
    order: list[int]  # the entrants by place
    points: np.ndarray  # taken in games that were played out
    awarded: np.ndarray  # points given because the opponent forfeited
    evidence: np.ndarray  # points taken in distinct games, which alone are rated
    void: np.ndarray  # the number of games that failed through no entrant's fault
    rated: ratings.Rated  # from this tournament alone
    elo: list[float]  # on the ladder, afterwards
    matches: list[MatchScore]
    bouts: list[Bout]  # the bracket's entry for each match; empty in a round robin
    forfeits: dict[str, str]  # the first reason, by entrant
    origins: dict[str, str]  # where each agent came from
    games_per_match: int
    seed: int
    ladder: Path
    caveats: Sequence[Caveat]
    clips: Sequence[Clip]

    def standings(self) -> pd.DataFrame:
        """Return a row per entrant, winner first, with its points, Elo, and rating from this event."""
        games, distinct = (np.rint(x + x.T).sum(axis=1).astype(int) for x in (self.points, self.evidence))
        columns = {"name": self.names, "points": self.points.sum(axis=1), "games": games, "elo": self.elo}
        won, lost = (self.awarded.sum(axis=axis).astype(int) for axis in (1, 0))
        forfeits = {"won_by_forfeit": won, "lost_by_forfeit": lost}
        columns |= self.rated._asdict() | forfeits | {"distinct_games": distinct}
        return pd.DataFrame(columns).iloc[self.order].reset_index(drop=True)

    def match_ups(self) -> pd.DataFrame:
        """Return the share of the points that each entrant took from each other, in order of place."""
        names, points = [self.names[at] for at in self.order], self.points[np.ix_(self.order, self.order)]
        with np.errstate(invalid="ignore"):
            return pd.DataFrame(points / (points + points.T), names, names)

    def top_two(self) -> HeadToHead | None:
        """Return the winner's share of the points against the runner-up; None if no game of theirs counts."""
        first, second = self.order[:2]
        won, lost, void = self.evidence[first, second], self.evidence[second, first], self.void[first, second]
        if not (games := won + lost):
            return None
        # Clopper and Pearson's interval, in the form that allows half points for draws.
        # It is widened so that it holds whoever would have won the void games.
        tail = (1 - intervals.CONFIDENCE) / 2
        low = special.betaincinv(won, lost + void + 1, tail) if won else 0.0
        high = special.betaincinv(won + void + 1, lost, 1 - tail) if lost else 1.0
        repeats = self.points[first, second] + self.points[second, first] - games
        return HeadToHead(won / games, low, high, games, repeats, void)
