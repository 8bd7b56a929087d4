"""A file of balance checks, read and checked against its game."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from balance import files
from balance.analysis import metrics
from balance.analysis.metrics import Metric
from balance.errors import InputError, pick
from balance.params import Values, show_all
from balance.planning.plan import Scenario
from balance.planning.request import PlayOptions
from balance.players import limits

FORMAT_VERSION = 1
MAX_CHECKS = 200

Amount = str | float
Place = Annotated[str | dict[str, Any], BeforeValidator(files.dotted)]  # a preset, or values


class CheckEntry(files.Spec):
    name: str = ""
    player: str | None = None
    at: Place = "normal"
    metric: str = "score"
    win_score: float | None = None
    between: tuple[Amount, Amount] | None = None
    at_least: Amount | None = None
    at_most: Amount | None = None
    harder_than: Place | None = None
    easier_than: Place | None = None


class CheckFile(PlayOptions):
    format_version: int = FORMAT_VERSION
    episodes: int = Field(3200, ge=10, le=100_000)  # at the most
    win_score: float | None = None
    checks: list[CheckEntry] = Field(min_length=1, max_length=MAX_CHECKS)


@dataclass(frozen=True)
class Assertion:
    """The metric at `cell`, less that at `other` if there is one, is from `low` to `high`."""

    name: str
    player: str  # its source
    metric: Metric
    cell: Values
    low: float
    high: float
    other: Values | None = None


def read(path: Path) -> CheckFile:
    if path.suffix.lower() != ".toml":
        raise InputError(f"'{path}' is not a .toml file of checks. sweeps/ has examples.")
    spec = files.read_spec(CheckFile, path, FORMAT_VERSION)
    if len(spec.agents) > 1:
        raise InputError(f"{path} lists several agents. Checks are made with one.")
    return spec


def players_of(entry: CheckEntry, spec: CheckFile, path: Path) -> list[str]:
    """An entry that names no player holds for each of the file's."""
    return [files.beside(path, name) for name in ([entry.player] if entry.player else spec.players)]


def made(entry: CheckEntry, spec: CheckFile, scenario: Scenario, source: str, player: str) -> Assertion:
    win_score = spec.win_score if entry.win_score is None else entry.win_score
    metric = metrics.find(scenario.game, entry.metric, scenario.score, win_score)
    cell, where = _place(scenario, entry.at)
    given = [
        key
        for key in ("between", "at_least", "at_most", "harder_than", "easier_than")
        if getattr(entry, key) is not None
    ]
    if len(given) != 1 and given != ["at_least", "at_most"]:
        raise InputError("Give it one of between, at_least, at_most, harder_than and easier_than.")
    is_shared = entry.player is None and len(spec.players) > 1
    name = entry.name and (f"{entry.name} ({player})" if is_shared else entry.name)
    if given[0].endswith("_than"):
        other, there = _place(scenario, getattr(entry, given[0]))
        if metric.name not in ("score", "win_rate"):  # a long game may be an easy one, or a hard one
            raise InputError(f"{given[0]} compares score or win_rate. For {metric.name}, give bounds.")
        if scenario.game.normal | dict(other) == scenario.game.normal | dict(cell):
            raise InputError(f"It compares {where} with itself. Set `at` to something else.")
        low, high = (-math.inf, 0.0) if given[0] == "harder_than" else (0.0, math.inf)
        name = name or f"{where} is {given[0].replace('_', ' ')} {there} for {player}"
        return Assertion(name, source, metric, cell, low, high, other)
    least, most = entry.between or (entry.at_least, entry.at_most)
    low, high = (
        -math.inf if least is None else metric.amount(least),
        math.inf if most is None else metric.amount(most),
    )
    if low >= high:
        raise InputError(f"No {metric.label} is between {least} and {most}. Put the lower first.")
    if metric.kind == "share" and (low == 1 or high == 0):
        raise InputError(
            "No number of episodes can show that a share is exactly 0% or 100%. Write 1% or 99%."
        )
    wanted = (
        f"at most {metric.show(high)}"
        if least is None
        else f"at least {metric.show(low)}"
        if most is None
        else f"{metric.show(low, False)} to {metric.show(high)}"
    )
    return Assertion(
        name or f"{player} has a {metric.label} of {wanted} on {where}", source, metric, cell, low, high
    )


def _place(scenario: Scenario, given: str | dict[str, Any]) -> tuple[Values, str]:
    if isinstance(given, dict):
        values = limits.checked(scenario.game, given)
        return scenario.cell(values), show_all(values) or "Normal"
    presets = {"normal": {}, **scenario.game.presets}
    name = pick("preset", given, presets, ", or give values, as in { gap = 120 }")
    # What the file sets is its Normal.
    return scenario.cell({} if name == "normal" else presets[name]), name.capitalize()
