"""Numbers and lists as they are written for users, in the terminal and on pages."""

import math
from collections.abc import Iterable

import xarray as xr

from balance.analysis.agreement import Agreement
from balance.analysis.metrics import number as number


def score_text(mean: float, capped_share: float, only_rises: bool) -> str:
    """Write a mean for a table or chart, marked if the step cap cut any of its episodes short."""
    if not capped_share > 0:
        return number(mean)
    return f"≥ {number(mean)}" if only_rises else f"{number(mean)}*"


def interval_text(low: float, high: float, capped_share: float, episodes: int = 0) -> str:
    """Write "low to high", or "" if there was only one episode or every episode hit the step limit."""
    if capped_share == 1 or (episodes < 2 and not math.isfinite(low)):
        return ""
    return f"{number(low)} to {number(high)}" if low < high else "all alike"


def bracketed_interval(low: float, high: float) -> str:
    """Write " (low to high)" to follow an estimate, or nothing if the interval has no width."""
    return f" ({number(low)} to {number(high)})" if low < high else ""


def cap_note(cells: xr.Dataset, at_least_mark: str = "≥", unfinished_mark: str = "*") -> str:
    """Return the footnote for the symbol on a mean score whose episodes were cut short by the step limit.

    The symbol is `at_least_mark` if the game's score can only rise, and otherwise `unfinished_mark`.
    """
    only_rises, has_own_limit = cells["mean"].attrs.get("only_rises"), cells.attrs.get("own_time_limit")
    meaning = f"{at_least_mark} at least this" if only_rises else f"{unfinished_mark} not a final score"
    limit = "the game's own time limit" if has_own_limit else f"{cells.attrs['max_steps']:,} steps"
    return f"{meaning}: episodes were stopped at {limit}."


def share_text(share: float) -> str:
    """Write a percentage, never rounding it to 0% or 100%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def correlation(ranks: Agreement) -> str:
    """Write a rank correlation with its interval."""
    return f"{ranks.value:.2f} (95% interval {ranks.low:.2f} to {ranks.high:.2f})"


def listed(items: Iterable[str], most: int | None = None) -> str:
    """Join items as "a, b and c". Any beyond the first `most` are only counted, as in "and 3 more"."""
    words = list(items)
    if most is not None and len(words) > most:
        words[most:] = [f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
