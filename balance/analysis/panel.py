"""Pooling a sweep's well-playing agents into a panel, and finding where they agree and where they differ."""

from itertools import product
from typing import NamedTuple

import numpy as np
import xarray as xr

from balance import results
from balance.analysis import agent_spread, intervals, summary
from balance.analysis.profiles import SIGNIFICANCE
from balance.params import Value, Values

NAME = "panel"
_APART = 1 / 3  # of the higher mean, so that it is 1.5 times the lower
_NEGLIGIBLE = 0.02  # of the profile's highest mean


class Split(NamedTuple):
    """A parameter value at which separately trained agents get widely and significantly different scores."""

    value: Value
    means: dict[str, float]
    odd_one: str  # the one agent that differs while the rest agree, or empty


class Consensus(NamedTuple):
    """How far separately trained agents agree on one parameter's effect, as one simulated player."""

    player: str
    parameter: str
    held: Values
    values: list[Value]
    trends: dict[str, int]  # whether each agent's score surely rises (1) or falls (-1) from end to end
    splits: list[Split]  # the widest first


def members(result: xr.Dataset) -> list[str]:
    """Return the names of the well-playing agents whose scores are pooled; empty if fewer than two."""
    names = result["agent"].values.tolist()
    named = results.stored(result, NAME) if NAME in result.attrs and NAME not in names else []
    kept = [name for name in names if name in named]
    return kept if kept[1:] else []


def summarise(result: xr.Dataset) -> xr.Dataset:
    """Return a sweep's summary statistics, plus a "panel" agent that pools its well-playing agents."""
    cells = summary.summarise(result)
    if not (names := members(result)):
        return cells
    cells = cells.drop_vars([name for name in cells["agent"].coords if name != "agent"])
    chosen, score = cells.sel(agent=names), result["score"].sel(agent=names)
    dims = [dim for dim in cells["mean"].dims if dim != "agent"]
    values = score.transpose(*dims, "agent", "episode").values
    mean, low, high = agent_spread.of_agents(values, summary.score_bounds(score))
    with intervals.quiet_about_nan():
        best, episodes = chosen["best"].max("agent"), chosen["episodes"].min("agent")
        pooled = chosen.mean("agent").assign(best=best, episodes=episodes)
    means_agree = chosen["mean"].min("agent") == chosen["mean"].max("agent")
    is_blank = chosen["low"].isnull().all("agent") & means_agree
    pooled = pooled.assign(mean=(dims, mean), low=(dims, low), high=(dims, high))
    pooled = pooled.assign({end: pooled[end].where(~is_blank) for end in ("low", "high")})
    cells = xr.concat([cells, pooled.expand_dims(agent=[NAME])], "agent", coords="minimal", compat="override")
    if "algorithm" in result.coords:  # for `results.series_name`
        cells.coords["algorithm"] = "agent", [*result["algorithm"].values, NAME]
    return cells


def consensus(result: xr.Dataset) -> list[Consensus]:
    """Return how far the pooled agents agree on each swept parameter's effect, for each simulated player."""
    names, found = members(result), []
    varied = [] if results.is_sampled(result) or not names else results.swept(result)
    for player, name in product(result["player"].values.tolist(), varied):
        line = summary.profile(result[["score"]].sel(agent=names, player=player), name)
        scores, values = line["score"].transpose("agent", name, "episode").values, line[name].values.tolist()
        has_ends = len(values) > 1 and line[name].dtype.kind in "if"
        trends = {who: _sign(row[-1] - row[0]) for who, row in zip(names, scores, strict=True) if has_ends}
        held, splits = summary.held_in(line, result), _splits(scores, names, values)
        found.append(Consensus(player, name, held, values, trends, splits))
    return found


def _sign(differences: np.ndarray, tests: int = 1) -> int:
    """Return the sign of the mean difference if significant, Bonferroni-corrected for `tests`; else 0."""
    mean, low, high = intervals.mean_interval(differences, 1 - SIGNIFICANCE / tests)
    return 0 if low <= 0 <= high or len(differences) < 2 else int(np.sign(np.nan_to_num(mean)))


def _splits(scores: np.ndarray, names: list[str], values: list[Value]) -> list[Split]:
    with intervals.quiet_about_nan():
        means = np.nan_to_num(np.nanmean(scores, axis=-1))
    negligible, splits = _NEGLIGIBLE * np.abs(means).max(), {}

    def are_apart(agents: list[int], at: int) -> bool:
        worst, *_, best = sorted(agents, key=lambda agent: means[agent, at])
        is_wide = np.ptp(means[agents, at]) > max(_APART * np.abs(means[agents, at]).max(), negligible)
        return bool(is_wide and _sign(scores[best, at] - scores[worst, at], len(values) * len(names)))

    everyone = list(range(len(names)))
    for at, value in enumerate(values):
        if are_apart(everyone, at):
            farthest = int(np.abs(means[:, at] - np.median(means[:, at])).argmax())
            rest = [agent for agent in everyone if agent != farthest]
            odd_one = names[farthest] if rest[1:] and not are_apart(rest, at) else ""
            splits[at] = Split(value, dict(zip(names, means[:, at].tolist(), strict=True)), odd_one)
    return [splits[at] for at in sorted(splits, key=lambda at: -np.ptp(means[:, at]))]
