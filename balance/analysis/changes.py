"""What differs between two results of one game, beyond luck."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtr, stdtrit

from balance import results
from balance.analysis import summary
from balance.errors import InputError
from balance.params import show, show_all

FALSE_ALARMS = (
    0.05  # of runs on an unchanged game: half is spent on the cells, half on shifts over all of them
)
_POWER = 0.84  # standard errors beyond the threshold at which a change is found four times in five
_SIZES = ((0.8, "large"), (0.5, "medium"), (0.2, "small"), (0.0, "slight"))


@dataclass(frozen=True)
class Changes:
    cells: pd.DataFrame  # a row per agent, player and cell that both results have
    shifts: pd.DataFrame  # a row per agent and player, over all their cells
    parameters: list[str]
    paired: bool
    identical: bool  # episode for episode
    edits: list[str]  # what the files say was changed
    warnings: list[str]

    @property
    def changed(self) -> bool:
        return bool(self.cells["changed"].any() or self.shifts["changed"].any())


@dataclass(frozen=True)
class Difference:
    """New less old, over the last axis."""

    mean: np.ndarray
    error: np.ndarray
    freedom: np.ndarray

    @classmethod
    def of(cls, old: np.ndarray, new: np.ndarray, paired: bool) -> "Difference":
        with summary.quiet_about_nan():
            samples = [new - old] if paired else [new, -old]
            counts = [np.isfinite(sample).sum(axis=-1) for sample in samples]
            parts = [
                np.nanvar(sample, axis=-1, ddof=1) / n for sample, n in zip(samples, counts, strict=True)
            ]
            variance = np.sum(parts, axis=0)
            welch = variance**2 / np.sum(
                [part**2 / (n - 1) for part, n in zip(parts, counts, strict=True)], axis=0
            )
            mean = np.sum([np.nanmean(sample, axis=-1) for sample in samples], axis=0)
        return cls(mean, np.sqrt(variance), np.where(variance > 0, welch, np.min(counts, axis=0) - 1))

    @property
    def chance(self) -> np.ndarray:
        """The p-value. A difference with no spread is as unlikely as that many coins falling alike."""
        with np.errstate(divide="ignore", invalid="ignore"):
            tested = 2 * stdtr(self.freedom, -np.abs(self.mean / self.error))
        chance = np.where(self.error > 0, tested, np.where(self.mean != 0, 0.5**self.freedom, 1.0))
        return np.where(np.isnan(self.error), 1.0, chance)

    def margin(self, chance: float) -> np.ndarray:
        return stdtrit(self.freedom, 1 - chance / 2) * self.error


def holm(chances: np.ndarray, level: float) -> np.ndarray:
    """Which p-values stand, so that the chance of any false alarm is at most `level`."""
    order = np.argsort(chances, axis=None)
    stands = np.empty(chances.size, bool)
    stands[order] = np.logical_and.accumulate(
        chances.ravel()[order] <= level / np.arange(chances.size, 0, -1)
    )
    return stands.reshape(chances.shape)


def compare(old: xr.Dataset, new: xr.Dataset) -> Changes:
    _require_comparable(old, new)
    edits = _edits(old, new)
    warnings: list[str] = []
    old, new, paired = _aligned(old, new, warnings)
    names, dims = results.swept(old), old["score"].dims
    before, after = (result["score"].transpose(*dims).values for result in (old, new))
    failures = [result["failed"].transpose(*dims).values.astype(float) for result in (old, new)]
    capped = [result["capped"].transpose(*dims).values.mean(axis=-1) for result in (old, new)]
    at_cap = (capped[0] == 1) & (capped[1] == 1)
    score, crashes = Difference.of(before, after, paired), Difference.of(failures[0], failures[1], paired)
    chances = np.stack([score.chance, crashes.chance])
    could_differ = np.stack([~np.isnan(score.error), (failures[0].any(-1) | failures[1].any(-1))])
    stands = np.zeros(chances.shape, bool)
    stands[could_differ] = holm(chances[could_differ], FALSE_ALARMS / 2)
    with summary.quiet_about_nan():
        means = [np.nanmean(scores, axis=-1) for scores in (before, after)]
        spread = np.sqrt((np.nanvar(before, axis=-1, ddof=1) + np.nanvar(after, axis=-1, ddof=1)) / 2)
        columns = {
            "old": means[0],
            "new": means[1],
            "change": score.mean,
            "low": score.mean - score.margin(1 - summary.CONFIDENCE),
            "high": score.mean + score.margin(1 - summary.CONFIDENCE),
            "effect_size": np.where(score.mean == 0, 0.0, score.mean / spread),
            "detectable": score.margin(FALSE_ALARMS / 2 / max(could_differ.sum(), 1)) + _POWER * score.error,
            "old_capped": capped[0],
            "new_capped": capped[1],
            "old_failed": failures[0].mean(axis=-1),
            "new_failed": failures[1].mean(axis=-1),
            "at_cap": at_cap,
            "changed": stands.any(axis=0),
        }
    table = xr.Dataset(
        {name: (dims[:-1], column) for name, column in columns.items()},
        {n: old[n] for n in (*dims[:-1], *names)},
    )
    cells = table.to_dataframe(dim_order=dims[:-1]).reset_index()[[*results.SERIES, *names, *columns]]
    if min(old.sizes["episode"], new.sizes["episode"]) < 10:
        warnings.append("With fewer than 10 episodes per cell, hardly any change can be told from luck.")
    identical = (
        paired and bool(np.array_equal(before, after, equal_nan=True)) and old["steps"].equals(new["steps"])
    )
    return Changes(cells, _shifts(old, [before, after], paired), names, paired, identical, edits, warnings)


def _shifts(old: xr.Dataset, scores: list[np.ndarray], paired: bool) -> pd.DataFrame:
    """A change too slight for one cell may show in all together. Each seed's mean over them is a datum."""
    old_scores, new_scores = (one.reshape(*one.shape[:2], -1, one.shape[-1]) for one in scores)
    with summary.quiet_about_nan():
        both = np.concatenate([old_scores, new_scores], axis=-1)
        centre, spread = np.nanmean(both, axis=-1, keepdims=True), np.nanstd(both, axis=-1, keepdims=True)
        scale = np.where(spread > 0, spread, np.nan)
        before, after = (np.nanmean((one - centre) / scale, axis=-2) for one in (old_scores, new_scores))
    shift = Difference.of(before, after, paired)
    index = pd.MultiIndex.from_product([old[name].values for name in results.SERIES], names=results.SERIES)
    columns = {"effect_size": shift.mean, "changed": holm(shift.chance, FALSE_ALARMS / 2)}
    return pd.DataFrame({name: column.ravel() for name, column in columns.items()}, index).reset_index()


def size_of(effect: float) -> str:
    """Cohen's words for a change, in standard deviations of one episode's score."""
    return next((word for least, word in _SIZES if abs(effect) >= least), "")


def _require_comparable(old: xr.Dataset, new: xr.Dataset) -> None:
    facts: dict[str, Any] = {
        "games": lambda result: result.attrs["game"],
        "scores": lambda result: result["score"].attrs.get("key"),
        "step caps": lambda result: result.attrs["max_steps"],
        "swept parameters": lambda result: ", ".join(sorted(results.swept(result))),
        "samplers": lambda result: result.attrs.get("sampler"),
    }
    for what, of in facts.items():
        if of(old) != of(new):
            raise InputError(
                f"The results have different {what} ({of(old)} and {of(new)}), so they cannot be compared. "
                "Run the same sweep before and after the patch."
            )


def _aligned(old: xr.Dataset, new: xr.Dataset, warnings: list[str]) -> tuple[xr.Dataset, xr.Dataset, bool]:
    sizes = [result["score"].size // result.sizes["episode"] for result in (old, new)]
    for dim in results.SERIES:
        if old.sizes[dim] == new.sizes[dim] == 1:
            new = new.assign_coords({dim: old[dim].values})
    old, new = xr.align(old, new, join="inner", exclude=["episode"])
    if results.is_sampled(old):
        same = np.all([old[name].values == new[name].values for name in results.swept(old)], axis=0)
        old, new = (result.isel({results.SAMPLE: same}) for result in (old, new))
    if empty := [str(dim) for dim, size in old["score"].sizes.items() if not size]:
        raise InputError(
            f"The results have no {empty[0]} in common. Run the same sweep before and after the patch."
        )
    if (shared := old["score"].size // old.sizes["episode"]) < max(sizes):
        warnings.append(f"Only the {shared:,} cells that both results have are compared, of {max(sizes):,}.")
    for dim, label in (("agent", "agent_digest"), ("player", "player_limits")):
        for name in old[dim].values[old[label].values != new[label].values]:
            warnings.append(
                f"The {dim} {name} is not the same in both, so a change may be its own, not the game's."
            )
    if old.attrs.get("opponent_digest") != new.attrs.get("opponent_digest"):
        warnings.append("The opponent is not the same in both, so a change may be its own, not the game's.")
    _, in_old, in_new = np.intersect1d(old["seed"].values, new["seed"].values, return_indices=True)
    if 2 * len(in_old) >= min(old.sizes["episode"], new.sizes["episode"]):
        return old.isel(episode=in_old), new.isel(episode=in_new), True
    return old, new.drop_isel(episode=in_new), False


def _edits(old: xr.Dataset, new: xr.Dataset) -> list[str]:
    before, after = (json.loads(result.attrs["parameters"]) for result in (old, new))
    edits = [
        f"{name} went from {show(before.get(name, 'its default'))} to {show(after.get(name, 'its default'))}"
        for name in dict.fromkeys([*before, *after])
        if before.get(name) != after.get(name)
    ]
    return edits + ["the game's code or spec changed"] * (
        old.attrs.get("rules_digest") != new.attrs.get("rules_digest")
    )


def sentences(changes: Changes, result: xr.Dataset) -> list[str]:
    """A verdict for each agent and player."""
    unit, found = result["score"].attrs.get("units", ""), []
    for shift in changes.shifts.itertuples():
        own = changes.cells[(changes.cells.agent == shift.agent) & (changes.cells.player == shift.player)]
        text = _verdict(own, changes, unit, shift.effect_size if shift.changed else 0.0)
        capped = (
            f" In {own.at_cap.sum()} of {len(own)} cells every episode reached the step cap, so only the "
            "score by then is compared."
        )
        found.append(
            f"{results.series_name(result, shift.agent, shift.player)}: "
            f"{text}{capped * bool(own.at_cap.any())}"
        )
    return found


def _verdict(own: pd.DataFrame, changes: Changes, unit: str, shift: float) -> str:
    flagged = own[own.changed]
    if len(broken := flagged[(flagged.new_failed - flagged.old_failed).abs() > 0]):
        row = broken.iloc[0]
        shares = f"{summary.share_text(row.old_failed)} to {summary.share_text(row.new_failed)}"
        return (
            f"episodes that crash or hang went from {shares} at "
            f"{show_all(row[changes.parameters].to_dict())}."
        )
    if len(flagged):
        ways = (("harder", (flagged.change < 0).sum()), ("easier", (flagged.change > 0).sum()))
        row = flagged.loc[flagged.effect_size.abs().idxmax()]
        return (
            f"{' and '.join(f'{way} in {count}' for way, count in ways if count)} of {len(own)} cells. The "
            f"most is at {show_all(row[changes.parameters].to_dict())}: from {summary.number(row.old)} to "
            f"{f'{summary.number(row.new)} {unit}'.strip()}, a {size_of(row.effect_size)} change."
        )
    if shift:
        return (
            f"{'easier' if shift > 0 else 'harder'} over all cells together, though no one cell shows it: a "
            f"{size_of(shift)} change."
        )
    if changes.identical:
        return "no change: every episode played out the same."
    relative = (own.detectable / own.old.abs()).replace(np.inf, np.nan).dropna()
    relative = relative[relative > 0]
    reach = (
        f" In a typical cell, one of {relative.median():.0%} would have shown; more episodes find smaller "
        "ones."
    )
    return "no change was found." + reach * bool(len(relative))
