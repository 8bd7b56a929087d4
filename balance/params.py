"""Typed, bounded game parameters, and parsing the values to sweep them over, such as "50:400:25"."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from balance.errors import InputError, pick, shorten

Value = bool | int | float | str
Values = Mapping[str, Value]

MAX_VALUES = 10_000
_SYNTAX = "Write LOW:HIGH:STEP (50:400:25), LOW:HIGH:xFACTOR (25:400:x2) or a list (75,150,300)."
_STARTS_AS_NUMBER = re.compile(r"[-+]?\.?\d[\d.eE+-]*(:|$)")
_ITEM = re.compile(r'(?:\s*+("(?:[^"]|"")*+")\s*+|([^,;]*+))([,;]|\Z)')
_BARE = re.compile(r'[^,;:"]+')
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Param:
    """A game parameter that a designer can change, with its type and bounds.

    `kind` is the name of the default's type unless it is given. The kind `number` takes whole numbers and
    fractions alike, and `any` infers the type from the text.
    """

    name: str
    default: Value | None
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""
    help: str = ""
    kind: str = ""
    choices: tuple[str, ...] = ()
    # An unlisted parameter can be set by name, but is never offered.
    is_listed: bool = field(default=True, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.kind:
            object.__setattr__(self, "kind", "any" if self.default is None else type(self.default).__name__)

    def check(self, value: Any) -> Value:
        """Convert a value or its text to this parameter's type. Raises InputError if it is not allowed."""
        text = str(value).strip()
        if self.choices:
            return pick(f"value of {self.name}", text, self.choices)
        if self.kind == "bool" or (self.kind == "any" and text.casefold() in ("true", "false")):
            if text.casefold() not in _BOOLEANS:
                raise InputError(f"{self.name} takes true or false, not '{shorten(value)}'.")
            return _BOOLEANS[text.casefold()]
        if self.kind == "str" or (self.kind == "any" and not _STARTS_AS_NUMBER.match(text)):
            return text
        number = _number(self.name, value)
        if not self.low <= float(number) <= self.high:
            raise InputError(f"{self.name} = {show(float(number))} is out of bounds. Use {self.bounds}.")
        if self.kind != "float" and number == number.to_integral_value() and abs(number) < 2**63:
            return int(number)
        if self.kind == "int":
            raise InputError(f"{self.name} takes whole numbers, not {show(float(number))}.")
        return float(number) + 0.0  # -0.0 becomes 0.0

    def split(self, value: Value) -> list[Value]:
        """Return `[value]`. A subclass may expand a value, such as a folder of levels, into several."""
        return [value]

    @property
    def bounds(self) -> str:
        """The allowed range in words, such as "1 to 1000 px"."""
        return f"{show(self.low)} to {show(self.high)} {self.unit}".strip()

    @property
    def is_whole(self) -> bool:
        """Whether searches should try only whole numbers for this parameter."""
        return isinstance(self.default, int) and self.kind != "float"

    @property
    def is_numeric(self) -> bool:
        """Whether the parameter takes numbers."""
        return self.kind in ("int", "float", "number")


def show(value: Any) -> str:
    """Return a parameter's value as a designer would type it."""
    if value is None:
        return "none"
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return str(float(value)).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def show_all(values: Mapping[str, Any]) -> str:
    """Return the values as text, such as "gap = 100, gravity = 0.5"."""
    return ", ".join(f"{name} = {show(value)}" for name, value in values.items())


def fingerprinted(values: Values) -> Values:
    """Return the parameter values, with any that names files replaced by a hash of their content."""
    return {name: getattr(value, "fingerprint", value) for name, value in values.items()}


def parse_value(param: Param, typed: Any, presets: Mapping[str, Values]) -> Value:
    """Return the checked value for a number, a text, or the name of a preset that sets this parameter."""
    preset = presets.get(typed.strip().casefold(), {}) if type(typed) is str else {}
    if preset and param.name not in preset and param.is_numeric:
        raise InputError(f"The preset '{typed.strip()}' does not set {param.name}. Give a number.")
    if isinstance(typed, str) and typed.strip().isalpha() and param.is_numeric and not preset:
        named = [name for name, values in presets.items() if param.name in values]
        if named and typed.strip().casefold() not in ("nan", "inf", "infinity"):
            pick(f"value of {param.name}", typed, named, also=", or give a number")
    return param.check(preset.get(param.name, typed))


def split_values(name: str, text: str) -> list[str]:
    """Split a list such as "75,150,300". An item in double quotes may hold anything, with "" for a quote."""
    found = _ITEM.findall(text)
    if {";", ","} <= {separator for *_, separator in found}:
        raise InputError(f"{name}: '{shorten(text)}' mixes ; and , . Write decimals with a point.")
    items = [(quoted, bare) for quoted, bare, _ in found if quoted or bare.strip()]
    return [quoted[1:-1].replace('""', '"') if quoted else bare for quoted, bare in items]


def join_values(typed: Any) -> str:
    """Return values as the text for --param, which `parse_values` reads back to the same values."""
    if isinstance(typed, str):
        return typed
    texts = [str(item).strip() for item in _items(typed)]  # as `Param.check` takes them
    return ",".join(text if _BARE.fullmatch(text) else '"' + text.replace('"', '""') + '"' for text in texts)


def _items(typed: Any) -> Sequence[Any]:
    return typed if isinstance(typed, Sequence | np.ndarray) else [typed]  # type: ignore[return-value]


def parse_values(param: Param, typed: Any, presets: Mapping[str, Values]) -> tuple[Value, ...]:
    """Return the values to sweep, from text such as "50:400:25" or from a sequence. Numbers are sorted."""
    items: Sequence[Any]
    is_range = isinstance(typed, str) and ":" in typed
    if is_range and (param.is_numeric or (param.kind == "any" and _STARTS_AS_NUMBER.match(typed))):
        items = _expand_range(param, typed)
    elif isinstance(typed, str):
        items = split_values(param.name, typed)
    else:
        items = _items(typed)
    if len(items) == 0:
        raise InputError(f"{param.name} has no values to sweep. {_SYNTAX}")
    if len(items) > MAX_VALUES:
        raise InputError(f"{param.name} would take more than {MAX_VALUES:,} values. Use a larger step.")
    values = [value for item in items for value in param.split(parse_value(param, item, presets))]
    seen: set[Value] = set()
    for value in values:
        if value in seen:
            raise InputError(
                f"{param.name} lists {show(value)} twice. List each value once, with a point for decimals."
            )
        seen.add(value)
    kinds = {float if type(value) is int else type(value) for value in values}
    if len(kinds) > 1:
        raise InputError(f"{param.name} mixes numbers with words. Sweep them separately.")
    return tuple(sorted(values) if kinds == {float} else values)


def parse_range(param: Param, typed: Any, presets: Mapping[str, Values]) -> tuple[Any, Any, bool]:
    """Return the low and high of "LOW:HIGH" or of a pair, and whether the range is of whole numbers."""
    if param.kind in ("str", "bool"):
        raise InputError(f"{param.name} is not a number, so it has no range. Sweep its values.")
    parts = typed.split(":") if isinstance(typed, str) else list(np.ravel(np.array(typed, object)))
    if len(parts) != 2:
        raise InputError(f"{param.name}: '{shorten(typed)}' is not a range. Write LOW:HIGH, such as 75:300.")
    as_number = replace(param, kind="number") if param.kind == "any" else param
    low, high = (parse_value(as_number, part, presets) for part in parts)
    if not low < high:  # type: ignore[operator]
        raise InputError(f"{param.name}: the range {typed} is reversed or empty. Write LOW:HIGH.")
    return low, high, param.kind == "int" or (type(low) is type(high) is int and "." not in str(typed))


def _expand_range(param: Param, text: str) -> list[Decimal]:
    # Decimal keeps 0.1:0.3:0.1 from losing its last value to rounding.
    parts = [part.strip() for part in text.split(":")]
    if len(parts) != 3 or not all(parts):
        raise InputError(f"{param.name}: '{shorten(text)}' is not a range. {_SYNTAX}")
    multiplies = parts[2][0] in "xX*×"
    low, high, step = (_number(param.name, part) for part in (*parts[:2], parts[2][multiplies:]))
    if low > high:
        raise InputError(
            f"{param.name}: the range {text} is reversed. Write {parts[1]}:{parts[0]}:{parts[2]}."
        )
    if multiplies and (step <= 1 or low <= 0):
        raise InputError(f"{param.name}: {text} never reaches its end. Start above 0, with a factor above 1.")
    if step <= 0:
        raise InputError(f"{param.name}: the step in {text} must be above zero.")
    values: list[Decimal] = []
    while low <= high and len(values) <= MAX_VALUES:  # `parse_values` refuses more than that
        values.append(low)
        low = low * step if multiplies else low + step
    return values


def _number(name: str, value: Any) -> Decimal:
    text = str(value).strip().replace("−", "-")
    try:
        finite = math.isfinite(float(text))
    except ValueError:
        hint = "Write decimals with a point" if "," in text else "Give a number without a unit"
        raise InputError(f"{name}: '{shorten(text)}' is not a number. {hint}.") from None
    if not finite:
        raise InputError(f"{name}: '{shorten(text)}' is not a finite number. Give an ordinary one.")
    try:
        return Decimal(text)
    except InvalidOperation:
        raise InputError(
            f"{name}: '{shorten(text)}' has too long an exponent. Give an ordinary number."
        ) from None
