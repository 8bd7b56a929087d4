"""Confidence intervals of means and rates. Arrays are (..., episode), and NaN is left out."""

import math
import warnings

import numpy as np
from scipy import special  # not `stats`, whose import would be a fifth of a small sweep's time

CONFIDENCE = 0.95
Z = float(special.ndtri((1 + CONFIDENCE) / 2))  # standard errors to each end of an interval
_ENOUGH = 8  # with this many scores, the true mean is taken to lie between the lowest and the highest
UNBOUNDED = (-math.inf, math.inf)

Bounds = tuple[float, float]  # the least and the most that can be scored
Estimates = tuple[np.ndarray, np.ndarray, np.ndarray]  # means, and the low and high ends of their intervals


def quiet_about_nan() -> warnings.catch_warnings:
    """Silence NumPy's warnings about empty and all-NaN slices, within a `with` block."""
    return warnings.catch_warnings(action="ignore", category=RuntimeWarning)


def mean_interval(values: np.ndarray, confidence: float = CONFIDENCE) -> Estimates:
    """Return means with Student's t intervals. For scores shown to users, `of_scores` also respects bounds.

    Values that are all equal get a NaN interval, since a width of zero would claim certainty.
    """
    with quiet_about_nan():
        count, mean = np.isfinite(values).sum(axis=-1), np.nanmean(values, axis=-1)
        error = np.nanstd(values, axis=-1, ddof=1) / np.sqrt(count)
        varies = np.nanmax(values, axis=-1) > np.nanmin(values, axis=-1)
        reach = special.stdtrit(count - 1, (1 + confidence) / 2) * np.where(varies, error, np.nan)
        return mean, mean - reach, mean + reach


def of_shares(shares: np.ndarray, confidence: float = CONFIDENCE) -> Estimates:
    """Return the means of values between 0 and 1, with confidence intervals.

    The intervals use a beta approximation to Gaffke's bound. If every value is 0 or 1, they equal Clopper-
    Pearson intervals.
    """
    count, total = np.isfinite(shares).sum(axis=-1), np.nansum(shares, axis=-1)
    squares, ends = np.nansum(shares**2, axis=-1), []
    with quiet_about_nan():
        for added, quantile in enumerate([(1 - confidence) / 2, (1 + confidence) / 2]):
            mean = (total + added) / (count + 1)
            variance = ((squares + added) / (count + 1) - mean**2) / (count + 2)
            size = mean * (1 - mean) / variance - 1
            end = special.betaincinv(mean * size, (1 - mean) * size, quantile)
            ends.append(np.where(variance > 0, end, mean))
        return total / count, ends[0], ends[1]


def of_scores(scores: np.ndarray, bounds: Bounds = UNBOUNDED, confidence: float = CONFIDENCE) -> Estimates:
    """Return mean scores over the last axis, with confidence intervals that stay within `bounds`.

    Unknown bounds are inferred from the whole array, so pass the scores of a whole sweep at once.
    """
    seen = scores[np.isfinite(scores)]
    bounds = bounds_of(scores, bounds)
    estimates = within(scores, bounds, confidence)
    if bounds == UNBOUNDED and ((seen >= 0) & (seen <= 1)).all():
        return _clipped(estimates, (0.0, 1.0))  # such as the share of a level that was cleared
    return estimates


def of_differences(
    first: np.ndarray, second: np.ndarray, bounds: Bounds = UNBOUNDED, confidence: float = CONFIDENCE
) -> Estimates:
    """Return the mean of `first - second`, for scores paired by seed, with its interval."""
    low, high = bounds_of(np.stack([first, second]), bounds)
    return within(first - second, (low - high, high - low), confidence)


def of_change(
    before: np.ndarray, after: np.ndarray, confidence: float, paired: bool, bounds: Bounds = UNBOUNDED
) -> Estimates:
    """Return the mean of `after` minus that of `before`, with its confidence interval.

    The interval has zero width if there are enough episodes and all show exactly the same change.
    """
    subtract = of_differences if paired else of_unpaired_differences
    mean, low, high = subtract(after, before, bounds, confidence)
    count = np.minimum(*(np.isfinite(side).sum(axis=-1) for side in (before, after)))
    with quiet_about_nan():
        samples = [after - before] if paired else [before, after]
        spread = np.max([np.nanstd(sample, axis=-1) for sample in samples], axis=0)
    # A few episodes may agree by chance, as that many tossed coins may.
    is_enough = (0.5 ** (count - 1.0) < 1 - confidence) | (mean == 0)
    is_exact = np.isnan(low) & (spread <= 1e-9 * np.abs(mean)) & is_enough
    return mean, np.where(is_exact, mean, low), np.where(is_exact, mean, high)


def sign_of(estimates: Estimates) -> np.ndarray:
    """Return 1 where an interval is wholly above zero, -1 where it is below, and else 0."""
    _, low, high = estimates
    return np.where(low > 0, 1, np.where(high < 0, -1, 0))


def of_unpaired_differences(
    first: np.ndarray, second: np.ndarray, bounds: Bounds = UNBOUNDED, confidence: float = CONFIDENCE
) -> Estimates:
    """Return the difference of two independent means, with their intervals combined by Newcombe's method."""
    bounds = bounds_of(np.concatenate([first, second], axis=-1), bounds)
    (a, *a_ends), (b, *b_ends) = (of_scores(scores, bounds, confidence) for scores in (first, second))
    down, up = (np.hypot(np.nan_to_num(a - a_ends[at]), np.nan_to_num(b - b_ends[1 - at])) for at in (0, 1))
    has_width = (down + up > 0) & (np.minimum(*(np.isfinite(x).sum(axis=-1) for x in (first, second))) > 1)
    return a - b, np.where(has_width, a - b - down, np.nan), np.where(has_width, a - b + up, np.nan)


def bounds_of(scores: np.ndarray, known: Bounds) -> Bounds:
    """Return the lowest and highest possible score: `known`, or else inferred for a win-or-lose game.

    Bounds are inferred if the scores are all in {0, 0.5, 1} or all in {-1, 0, 1}. With many episodes, a
    scaled set such as {0, 50, 100} can count too.
    """
    seen = scores[np.isfinite(scores)]
    if known != UNBOUNDED or not len(seen):
        return known
    with quiet_about_nan():
        widest = np.nanmax(np.nanmax(scores, axis=-1) - np.nanmin(scores, axis=-1))
    most = float(np.abs(seen).max())
    for low, high in ((0.0, 1.0), (-1.0, 1.0), (0.0, most), (-most, most)):
        is_plain = high == 1 or (len(seen) >= _ENOUGH and widest == high - low > 0)
        if is_plain and np.isin(seen, [low, (low + high) / 2, high]).all():
            return low, high
    return known


def within(values: np.ndarray, bounds: Bounds, confidence: float = CONFIDENCE) -> Estimates:
    """Return means with intervals within `bounds`: Student's t, or Gaffke's where there are many ties."""
    mean, low, high = mean_interval(values, confidence)
    count, seen = np.isfinite(values).sum(axis=-1), values[np.isfinite(values)]
    with quiet_about_nan():
        extremes = np.nanmin(values, axis=-1), np.nanmax(values, axis=-1)
        at_one_end = np.maximum(*((values == end[..., None]).sum(axis=-1) for end in extremes))
        distinct = 1 + (np.diff(np.sort(values, axis=-1), axis=-1) > 0).sum(axis=-1)
        least, most = np.array(bounds if _is_closed(bounds) else extremes)
        shares = (values - least[..., None]) / (most - least)[..., None]
        _, *ends = (least + (most - least) * end for end in of_shares(shares, confidence))
    if not _is_closed(bounds):  # the range that was seen may be too small, so it can only widen an interval
        ends = [np.minimum(low, ends[0]), np.maximum(high, ends[1])]
        bounds = (seen.min(), seen.max()) if len(seen) >= _ENOUGH else bounds
    is_tied = (count > 1) & ((distinct <= 3) | (2 * at_one_end >= count))
    return _clipped((mean, np.where(is_tied, ends[0], low), np.where(is_tied, ends[1], high)), bounds)


def _is_closed(bounds: Bounds) -> bool:
    return math.isfinite(bounds[1] - bounds[0])


def _clipped(estimates: Estimates, bounds: Bounds) -> Estimates:
    mean, low, high = estimates
    return mean, np.clip(low, *bounds), np.clip(high, *bounds)
