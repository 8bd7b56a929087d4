"""What every layer agrees on: how a game describes itself and what an episode leaves behind."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from balance.errors import pick
from balance.params import Param, Value, Values, parse_value

CAPPED = 0  # the cause of an episode that was stopped; a game numbers its own causes from 1

FAILURES = ("error", "hung", "not_finite", "skipped")  # causes of an episode that has no score

# tap: a press acts for one step. hold: it acts while down. In both, the first action is to press nothing.
# steer: an action stands until the next.
CONTROLS = ("tap", "hold", "steer")

# Names of dimensions, variables, coordinates and summary columns, which no parameter may take.
RESERVED = (
    *(
        "agent",
        "player",
        "sample",
        "episode",
        "seed",
        "score",
        "steps",
        "seconds",
        "cause",
        "capped",
        "failed",
        "error",
    ),
    *("algorithm", "training_seed", "agent_actions", "agent_source", "agent_origin", "agent_digest"),
    *("player_source", "player_limits", "player_calibration", "won", "level_group", "level_patterns"),
    *("mean", "low", "high", "median", "best", "capped_share", "failed_share", "mean_steps", "episodes"),
    *("old", "new", "change", "changed", "effect_size", "detectable", "at_cap"),
)

EPISODE_FIELDS = [("score", "f8"), ("steps", "i8"), ("seconds", "f8"), ("cause", "i1")]


@dataclass(frozen=True)
class Score:
    unit: str
    low: float = -math.inf
    high: float = math.inf
    limit: str = ""  # a parameter that bounds it on both sides
    only_rises: bool = False  # then a capped episode would have scored at least what it did


@dataclass(frozen=True, kw_only=True, eq=False)
class GameInfo:
    """What sweeps and reports know of a game, whether built in or the user's."""

    name: str
    title: str
    summary: str = ""
    version: int = 1  # raised whenever the same inputs would play out differently
    params: tuple[Param, ...]
    presets: Mapping[str, Values]  # easiest first
    score: Score
    max_steps: int
    causes: tuple[str, ...]
    wins: tuple[str, ...] = ()  # the causes that count as a win
    win_score: float | None = None  # and so does reaching this score
    setbacks: str = ""  # a metric that counts failures, where a game goes on after one
    place: tuple[str, ...] = ()  # two metrics that say where the last failure was: across, then down
    controls: str = "steer"
    players: int = 1  # with two, results are the first one's
    metrics: Mapping[str, str] = field(default_factory=dict)  # name to description
    terms: tuple[str, ...]  # of reward
    starts_slowly: bool = False  # at values that it has not just played, so a cell's episodes go together

    def param(self, name: str) -> Param:
        by_name = {param.name: param for param in self.params}
        return by_name[pick(f"{self.name} parameter", name, by_name)]

    @property
    def normal(self) -> dict[str, Any]:
        return {param.name: param.default for param in self.params}

    def complete(self, changes: Values) -> dict[str, Any]:
        """Every parameter's value: Normal, but for `changes`."""
        return self.normal | dict(changes)

    def checked(self, given: Mapping[str, object]) -> dict[str, Value]:
        """`given` under the parameters' own names, typed and within bounds."""
        pairs = [(self.param(name), value) for name, value in given.items()]
        return {param.name: parse_value(param, value, self.presets) for param, value in pairs}

    @property
    def flags(self) -> list[str]:
        """What names this game on the command line."""
        return ["--game", self.name]

    def won(self, causes: np.ndarray) -> np.ndarray:
        return np.isin(causes, list(map(self.cause_names.index, self.wins)))

    @property
    def cause_names(self) -> tuple[str, ...]:
        return ("capped", *self.causes, *FAILURES)

    @property
    def episode_dtype(self) -> np.dtype:
        return np.dtype(EPISODE_FIELDS + [(name, "f8") for name in self.metrics])
