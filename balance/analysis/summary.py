"""Summary statistics for each combination of parameter values in a sweep, and slices along one parameter."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import intervals
from balance.analysis.intervals import mean_interval as mean_interval
from balance.analysis.intervals import quiet_about_nan
from balance.params import Values

_HARDLY_ANY = 3  # episodes


def score_bounds(score: xr.DataArray) -> intervals.Bounds:
    """Return the least and the most that can be scored, as far as a result's `score` records them."""
    return float(score.attrs.get("low", -np.inf)), float(score.attrs.get("high", np.inf))


def summarise(result: xr.Dataset) -> xr.Dataset:
    """Return the mean score, its interval and other statistics for each combination of parameter values.

    Episodes that crashed or hung count only in `failed_share`.
    """
    score = result["score"].transpose(*results.SERIES, ..., "episode")
    mean, low, high = intervals.of_scores(score.values, score_bounds(score))
    # Equal scores get no interval if all were capped, if there are hardly any, or if all repeat one episode.
    says_little = result["capped"].transpose(*score.dims).values.all(axis=-1)
    says_little |= score.shape[-1] <= _HARDLY_ANY or bool(result.attrs.get("one_episode"))
    is_blank = says_little & (np.ptp(score.values, axis=-1) == 0)
    low, high = (np.where(is_blank, np.nan, end) for end in (low, high))
    dims, scored = score.dims[:-1], ~result["failed"]
    with quiet_about_nan():
        variables: dict[str, Any] = {
            "mean": (dims, mean, score.attrs),
            "low": (dims, low),
            "high": (dims, high),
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
    """Return a sweep's summary as a table, with a row per agent, player and parameter setting."""
    dims, sampled = summary["mean"].dims, results.swept(summary) if results.is_sampled(summary) else []
    table = summary.reset_coords(sampled).reset_coords(drop=True).to_dataframe(dim_order=dims).reset_index()
    return table[[*dims, *sampled, *summary.data_vars]]


def preset_at(result: xr.Dataset, cell: Values) -> str:
    """Return the name of the preset, such as "easy", with exactly the parameter values in `cell`, or ""."""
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
    """Slice a sweep along the parameter `name`, holding the others at their values closest to Normal."""
    return data.isel({other: nearest_normal(data[other]) for other in results.swept(data) if other != name})


def held_in(line: xr.Dataset, data: xr.Dataset) -> Values:
    """Return the other swept parameters' values in `line`, a one-parameter slice of the sweep `data`."""
    return {name: line[name].item() for name in results.swept(data) if name not in line.dims}
