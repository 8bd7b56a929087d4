"""Reading a file of balance checks, and validating it against its game."""

import math
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from balance import files
from balance.analysis import metrics
from balance.analysis.metrics import Metric
from balance.errors import InputError, pick
from balance.params import Values, show_all
from balance.planning.plan import Scenario
from balance.planning.request import PlayOptions
from balance.players import limits
from balance.players.player import Player

_FORMAT_VERSION = 1
_MAX_CHECKS = 200
_CONDITIONS = ("between", "at_least", "at_most", "harder_than", "easier_than")

Amount = str | float
Place = Annotated[str | dict[str, Any], BeforeValidator(files.dotted)]  # a preset, or values


class CheckEntry(files.Spec):
    """One [[checks]] table of a TOML file: a claim such as "on Hard, the score is at most 10"."""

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
    """The contents of the TOML file that `balance check` reads: options of play, and claims to test."""

    format_version: int = _FORMAT_VERSION
    episodes: int = Field(3200, ge=10, le=100_000)  # at the most
    win_score: float | None = None
    checks: list[CheckEntry] = Field(min_length=1, max_length=_MAX_CHECKS)


class Assertion(NamedTuple):
    """A claim that a metric, at the parameter values `cell`, lies from `low` to `high`.

    If `other` holds a second set of values, the claim is about the metric at `cell` minus that at `other`.
    """

    name: str  # empty if the file gives none
    player: Player
    metric: Metric
    cell: Values
    low: float
    high: float
    other: Values | None = None
    places: tuple[str, ...] = ()  # the labels of `cell` and of `other`


def read(path: Path) -> CheckFile:
    """Read a file of checks. Raises InputError for whatever is wrong with it."""
    if path.suffix.lower() != ".toml":
        raise InputError(f"'{path}' is not a .toml file of checks. sweeps/ has examples.")
    return files.read_spec(CheckFile, path, _FORMAT_VERSION)


def build(entry: CheckEntry, spec: CheckFile, scenario: Scenario, source: str) -> Assertion:
    """Convert one [[checks]] table to an `Assertion` about the player whose name or file is `source`.

    Raises InputError if the claim cannot be tested, such as one that compares a preset with itself.
    """
    player = next(player for player in scenario.players if player.source == source)
    win_score = spec.win_score if entry.win_score is None else entry.win_score
    metric = metrics.find(scenario.game, entry.metric, scenario.score, win_score)
    cell, place = _place(scenario, entry.at)
    keys = [key for key in _CONDITIONS if getattr(entry, key) is not None]
    if len(keys) != 1 and keys != ["at_least", "at_most"]:
        raise InputError("Give it one of between, at_least, at_most, harder_than and easier_than.")
    is_shared = entry.player is None and len(spec.players) > 1
    name = entry.name and (f"{entry.name} ({player.name})" if is_shared else entry.name)
    if keys[0] in ("harder_than", "easier_than"):
        other, other_place = _place(scenario, getattr(entry, keys[0]))
        if metric.name not in ("score", "win_rate"):  # a long game may be an easy one, or a hard one
            raise InputError(f"{keys[0]} compares score or win_rate. For {metric.name}, give bounds.")
        if scenario.game.normal | dict(other) == scenario.game.normal | dict(cell):
            raise InputError(f"It compares {place} with itself. Set `at` to something else.")
        low, high = (-math.inf, 0.0) if keys[0] == "harder_than" else (0.0, math.inf)
        return Assertion(name, player, metric, cell, low, high, other, (place, other_place))
    least, most = entry.between or (entry.at_least, entry.at_most)
    low = -math.inf if least is None else metric.amount(least)
    high = math.inf if most is None else metric.amount(most)
    if low >= high:
        raise InputError(f"No {metric.label} is between {least} and {most}. Put the lower first.")
    if metric.kind == "share" and (low == 1 or high == 0):
        raise InputError(
            "No number of episodes can show that a share is exactly 0% or 100%. Write 1% or 99%."
        )
    return Assertion(name, player, metric, cell, low, high, places=(place,))


def _place(scenario: Scenario, place: str | dict[str, Any]) -> tuple[Values, str]:
    """Return the parameter values for `place` (a preset such as "hard", or a dict), and a label."""
    if isinstance(place, dict):
        values = limits.checked(scenario.game, place)
        return scenario.cell(values), show_all(values) or "Normal"
    presets = {"normal": {}, **scenario.game.presets}
    name = pick("preset", place, presets, ", or give values, as in { gap = 120 }")
    # "normal" means the game with the file's [set] values, not the preset of that name.
    return scenario.cell({} if name == "normal" else presets[name]), name.capitalize()
