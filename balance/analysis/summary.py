"""Each cell of a result in a few numbers."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

from balance import results

CONFIDENCE = 0.95


def mean_interval(
    scores: np.ndarray, confidence: float = CONFIDENCE
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean, low and high over the last axis, by Student's t, leaving out NaN.

    Scores that are all alike give no interval: one of zero width would claim a certainty that they lack.
    """
    with quiet_about_nan():
        count, mean = np.isfinite(scores).sum(axis=-1), np.nanmean(scores, axis=-1)
        half = stdtrit(count - 1, (1 + confidence) / 2) * np.nanstd(scores, axis=-1, ddof=1) / np.sqrt(count)
        half = np.where(np.nanmax(scores, axis=-1) > np.nanmin(scores, axis=-1), half, np.nan)
    return mean, mean - half, mean + half


@contextmanager
def quiet_about_nan() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


def summarise(result: xr.Dataset) -> xr.Dataset:
    """The result without its `episode` dimension. Failed episodes count only in `failed_share`."""
    score = result["score"].transpose(*results.SERIES, ..., "episode")
    mean, low, high = mean_interval(score.values)
    bounds = score.attrs.get("low", -np.inf), score.attrs.get("high", np.inf)
    dims, scored = score.dims[:-1], ~result["failed"]
    with quiet_about_nan():
        variables: dict[str, Any] = {
            "mean": (dims, mean, score.attrs),
            "low": (dims, low.clip(*bounds)),
            "high": (dims, high.clip(*bounds)),
            "median": (dims, np.nanmedian(score.values, axis=-1)),
            "best": (dims, np.nanmax(score.values, axis=-1)),
            "capped_share": result["capped"].sum("episode") / scored.sum("episode").clip(1),
            "failed_share": result["failed"].mean("episode"),
            "mean_steps": (result["steps"] * scored).sum("episode") / scored.sum("episode"),
            "episodes": scored.sum("episode"),
        }
    attrs = result.attrs | {
        "own_time_limit": bool((result["capped"] & (result["steps"] < result.attrs["max_steps"])).any())
    }
    return xr.Dataset(variables, {name: result[name] for name in (*dims, *results.swept(result))}, attrs)


def as_table(summary: xr.Dataset) -> pd.DataFrame:
    """A row per agent, player and cell."""
    dims, sampled = summary["mean"].dims, results.swept(summary) if results.is_sampled(summary) else []
    table = summary.reset_coords(sampled).reset_coords(drop=True).to_dataframe(dim_order=dims).reset_index()
    return table[[*dims, *sampled, *summary.data_vars]]


def preset_at(result: xr.Dataset, cell: dict[str, Any]) -> str:
    """The preset that is exactly this cell, if any."""
    values = results.stored(result, "parameters") | cell
    normal = {name: result[name].attrs.get("normal") for name in cell}
    changed = results.stored(result, "changed")
    for name, preset in results.stored(result, "presets").items():
        wanted = normal | preset
        if changed.keys() <= preset.keys() and all(values.get(key) == value for key, value in wanted.items()):
            return name.capitalize()
    return ""


def nearest_normal(axis: xr.DataArray) -> int:
    """The position, along a swept parameter, of the value closest to Normal."""
    normal = axis.attrs.get("normal", axis.values[0])
    if axis.dtype.kind in "if":
        return int(np.abs(axis.values - normal).argmin())
    return int((axis.values == normal).argmax())


def profile(data: xr.Dataset, name: str) -> xr.Dataset:
    """The line along one parameter, with any others held at the values closest to Normal."""
    return data.isel({other: nearest_normal(data[other]) for other in results.swept(data) if other != name})


def held_in(line: xr.Dataset, data: xr.Dataset) -> dict[str, Any]:
    """The values at which a profile of `data` holds the other swept parameters."""
    return {name: line[name].item() for name in results.swept(data) if name not in line.dims}


def number(value: float) -> str:
    """A score to about three figures."""
    if not math.isfinite(value):
        return "n/a"
    if value == round(value) or abs(value) >= 1000:
        return f"{round(value):,}"
    return f"{value:,.1f}" if abs(value) >= 10 else f"{value:.2f}" if abs(value) >= 0.01 else f"{value:.2g}"


def score_text(mean: float, capped_share: float, only_rises: bool, words: bool = False) -> str:
    """A mean, marked if the step cap cut any of its episodes short."""
    if not capped_share > 0:
        return number(mean)
    if only_rises:
        return f"at least {number(mean)}" if words else f"≥ {number(mean)}"
    return f"{number(mean)} (cut short by the cap)" if words else f"{number(mean)}*"


def interval_text(low: float, high: float, capped_share: float, episodes: int = 0) -> str:
    """Empty where there is none to give: after one episode, or when the cap stopped them all."""
    if capped_share == 1 or (episodes < 2 and not math.isfinite(low)):
        return ""
    return f"{number(low)} to {number(high)}" if low < high else "all alike"


def cap_note(data: xr.Dataset, signs: tuple[str, str]) -> str:
    """What the mark on capped cells means. `signs` are those for a score that only rises, and for another."""
    meaning = (
        f"{signs[0]} at least this"
        if data["mean"].attrs.get("only_rises")
        else f"{signs[1]} not a final score"
    )
    limit = (
        "the game's own time limit"
        if data.attrs.get("own_time_limit")
        else f"{data.attrs['max_steps']:,} steps"
    )
    return f"{meaning}: episodes were stopped at {limit}."


def share_text(share: float) -> str:
    """A percentage that says 0% or 100% only when it is."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
