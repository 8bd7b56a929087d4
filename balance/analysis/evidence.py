"""All that a review has played. Arrays of records have episodes along their last axis, on shared seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from balance.analysis import cliffs, summary
from balance.analysis.sensitivity import Sensitivity
from balance.params import Param, Values
from balance.schema import GameInfo

PRESETS = ("Easy", "Normal", "Hard")
_COLLAPSED = 0.2


@dataclass(frozen=True)
class Line:
    """One agent and player along the parameter, whose values rise."""

    values: np.ndarray
    records: np.ndarray

    def at(self, value: float) -> int:
        return int(np.abs(self.values - value).argmin())

    def merged(self, other: "Line") -> "Line":
        values, order = np.unique(np.append(self.values, other.values), return_index=True)
        return Line(values, np.concatenate([self.records, other.records])[order])


@dataclass(frozen=True)
class Axis:
    """The parameter that sets the difficulty."""

    param: Param
    normal: float
    easy: float
    marks: Mapping[str, float]  # the values of the presets that change nothing else

    def cliff(self, line: Line) -> cliffs.Cliff | None:
        """Between the hard end and Easy, or Normal for an agent that Easy confuses."""
        scored = np.isfinite(line.records["score"]).mean(axis=1) > 0.5
        line = Line(line.values[scored], line.records[scored])
        if not scored.any():
            return None
        easy, normal = (
            np.nanmean(line.records["score"][line.at(value)]) for value in (self.easy, self.normal)
        )
        top = line.at(self.normal if easy < normal - 0.25 * abs(normal) else self.easy)
        span = slice(top + 1) if self.easy > self.normal else slice(None, top - 1 if top else None, -1)
        return cliffs.locate(line.values[span], line.records["score"][span])


@dataclass(frozen=True)
class Clip:
    title: str
    record: np.void
    seed: int
    gif: bytes
    command: str  # to watch all of it


@dataclass(frozen=True)
class Stall:
    """The stretch without a point in which the agent was paid most."""

    steps: int
    reward: float
    usual_steps: float  # between two points
    usual_reward: float
    seed: int


@dataclass(frozen=True)
class Peer:
    name: str
    algorithm: str
    training_seed: int
    records: np.ndarray  # by preset


@dataclass
class Evidence:
    game: GameInfo
    unit: str
    only_rises: bool
    axis: Axis
    presets: Mapping[str, Values]  # by label, in order; one is Normal
    main: str  # the player that most answers are about
    calibration: Mapping[str, str]  # of each player, in words; empty for the perfect one
    at_presets: Mapping[str, np.ndarray]  # by player, then preset
    lines: Mapping[str, Line]  # by player
    unlimited: Line  # the agent with no limits
    scripted: Line | None
    chance: Line  # random play, at the same values as `unlimited` began with
    chance_at_presets: np.ndarray
    peers: list[Peer]  # the agent first, all as the main player
    attempts: Mapping[str, np.ndarray]  # by limited player, then attempt at each level, on Normal
    sensitivity: Sensitivity
    ranges: Mapping[str, tuple[float, float]]  # that the sensitivity is over
    untested: list[str]  # parameters that it leaves out
    stale: list[str]  # parameters that may not reach all that depends on them
    clips: list[Clip] = field(default_factory=list)
    maps: Sequence[Mapping[str, Any]] = field(default_factory=list)  # of the hardest levels
    opponent: str = ""
    no_clips: str = ""  # why there are none
    stall: Stall | None = None
    stalls_checked: str = ""  # why they could not be, if so
    tuned: Line | None = None  # an agent fine-tuned at this one value
    is_trained: bool = True  # or else the agent is a bot
    is_incompetent: bool = False
    warnings: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def normal(self) -> int:
        return list(self.presets).index("Normal")

    @property
    def random(self) -> np.ndarray:
        """On Normal."""
        return np.asarray(self.chance_at_presets[self.normal])

    def on_normal(self, line: Line) -> np.ndarray:
        return np.asarray(line.records[line.at(self.axis.normal)])

    def collapses(self, line: Line) -> np.ndarray:
        """At which values a line has clearly lost most of the lead over random play that it has on Normal."""
        with summary.quiet_about_nan():
            chance = np.interp(
                line.values, self.chance.values, np.nanmean(self.chance.records["score"], axis=1)
            )
            means, _, highs = summary.mean_interval(line.records["score"])
        usual = (means - chance)[line.at(self.axis.normal)]
        return np.asarray((np.fmax(means, highs) - chance < _COLLAPSED * usual) & (usual > 0))
