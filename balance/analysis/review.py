"""All that a review has played.

Arrays of records have episodes along their last axis, on shared seeds. Their scores are oriented, so that
more is better. In a slow game the main player and random play have more episodes than the others.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from balance.analysis import agent_spread, cliffs, intervals, summary
from balance.analysis.difficulty import Outcomes
from balance.analysis.recommendations import Advice
from balance.analysis.sensitivity import Sensitivity
from balance.analysis.what_if import WhatIf
from balance.caveats import Caveat
from balance.params import Param, Values
from balance.schema import GameInfo

PRESETS = ("Easy", "Normal", "Hard")
_LOST_LEAD = 0.2  # of the lead over random play on Normal


def with_members(records: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return (..., episode) records with a field `member`: who, of a panel, played each episode."""
    labelled = np.zeros(records.shape, [*records.dtype.descr, ("member", "i1")])
    labelled[list(records.dtype.names or ())], labelled["member"] = records, members
    return labelled


def _members(records: np.ndarray) -> np.ndarray:
    return records["member"] if "member" in (records.dtype.names or ()) else np.zeros(records.shape, int)


@dataclass(frozen=True)
class Line:
    """The records of one agent and player, as (value, seed), along rising values of the parameter."""

    values: np.ndarray
    records: np.ndarray

    def at(self, value: float) -> int:
        """Return the index of the value nearest to `value`."""
        return int(np.abs(self.values - value).argmin())

    def merged(self, other: "Line") -> "Line":
        """Return a line with the values of both."""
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
        """Find a line's cliff between the hard end and Easy, or Normal if the agent does worse on Easy."""
        scored = np.isfinite(line.records["score"]).mean(axis=1) > 0.5
        line = Line(line.values[scored], line.records[scored])
        if not scored.any():
            return None
        means = np.nanmean(line.records["score"], axis=1)
        easy, normal = means[line.at(self.easy)], means[line.at(self.normal)]
        top = line.at(self.normal if easy < normal - 0.25 * abs(normal) else self.easy)
        span = slice(top + 1) if self.easy > self.normal else slice(None, top - 1 if top else None, -1)
        return cliffs.locate(line.values[span], line.records["score"][span], _members(line.records)[0])


@dataclass(frozen=True)
class Clip:
    """A replay of the end of one episode."""

    is_worst: bool  # or else typical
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
    """An agent whose scores are compared with those of the reviewed one."""

    name: str
    algorithm: str
    training_seed: int
    records: np.ndarray  # by preset


@dataclass(frozen=True)
class Provenance:
    """How a review was made."""

    command: str
    agent: str
    agent_origin: str
    players: Mapping[str, str]  # the limits of each
    normal: Values
    episodes: int  # at each value
    episodes_of_others: int
    max_steps: int
    steps: int
    seconds: float


@dataclass
class ReviewData:
    """The episodes and facts from which a review is written."""

    game: GameInfo
    unit: str
    only_rises: bool
    bounds: intervals.Bounds  # of the score, as far as the game gives them
    axis: Axis
    presets: Mapping[str, Values]  # by label, in order; one is Normal
    fixed: Values  # what --set gives
    main: str  # the player that most answers are about
    calibration: Caveat | None  # of the main player; None for the perfect one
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
    outcomes: Callable[[np.ndarray], Outcomes]  # of the agent's records
    clips: list[Clip] = field(default_factory=list)
    maps: Sequence[Mapping[str, Any]] = field(default_factory=list)  # of the hardest levels
    # The cause and the place, for some of the main player's episodes on Normal, by their index.
    last_moments: Mapping[int, tuple[str, tuple[float, ...]]] = field(default_factory=dict)
    what_if: WhatIf | None = None
    advice: Advice = field(default_factory=Advice)
    opponent: str = ""
    drawing_error: str = ""  # that left it without clips
    stall: Stall | None = None
    stalls_unchecked: Caveat | None = None  # why, if they could not be looked for
    tuned: Line | None = None  # an agent fine-tuned at this one value
    is_trained: bool = True  # or else the agent is a bot
    doubts: list[Caveat] = field(default_factory=list)  # that withhold the verdict
    doubted_players: Sequence[str] = ()  # of whom nothing is concluded
    judged_by: str = ""  # the metric that the records hold in place of a score which misleads
    panel_size: int = 0  # of the agent, if it is a panel
    caveats: list[Caveat] = field(default_factory=list)

    @property
    def normal(self) -> int:
        """The index of Normal among the presets."""
        return list(self.presets).index("Normal")

    @property
    def is_calibrated(self) -> bool:
        """Whether the main player is fitted to a playtest of this game and agent."""
        return self.calibration is not None and self.calibration.kind == "fitted"

    @property
    def is_timed(self) -> bool:
        """Whether the episodes have a length in seconds."""
        return bool(np.isfinite(self.random["seconds"]).any())

    @property
    def random(self) -> np.ndarray:
        """The records of random play on Normal."""
        return np.asarray(self.chance_at_presets[self.normal])

    @cached_property
    def _scale(self) -> intervals.Bounds:
        """The score's bounds, judging by all games. Those at one value may look like wins by chance."""
        lines = (*self.lines.values(), self.unlimited, self.chance)
        return intervals.bounds_of(
            np.concatenate([self.scores(line.records).ravel() for line in lines]), self.bounds
        )

    def scores(self, records: np.ndarray) -> np.ndarray:
        """Return the scores as the game gives them."""
        return np.asarray(self.game.oriented(records)["score"])

    def mean_score(self, records: np.ndarray) -> tuple[float, float, float]:
        """Return the mean score of (episode,) records, and the ends of its interval."""
        repeats = any(caveat.kind == "one_episode" for caveat in self.caveats)
        pooled = intervals.within(scores := self.scores(records), self._scale)
        mean, low, high = map(float, agent_spread.of_turns(pooled, scores, _members(records), self._scale))
        if repeats and len(np.unique(records["score"])) == 1:
            return mean, np.nan, np.nan
        return mean, low, high

    def normal_value(self, name: str) -> Any:
        """Return a parameter's value on Normal."""
        return self.fixed.get(name, self.game.param(name).default)

    def lengths(self, records: np.ndarray) -> np.ndarray:
        """Return the length of each episode: in seconds if the game is timed, else in steps."""
        return np.asarray(records["seconds" if self.is_timed else "steps"], float)

    def on_normal(self, line: Line) -> np.ndarray:
        """Return a line's records on Normal."""
        return np.asarray(line.records[line.at(self.axis.normal)])

    def leads(self, line: Line) -> tuple[np.ndarray, np.ndarray]:
        """Return, by value, how far above random play's mean a line's is, and the top of its interval."""
        with summary.quiet_about_nan():
            random_means = np.nanmean(self.chance.records["score"], axis=1)
            chance = np.interp(line.values, self.chance.values, random_means)
            means, _, highs = summary.mean_interval(line.records["score"])
        return means - chance, np.fmax(means, highs) - chance

    def loses_lead(self, line: Line) -> np.ndarray:
        """Return, by value, whether a line has clearly lost most of its lead on Normal over random play."""
        leads, highest = self.leads(line)
        usual = leads[line.at(self.axis.normal)]
        return np.asarray((highest < _LOST_LEAD * usual) & (usual > 0))
