"""Algorithms side by side, from sweeps of Easy, Normal and Hard with several training seeds each."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import intervals, summary
from balance.analysis.ranking import overall_interval


@dataclass(frozen=True)
class Benchmark:
    """The result of a benchmark study."""

    title: str
    source: str  # of the published figures
    sweeps: Mapping[str, xr.Dataset]  # by game
    scores: pd.DataFrame  # a row per game, algorithm and preset, with any published score
    ranking: pd.DataFrame
    cost: pd.DataFrame  # a row per game
    agent_folders: list[Path]


def _by_preset(result: xr.Dataset) -> xr.Dataset:
    (name,) = results.swept(result)
    presets = results.stored(result, "presets")
    values = xr.DataArray([preset[name] for preset in presets.values()], {"preset": list(presets)})
    return result.isel(player=0).sel({name: values}).transpose("agent", "preset", "episode")


def _agents_of(result: xr.Dataset, algorithm: str) -> xr.Dataset:
    return result.isel(agent=result["algorithm"].values == algorithm)


def _score_interval(scores: np.ndarray, bounds: intervals.Bounds) -> tuple[float, float, float]:
    """Return the mean, low and high of (training seed, episode) scores.

    The interval is never narrower than the sampling error of the episodes alone.
    """
    mean, low, high = overall_interval([scores])
    _, least, most = intervals.of_scores(scores.mean(axis=0), bounds)
    low, high = np.clip([np.fmin(low, least), np.fmax(high, most)], *bounds).tolist()
    return mean, low, high


def scores(sweeps: Mapping[str, xr.Dataset]) -> pd.DataFrame:
    """Return the mean score with its interval, in a row per game, algorithm and preset."""
    rows = []
    for game, result in sweeps.items():
        whole, bounds = _by_preset(result), summary.score_bounds(result["score"])
        for algorithm in dict.fromkeys(result["algorithm"].values.tolist()):
            for preset in whole["preset"].values.tolist():
                cell = _agents_of(whole, algorithm).sel(preset=preset)
                mean, low, high = _score_interval(cell["score"].values, bounds)
                row = {"game": game, "algorithm": algorithm, "preset": preset, "agents": cell.sizes["agent"]}
                row |= {"mean": mean, "low": low, "high": high}
                row |= {"best": float(cell["score"].max()), "mean_steps": float(cell["steps"].mean())}
                rows.append(row | {"capped_share": float(cell["capped"].mean())})
    return pd.DataFrame(rows)


def ranking(sweeps: Mapping[str, xr.Dataset], algorithms: list[str]) -> pd.DataFrame:
    """Rank the algorithms, best first. In each game, 0 is random play on Normal and 1 the best on Normal."""
    scaled: dict[str, list[np.ndarray]] = {algorithm: [] for algorithm in algorithms}
    for result in sweeps.values():
        whole = _by_preset(result)
        on_normal = whole.sel(preset="normal")
        normal = {name: float(_agents_of(on_normal, name)["score"].mean()) for name in [*scaled, "random"]}
        span = max(normal.values()) - normal["random"]
        for algorithm in algorithms:
            score = _agents_of(whole, algorithm)["score"].mean("preset").values
            scaled[algorithm].append((score - normal["random"]) / span if span else np.zeros_like(score))
    rows = [(name, min(map(len, games)), *overall_interval(games)) for name, games in scaled.items()]
    table = pd.DataFrame(rows, columns=["algorithm", "training_seeds", "mean", "low", "high"])
    return table.sort_values("mean", ascending=False, kind="stable", ignore_index=True)


def clearly_behind(ranked: pd.DataFrame) -> list[str]:
    """Return the algorithms whose interval is wholly below the first's, if both have several seeds."""
    first, rest = ranked.iloc[0], ranked.iloc[1:]
    comparable = rest[(rest.training_seeds > 1) & (first.training_seeds > 1)]
    return list(comparable[comparable.high < first.low].algorithm)
