"""Each cell of a result in a few numbers."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from balance import results
from balance.params import Values

CONFIDENCE = 0.95
Z = float(stats.norm.ppf((1 + CONFIDENCE) / 2))  # standard errors to each end of an interval


def mean_interval(
    scores: np.ndarray, confidence: float = CONFIDENCE
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean of (..., episode) scores, and the ends of its Student's interval, leaving out NaN.

    Scores that are all alike give no interval: one of zero width would claim a certainty that they lack.
    """
    with quiet_about_nan():
        count, mean = np.isfinite(scores).sum(axis=-1), np.nanmean(scores, axis=-1)
        error = np.nanstd(scores, axis=-1, ddof=1) / np.sqrt(count)
        varies = np.nanmax(scores, axis=-1) > np.nanmin(scores, axis=-1)
        return mean, *stats.t.interval(confidence, count - 1, mean, np.where(varies, error, np.nan))


def quiet_about_nan() -> warnings.catch_warnings:
    """Silence NumPy's warnings about empty and all-NaN slices, within a `with` block."""
    return warnings.catch_warnings(action="ignore", category=RuntimeWarning)


def summarise(result: xr.Dataset) -> xr.Dataset:
    """Reduce a result over its episodes. Failed ones count only in `failed_share`."""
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
    stopped_early = result["capped"] & (result["steps"] < result.attrs["max_steps"])
    attrs = result.attrs | {"own_time_limit": bool(stopped_early.any())}
    return xr.Dataset(variables, {name: result[name] for name in (*dims, *results.swept(result))}, attrs)


def as_table(summary: xr.Dataset) -> pd.DataFrame:
    """Return a summary as a row per agent, player and cell."""
    dims, sampled = summary["mean"].dims, results.swept(summary) if results.is_sampled(summary) else []
    table = summary.reset_coords(sampled).reset_coords(drop=True).to_dataframe(dim_order=dims).reset_index()
    return table[[*dims, *sampled, *summary.data_vars]]


def preset_at(result: xr.Dataset, cell: Values) -> str:
    """Return the name of the preset that is exactly this cell, or an empty string."""
    values = results.stored(result, "parameters") | cell
    normal = {name: result[name].attrs.get("normal") for name in cell}
    changed = results.stored(result, "changed")
    for name, preset in results.stored(result, "presets").items():
        wanted = normal | preset
        if changed.keys() <= preset.keys() and all(values.get(key) == value for key, value in wanted.items()):
            return name
    return ""


def nearest_normal(axis: xr.DataArray) -> int:
    """Return the index, along a swept parameter, of the value closest to Normal."""
    normal = axis.attrs.get("normal", axis.values[0])
    if axis.dtype.kind in "if":
        return int(np.abs(axis.values - normal).argmin())
    return int((axis.values == normal).argmax())


def profile(data: xr.Dataset, name: str) -> xr.Dataset:
    """Select the line along one parameter, with any others held at the values closest to Normal."""
    return data.isel({other: nearest_normal(data[other]) for other in results.swept(data) if other != name})


def held_in(line: xr.Dataset, data: xr.Dataset) -> Values:
    """Return the values at which a profile of `data` holds the other swept parameters."""
    return {name: line[name].item() for name in results.swept(data) if name not in line.dims}
