"""What a `tune` study found. Its page and the answer of `balance.tune` are both drawn from these records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

import numpy as np
import pandas as pd

from balance.analysis import intervals
from balance.analysis.metrics import Metric
from balance.caveats import Caveat
from balance.params import Values
from balance.schema import GameInfo

Verdict = Literal["better", "cheaper", "no_better", "not_significant", "default_failed", "finalists_failed"]


class History(NamedTuple):
    """All the trials of a study, and how much each parameter mattered."""

    trials: pd.DataFrame  # `trial`, `state`, `value`, the user attributes, and `params`
    importances: Mapping[str, float]
    logarithmic: Sequence[str]  # the parameters that were sampled on a logarithmic scale


@dataclass(frozen=True)
class Study:
    """The results common to tuning an agent's training and tuning a game's parameters."""

    game: GameInfo
    path: Path  # of Optuna's database
    report: Path  # where the page belongs
    history: History
    profiles: pd.DataFrame  # scores before and after tuning, from `profile_table`


class FinalRow(TypedDict):
    """How the default training settings, or those of a top trial, scored when retrained on new seeds."""

    name: str
    in_study: float | None
    mean: float
    low: float
    high: float
    scores: list[float]
    seconds: float
    errors: list[str]
    params: dict[str, Any]


@dataclass(frozen=True)
class TrainingStudy(Study):
    """What a study of an agent's training found."""

    algorithm: str
    objective: str
    default_command: str
    tuned_command: str
    counts: dict[str, int]  # of trials, by state
    steps_saved: float  # by pruning, as a share
    finals: list[FinalRow]  # the default first
    best: FinalRow  # the winner's, or else the best trial's
    verdict: Verdict
    winner: int | None  # the trial's number; without a winner, the two paths are None too
    settings: Path | None
    agent: Path | None


class Measurement(TypedDict):
    """One target, such as a novice's score of 5, and what was measured at one set of parameter values."""

    player: str
    metric: str
    target: float
    value: float
    low: float
    high: float
    miss: float  # as a share of the target


class Design(TypedDict):
    """One set of game parameter values, and how near it came to each target on fresh seeds."""

    values: Values
    measured: list[Measurement]
    episodes: int
    worst_miss: float
    meets: bool
    spec: NotRequired[Path]  # a sweep spec, written if the design meets the targets


@dataclass(frozen=True)
class DesignStudy(Study):
    """The result of tuning a game's parameters to meet targets, such as a novice's score of 5."""

    metrics: list[Metric]  # one for each target
    tolerance: float
    designs: list[Design]  # those that meet the targets, or else the nearest
    doubts: list[Caveat]  # if there are any, no design counts as meeting the targets
    command: str  # a sweep at the first design, on which the cure for a doubt is based
    caveats: list[Caveat]


def profile_table(game: GameInfo, cells: Sequence[Values], lines: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Return a table of mean score and confidence interval against one parameter, for plotting.

    `lines` maps each curve's name to its scores, with a row of episodes for each parameter value in `cells`.
    """
    bounds = game.score.low, game.score.high
    rows = [
        (series, name, value, *estimate)
        for series, scores in lines.items()
        for cell, *estimate in zip(cells, *intervals.of_scores(scores, bounds), strict=True)
        for name, value in cell.items()
    ]
    return pd.DataFrame(rows, columns=["series", "parameter", "x", "mean", "low", "high"])
