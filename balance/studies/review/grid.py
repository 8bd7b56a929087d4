"""Which values a review plays, worked out from the game's presets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from balance.analysis.review import PRESETS
from balance.analysis.what_if import MAX_SLIDERS, Slider
from balance.errors import InputError
from balance.params import Param, Value, Values, parse_range
from balance.planning.plan import Scenario

_BEYOND = 1.5  # the range runs this many times past the outer presets
_APART = 0.07  # of a value; nearer values are left out
_ONE_SIDED = "The range of {} must reach to both sides of its Normal value, {:g}."


@dataclass(frozen=True)
class Grid:
    """The one parameter that a review varies, and the values and presets at which it is played."""

    param: Param
    normal: float
    values: list[Value]
    presets: dict[str, Values]  # by label
    easy: float | None  # a value on the easy side, if the presets say which that is


def choose_grid(scenario: Scenario, params: Mapping[str, Any], count: int) -> Grid | None:
    """Choose the parameter that a review varies, and about `count` values of it to play.

    It is the first in `params`, else the first number that a preset changes. Returns None if there is
    neither.
    """
    game = scenario.game
    if params:
        name, span = next(iter(params.items()))
        return grid_around(scenario, game.param(name), count, span)
    changed = [name for row in game.presets.values() for name in row if row[name] != game.param(name).default]
    numeric = [game.param(name) for name in changed if game.param(name).is_numeric]
    return grid_around(scenario, numeric[0], count) if numeric else None


def named_sliders(scenario: Scenario, params: Mapping[str, Any]) -> list[Slider]:
    """Return each parameter in `params` with its parsed range. Raises InputError if one is invalid."""
    sliders = [_slider(scenario, scenario.game.param(name), span) for name, span in params.items()]
    if len({slider.param.name for slider in sliders}) < len(sliders):
        raise InputError("A parameter is given twice. Give each once.")
    if len(sliders) > MAX_SLIDERS:
        raise InputError(f"A review can move at most {MAX_SLIDERS} parameters. For more, use `balance tune`.")
    return sliders


def _normal(scenario: Scenario, param: Param) -> float:
    normal = scenario.fixed.get(name := param.name, param.default)
    if not isinstance(normal, int | float) or isinstance(normal, bool):
        raise InputError(
            f"{name} has no number as its Normal value. Add --set {name} VALUE, or choose another."
        )
    return normal


def _slider(scenario: Scenario, param: Param, span: Any) -> Slider:
    normal = _normal(scenario, param)
    low, high, is_whole = parse_range(param, span, scenario.game.presets)
    if not low <= normal <= high:
        raise InputError(_ONE_SIDED.format(param.name, normal))
    param = param if is_whole or not param.is_whole else replace(param, kind="float")
    return Slider(param, low, high, normal)


def grid_around(scenario: Scenario, param: Param, count: int, span: Any = None) -> Grid:
    """Choose about `count` values of `param` round its Normal value, plus the values that presets give it.

    `span` is the user's range, if any, such as "75:300".
    """
    game, name, normal = scenario.game, param.name, _normal(scenario, param)
    named = {label.capitalize(): row for label, row in game.presets.items() if label != "normal"}
    named = named if any(name in row for row in named.values()) else {}
    anchors = [normal, *(float(row[name]) for row in named.values() if name in row)]
    doubled = [normal / 2, normal * 2] if normal > 0 else []
    if span is not None:
        param, low, high, _ = _slider(scenario, param, span)
        if not low < normal < high:
            raise InputError(_ONE_SIDED.format(name, normal))
    elif min(anchors) > 0:
        low, high = min(anchors + doubled) / _BEYOND, max(anchors + doubled) * _BEYOND
    elif len(anchors) > 1:
        low, high = min(anchors) - np.ptp(anchors) / 4, max(anchors) + np.ptp(anchors) / 4
    else:
        raise InputError(f"No range follows from {name} = {normal:g}. Give one: --param {name} LOW:HIGH.")
    spaced = (np.geomspace if low > 0 else np.linspace)(max(low, param.low), min(high, param.high), count)
    values: list[Value] = []
    within = [value for value in doubled if low <= value <= high]
    for rank, wanted in enumerate([*anchors, *within, *(float(f"{value:.2g}") for value in spaced)]):
        value = playable_value(scenario, param, wanted)
        apart = 0 if rank < len(anchors) else _APART * abs(wanted)
        if value is not None and all(abs(float(value) - float(other)) > apart for other in values):
            values.append(value)
    if len(values) < 2:
        raise InputError(f"{name} has no other value that can be played. Choose another --param.")
    presets: dict[str, Values]
    if named:
        labels = [label for label in PRESETS if label in named or label == "Normal"]
        presets = {label: named.get(label, {}) for label in labels}
        easy = named["Easy"].get(name) if "Easy" in named else None
        if easy is None or easy == normal:
            harder = float(named.get("Hard", {}).get(name, normal))
            easy = None if harder == normal else max(values) if harder < normal else min(values)
    else:
        near = [min(values, key=lambda value: abs(float(value) - end)) for end in within or (low, high)]
        sides = {f"{name} {value:g}": {name: value} for value in near if value != normal}
        sides["Normal"] = {}
        presets = dict(sorted(sides.items(), key=lambda pair: float(pair[1].get(name, normal))))
        easy = None
    return Grid(param, float(normal), sorted(values), presets, None if easy is None else float(easy))


def playable_value(scenario: Scenario, param: Param, wanted: float) -> Value | None:
    """Return `wanted` in the parameter's type, or None if the game would refuse it."""
    value = round(wanted) if param.is_whole else float(wanted)
    return value if param.low <= value <= param.high and scenario.allows({param.name: value}) else None
