"""What every layer agrees on: how a game describes itself and what an episode leaves behind."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from balance.errors import InputError, pick
from balance.params import Param, Value, Values, parse_value

DEFAULTS = Path(__file__).with_name("defaults")  # recipes and settings for a game that has none
CAPPED = 0  # the cause of an episode that was stopped; a game numbers its own causes from 1

FAILURES = ("error", "hung", "not_finite", "skipped")  # causes of an episode that has no score

# tap: a press acts for one step. hold: it acts while down. In both, the first action is to press nothing.
# steer: an action stands until the next.
CONTROLS = ("tap", "hold", "steer")

# Names of dimensions, variables, coordinates and summary columns, which no parameter may take.
RESERVED = (
    *("agent", "player", "sample", "episode", "seed", "score", "steps", "seconds", "cause", "capped"),
    *("failed", "error", "algorithm", "training_seed", "agent_actions", "agent_source", "agent_origin"),
    *("agent_digest", "player_source", "player_limits", "player_calibration", "won", "level_group"),
    *("level_patterns", "mean", "low", "high", "median", "best", "capped_share", "failed_share"),
    *("mean_steps", "episodes", "old", "new", "change", "changed", "effect_size", "detectable", "at_cap"),
)

_EPISODE_FIELDS = [("score", "f8"), ("steps", "i8"), ("seconds", "f8"), ("cause", "i1")]


@dataclass(frozen=True)
class Score:
    """What is known of a game's score."""

    unit: str
    low: float = -math.inf
    high: float = math.inf
    limit: str = ""  # a parameter that bounds it on both sides
    # If so, a capped episode would have scored at least what it did. None: only playing can tell.
    only_rises: bool | None = False
    lower_is_better: bool = False  # as of strokes, or a lap's time

    @property
    def sign(self) -> int:
        """What a score is multiplied by, for more to be better."""
        return -1 if self.lower_is_better else 1


@dataclass(frozen=True, kw_only=True, eq=False)
class GameInfo:
    """The facts about a game of any kind, which analysis and reports can use without playing it."""

    name: str
    title: str
    summary: str = ""
    version: int = 1  # raised whenever the same inputs would play out differently
    params: tuple[Param, ...]
    unlisted: frozenset[str] = frozenset()  # parameters that can be set by name, but are never offered
    presets: Mapping[str, Values]  # easiest first
    score: Score
    score_key: str = ""  # return, steps or info.KEY, where the user can choose; otherwise it is info.score
    max_steps: int
    step_seconds: float = math.nan  # at the game's true speed, if known and constant
    observation_help: tuple[str, ...] = ()  # lines on what a bot's author most needs of it
    actions: tuple[str, ...] = ()  # their names; the first does nothing, if any does
    causes: tuple[str, ...] = ("ended",)  # of an episode's end
    wins: tuple[str, ...] = ()  # the causes that count as a win
    win_score: float | None = None  # and so does reaching this score
    solved_score: float | None = None  # the mean that its makers publish as a well-trained agent's
    setbacks: str = ""  # a metric that counts failures, where a game goes on after one
    place: tuple[str, ...] = ()  # two metrics that say where the last failure was: across, then down
    controls: str = "steer"
    players: int = 1  # with more, results are the agent's
    has_seats: bool = False  # its env is a `SeatedEnv`, and the agent can sit anywhere
    is_masked: bool = False  # some actions may be illegal
    is_turn_based: bool = False  # so its players are limited in thought, not in reflexes
    usual_moves: float = 0.0  # by all players in an episode of random play, if known
    matchup: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # two sides' classes, by parameter
    options: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # each one's actions, from 0
    metrics: Mapping[str, str] = field(default_factory=dict)  # name to description
    terms: tuple[str, ...] = ("reward", "score", "alive")  # of reward
    starts_slowly: bool = False  # at values that it has not just played, so a cell's episodes go together

    # How a limited player may shift what the agent sees, to keep clear of a hazard: a row for each number of
    # the observation, holding its change for each of those numbers and then for 1. See `training/aim.py`.
    aim: tuple[tuple[float, ...], ...] = ()

    # Why values that are each in bounds do not fit together, if they do not.
    conflict: Callable[[Mapping[str, Any]], str | None] | None = None

    @property
    def folder(self) -> Path:
        """Where the game's recipes, training settings and shipped agents are."""
        return DEFAULTS

    @property
    def is_timed(self) -> bool:
        """Whether it is known how long a step lasts."""
        return not math.isnan(self.step_seconds)

    @property
    def names_causes(self) -> bool:
        """Whether the game says why an episode ended, and not only that it did."""
        return self.causes != GameInfo.causes

    def require_timed(self) -> None:
        """Raise InputError unless the game can be played under a player's limits."""
        if not self.is_timed:
            raise InputError(
                f"A player's limits are in milliseconds, and {self.name} does not say how long a step lasts. "
                'Give it `step_seconds` in a game spec, or `metadata = {"render_fps": 60}` in its class.'
            )

    @property
    def listed_params(self) -> tuple[Param, ...]:
        """The parameters to offer, and to choose from when the user names none."""
        return tuple(param for param in self.params if param.name not in self.unlisted)

    def param(self, name: str, others: Iterable[Param] = ()) -> Param:
        """The parameter of that name, in any letter case, among the game's and `others`."""
        named = [param for param in self.params if param.name.casefold() == name.strip().casefold()]
        by_name = {param.name: param for param in (*self.listed_params, *named, *others)}
        return by_name[pick(f"{self.name} parameter", name, by_name)]

    @property
    def normal(self) -> dict[str, Any]:
        """Each parameter's value on Normal."""
        return {param.name: param.default for param in self.params}

    def complete(self, changes: Values) -> dict[str, Any]:
        """Every parameter's value: Normal, but for `changes`. Raises InputError if they conflict."""
        if reason := self.conflict_at(changes):
            raise InputError(reason)
        return self.normal | dict(changes)

    def conflict_at(self, changes: Values) -> str | None:
        """Why the game cannot be played with these changes to Normal, if it cannot."""
        return self.conflict(self.normal | dict(changes)) if self.conflict else None

    def checked(self, values: Mapping[str, object]) -> dict[str, Value]:
        """`values` under the parameters' own names, typed and within bounds."""
        pairs = [(self.param(name), value) for name, value in values.items()]
        return {param.name: parse_value(param, value, self.presets) for param, value in pairs}

    def oriented(self, records: np.ndarray) -> np.ndarray:
        """The records with scores of which more is better. Applied twice, it gives them back."""
        if self.score.lower_is_better:
            records = records.copy()
            records["score"] = 0.0 - records["score"]
        return records

    def won(self, causes: np.ndarray) -> np.ndarray:
        """Which of these cause numbers are wins."""
        return np.isin(causes, list(map(self.cause_names.index, self.wins)))

    @property
    def cause_names(self) -> tuple[str, ...]:
        """The name of each cause number."""
        return ("capped", *self.causes, *FAILURES)

    @property
    def episode_dtype(self) -> np.dtype:
        """The type of an episode's record."""
        return np.dtype(_EPISODE_FIELDS + [(name, "f8") for name in self.metrics])
