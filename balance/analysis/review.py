"""The episodes that `balance review` plays, across one parameter's values and at Easy, Normal and Hard.

Arrays of records have episodes along their last axis, on shared seeds. Their scores are signed so that higher
is better. The main player is the simulated player that the review is mostly about. In a slow game, it and
random play have more episodes than the others.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from balance.analysis import agent_spread, cliffs, hazard, intervals
from balance.analysis.recommendations import Recommendation
from balance.caveats import Caveat
from balance.params import Param, Values
from balance.schema import CAPPED, GameInfo

PRESETS = ("Easy", "Normal", "Hard")
_LOST_LEAD = 0.2  # of the lead over random play on Normal
_NEAR_NORMAL = 0.15  # of the value


def with_members(records: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return episode records with an added field `member`: the index of the agent that played each."""
    labelled = np.zeros(records.shape, [*records.dtype.descr, ("member", "i1")])
    labelled[list(records.dtype.names or ())], labelled["member"] = records, members
    return labelled


def mostly_scored(records: np.ndarray) -> np.ndarray:
    """Return, for each row of (..., episode) records, whether most episodes ran without crashing."""
    return np.asarray(np.isfinite(records["score"]).mean(axis=-1) > 0.5)


@dataclass(frozen=True)
class Line:
    """The episodes of one agent and player at each value of a parameter, as (value, seed) records."""

    values: np.ndarray
    records: np.ndarray

    def at(self, value: float) -> int:
        """Return the index of the value nearest to `value`."""
        return int(np.abs(self.values - value).argmin())

    def merged(self, other: "Line") -> "Line":
        """Return the episodes of both sweeps together, sorted by parameter value."""
        values, order = np.unique(np.append(self.values, other.values), return_index=True)
        return Line(values, np.concatenate([self.records, other.records])[order])


@dataclass(frozen=True)
class Axis:
    """The parameter that a review varies, with its value on Normal and a value on the easy side."""

    param: Param
    normal: float
    easy: float
    marks: Mapping[str, float]  # its value in each preset that changes no other parameter

    def is_easier(self, value: float, than: float) -> bool:
        """Return whether `value` lies on the easy side of `than`."""
        return (value > than) == (self.easy > self.normal)

    def is_near_normal(self, value: float) -> bool:
        """Return whether a small change from Normal would reach `value`."""
        return abs(value - self.normal) <= _NEAR_NORMAL * abs(self.normal)

    def cliff(self, line: Line) -> cliffs.Cliff | None:
        """Find the parameter value at which the score is midway between Easy's and the hardest value's.

        If the agent does much worse on Easy than on Normal, Normal's score is used in place of Easy's.
        """
        scored = mostly_scored(line.records)
        if not scored.any():
            return None
        line = Line(line.values[scored], line.records[scored])
        means = np.nanmean(line.records["score"], axis=1)
        easy, normal = means[line.at(self.easy)], means[line.at(self.normal)]
        top = line.at(self.normal if easy < normal - 0.25 * abs(normal) else self.easy)
        span = slice(top + 1) if self.easy > self.normal else slice(None, top - 1 if top else None, -1)
        return cliffs.locate(line.values[span], line.records["score"][span], line.records["member"][0])


class MeanScore(NamedTuple):
    """A mean score in the game's own sign, its 95% interval, and the shares of episodes won and capped."""

    mean: float
    low: float  # NaN if every seed gives the same episode
    high: float
    win_share: float
    capped_share: float


class Peer(NamedTuple):
    """An agent whose scores are compared with the reviewed agent's."""

    name: str
    algorithm: str
    training_seed: int
    records: np.ndarray  # (preset, episode)


@dataclass(frozen=True)
class Subject:
    """What a review of difficulty is about: the game, the parameter, the presets, and who plays."""

    game: GameInfo
    unit: str  # of the score
    only_rises: bool  # an episode that was stopped at the cap would have scored at least as much
    is_timed: bool  # episodes have a length in seconds
    judged_by: str  # the metric that stands in for a misleading score, if any
    axis: Axis
    presets: Mapping[str, Values]  # by label, in order; one is Normal
    fixed: Values  # what --set gives
    main: str  # the player that most answers are about
    calibration: Caveat | None  # of the main player; None for the perfect one
    is_trained: bool  # or else the agent is a bot
    panel_size: int  # 0 for a single agent
    opponent: str
    caveats: Sequence[Caveat]

    @property
    def is_calibrated(self) -> bool:
        """Whether the review's chief simulated player was fitted to a playtest, with this game and agent."""
        return self.calibration is not None and self.calibration.kind == "fitted"

    def normal_value(self, name: str) -> Any:
        """Return a parameter's value on Normal."""
        return self.fixed.get(name, self.game.param(name).default)

    def current_values(self, advised: Recommendation) -> Values | None:
        """Return the current values of the preset that `advised` would change; None if it does not exist."""
        normal = {name: self.normal_value(name) for name in advised.values}
        preset = self.presets.get(advised.target.name)
        return None if preset is None else normal | dict(preset)

    def is_unchanged(self, advised: Recommendation) -> bool:
        """Return whether a recommendation is to keep its preset as it is."""
        return advised.values == self.current_values(advised)


@dataclass(frozen=True)
class Profiles(Subject):
    """All the episodes of a review: each player's and baseline's, across a parameter and at the presets."""

    bounds: intervals.Bounds  # of the score, as far as the game gives them
    lines: Mapping[str, Line]  # by player
    unlimited: Line  # the agent with no human limits
    scripted: Line | None
    random_line: Line  # has none of the values that were added round cliffs
    at_presets: Mapping[str, np.ndarray]  # by player: (preset, episode)
    random_at_presets: np.ndarray
    peers: Sequence[Peer]  # the reviewed agent first, all with the main player's limits
    attempts: Mapping[str, np.ndarray]  # by limited player: (attempt, seed) on Normal

    @property
    def normal(self) -> int:
        """The index of Normal among the presets."""
        return list(self.presets).index("Normal")

    @property
    def line(self) -> Line:
        """The episodes at each parameter value of the simulated player that the review is mostly about."""
        return self.lines[self.main]

    @property
    def usual(self) -> np.ndarray:
        """The episodes on Normal of the simulated player that the review is mostly about."""
        return np.asarray(self.at_presets[self.main][self.normal])

    @property
    def random(self) -> np.ndarray:
        """The records of random play on Normal."""
        return np.asarray(self.random_at_presets[self.normal])

    @cached_property
    def _seen_bounds(self) -> intervals.Bounds:
        # Judged from all games, since the scores at one value may look like wins and losses by chance.
        lines = (*self.lines.values(), self.unlimited, self.random_line)
        seen = np.concatenate([self.scores(line.records).ravel() for line in lines])
        return intervals.bounds_of(seen, self.bounds)

    def scores(self, records: np.ndarray) -> np.ndarray:
        """Return scores in the game's own sign, undoing the negation applied if lower is better."""
        return np.asarray(self.game.oriented(records)["score"])

    def mean_score(self, records: np.ndarray) -> MeanScore:
        """Return the episodes' mean score with its 95% interval, and the shares won and capped."""
        scores, bounds = self.scores(records), self._seen_bounds
        pooled = intervals.within(scores, bounds)
        mean, low, high = map(float, agent_spread.of_turns(pooled, scores, records["member"], bounds))
        if any(caveat.kind == "one_episode" for caveat in self.caveats) and len(np.unique(scores)) == 1:
            low = high = np.nan
        wins, capped = hazard.win_share(self.game, records), (records["cause"] == CAPPED).mean()
        return MeanScore(mean, low, high, float(wins), float(capped))

    def by_value(self, line: Line) -> dict[float, MeanScore]:
        """Return the mean score at each parameter value that `line` has episodes for."""
        return dict(zip(line.values.tolist(), map(self.mean_score, line.records), strict=True))

    def by_preset(self, records: np.ndarray) -> dict[str, MeanScore]:
        """Return the mean score at each preset, from (preset, episode) records."""
        return dict(zip(self.presets, map(self.mean_score, records), strict=True))

    def lengths(self, records: np.ndarray) -> np.ndarray:
        """Return the length of each episode: in seconds if the game is timed, else in steps."""
        return np.asarray(records["seconds" if self.is_timed else "steps"], float)

    def on_normal(self, line: Line) -> np.ndarray:
        """Return, from a one-parameter sweep, the episodes played at that parameter's Normal value."""
        return np.asarray(line.records[line.at(self.axis.normal)])

    def leads(self, line: Line) -> tuple[np.ndarray, np.ndarray]:
        """Return mean score minus random play's at each parameter value, and its upper confidence bound."""
        with intervals.quiet_about_nan():
            random_means = np.nanmean(self.random_line.records["score"], axis=1)
            baseline = np.interp(line.values, self.random_line.values, random_means)
            means, _, highs = intervals.mean_interval(line.records["score"])
        return means - baseline, np.fmax(means, highs) - baseline

    def loses_lead(self, line: Line) -> np.ndarray:
        """Return a mask of the parameter values at which `line` scores hardly better than random play.

        That means that its lead over random play is clearly under 20% of its lead on Normal.
        """
        leads, highest = self.leads(line)
        usual = leads[line.at(self.axis.normal)]
        return np.asarray((highest < _LOST_LEAD * usual) & (usual > 0))
