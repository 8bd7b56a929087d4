"""Targets, which are the values that a designer wants a metric to have, and what it means to meet one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from balance.analysis import metrics
from balance.analysis.metrics import Metric
from balance.errors import InputError
from balance.schema import GameInfo

TOLERANCE = 0.1  # the share of a target by which it may be missed and still be met
_MAX_TARGETS = 20
_DIFFICULTY_NAMES = {2: ("Easy", "Hard"), 3: ("Easy", "Normal", "Hard")}


class Target(NamedTuple):
    """The value that a metric should have."""

    name: str  # of the preset or, in `tune`, the source of the player
    metric: Metric
    value: float

    def margin(self, tolerance: float = TOLERANCE) -> float:
        """Return how far the metric may miss the target: the fraction `tolerance` of the target's value."""
        return tolerance * abs(self.value)

    def is_met(self, estimate: tuple[float, float, float], tolerance: float = TOLERANCE) -> bool:
        """Return whether an estimate is within tolerance, or its interval holds the target."""
        value, low, high = estimate
        return abs(value - self.value) <= self.margin(tolerance) or low <= self.value <= high


def as_texts(given: Any) -> list[str]:
    """Return targets as a list such as ["score=20"], from a string, a list, or a dict of metric to values."""
    if isinstance(given, Mapping):
        return [f"{metric}={value}" for metric, values in given.items() for value in np.ravel(values)]
    return list(map(str, given if isinstance(given, list | tuple) else [given]))


def for_presets(game: GameInfo, texts: list[str], score: str, win_score: float | None) -> list[Target]:
    """Parse a review's targets, one for each preset. A single target with no name is for Normal."""
    targets = parse(game, texts, score, win_score) if texts else []
    usual = {name.casefold(): name for name in (*_DIFFICULTY_NAMES[3], *map(str.capitalize, game.presets))}
    names = [usual.get(target.name.casefold(), target.name) for target in targets]
    names = [name or "Normal" for name in names] if names.count("") == 1 else names
    if "" in names:
        raise InputError("Say which preset each target is for, as in --target Easy:score=90.")
    if twice := [name for name in names if list(map(str.casefold, names)).count(name.casefold()) > 1]:
        raise InputError(f"{twice[0]} has two targets. Give it one; `balance tune` can meet several at once.")
    return [target._replace(name=name) for target, name in zip(targets, names, strict=True)]


def parse(game: GameInfo, texts: Any, score: str, win_score: float | None) -> list[Target]:
    """Read [NAME:]METRIC=VALUE texts, or a dict of each metric's values. Raises InputError."""
    targets = []
    for text in as_texts(texts):
        name, measure, value = metrics.parse_target(text, "score=20")
        metric = metrics.find(game, measure, score, win_score)
        targets.append(Target(name, metric, metric.amount(value)))
        if metric.kind == "share" and targets[-1].value in (0, 1):
            raise InputError(f"No number of episodes can show that {text} holds exactly. Aim for 1% or 99%.")
    if not 1 <= len(targets) <= _MAX_TARGETS:
        raise InputError(f"Give from 1 to {_MAX_TARGETS} targets, such as --target score=20.")
    # Only scores and win rates are named Easy to Hard, since for other metrics either way may be easier.
    is_ladder = all(not target.name and target.metric == metric for target in targets)
    if is_ladder and metric.name in ("score", "median", "win_rate") and len(targets) in _DIFFICULTY_NAMES:
        is_more_easier = metric.name == "win_rate" or not game.score.lower_is_better
        values = sorted((target.value for target in targets), reverse=is_more_easier)
        return [Target(name, metric, values[at]) for at, name in enumerate(_DIFFICULTY_NAMES[len(values)])]
    return targets
