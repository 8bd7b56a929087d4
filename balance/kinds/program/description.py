"""An external game program's account of its parameters, actions and so on: its reply to `describe`."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import BeforeValidator, Field, field_validator, model_validator

from balance import files
from balance.errors import InputError, pick
from balance.params import Param, Value
from balance.schema import CONTROLS, FAILURES

PROTOCOL = 1
FEATURES = ("save", "frame", "batch")
MAX_NUMBERS, MAX_ACTIONS = 1_000_000, 100_000


def _table(value: Any) -> Any:
    return {} if value == [] else value  # Lua cannot tell an empty table from an empty list


class _Parameter(files.Spec):
    default: Value
    type: Literal["int", "float"] | None = None
    low: float | None = None
    high: float | None = None
    choices: list[str] = Field(default_factory=list)
    unit: str = ""
    help: str = ""

    @model_validator(mode="before")
    @classmethod
    def _may_be_its_default(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"default": given}


class _Ranges(files.Spec):
    low: list[float] = Field(min_length=1, max_length=1000)
    high: list[float]

    @model_validator(mode="after")
    def _are_ranges(self) -> Self:
        if len(self.low) != len(self.high) or not all(np.less(self.low, self.high)):
            raise InputError("Give as many highs as lows, each above its low")
        return self


class Description(files.Spec):
    """A game program's validated reply to the `describe` request: its parameters, actions and so on.

    A key that is null counts as left out.
    """

    protocol: int
    name: str = Field("", max_length=100)
    params: Annotated[dict[str, _Parameter], BeforeValidator(_table)] = Field({}, max_length=5000)
    presets: Annotated[dict[str, files.ByName], BeforeValidator(_table)] = Field(default_factory=dict)
    actions: list[str] = Field(default_factory=list, max_length=MAX_ACTIONS)
    action_ranges: _Ranges | None = None
    observation: list[Annotated[int, Field(ge=1)]] = Field(min_length=1, max_length=3)
    step_seconds: float | None = Field(None, gt=0)
    controls: str = "steer"
    max_steps: int = Field(10_000, ge=1)
    score_unit: str = ""
    lower_is_better: bool = False
    causes: list[str] = Field(default_factory=list, max_length=100)
    wins: list[str] = Field(default_factory=list)
    seats: int = Field(1, ge=1, le=100)
    features: list[str] = Field(default_factory=list)

    @field_validator("observation", mode="before")
    @classmethod
    def _may_be_a_length(cls, shape: Any) -> Any:
        return shape if isinstance(shape, list) else [shape]

    @field_validator("actions", mode="before")
    @classmethod
    def _may_be_a_count(cls, names: Any) -> Any:
        return list(map(str, range(min(names, MAX_ACTIONS + 1)))) if type(names) is int else names

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        if (len(self.actions) > 1) == bool(self.action_ranges):
            raise InputError("Give two actions or more, or else action_ranges")
        if math.prod(self.observation) > MAX_NUMBERS:
            raise InputError(f"An observation may have {MAX_NUMBERS:,} numbers. Give fewer")
        if taken := {"capped", *FAILURES} & {*self.causes, *self.wins}:
            raise InputError(f"The cause '{min(taken)}' has another meaning in results. Rename it")
        if self.controls not in CONTROLS or (self.action_ranges and self.controls != "steer"):
            raise InputError(f"controls is one of {', '.join(CONTROLS)}; with action_ranges, steer")
        for feature in set(self.features) - set(FEATURES):
            raise InputError(f"'{pick('feature', feature, FEATURES)}' is written in lower case")
        return self

    def parameters(self) -> tuple[Param, ...]:
        """Return the game's parameters. One is a float if its default, bounds or presets have a fraction.

        The JSON type cannot decide that, since many languages write 1.0 as 1.
        """
        params = []
        for name, given in self.params.items():
            values = [given.default, given.low, given.high, *(row.get(name) for row in self.presets.values())]
            has_fraction = any(type(value) is float and value % 1 for value in values)
            default, kind = given.default, ""
            if not isinstance(default, bool | str):
                kind = given.type or ("float" if has_fraction else "number")
                default = float(default) if kind == "float" else int(default)
            low = -math.inf if given.low is None else given.low
            high = math.inf if given.high is None else given.high
            params.append(Param(name, default, low, high, given.unit, given.help, kind, tuple(given.choices)))
        return tuple(params)

    def spaces(self) -> tuple[Any, Any]:
        """Return the game's observation space and action space, as new Gymnasium spaces."""
        seen, ranges = spaces.Box(-np.inf, np.inf, tuple(self.observation), np.float64), self.action_ranges
        if ranges is None:
            return seen, spaces.Discrete(len(self.actions))
        return seen, spaces.Box(np.array(ranges.low, "f"), np.array(ranges.high, "f"))


def parse(reply: dict[str, Any], source: str) -> Description:
    """Validate a game program's reply to the `describe` request. An InputError starts with `source`."""
    if type(version := reply.get("protocol")) is int and version > PROTOCOL:
        raise InputError(
            f"{source} has protocol {version}; this balance speaks up to {PROTOCOL}. Upgrade balance."
        )
    return files.validate(Description, files.without_none(reply), source)
