"""Algorithms side by side, from sweeps of Easy, Normal and Hard with several training seeds each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scipy  # which imports `stats` on first use
import xarray as xr

from balance import results
from balance.analysis import intervals, summary


@dataclass(frozen=True)
class Benchmark:
    """The scores, ranking and cost of several RL algorithms, compared on the same games."""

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


def overall_interval(games: Sequence[np.ndarray]) -> tuple[float, float, float]:
    """Return the mean score over several games, with its 95% interval.

    Each game's array has the shape (training seed, episode). The interval treats both as crossed random
    effects, with Satterthwaite's degrees of freedom. With one training seed, it covers only the variation
    between episodes.
    """
    mean = float(np.mean([scores.mean() for scores in games]))
    if any(scores.shape[1] < 2 for scores in games):
        return mean, math.nan, math.nan
    parts = []  # shares of the variance, each with its degrees of freedom
    for scores in games:
        seeds, episodes = scores.shape
        by_episode = scores.mean(axis=0).var(ddof=1) / episodes
        if seeds > 1:
            residuals = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True) + scores.mean()
            counted_twice = (residuals**2).sum() / ((seeds - 1) * (episodes - 1)) / scores.size
            by_episode = max(by_episode - counted_twice, 0.0)
            parts.append((scores.mean(axis=1).var(ddof=1) / seeds, seeds - 1))
        parts.append((by_episode, episodes - 1))
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return mean, mean, mean
    freedom = variance**2 / sum(part**2 / count for part, count in parts)
    low, high = scipy.stats.t.interval(intervals.CONFIDENCE, freedom, mean, math.sqrt(variance) / len(games))
    return mean, float(low), float(high)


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
    """Rank algorithms by mean score, scaling each game so that on Normal random is 0 and the best is 1."""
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
    """Return the algorithms whose confidence interval lies wholly below the top algorithm's.

    An algorithm is compared only if both it and the top one were trained with several seeds.
    """
    first, rest = ranked.iloc[0], ranked.iloc[1:]
    comparable = rest[(rest.training_seeds > 1) & (first.training_seeds > 1)]
    return list(comparable[comparable.high < first.low].algorithm)
