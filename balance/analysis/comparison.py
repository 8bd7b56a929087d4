"""Algorithms side by side, from sweeps of Easy, Normal and Hard with several training seeds each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import summary
from balance.analysis.ranking import overall_interval
from balance.analysis.table import Table


def _by_preset(result: xr.Dataset) -> xr.Dataset:
    (name,) = results.swept(result)
    presets = results.stored(result, "presets")
    values = xr.DataArray([preset[name] for preset in presets.values()], {"preset": list(presets)})
    return result.isel(player=0).sel({name: values}).transpose("agent", "preset", "episode")


def _of(result: xr.Dataset, algorithm: str) -> xr.Dataset:
    return result.isel(agent=result["algorithm"].values == algorithm)


def scores(sweeps: Mapping[str, xr.Dataset]) -> pd.DataFrame:
    """A row per game, algorithm and preset."""
    rows = []
    for game, result in sweeps.items():
        whole, attrs = _by_preset(result), result["score"].attrs
        for algorithm in dict.fromkeys(result["algorithm"].values.tolist()):
            for preset in whole["preset"].values.tolist():
                cell = _of(whole, algorithm).sel(preset=preset)
                mean, low, high = overall_interval([cell["score"].values])
                row = {"game": game, "algorithm": algorithm, "preset": preset, "agents": cell.sizes["agent"]}
                row |= {"mean": mean, "low": max(low, attrs["low"]), "high": min(high, attrs["high"])}
                row |= {"best": float(cell["score"].max()), "mean_steps": float(cell["steps"].mean())}
                rows.append(row | {"capped_share": float(cell["capped"].mean())})
    return pd.DataFrame(rows)


def ranking(sweeps: Mapping[str, xr.Dataset], algorithms: list[str]) -> pd.DataFrame:
    """Best first. In each game, 0 is random play on Normal and 1 the best algorithm's mean on Normal."""
    scaled: dict[str, list[np.ndarray]] = {algorithm: [] for algorithm in algorithms}
    for result in sweeps.values():
        whole = _by_preset(result)
        normal = {
            name: float(_of(whole, name)["score"].sel(preset="normal").mean()) for name in [*scaled, "random"]
        }
        span = max(normal.values()) - normal["random"]
        for algorithm in algorithms:
            score = _of(whole, algorithm)["score"].mean("preset").values
            scaled[algorithm].append((score - normal["random"]) / span if span else np.zeros_like(score))
    rows = [(name, min(map(len, games)), *overall_interval(games)) for name, games in scaled.items()]
    table = pd.DataFrame(rows, columns=["algorithm", "training_seeds", "mean", "low", "high"])
    return table.sort_values("mean", ascending=False, kind="stable", ignore_index=True)


def verdict(ranked: pd.DataFrame) -> str:
    first, rest = ranked.iloc[0], ranked.iloc[1:]
    order = f"In order: {', '.join(ranked.algorithm)}."
    if rest.empty:
        return f"Only {first.algorithm} was run."
    if (ranked.training_seeds < 2).all():
        return f"{order} With one training seed each, that order may be the luck of training."
    comparable = rest[(rest.training_seeds > 1) & (first.training_seeds > 1)]
    behind = comparable[comparable.high < first.low].algorithm
    if behind.empty:
        return f"{order} The intervals do not separate {first.algorithm} from any other."
    return f"{order} The interval of {first.algorithm} lies wholly above that of {' and '.join(behind)}."


def in_order(table: pd.DataFrame, algorithms: list[str], presets: list[str]) -> pd.DataFrame:
    places = {name: place for place, name in enumerate([*algorithms, *presets])}
    return table.sort_values(["algorithm", "preset"], key=lambda column: column.map(places))


def ranking_table(ranked: pd.DataFrame) -> Table:
    rows = [
        [row.algorithm, f"{row.mean:.3f}", f"{row.low:.3f} to {row.high:.3f}", str(row.training_seeds)]
        for row in ranked.itertuples()
    ]
    notes = ["With one training seed, an interval covers episodes only."] * bool(
        (ranked.training_seeds < 2).any()
    )
    return Table(["algorithm", "scaled score", "95% interval", "training seeds"], rows, notes)


def score_table(table: pd.DataFrame, only_rises: bool) -> Table:
    rows = []
    for row in table.itertuples():
        mean = summary.score_text(row.mean, row.capped_share, only_rises)
        interval = summary.interval_text(row.low, row.high, row.capped_share)
        figures = map(summary.number, (row.published, row.best, np.round(row.mean_steps)))
        rows.append([row.algorithm, row.preset.capitalize(), mean, interval, *figures])
    return Table(["agent", "preset", "mean", "95% interval", "published", "best", "steps"], rows)


def cost_table(cost: pd.DataFrame) -> Table:
    def hours(value: float | None) -> str:
        return "n/a" if pd.isna(value) else f"{value:g} h"

    rows = [
        [
            *(
                row.game,
                str(row.agents),
                f"{row.training_steps / 1e6:,.1f} M",
                f"{row.training_seconds / 60:,.1f} min",
            ),
            hours(row.published_training_hours),
            *(f"{row.evaluation_steps / 1e6:,.1f} M", f"{row.evaluation_seconds:,.1f} s"),
            hours(row.published_evaluation_hours),
        ]
        for row in cost.itertuples()
    ]
    return Table(
        ["game", "agents", "steps", "training", "published", "steps", "evaluation", "published"], rows
    )
