"""What differs between two results of one game, beyond luck."""

import json
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from balance import results
from balance.analysis import agent_spread, intervals, panel, summary
from balance.errors import InputError
from balance.params import Value
from balance.workspace import listing

# The share of runs on an unchanged game that may raise an alarm: half for the cells, half for the shifts.
FALSE_ALARMS = 0.05
MIN_EPISODES = 10
_POWER = 0.84  # standard errors beyond the threshold at which a change is found four times in five
_RUN_THE_SAME = "Run the same sweep before and after the patch."


class Mismatch(NamedTuple):
    """A reason to doubt a comparison: cells that only one result has, who played, or too few episodes."""

    kind: Literal["cells", "agent", "player", "opponent", "episodes"]
    name: str = ""
    shared_cells: int = 0
    all_cells: int = 0


@dataclass(frozen=True)
class Changes:
    """The comparison of an old and a new result."""

    cells: pd.DataFrame  # a row per agent, player and cell that both results have
    shifts: pd.DataFrame  # a row per agent and player, over all their cells
    parameters: list[str]
    paired: bool
    identical: bool  # episode for episode
    edits: dict[str, tuple[Value | None, Value | None]]  # fixed values, old and new; None is the default
    rules_changed: bool
    mismatches: list[Mismatch]
    files_changed: list[str]  # of those that the game read for both
    panel: list[str]  # the competent agents that both results have, if there are several
    panel_cells: pd.DataFrame  # for them together, a row per player and cell; none unless paired

    @property
    def changed(self) -> bool:
        """Whether any cell, or any agent's cells together, changed beyond luck."""
        return bool(self.cells["changed"].any() or self.shifts["changed"].any())


@dataclass(frozen=True)
class Difference:
    """The new mean less the old, with its standard error, degrees of freedom and p-value."""

    mean: np.ndarray
    error: np.ndarray
    freedom: np.ndarray
    p_value: np.ndarray

    @classmethod
    def of(cls, old: np.ndarray, new: np.ndarray, paired: bool) -> "Difference":
        """Compare two (..., episode) arrays by a paired t test, or else Welch's, leaving out NaN."""
        samples = [new - old] if paired else [new, -old]
        counts = np.array([np.isfinite(sample).sum(axis=-1) for sample in samples])
        with summary.quiet_about_nan():
            mean = np.sum([np.nanmean(sample, axis=-1) for sample in samples], axis=0)
            variances = np.array([np.nanvar(sample, axis=-1, ddof=1) for sample in samples])
            error = np.sqrt((variances / counts).sum(axis=0))
            if paired:
                test = stats.ttest_rel(new, old, axis=-1, nan_policy="omit")
            else:
                test = stats.ttest_ind(new, old, axis=-1, nan_policy="omit", equal_var=False)
        freedom = np.where(error > 0, test.df, counts.min(axis=0) - 1)
        # A t test says nothing of a difference with no spread: it is as unlikely as coins falling alike.
        untested = np.where((error == 0) & (mean != 0), 0.5**freedom, 1.0)
        return cls(mean, error, freedom, np.where(error > 0, test.pvalue, untested))

    def margin(self, significance: float) -> np.ndarray:
        """Return the half-width of the two-sided interval at this significance."""
        return stats.t.isf(significance / 2, self.freedom) * self.error


def holm(p_values: np.ndarray, level: float) -> np.ndarray:
    """Return which p-values, in any shape, are significant with at most `level` chance of any false alarm."""
    from statsmodels.stats.multitest import multipletests

    if not p_values.size:
        return np.zeros(p_values.shape, bool)
    return multipletests(p_values.ravel(), level, "holm")[0].reshape(p_values.shape)


def compare(old: xr.Dataset, new: xr.Dataset) -> Changes:
    """Compare the cells that both results have, paired by seed if most seeds are shared."""
    _require_comparable(old, new)
    was, now = results.stored(old, "parameters"), results.stored(new, "parameters")
    edits = {name: (was.get(name), now.get(name)) for name in was | now if was.get(name) != now.get(name)}
    rules_changed = _differ(old.attrs.get("rules_digest"), new.attrs.get("rules_digest"))
    files_changed = listing.labels(listing.differing(_files(old, "game"), _files(new, "game")))
    bots_changed = _bots_changed(old, new)
    all_cells = max(result["score"].size // result.sizes["episode"] for result in (old, new))
    old, new, paired = _aligned(old, new)
    before, after = old["score"].values, new["score"].transpose(*old["score"].dims).values
    identical = paired and np.array_equal(before, after, equal_nan=True) and old["steps"].equals(new["steps"])
    cells, shifts = _cells(old, new, paired), _shifts(old, before, after, paired)
    mismatches = _mismatches(old, new, all_cells, bots_changed)
    swept = results.swept(old)
    members = [name for name in panel.members(old) if name in panel.members(new)]
    members = members if members[1:] else []
    pooled = _panel_cells(old, new, members) if members and paired else pd.DataFrame()
    facts = edits, rules_changed, mismatches, files_changed
    return Changes(cells, shifts, swept, paired, identical, *facts, members, pooled)


def _panel_cells(old: xr.Dataset, new: xr.Dataset, members: list[str]) -> pd.DataFrame:
    dims = [dim for dim in old["score"].dims if dim not in ("agent", "episode")]
    before, after = (
        each["score"].sel(agent=members).transpose(*dims, "agent", "episode").values for each in (old, new)
    )
    change, low, high = agent_spread.of_agents(after - before)
    columns = {"change": change, "low": low, "high": high}
    coords = {name: old[name] for name in (*dims, *results.swept(old))}
    table = xr.Dataset({name: (dims, column) for name, column in columns.items()}, coords)
    return table.to_dataframe(dim_order=dims).reset_index()[["player", *results.swept(old), *columns]]


def _differ(old: object, new: object) -> bool:
    """Further parts are of all the files that a run read, which also depends on the values that it played."""
    return listing.core_of(str(old)) != listing.core_of(str(new))


def _files(result: xr.Dataset, reader: str) -> list[listing.Entry]:
    try:
        return listing.parse(json.loads(result.attrs.get("files", "{}"))).get(reader, [])
    except (ValueError, TypeError):
        raise InputError("A result's list of files is damaged. Run its sweep again.") from None


def _bots_changed(old: xr.Dataset, new: xr.Dataset) -> set[str]:
    """The readers, as the old result names them, whose other modules or data differ."""
    before, after = ([f"agent {name}" for name in result["agent"].values] for result in (old, new))
    pairs = [(*before, *after)] if len(before) == len(after) == 1 else [(name, name) for name in before]
    pairs.append(("opponent", "opponent"))
    return {was for was, now in pairs if listing.differing(_files(old, was), _files(new, now))}


def _cells(old: xr.Dataset, new: xr.Dataset, paired: bool) -> pd.DataFrame:
    def both(variable: str) -> list[np.ndarray]:
        return [result[variable].transpose(*dims).values.astype(float) for result in (old, new)]

    names, dims = results.swept(old), old["score"].dims
    (before, after), (old_failed, new_failed) = both("score"), both("failed")
    old_capped, new_capped = (capped.mean(axis=-1) for capped in both("capped"))
    score, crashes = Difference.of(before, after, paired), Difference.of(old_failed, new_failed, paired)
    p_values = np.stack([score.p_value, crashes.p_value])
    could_differ = np.stack([~np.isnan(score.error), old_failed.any(-1) | new_failed.any(-1)])
    significant = np.zeros(p_values.shape, bool)
    significant[could_differ] = holm(p_values[could_differ], FALSE_ALARMS / 2)
    subtract = intervals.of_differences if paired else intervals.of_unpaired_differences
    lows, highs = zip(*(summary.score_bounds(result["score"]) for result in (old, new)), strict=True)
    _, low, high = subtract(after, before, (min(lows), max(highs)))
    low, high = (np.where(np.isnan(end) & (score.error == 0), score.mean, end) for end in (low, high))
    significant[0] &= ~((low < 0) & (high > 0))  # the t test is too sure of a few wins and losses
    with summary.quiet_about_nan():
        spread = np.sqrt((np.nanvar(before, axis=-1, ddof=1) + np.nanvar(after, axis=-1, ddof=1)) / 2)
        columns = {
            "old": np.nanmean(before, axis=-1),
            "new": np.nanmean(after, axis=-1),
            "change": score.mean,
            "low": low,
            "high": high,
            "effect_size": np.where(score.mean == 0, 0.0, score.mean / spread),
            "detectable": score.margin(FALSE_ALARMS / 2 / max(could_differ.sum(), 1)) + _POWER * score.error,
            "old_capped": old_capped,
            "new_capped": new_capped,
            "old_failed": old_failed.mean(axis=-1),
            "new_failed": new_failed.mean(axis=-1),
            "at_cap": (old_capped == 1) & (new_capped == 1),
            "changed": significant.any(axis=0),
        }
    coords = {name: old[name] for name in (*dims[:-1], *names)}
    table = xr.Dataset({name: (dims[:-1], column) for name, column in columns.items()}, coords)
    return table.to_dataframe(dim_order=dims[:-1]).reset_index()[[*results.SERIES, *names, *columns]]


def _shifts(old: xr.Dataset, before: np.ndarray, after: np.ndarray, paired: bool) -> pd.DataFrame:
    """A change too slight for one cell may show in all together, so test each seed's mean over them."""
    sides = [scores.reshape(*scores.shape[:2], -1, scores.shape[-1]) for scores in (before, after)]
    with summary.quiet_about_nan():
        both = np.concatenate(sides, axis=-1)
        centre, spread = np.nanmean(both, axis=-1, keepdims=True), np.nanstd(both, axis=-1, keepdims=True)
        scale = np.where(spread > 0, spread, np.nan)
        before, after = (np.nanmean((scores - centre) / scale, axis=-2) for scores in sides)
    shift = Difference.of(before, after, paired)
    index = pd.MultiIndex.from_product([old[name].values for name in results.SERIES], names=results.SERIES)
    columns = {"effect_size": shift.mean, "changed": holm(shift.p_value, FALSE_ALARMS / 2)}
    return pd.DataFrame({name: column.ravel() for name, column in columns.items()}, index).reset_index()


def _require_comparable(old: xr.Dataset, new: xr.Dataset) -> None:
    facts = {
        "games": (old.attrs["game"], new.attrs["game"]),
        "scores": (old["score"].attrs.get("key"), new["score"].attrs.get("key")),
        "step caps": (old.attrs["max_steps"], new.attrs["max_steps"]),
        "swept parameters": tuple(", ".join(sorted(results.swept(result))) for result in (old, new)),
        "samplers": (old.attrs.get("sampler"), new.attrs.get("sampler")),
    }
    for what, (before, after) in facts.items():
        if before != after:
            problem = f"The results have different {what} ({before} and {after})"
            raise InputError(f"{problem}, so they cannot be compared. {_RUN_THE_SAME}")


def _aligned(old: xr.Dataset, new: xr.Dataset) -> tuple[xr.Dataset, xr.Dataset, bool]:
    """Cut both results down to their shared cells, and say whether their episodes are now paired."""
    for dim in results.SERIES:
        if old.sizes[dim] == new.sizes[dim] == 1:
            new = new.assign_coords({dim: old[dim].values})
    old, new = xr.align(old, new, join="inner", exclude=["episode"])
    if results.is_sampled(old):
        same = np.all([old[name].values == new[name].values for name in results.swept(old)], axis=0)
        old, new = (result.isel({results.SAMPLE: same}) for result in (old, new))
    if empty := [str(dim) for dim, size in old["score"].sizes.items() if not size]:
        raise InputError(f"The results have no {empty[0]} in common. {_RUN_THE_SAME}")
    _, in_old, in_new = np.intersect1d(old["seed"].values, new["seed"].values, return_indices=True)
    if 2 * len(in_old) >= min(old.sizes["episode"], new.sizes["episode"]):
        return old.isel(episode=in_old), new.isel(episode=in_new), True
    return old, new.drop_isel(episode=in_new), False


def _mismatches(old: xr.Dataset, new: xr.Dataset, all_cells: int, bots_changed: set[str]) -> list[Mismatch]:
    shared = old["score"].size // old.sizes["episode"]
    mismatches = [Mismatch("cells", shared_cells=shared, all_cells=all_cells)] if shared < all_cells else []
    digests = zip(old["agent"].values, old["agent_digest"].values, new["agent_digest"].values, strict=True)
    agents = [name for name, *both in digests if _differ(*both) or f"agent {name}" in bots_changed]
    players = old["player"].values[old["player_limits"].values != new["player_limits"].values]
    mismatches += [Mismatch("agent", name) for name in agents]
    mismatches += [Mismatch("player", name) for name in players]
    if (
        _differ(old.attrs.get("opponent_digest"), new.attrs.get("opponent_digest"))
        or "opponent" in bots_changed
    ):
        mismatches.append(Mismatch("opponent"))
    if min(old.sizes["episode"], new.sizes["episode"]) < MIN_EPISODES:
        mismatches.append(Mismatch("episodes"))
    return mismatches
