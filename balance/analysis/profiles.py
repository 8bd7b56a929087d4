"""The shape of a score-against-parameter curve (a profile): whether it is flat, and where it falls."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr
from scipy import special

from balance.analysis import cliffs, summary
from balance.params import Values

SIGNIFICANCE = 0.01
NEARLY_FLAT = 0.1  # of the score's size

Shape = Literal["identical", "one_episode", "flat", "unclear", "nearly_flat", "differs", "falls"]


class Point(NamedTuple):
    """The mean score at one value of the parameter."""

    value: Any
    mean: float
    capped_share: float


class Fall(NamedTuple):
    """A drop in score along a parameter. Its midpoint lies between the adjacent points `good` and `bad`."""

    good: Point
    bad: Point
    lowest: Point
    is_collapse: bool
    recovery: Point | None
    easier_by: str  # the mark that shows this side to be the easier: easy, easier_for_random, or none


class Profile(NamedTuple):
    """A curve of mean score against one parameter, with the other swept parameters fixed at `held`."""

    shape: Shape
    points: list[Point]
    best: Point
    worst: Point
    falls: list[Fall]
    episodes: int
    has_failures: bool
    held: Values
    measure: str  # what the points measure: "score", or another of the measures in `difficulty`


def classify(line: xr.Dataset, name: str, held: Values) -> Profile:
    """Classify the curve of score against the parameter `name`, such as flat or falling, and locate drops.

    `line` holds one agent's episodes as one player. A crashed episode counts as the mean at its value.
    """
    axis, normal = line[name], summary.nearest_normal(line[name])
    scores = line["score"].fillna(line["score"].mean("episode")).transpose(name, "episode").values
    means, capped = scores.mean(axis=1), line["capped"].sum("episode") / (~line["failed"]).sum("episode")
    points = list(map(Point, axis.values.tolist(), means.tolist(), capped.values.tolist()))
    if lower_is_better := bool(line["score"].attrs.get("lower_is_better")):
        scores, means = -scores, -means  # so a `Fall` is always a change for the worse
    nearest_first = np.argsort(np.abs(np.arange(len(means)) - normal), kind="stable")  # to settle ties
    best, worst = nearest_first[means[nearest_first].argmax()], nearest_first[means[nearest_first].argmin()]
    only_rises = bool(line["score"].attrs.get("only_rises")) and not lower_is_better
    shape = _shape(scores, is_numeric=axis.dtype.kind in "if")
    falls = list(_falls(scores, points, best, axis, only_rises)) if shape == "falls" else []
    has_failures = bool(line["failed"].any())
    facts = scores.shape[1], has_failures, held, line["score"].attrs.get("measure", "score")
    return Profile(shape, points, points[best], points[worst], falls, *facts)


def p_value_of_no_effect(scores: np.ndarray) -> float:
    """Return the p-value that all rows share one mean, for (value, episode) scores on shared seeds.

    A repeated-measures F test. Values near a cliff vary far more than the rest, so its degrees of freedom
    take the Greenhouse-Geisser correction, which neither SciPy nor statsmodels offers.
    """
    values, episodes = scores.shape
    centred = scores - scores.mean(axis=0)
    effects = centred.mean(axis=1)
    residuals = centred - effects[:, None]
    noise, signal = float((residuals**2).sum()), episodes * float((effects**2).sum())
    if noise <= 1e-20 * signal:
        return 0.0 if signal else 1.0
    gram = residuals @ residuals.T if values <= episodes else residuals.T @ residuals
    freedom = noise**2 / float((gram**2).sum())
    return float(special.fdtrc(freedom, freedom * (episodes - 1), signal * (episodes - 1) / noise))


def _shape(scores: np.ndarray, is_numeric: bool) -> Shape:
    means, episodes = scores.mean(axis=1), scores.shape[1]
    size = float(max(np.abs(means).max(), np.ptp(means)))
    if episodes == 1:
        return "one_episode"
    if (scores == scores[0]).all():
        return "identical"
    if p_value_of_no_effect(scores) > SIGNIFICANCE:
        # Finding no effect shows that there is none only if a large one could not have hidden.
        hidden = 2 * (scores - scores.mean(axis=0)).std(axis=1, ddof=1).max() / np.sqrt(episodes)
        return "flat" if max(np.ptp(means), hidden) < NEARLY_FLAT * size else "unclear"
    # A constant added to every score must not hide a cliff, so the range is also set against the spread.
    if np.ptp(means) < min(NEARLY_FLAT * size, 2 * scores.std(axis=1).max()):
        return "nearly_flat"
    return "falls" if is_numeric else "differs"


def _falls(
    scores: np.ndarray, points: list[Point], best: int, axis: xr.DataArray, only_rises: bool
) -> Iterator[Fall]:
    """Yield the drop in score, if there is one, on each side of the best parameter value.

    `only_rises` means that points are never lost in an episode. A drop caused by the step cap is then not
    marked as a collapse.
    """

    def differ(first: int, second: int) -> bool:
        return p_value_of_no_effect(scores[[first, second]]) <= SIGNIFICANCE

    means = scores.mean(axis=1)
    is_low = means < (means.max() + means.min()) / 2
    for direction, side in ((-1, np.arange(best - 1, -1, -1)), (1, np.arange(best + 1, len(means)))):
        lows = side[is_low[side]]
        if not len(lows):
            continue
        good, bad, lowest = lows[0] - direction, lows[0], lows[means[lows].argmin()]
        if lowest != means.argmin() and not differ(best, lowest):
            continue
        beyond = side[(side - bad) * direction > 0]
        recovery = next((points[at] for at in beyond[~is_low[beyond]][:20] if differ(at, bad)), None)
        upwards = np.arange(lowest, best - direction, -direction)
        values = axis.values.astype(float)
        is_steep = cliffs.is_steep(values[upwards], scores[upwards])
        is_collapse = is_steep and _stands_out(means, values, min(good, bad))
        is_collapse &= not (only_rises and points[bad].capped_share > 0.5 > points[good].capped_share)
        easier_by = _easier_by(axis, direction, points[bad].value)
        yield Fall(points[good], points[bad], points[lowest], is_collapse, recovery, easier_by)


def _stands_out(means: np.ndarray, values: np.ndarray, step: int) -> bool:
    """Return whether segment number `step` of the curve is at least twice as steep as its flattest one."""
    slopes = np.abs(np.diff(means) / np.diff(values))
    return len(slopes) == 1 or bool(slopes[step] >= 2 * slopes.min())


def _easier_by(axis: xr.DataArray, direction: int, value: float) -> str:
    normal = axis.attrs.get("normal", np.nan)
    for mark in ("easy", "easier_for_random"):
        if np.sign(axis.attrs.get(mark, np.nan) - normal) == np.sign(value - normal) == direction:
            return mark
    return ""
