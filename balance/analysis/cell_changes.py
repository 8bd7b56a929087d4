"""Whether a game got harder or easier between two sweeps, at each combination of parameter values (cell)."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from balance import results
from balance.analysis import difficulty, intervals, summary, support
from balance.analysis.difficulty import Outcomes
from balance.caveats import Caveat

# The shares of runs on an unchanged game in which each family of tests may raise an alarm.
_OF_SCORES, _OF_FAILURES, _OF_CRASHES, _OF_SHIFTS = 0.02, 0.005, 0.005, 0.02
FALSE_ALARMS = _OF_SCORES + _OF_FAILURES + _OF_CRASHES + _OF_SHIFTS
# Where the score has changed: the confidence at which failures may agree with it, or contradict it.
_AGREES, _CONTRADICTS = 0.95, 0.99
_POWER = 0.84  # standard errors beyond the threshold at which a change is found four times in five
_ROUNDING = 1e-9  # share of a score; a smaller spread counts as zero
HARDER, EASIER, SCORE_ONLY, CANNOT_TELL = "harder", "easier", "score only", "cannot tell"
CRASHES_MORE, CRASHES_LESS, NO_CHANGE = "fails more", "fails less", "no change found"
_VERDICTS = np.array([SCORE_ONLY, EASIER, HARDER], object)  # by the sign of the change in ease


class SeriesChanges(NamedTuple):
    """How one agent's results, as one simulated player, changed between an old sweep and a new one."""

    cells: pd.DataFrame
    shift: dict[str, object]  # over all the cells that are not in doubt
    doubts: list[Caveat]  # the first doubt of each cell that has any


def compare(
    old: xr.Dataset,
    new: xr.Dataset,
    paired: bool,
    tests: int,
    all_series: int,
    doubts_at: support.DoubtsAt | None,
) -> SeriesChanges:
    """Test each combination of parameter values for a change in difficulty, for one agent and player.

    `tests` and `all_series` correct for multiple testing: they count the combinations tested and the agent-
    player pairs. `doubts_at` gives a combination's reasons to withhold a verdict; None skips all such checks.
    """
    new, names = new.transpose(*old["score"].dims), results.swept(old)
    both = Outcomes.side_by_side([Outcomes.of_series(old), Outcomes.of_series(new)])
    sign = -1 if old["score"].attrs.get("lower_is_better") else 1
    before, after = sign * both.scores[:, 0], sign * both.scores[:, 1]
    lows, highs = zip(*(summary.score_bounds(side["score"]) for side in (old, new)), strict=True)
    score = intervals.of_change(before, after, 1 - _OF_SCORES / tests, paired, (min(lows), max(highs)))
    by_score, ease = sign * intervals.sign_of(score), difficulty.ease(both)
    failed = [side["failed"].values.reshape(len(before), -1).astype(float) for side in (old, new)]
    crashes = intervals.sign_of(intervals.of_change(*failed, 1 - _OF_CRASHES / tests, paired))  # type: ignore[call-arg,arg-type]
    way, by_failures = _directions(ease, by_score, 1 - _OF_FAILURES / tests, paired)

    columns = _figures(before, after, score, both, failed, 1 - _OF_SCORES / tests)
    columns["changed"] = (by_score != 0) | (by_failures != 0) | (crashes != 0)
    columns["judged_by"] = ease.measure
    columns["score_agrees"] = (way != 0) & (way == np.sign(sign * score[0]))
    with intervals.quiet_about_nan():
        columns["old_ease"], columns["new_ease"] = np.nanmean(ease.values, axis=-1).T
    _, columns["ease_low"], columns["ease_high"] = _change_in(ease.values, _CONTRADICTS, paired)
    dims = [dim for dim in old["score"].dims if dim != "episode"]
    places = old["score"].isel(episode=0).to_dataframe(dim_order=dims).reset_index()[names]
    table = places.assign(**columns)

    is_timed = bool(old["seconds"].notnull().any())
    player = old["player"].item()
    doubts = [
        doubts_at(cell) + _doubts(both[at], ease, at, table, player, is_timed) if doubts_at else []
        for at, cell in enumerate(places.to_dict("records"))
    ]
    in_doubt = np.array(list(map(bool, doubts)))
    table["verdict"] = np.select(
        [crashes > 0, crashes < 0, in_doubt, table.changed],
        [CRASHES_MORE, CRASHES_LESS, CANNOT_TELL, _VERDICTS[way]],
        NO_CHANGE,
    )
    is_kept = np.array([not each or each[0].kind == "nearly_shown" for each in doubts])
    shift = _shift(sign * both.scores, ease.values, is_kept, 1 - _OF_SHIFTS / all_series, paired)
    return SeriesChanges(table, shift, [found[0] for found in doubts if found])


def _change_in(pairs: np.ndarray, confidence: float, paired: bool) -> intervals.Estimates:
    """Estimate the new mean minus the old, with its interval, from (..., old or new, episode) values."""
    return intervals.of_change(pairs[..., 0, :], pairs[..., 1, :], confidence, paired)


def _directions(
    ease: difficulty.Ease, by_score: np.ndarray, confidence: float, paired: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each parameter setting got easier (1), harder (-1) or neither (0), judged two ways.

    The first array uses all the evidence. The second uses only wins or survival time.
    """
    alone, agrees, contradicts = (
        intervals.sign_of(_change_in(ease.values, level, paired))
        for level in (confidence, _AGREES, _CONTRADICTS)
    )
    alone = np.where(ease.measure == difficulty.SCORE, 0, alone)
    with_score = np.where(agrees == by_score, agrees, contradicts) * abs(by_score)
    return np.where(ease.measure == difficulty.SCORE, by_score, np.where(alone, alone, with_score)), alone


def _figures(
    before: np.ndarray,
    after: np.ndarray,
    score: intervals.Estimates,
    both: Outcomes,
    failed: list[np.ndarray],
    confidence: float,
) -> dict[str, np.ndarray]:
    change, low, high = score
    with intervals.quiet_about_nan():
        old, new = np.nanmean(before, axis=-1), np.nanmean(after, axis=-1)
        spread = np.sqrt((np.nanvar(before, axis=-1, ddof=1) + np.nanvar(after, axis=-1, ddof=1)) / 2)
        varies = spread > _ROUNDING * np.maximum(abs(old), abs(new))
        effect = np.where(change == 0, 0.0, np.where(varies, change / spread, np.nan))
    capped = [both.capped[:, side].sum(axis=-1) / failed[side].shape[-1] for side in (0, 1)]
    return {
        "old": old,
        "new": new,
        "change": change,
        "low": low,
        "high": high,
        "effect_size": effect,
        "detectable": (high - low) / 2 * (1 + _POWER / special.ndtri((1 + confidence) / 2)),
        "old_capped": capped[0],
        "new_capped": capped[1],
        "old_failed": failed[0].mean(axis=-1),
        "new_failed": failed[1].mean(axis=-1),
        "at_cap": (capped[0] == 1) & (capped[1] == 1),
    }


def _doubts(
    pair: Outcomes, ease: difficulty.Ease, at: int, table: pd.DataFrame, player: str, is_timed: bool
) -> list[Caveat]:
    """Return the reasons to give no verdict on row `at` of `table`, such as too few episodes."""
    doubts = support.of_saturation(pair, player, is_timed)
    if ease.measure[at] == difficulty.UNKNOWN:
        doubts.append(Caveat("endings_unknown"))
    if table.old_failed[at] or table.new_failed[at]:
        # The failed episodes must be too few to undo a change, or to hide one.
        ends = abs(table.ease_low[at]), abs(table.ease_high[at])
        margin = np.nan_to_num(min(ends) if table.changed[at] else max(ends))
        doubts += support.of_failures(ease.values[at], margin, pair.is_played)
    if not table.changed[at] and pair.is_played.sum(axis=-1).min() < support.FEWEST_EPISODES:
        doubts.append(Caveat("few_episodes", fewest=support.FEWEST_EPISODES))
    if not table.changed[at] and table.ease_low[at] * table.ease_high[at] > 0:
        doubts.append(Caveat("nearly_shown", flags={"episodes": 4 * pair.scores.shape[-1]}))
    return doubts


def _shift(
    scores: np.ndarray, ease: np.ndarray, is_kept: np.ndarray, confidence: float, paired: bool
) -> dict[str, object]:
    """Test for an overall change in difficulty, by pooling the episodes of the parameter settings.

    This can detect a change that is too small to show at any one setting.
    """
    if is_kept.sum() < 2:  # there is nothing to add up
        only = float(_change_in(_standardised(scores), confidence, paired)[0])
        return {"effect_size": only, "low": np.nan, "high": np.nan, "changed": False, "verdict": NO_CHANGE}
    scores, ease = scores[is_kept], ease[is_kept]
    found = _change_in(_standardised(scores), confidence, paired)
    effect, low, high = map(float, found)
    changed = bool(intervals.sign_of(found))
    way = intervals.sign_of(_change_in(_standardised(ease), _AGREES, paired))
    verdict = _VERDICTS[way] if changed else NO_CHANGE
    return {"effect_size": effect, "low": low, "high": high, "changed": changed, "verdict": verdict}


def _standardised(values: np.ndarray) -> np.ndarray:
    """Convert values to z-scores within each parameter setting, then average over the settings.

    `values` has the shape (setting, old or new, episode).
    """
    with intervals.quiet_about_nan():
        centre, spread = (each(values, axis=(1, 2), keepdims=True) for each in (np.nanmean, np.nanstd))
        return np.asarray(np.nanmean((values - centre) / np.where(spread > 0, spread, np.nan), axis=0))
