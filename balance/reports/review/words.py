"""Numbers as a designer would say them."""

import math
from collections.abc import Iterable

import numpy as np

from balance.analysis import summary
from balance.analysis.evidence import Evidence
from balance.schema import CAPPED


def listed(items: Iterable[str]) -> str:
    words = list(items)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def player(name: str) -> str:
    return f"the {name} player"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def figure(value: float) -> str:
    """To three figures, without an exponent."""
    return np.format_float_positional(value, 3, unique=False, fractional=False, trim="-")


def amount(found: Evidence, value: float) -> str:
    is_whole = (found.unlimited.values % 1 == 0).all() and isinstance(found.axis.param.default, int)
    return (
        f"{figure(round(value) if is_whole and abs(value) >= 0.5 else value)} {found.axis.param.unit}".strip()
    )


def span(low: float, high: float) -> str:
    return figure(low) if figure(low) == figure(high) else f"{figure(low)} to {figure(high)}"


def score(found: Evidence, records: np.ndarray, unit: bool = False) -> str:
    """A mean, with "at least" if the cap cut many of its games short."""
    with summary.quiet_about_nan():
        text = summary.number(float(np.nanmean(records["score"])))
    at_least = "at least " * bool(found.only_rises and (records["cause"] == CAPPED).mean() > 0.02)
    return f"{at_least}{text} {found.unit if unit else ''}".strip()


def has_time(found: Evidence) -> bool:
    return bool(np.isfinite(found.random["seconds"]).any())


def lengths(found: Evidence, records: np.ndarray) -> np.ndarray:
    return np.asarray(records["seconds" if has_time(found) else "steps"], float)


def length(found: Evidence, value: float) -> str:
    if math.isinf(value):
        return "past the cap"
    if not has_time(found):
        return f"{value:,.0f} steps"
    return f"{value:.1f} s" if value < 10 else f"{value:.0f} s" if value < 100 else f"{value / 60:.1f} min"


def times(ratio: float) -> str:
    return f"{ratio:,.0f} times" if ratio >= 10 else f"{ratio:.1f} times"


def cause(name: str) -> str:
    return {"capped": "still going at the cap"}.get(name, name.replace("_", " "))
