"""Which parameters move the score, alone or together: Sobol indices, corrected for sampling error."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import stats

from balance.analysis import summary, variance
from balance.analysis.intervals import Z

LITTLE = 0.03  # of the variance that the parameters cause
_CLEAR = 0.01  # probability of calling any parameter, or any pair, real when none is
_PAIR_SHARE = 0.01


@dataclass(frozen=True)
class Influence:
    """How much one parameter moves the score, with a 95% interval."""

    name: str
    total: float  # its share of the variance that the parameters cause, with its part in any interactions
    low: float
    high: float
    direction: int  # 1 if more of it gives higher scores, -1 if lower, 0 if neither shows
    verdict: str  # matters, little, unclear, or nothing: no score changed at all


@dataclass(frozen=True)
class Sensitivity:
    """The influence of each parameter, and the pairs that interact."""

    influences: list[Influence]  # the greatest first
    pairs: list[tuple[str, str]] | None  # whose effects depend on each other; None if not looked for


def _problem(count: int) -> dict[str, object]:
    return {"num_vars": count, "names": list(map(str, range(count))), "bounds": [[0.0, 1.0]] * count}


def design(count: int, blocks: int, seed: int) -> np.ndarray:
    """Return Saltelli's sample of the unit cube, as (block, point, parameter).

    A block holds a base point, then that point with each coordinate changed in turn, then an independent
    point. Play all but the last point of a block on the same seeds, and the last on other seeds.
    """
    from SALib.sample import sobol

    points = sobol.sample(_problem(count), blocks, calc_second_order=False, seed=seed + 1)
    return points.reshape(blocks, -1, count)


def analyse(names: list[str], points: np.ndarray, scores: np.ndarray) -> Sensitivity:
    """Estimate each parameter's total Sobol index, and which pairs interact, from a Saltelli sample.

    `scores` are (block, point, episode). A crashed episode counts as the mean at its point.
    """
    from SALib.analyze import sobol

    with summary.quiet_about_nan():
        scores = np.where(np.isnan(scores), np.nanmean(scores, axis=2, keepdims=True), scores)
    whole = np.isfinite(scores).all(axis=(1, 2))
    points, ranked, episodes = points[whole], variance.normal_scores(scores[whole]), scores.shape[2]
    if whole.sum() < 8:
        return Sensitivity([Influence(name, 0.0, 0.0, 1.0, 0, "unclear") for name in names], [])
    means, steps = ranked.mean(axis=2), ranked[:, 1:-1] - ranked[:, :1]
    ends = means[:, [0, -1]].var()
    noise = ranked[:, [0, -1]].var(axis=2, ddof=1).mean() / episodes
    if not ends > 0:
        verdict = "unclear" if steps.any() else "nothing"
        return Sensitivity([Influence(name, 0.0, 0.0, 0.0, 0, verdict) for name in names], [])
    indices = sobol.analyze(_problem(len(names)), means.ravel(), calc_second_order=False, seed=1)

    # A mean of few episodes is noisy. Each squared change is too large by that change's sampling variance.
    excess = steps.var(axis=2, ddof=1) / episodes
    caused = max(ends - noise, 0.05 * ends)
    totals = (np.ravel(indices["ST"]) * ends - excess.mean(axis=0) / 2) / caused
    margins = Z * (steps.mean(axis=2) ** 2 - excess).std(axis=0, ddof=1) / 2 / caused / np.sqrt(len(means))
    start, moved = points[:, 0] - 0.5, points[:, -1] - 0.5
    influences = []
    for at, name in enumerate(names):
        change = steps[:, at].mean(axis=1)
        slope = _t_value(change * (moved - start)[:, at])
        threshold = stats.norm.isf(_CLEAR / 4 / len(names))
        direction = int(np.sign(slope)) if abs(slope) > threshold else 0
        total, margin = float(totals[at]), float(margins[at])
        if not steps[:, at].any():
            verdict = "nothing"
        elif (direction or total > threshold * margin / Z) and total >= LITTLE:
            verdict = "matters"
        else:
            verdict = "little" if total + margin < 2 * LITTLE else "unclear"
        share, low, high = np.clip([total, total - margin, total + margin], 0, 1).tolist()
        influences.append(Influence(name, share, low, high, direction, verdict))
    influences.sort(key=lambda item: (item.verdict != "matters", item.verdict == "nothing", -item.total))
    return Sensitivity(influences, _pairs(names, start, moved, steps.mean(axis=2), caused))


def _t_value(samples: np.ndarray) -> float:
    return float(stats.ttest_1samp(samples, 0).statistic) if samples.std() else 0.0


def _pairs(
    names: list[str], start: np.ndarray, moved: np.ndarray, changes: np.ndarray, caused: float
) -> list[tuple[str, str]]:
    """Return the pairs in which one parameter's effect depends on the other's value, strongest first."""
    rest = np.empty_like(changes)
    for at in range(len(names)):
        powers = np.column_stack([moved[:, at] ** power - start[:, at] ** power for power in (1, 2, 3)])
        rest[:, at] = changes[:, at] - powers @ np.linalg.lstsq(powers, changes[:, at])[0]
    pairs, interacting = list(itertools.combinations(range(len(names)), 2)), []
    for a, b in pairs:
        ways = [((moved - start)[:, i] * start[:, j], rest[:, i]) for i, j in ((a, b), (b, a))]
        evidence = sum(term * change for term, change in ways)
        strength = np.sum(evidence) / sum((term**2).sum() for term, _ in ways)
        share = strength**2 / 144 / caused  # two centred uniform numbers' product has a variance of 1/144
        is_clear = abs(_t_value(np.asarray(evidence))) > stats.norm.isf(_CLEAR / 2 / len(pairs))
        if is_clear and share >= _PAIR_SHARE:
            interacting.append((share, names[a], names[b]))
    return [(first, second) for _, first, second in sorted(interacting, reverse=True)]
