"""Checking levels against the game before any long work, for both `calibrate` and `predict`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balance.agents.agent import baseline
from balance.caveats import Caveat
from balance.errors import InputError, shorten
from balance.evaluation.setup import Setup
from balance.game.protocol import UserCode
from balance.params import Value, fingerprinted
from balance.planning import probes
from balance.planning.plan import Scenario
from balance.schema import RESERVED
from balance.sheets.pass_rates import Level, LevelReader
from balance.sheets.settings import OWN_COLUMNS


def sheet_parameters(scenario: Scenario) -> dict[str, Any]:
    """Return the game parameters that a playtest table may have columns for, each with its default value."""
    params = [each for each in scenario.game.params if each.name.casefold() not in (*RESERVED, *OWN_COLUMNS)]
    return {param.name: scenario.fixed.get(param.name, param.default) for param in params}


def reader(scenario: Scenario) -> LevelReader:
    """Return a reader of levels from CSV or Excel tables, set up with this game's parameters and presets."""
    game = scenario.game
    return LevelReader([game.name, game.title], sheet_parameters(scenario), game.presets)


def caveats_naming(levels: Sequence[Level], **masks: np.ndarray) -> list[Caveat]:
    """Return a warning for each boolean mask that selects any of `levels`, listing the selected names.

    Each keyword is the kind of warning, as in `levels_unsolvable=mask`.
    """
    names = np.array([level.name for level in levels])
    return [Caveat(kind, levels=names[mask].tolist()) for kind, mask in masks.items() if mask.any()]


def checked(scenario: Scenario, levels: Sequence[Level]) -> list[Level]:
    """Return the levels with their parameter values validated and converted to the right types.

    A parameter that every level leaves at its default is dropped.
    """
    game, typed = scenario.game, []
    for level in levels:
        try:
            values = game.checked({name: value for name, value in level.values.items() if value is not None})
            scenario.cell(values)
        except InputError as error:
            raise InputError(f"The level '{shorten(level.name)}': {error}") from None
        typed.append(values)
    held = scenario.fixed
    if both := {name for values in typed for name, value in values.items() if held.get(name, value) != value}:
        raise InputError(f"{min(both)} is set, and the levels have other values of it. Leave out --set.")
    names = {name for values in typed for name, value in values.items() if value != game.param(name).default}
    kept = [{name: value for name, value in values.items() if name in names} for values in typed]
    return [replace(level, values=values) for level, values in zip(levels, kept, strict=True)]


def identity(scenario: Scenario, level: Level) -> str:
    """Return a text that is the same for two levels only if they have the same values."""
    values = {**scenario.fixed, **level.values}
    changed = {name: value for name, value in values.items() if value != scenario.game.param(name).default}
    return repr(sorted(fingerprinted(changed).items()))


def axes(levels: Sequence[Level]) -> dict[str, list[Value]]:
    """Return the distinct values that each game parameter takes across the levels, with numbers sorted."""
    found: dict[str, dict[Value, None]] = {}
    for level in levels:
        for name, value in level.values.items():
            found.setdefault(name, {})[value] = None
    return {
        name: list(values) if any(isinstance(value, str) for value in values) else sorted(values)
        for name, values in found.items()
    }


def require_playable(scenario: Scenario, levels: Sequence[Level]) -> None:
    """Raise InputError for the first level at which the user's game cannot take a step."""
    if isinstance(scenario.game, UserCode):
        setup = Setup(scenario.game.settled(scenario.fixed), baseline("random"), 1)
        tried = probes.play(setup, [probes.Probe(scenario.cell(level.values)) for level in levels])
        for level, probed in zip(levels, tried, strict=True):
            if probed.error:
                raise InputError(
                    f"{setup.game.name} cannot play the level '{shorten(level.name)}': {probed.error}. "
                    "Correct or remove it."
                )
