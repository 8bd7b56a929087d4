"""The facts that describe a game, and the format of an episode's record. Every layer uses them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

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
    """A game's score: its unit, its bounds, and which direction is better."""

    unit: str
    low: float = -math.inf
    high: float = math.inf
    limit: str = ""  # the name of a parameter that bounds the score on both sides
    # If the score only rises, a capped episode's is a lower bound. None: only playing can tell.
    only_rises: bool | None = False
    lower_is_better: bool = False  # as with golf strokes, or a lap's time
    key: str = ""  # return, steps, wins or info.KEY, where the user can choose; otherwise it is info.score
    solved: float | None = None  # the mean that the game's makers publish as a well-trained agent's

    @property
    def sign(self) -> int:
        """The factor, 1 or -1, that turns a score into one where higher is better."""
        return -1 if self.lower_is_better else 1


@dataclass(frozen=True)
class Endings:
    """The ways in which a game's episodes end, and which of them are wins."""

    causes: tuple[str, ...] = ("ended",)
    wins: tuple[str, ...] = ()  # the causes that count as a win
    score: float | None = None  # reaching this score also counts as a win
    setbacks: str = ""  # a metric that counts failures, where a game goes on after one
    place: tuple[str, ...] = ()  # two metrics that say where the last failure was: across, then down

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each way that an episode can end, indexed by the `cause` code in its record."""
        return ("capped", *self.causes, *FAILURES)

    @property
    def are_named(self) -> bool:
        """Whether the game says why an episode ended, and not only that it did."""
        return self.causes != Endings.causes

    def won(self, causes: np.ndarray) -> np.ndarray:
        """Return a boolean array that says which of these episode-ending codes are wins."""
        return np.isin(causes, list(map(self.names.index, self.wins)))


@dataclass(frozen=True)
class Seating:
    """How many players a game has, whether their roles differ, and whether the agent can play any of them."""

    count: int = 1  # with more than one, results are the agent's
    is_chosen: bool = False  # the agent can take any seat, and the rules are not compiled
    are_alike: bool = True  # all seats have the same spaces, so one network can play any
    matchup: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # two sides' classes, by parameter


@dataclass(frozen=True)
class Actions:
    """What a player can do in a game."""

    names: tuple[str, ...] = ()  # the first action does nothing, if any does
    controls: str = "steer"  # one of CONTROLS
    is_masked: bool = False  # some actions may be illegal
    options: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # named groups of actions
    # For each action, the indices of the observed numbers that say what it would lead to, if there are any.
    features: tuple[tuple[int, ...], ...] = ()
    are_advised: bool = False  # whether the last of those is 1 for the action that a search finds best
    futile: tuple[int, ...] = ()  # for each action, the observed number that is 1 while it is of no use
    need_timing: bool = False  # whether training should press late at times, or it may learn one path
    are_awaited: bool = False  # whether the game waits for each one, so that reflexes do not count
    # Whether all but the first say what to buy next, and the observation begins with a count for each.
    are_purchases: bool = False
    upgrades: Mapping[str, str] = field(default_factory=dict)  # options, each with the one that it improves
    lead_far: bool = False  # whether they move a player through a level, which training may then explore
    are_recorded: bool = False  # whether the seed `seeds.RECORDED` gives a game that the designer played


@dataclass(frozen=True, kw_only=True, eq=False)
class GameInfo:
    """The facts about a game of any kind, which analysis and reports can use without playing it."""

    name: str
    title: str
    summary: str = ""
    version: int = 1  # raised whenever the same inputs would play out differently
    first_inputs: int = 0  # the observed numbers that stored agents may read alone, if more were added since
    is_guessed: bool = False  # whether its controls and observation are, so that an agent must prove them
    starts_afresh: bool = False  # whether nothing of one episode can reach the next, so no test is needed
    params: tuple[Param, ...]
    presets: Mapping[str, Values]  # easiest first
    score: Score
    max_steps: int
    step_seconds: float = math.nan  # at the game's true speed, if known and constant
    actions: Actions = Actions()
    endings: Endings = Endings()
    seating: Seating = Seating()
    is_turn_based: bool = False  # so its players are limited in thought, not in reflexes
    usual_moves: float = 0.0  # by all players in an episode of random play, if known
    metrics: Mapping[str, str] = field(default_factory=dict)  # name to description
    terms: tuple[str, ...] = ("reward", "score", "alive")  # the terms that a reward recipe can weigh

    @property
    def folder(self) -> Path:
        """The folder that holds the game's reward definitions, training settings and pretrained agents."""
        return DEFAULTS

    @property
    def players(self) -> int:
        """The number of players."""
        return self.seating.count

    @property
    def is_timed(self) -> bool:
        """Whether it is known how long a step lasts."""
        return not math.isnan(self.step_seconds)

    def info_key(self, metric: str) -> str:
        """Return the dotted key under which an episode's last `info` holds a metric."""
        return metric.removeprefix("info.")

    def require_timed(self) -> None:
        """Raise InputError unless a step's duration is known, which simulating a reaction time needs."""
        if not self.is_timed:
            raise InputError(
                f"A player's limits are in milliseconds, and {self.name} does not say how long a step lasts. "
                'Give it `step_seconds` in a game spec, or `metadata = {"render_fps": 60}` in its class.'
            )

    @property
    def listed_params(self) -> tuple[Param, ...]:
        """The parameters that are shown to the user. Commands pick from these by default."""
        return tuple(param for param in self.params if param.is_listed)

    def param(self, name: str, others: Iterable[Param] = ()) -> Param:
        """Return the parameter called `name`, in any letter case, among the game's and `others`."""
        named = [param for param in self.params if param.name.casefold() == name.strip().casefold()]
        by_name = {param.name: param for param in (*self.listed_params, *named, *others)}
        return by_name[pick(f"{self.name} parameter", name, by_name)]

    @property
    def normal(self) -> dict[str, Any]:
        """Each parameter's value on Normal, the game's default difficulty."""
        return {param.name: param.default for param in self.params}

    def complete(self, changes: Values) -> dict[str, Any]:
        """Return all parameter values: Normal's, overridden by `changes`. Raises InputError if unplayable."""
        if reason := self.conflict_at(changes):
            raise InputError(reason)
        return self.normal | dict(changes)

    def conflict_at(self, changes: Values) -> str | None:
        """Return why the game cannot be played with these changes to Normal, or None if it can."""
        return None

    def checked(self, values: Mapping[str, object]) -> dict[str, Value]:
        """Return `values` under the parameters' exact names, converted and checked against their bounds."""
        pairs = [(self.param(name), value) for name, value in values.items()]
        return {param.name: parse_value(param, value, self.presets) for param, value in pairs}

    def oriented(self, records: np.ndarray) -> np.ndarray:
        """Return the records with their scores negated if lower is better. Doing so twice undoes it."""
        if self.score.lower_is_better:
            records = records.copy()
            records["score"] = 0.0 - records["score"]
        return records

    def with_win_score(self, score: float | None) -> Self:
        """Return a copy of this game in which reaching `score` counts as a win; with None, no score does."""
        return replace(self, endings=replace(self.endings, score=score))

    @property
    def episode_dtype(self) -> np.dtype:
        """The NumPy dtype of an episode's record: score, steps, seconds, cause and the metrics."""
        return np.dtype(_EPISODE_FIELDS + [(name, "f8") for name in self.metrics])
