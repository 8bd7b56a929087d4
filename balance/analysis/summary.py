"""Each cell of a result in a few numbers."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

from balance import results

CONFIDENCE = 0.95


def mean_interval(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean, low and high over the last axis, by Student's t. One score gives no interval."""
    count, mean = scores.shape[-1], scores.mean(axis=-1)
    if count < 2:
        return mean, np.full_like(mean, np.nan), np.full_like(mean, np.nan)
    half = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * scores.std(axis=-1, ddof=1) / math.sqrt(count)
    return mean, mean - half, mean + half


def summarise(result: xr.Dataset) -> xr.Dataset:
    """The result without its `episode` dimension."""
    score = result["score"].transpose(*results.SERIES, ..., "episode")
    mean, low, high = mean_interval(score.values)
    bounds = score.attrs.get("low", -np.inf), score.attrs.get("high", np.inf)
    dims = score.dims[:-1]
    variables: dict[str, Any] = {
        "mean": (dims, mean, score.attrs),
        "low": (dims, low.clip(*bounds)),
        "high": (dims, high.clip(*bounds)),
        "median": (dims, np.median(score.values, axis=-1)),
        "best": (dims, score.values.max(axis=-1)),
        "capped_share": result["capped"].mean("episode"),
        "mean_steps": result["steps"].mean("episode"),
        "episodes": (dims, np.full(mean.shape, score.sizes["episode"])),
    }
    return xr.Dataset(variables, {name: result[name] for name in dims}, result.attrs)


def as_table(summary: xr.Dataset) -> pd.DataFrame:
    """A row per agent, player and cell."""
    table = summary.reset_coords(drop=True).to_dataframe(dim_order=summary["mean"].dims)
    return table.reset_index()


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


def interval_text(low: float, high: float, capped_share: float) -> str:
    """Empty where there is none to give: after one episode, or when the cap stopped them all."""
    if not math.isfinite(low) or capped_share == 1:
        return ""
    return "all alike" if low == high else f"{number(low)} to {number(high)}"


def share_text(share: float) -> str:
    """A percentage that says 0% or 100% only when it is."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
