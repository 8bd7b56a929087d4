"""How often each option is chosen, what banning it costs, and which are dominant or dead."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from balance.analysis import intervals
from balance.analysis.choices import field

Estimate = tuple[float, float, float]  # with the low and high ends of its interval
Verdict = Literal["dominant", "dead", "needed", "fine", "pass", "rare"]

_FEWEST_OFFERS = 30
_FORCED_SHARE = 0.25  # of games in which an option was the only one, for it to be a way to pass
_DEAD_LIFT, _DOMINANT_LIFT = 0.4, 1.25  # times as often as random play would choose it
_ALWAYS = 0.85  # share of the stretches in which it is offered
_MATERIAL = 0.2  # of one episode's standard deviation


class Usage(NamedTuple):
    """What the agent did with one option."""

    name: str
    offers: int
    chosen: Estimate  # share of the decisions at which it was legal
    by_chance: float
    used_share: float  # of the stretches in which it was offered
    is_pass: bool

    @property
    def lift(self) -> float:
        """How many times as often as by chance it was chosen."""
        return self.chosen[0] / self.by_chance if self.offers else 1.0


class Option(NamedTuple):
    """An option's usage, the fall in mean score when it is banned, and what follows."""

    usage: Usage
    cost: Estimate | None  # None if no ban was played
    verdict: Verdict


def corrected(count: int) -> float:
    """Return the confidence at which that many intervals all hold 19 times in 20, by Bonferroni's rule."""
    return 1 - (1 - intervals.CONFIDENCE) / max(count, 1)


def share(parts: np.ndarray, wholes: np.ndarray, confidence: float) -> Estimate:
    """Return the ratio of two (episode,) counts' sums. One episode's choices are not independent."""
    total = wholes.sum()
    if not total:
        return np.nan, 0.0, 1.0
    ratio = parts.sum() / total
    variance = ((parts - ratio * wholes) ** 2).sum() / total**2
    # Korn and Graubard's interval: Clopper and Pearson's, for as many independent choices as are so sure.
    count = min(ratio * (1 - ratio) / variance, total) if variance else np.count_nonzero(wholes)
    tail, hits, misses = (1 - confidence) / 2, ratio * count, (1 - ratio) * count
    low = special.betaincinv(hits, misses + 1, tail) if hits else 0.0
    return float(ratio), float(low), float(special.betaincinv(hits + 1, misses, 1 - tail) if misses else 1.0)


def usages(names: Sequence[str], records: np.ndarray) -> list[Usage]:
    """Return each option's, from the (episode,) records of a game that counts choices."""
    records, found = records[np.isfinite(records["score"])], []
    for at, name in enumerate(names):
        offered, taken, by_chance, forced, stretches, used = (
            records[field(count, at)]
            for count in ("offered", "taken", "by_chance", "forced", "stretches", "used_stretches")
        )
        chosen, offers = share(taken, offered, corrected(len(names))), int(offered.sum())
        is_pass = bool(len(records) and (forced > 0).mean() > _FORCED_SHARE and forced.sum() > taken.sum())
        chance, used_share = by_chance.sum() / max(offers, 1), used.sum() / max(stretches.sum(), 1)
        found.append(Usage(name, offers, chosen, float(chance), float(used_share), is_pass))
    return found


def worth_banning(found: Sequence[Usage], most: int) -> list[str]:
    """Return the names of up to that many options: those chosen most and least often beside chance."""
    ranked = sorted(
        (each for each in found if each.offers >= _FEWEST_OFFERS and not each.is_pass),
        key=lambda one: -one.lift,
    )
    kept = ranked if len(ranked) <= most else ranked[: most - most // 3] + ranked[-(most // 3) :]
    return [each.name for each in found if each in kept]


def judged(
    found: Sequence[Usage], usual: np.ndarray, banned: Mapping[str, np.ndarray], bounds: intervals.Bounds
) -> list[Option]:
    """Return a verdict on each. Scores are (episode,), of which more is better, all on the same seeds."""
    scores = np.concatenate([usual, *banned.values()])
    material, options = _MATERIAL * float(np.nanstd(scores)), []
    for usage in found:
        cost = None
        if usage.name in banned:
            mean, low, high = intervals.of_differences(
                usual, banned[usage.name], bounds, corrected(len(banned))
            )
            cost = float(mean), float(low), float(high)
        options.append(Option(usage, cost, _verdict(usage, cost, material)))
    return options


def _verdict(usage: Usage, cost: Estimate | None, material: float) -> Verdict:
    if usage.is_pass:
        return "pass"
    if usage.offers < _FEWEST_OFFERS:
        return "rare"
    if cost and cost[1] > 0 and cost[0] > material:
        is_favoured = usage.chosen[1] > usage.by_chance and usage.lift >= _DOMINANT_LIFT
        return "dominant" if is_favoured and usage.used_share >= _ALWAYS else "needed"
    return "dead" if usage.chosen[2] < _DEAD_LIFT * usage.by_chance else "fine"
