"""The values that a review recommends for each preset, and the targets for which it has none."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from balance.analysis.targets import Target
from balance.caveats import Caveat
from balance.params import Values

_WIDE = 3  # times, from the low end of a range to the high end


class Recommendation(NamedTuple):
    """Values for a preset, with what they gave on fresh seeds."""

    target: Target  # named for the preset
    values: Values  # all else is as on Normal
    predicted: float
    low: float  # of the 95% interval for a new run, by another agent
    high: float
    episodes: int
    capped_share: float
    doubts: tuple[Caveat, ...] = ()  # that those episodes gave

    @property
    def is_wide(self) -> bool:
        """Whether the range is too wide to act on."""
        return 0 < _WIDE * self.low < self.high


class Unmet(NamedTuple):
    """A target that no values were found for."""

    target: Target
    reason: Literal["flat", "unreachable", "jumps", "unconfirmed", "alike", "agents_limit"]
    nearest: Values  # that was played, and what it gave
    estimate: float


class Edit(NamedTuple):
    """A line of the user's files, and what it should become."""

    preset: str
    place: str  # its file and line
    old: str
    new: str


@dataclass
class Advice:
    """All that a review says of what to ship."""

    is_proposed: bool = True  # or else the targets are the user's
    recommendations: list[Recommendation] = field(default_factory=list)
    unmet: list[Unmet] = field(default_factory=list)
    edits: Sequence[Edit] = ()
