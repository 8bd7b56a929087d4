"""Searching for parameter values that meet targets such as "Easy:score=90", several searches per batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from balance.analysis import support
from balance.analysis.recommendations import Recommendation, Unmet
from balance.analysis.search import Search, Status
from balance.params import Values
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan
from balance.schema import CAPPED

_WIDE = 2.6  # the ratio of an interval's high end to its low end, above which more episodes are played
GUESSES = 2  # before the first confirmation
_TOP_UPS = 2  # further confirmations of a recommendation whose interval is too wide


class Sample(NamedTuple):
    """The episodes played at one candidate set of parameter values, and which agent played each."""

    position: float
    values: Values
    records: np.ndarray
    members: np.ndarray

    def joined(self, more: "Sample") -> "Sample":
        """Return a sample with the episodes of both."""
        records, members = np.append(self.records, more.records), np.append(self.members, more.members)
        return self._replace(records=records, members=members)

    def recommendation(self, search: Search, is_trained: bool) -> Recommendation:
        """Return these parameter values as a recommendation, with a prediction interval for the metric.

        If `is_trained`, the interval also allows for variation between separately trained agents.
        """
        metric = search.target.metric
        measured = metric.values(self.records)
        predicted, low, high = metric.forecast(measured, self.members if is_trained else None)
        capped_share = float((self.records["cause"] == CAPPED).mean())
        doubts = tuple(support.of_failures(measured[None], (high - low) / 2))
        return Recommendation(
            search.target, self.values, predicted, low, high, len(measured), capped_share, doubts
        )


@dataclass(eq=False)
class TargetSearch(Search):
    """A search for parameter values that meet one target, ending in a recommendation or a reason for none."""

    latest: Sample = field(init=False)
    confirmed: list[Recommendation] = field(default_factory=list)  # one for each confirmation
    outcome: Recommendation | Unmet | None = None

    @property
    def is_too_wide(self) -> bool:
        """Whether the recommendation's interval is so wide that more episodes should be played."""
        found = self.outcome
        return isinstance(found, Recommendation) and 0 < _WIDE * found.low < found.high

    def end(self, status: Status, position: float) -> None:
        """End the search, and set `outcome` to a recommendation if it is solved, or else to why it failed."""
        super().end(status, position)
        if status == "solved":
            self.outcome = self.confirmed[-1]
        elif status in ("jumps", "unconfirmed"):
            self.outcome = Unmet(self.target, status, self.confirmed[-1].values, self.confirmed[-1].predicted)
        else:
            self.outcome = Unmet(self.target, status, self.line.at(position)[1], self.line.curve.at(position))


class TargetRounds:
    """Runs several searches for parameter values together, playing their episodes in shared batches.

    A candidate value gets `to_locate` episodes, and a check of a likely answer gets `to_confirm`. `held` are
    values used in every episode, such as the player's reaction time.
    """

    def __init__(self, plan: Plan, seeds: FreshSeeds, held: Values, to_locate: int, to_confirm: int) -> None:
        self._plan, self._seeds, self._held, self._is_trained = plan, seeds, held, plan.setup.agent.is_trained
        self._to_locate, self._to_confirm = to_locate, to_confirm

    def finish(self, searches: list[TargetSearch]) -> list[Any]:
        """Play until each search has ended, and return their outcomes."""
        while pending := [search for search in searches if search.outcome is None]:
            # All guesses come before any confirmation, so that each round is one batch.
            guessing = [search for search in pending if search.guesses < GUESSES]
            positions = {each: at for each in guessing or pending if (at := each.next_position()) is not None}
            episodes = self._to_locate if guessing else self._to_confirm
            for search, values in self._sample(positions, episodes).items():
                if guessing:
                    search.guess(search.latest.position, values)
                else:
                    search.confirmed.append(search.latest.recommendation(search, self._is_trained))
                    search.confirm(search.latest.position, values)
        self._narrow(searches)
        return [search.outcome for search in searches]

    def play(self, positions: Mapping[TargetSearch, float], episodes: int) -> list[TargetSearch]:
        """Play episodes at each search's candidate values, and update that search with the results.

        `positions` says where each candidate lies on its search's path. Returns the searches whose candidates
        were playable.
        """
        played = self._sample(positions, episodes)
        for search, values in played.items():
            search.add(search.latest.position, values)
        return list(played)

    def _narrow(self, searches: list[TargetSearch]) -> None:
        """Play more episodes at the recommendations whose interval is too wide to act on."""
        for _ in range(_TOP_UPS):
            earlier = {search: search.latest for search in searches if search.is_too_wide}
            positions = {search: sample.position for search, sample in earlier.items()}
            for search in self.play(positions, self._to_confirm):
                search.latest = earlier[search].joined(search.latest)
                search.outcome = search.confirmed[-1] = search.latest.recommendation(search, self._is_trained)

    def _sample(
        self, positions: Mapping[TargetSearch, float], episodes: int
    ) -> dict[TargetSearch, np.ndarray]:
        """Play episodes at each search's candidate values, and return each episode's metric, by search.

        The episodes are kept as `search.latest`. If a candidate is unplayable, its search is ended and left
        out of the result.
        """
        places = {search: search.line.at(at) for search, at in positions.items()}
        allowed = [search for search, (_, cell) in places.items() if self._plan.allows(cell)]
        cells = [{**self._held, **self._plan.cell(places[search][1])} for search in allowed]
        rows: Any = self._seeds.play(cells, episodes) if cells else []
        played = {}
        for search, records, members in zip(allowed, rows, self._seeds.members, strict=False):
            if np.isfinite(records["score"]).mean() > 0.5:
                search.latest = Sample(*places[search], records, members)
                played[search] = search.target.metric.values(records)
        for search, (position, _) in places.items():
            if search not in played and search.outcome is None:
                search.end("unreachable", min(search.line.curve.ends, key=lambda end: abs(end - position)))
        return played
