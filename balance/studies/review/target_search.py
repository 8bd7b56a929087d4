"""A review's search for one target: the shared search, with the episodes that a recommendation reports."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from balance.analysis import support
from balance.analysis.recommendations import Recommendation, Unmet
from balance.analysis.search import Search, Status
from balance.params import Values
from balance.schema import CAPPED

_WIDE = 2.6  # the ratio of an interval's high end to its low end, above which more episodes are played


class Sample(NamedTuple):
    """The episodes at one position, and which agent of a panel played each."""

    position: float
    values: Values
    records: np.ndarray
    members: np.ndarray

    def joined(self, more: "Sample") -> "Sample":
        """Return a sample with the episodes of both."""
        records, members = np.append(self.records, more.records), np.append(self.members, more.members)
        return self._replace(records=records, members=members)

    def recommendation(self, search: Search, is_trained: bool) -> Recommendation:
        """Return the sample's values and forecast, which allows for another agent if `is_trained`."""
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
    """A `Search` whose `outcome`, once it has ended, is a recommendation or the reason for having none."""

    latest: Sample = field(init=False)
    confirmed: list[Recommendation] = field(default_factory=list)  # one for each confirmation
    outcome: Recommendation | Unmet | None = None

    @property
    def is_too_wide(self) -> bool:
        """Whether the recommendation's interval is so wide that more episodes should be played."""
        found = self.outcome
        return isinstance(found, Recommendation) and 0 < _WIDE * found.low < found.high

    def end(self, status: Status, position: float) -> None:
        """End the search, and set its outcome."""
        super().end(status, position)
        if status == "solved":
            self.outcome = self.confirmed[-1]
        elif status in ("jumps", "unconfirmed"):
            self.outcome = Unmet(self.target, status, self.confirmed[-1].values, self.confirmed[-1].predicted)
        else:
            self.outcome = Unmet(self.target, status, self.line.at(position)[1], self.line.curve.at(position))
