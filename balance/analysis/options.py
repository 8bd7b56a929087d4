"""Which of a game's options, such as cards, are too strong or useless, from their use and from bans."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from balance.analysis import estimates, intervals
from balance.analysis.choices import COUNTS, field
from balance.analysis.estimates import Estimate, Scores, corrected

Verdict = Literal["dominant", "dead", "harmful", "needed", "helpful", "fine", "unclear", "pass", "rare"]

_FEWEST_OFFERS = 30
_FORCED_SHARE = 0.25  # of games in which an option was the only one, for it to be a way to pass
_DEAD_LIFT, _DOMINANT_LIFT = 0.4, 1.25  # times as often as random play would choose it
_ALWAYS, _OFTEN = 0.85, 0.7  # shares of the stretches in which it is offered
_MATERIAL, _LARGE = 0.2, 0.5  # of one episode's standard deviation
_ABOUT, _AHEAD = 2 / 3, 2.0  # times the cost of another ban


class Usage(NamedTuple):
    """How often one option, such as a card, was offered to the agent and chosen."""

    name: str
    offers: int
    chosen: Estimate  # share of the decisions at which it was legal
    by_chance: float
    used_share: float  # of the stretches of decisions in which it was offered
    is_pass: bool  # it is mostly taken when nothing else is legal

    @property
    def lift(self) -> float:
        """How many times as often the agent chose the option as random play would."""
        return self.chosen[0] / self.by_chance if self.offers else 1.0

    @property
    def is_habit(self) -> bool:
        """Whether the option was used often enough that it may be dominant."""
        return self.used_share >= _OFTEN


class Bans(NamedTuple):
    """How much a player's mean score falls when each option, such as a card, is forbidden in turn."""

    costs: Mapping[str, Estimate]
    spread: float  # the standard deviation of one episode's score

    @classmethod
    def of(cls, usual: Scores, banned: Mapping[str, Scores], bounds: intervals.Bounds) -> "Bans":
        """Estimate each ban's cost in score, from the `usual` and `banned` scores on shared seeds."""
        confidence = corrected(len(banned))
        costs = {name: estimates.difference(usual, each, bounds, confidence) for name, each in banned.items()}
        with intervals.quiet_about_nan():
            return cls(costs, float(np.nanstd([each.values for each in (usual, *banned.values())])))

    def is_material(self, name: str) -> bool:
        """Return whether banning the option lowers the score significantly, and by a non-trivial amount."""
        cost = self.costs.get(name)
        return bool(cost and cost[1] > 0 and cost[0] > _MATERIAL * self.spread)

    def all_match(self, name: str) -> bool:
        """Return whether every other option's ban costs about as much as banning `name`, or more."""
        others = [other for other in self.costs if other != name]
        least = _ABOUT * self.costs[name][0]
        return bool(others) and all(self.is_material(x) and self.costs[x][0] > least for x in others)

    def stands_alone(self, name: str) -> bool:
        """Return whether banning the option costs much, and surely far more than any other ban."""
        others = [cost for other, cost in self.costs.items() if other != name]
        if not (others and self.is_material(name)):
            return False
        cost, low, _ = self.costs[name]
        is_ahead = all(low > high and cost > _AHEAD * other for other, _, high in others)
        return is_ahead and cost > _LARGE * self.spread


class Option(NamedTuple):
    """An option's usage, the fall in mean score when it is banned, and the verdict on it."""

    usage: Usage
    cost: Estimate | None  # None if no ban was played
    verdict: Verdict
    cost_with_slips: Estimate | None = None  # where that, and not `cost`, gave the verdict
    is_overlooked: bool = False  # random play needs it, and the agent does not


def share(parts: np.ndarray, wholes: np.ndarray, confidence: float) -> Estimate:
    """Return sum(parts) / sum(wholes) of (episode,) counts, with an interval that clusters by episode."""
    total = wholes.sum()
    if not total:
        return np.nan, 0.0, 1.0
    ratio = parts.sum() / total
    variance = ((parts - ratio * wholes) ** 2).sum() / total**2
    # Korn and Graubard's interval: Clopper and Pearson's, at the effective sample size.
    count = min(ratio * (1 - ratio) / variance, total) if variance else np.count_nonzero(wholes)
    tail, hits, misses = (1 - confidence) / 2, ratio * count, (1 - ratio) * count
    low = special.betaincinv(hits, misses + 1, tail) if hits else 0.0
    return float(ratio), float(low), float(special.betaincinv(hits + 1, misses, 1 - tail) if misses else 1.0)


def usages(names: Sequence[str], records: np.ndarray) -> list[Usage]:
    """Return how often each named option, such as a card, was offered and chosen in these episodes."""
    records, found = records[np.isfinite(records["score"])], []
    for at, name in enumerate(names):
        offered, taken, by_chance, forced, stretches, used = (records[field(count, at)] for count in COUNTS)
        chosen, offers = share(taken, offered, corrected(len(names))), int(offered.sum())
        is_pass = bool(len(records) and (forced > 0).mean() > _FORCED_SHARE and forced.sum() > taken.sum())
        chance, used_share = by_chance.sum() / max(offers, 1), used.sum() / max(stretches.sum(), 1)
        found.append(Usage(name, offers, chosen, float(chance), float(used_share), is_pass))
    return found


def worth_banning(found: Sequence[Usage], most: int) -> list[str]:
    """Return the names of at most `most` options to try banning: the most chosen, and a few of the least."""
    ranked = [each for each in found if each.offers >= _FEWEST_OFFERS and not each.is_pass]
    ranked.sort(key=lambda one: (not one.is_habit, -one.lift))
    kept = ranked if len(ranked) <= most else ranked[: most - most // 3] + ranked[-(most // 3) :]
    return [each.name for each in found if each in kept]


def judged(found: Sequence[Usage], bans: Bans) -> list[Option]:
    """Label each option, such as a card, "dominant", "dead", "fine" and so on, from its use and ban cost.

    The labels assume that the agent plays well and that its scores vary.
    """
    return [Option(usage, bans.costs.get(usage.name), _verdict(usage, bans)) for usage in found]


def _verdict(usage: Usage, bans: Bans) -> Verdict:
    if usage.is_pass:
        return "pass"
    if usage.offers < _FEWEST_OFFERS:
        return "rare"
    is_favourite = usage.lift >= _DOMINANT_LIFT and usage.used_share >= _ALWAYS
    if bans.is_material(usage.name):
        # One that is needed once a game is not chosen much more often than by chance.
        is_must_pick = usage.is_habit and bans.stands_alone(usage.name)
        is_preferred = is_favourite and usage.chosen[1] > usage.by_chance and not bans.all_match(usage.name)
        return "dominant" if is_must_pick or is_preferred else "needed"
    cost, low, high = bans.costs.get(usage.name, (np.nan, -np.inf, np.inf))
    may_cost_much = not high <= _LARGE * bans.spread or (is_favourite and cost > _MATERIAL * bans.spread)
    if usage.chosen[2] < _DEAD_LIFT * usage.by_chance and not low > 0:
        return "dead"
    if usage.is_habit and may_cost_much:
        return "unclear"
    if low > 0 or high < 0:
        return "helpful" if low > 0 else "harmful"
    return "unclear" if usage.lift < _DEAD_LIFT else "fine"


def flagged(options: Sequence[Option], verdict: Verdict) -> list[Option]:
    """Return the options with the given verdict, the costliest to ban first."""
    found = [option for option in options if option.verdict == verdict]
    return sorted(found, key=lambda option: -option.cost[0] if option.cost else 0)


def withheld(options: Sequence[Option]) -> list[Option]:
    """Return the options with "unclear" in place of every verdict that assumes good play."""
    return [one if one.verdict in ("pass", "rare") else one._replace(verdict="unclear") for one in options]


def with_flat_scores(options: Sequence[Option], with_slips: Bans, is_at_ceiling: bool) -> list[Option]:
    """Revise the verdicts on options when no ban changes the agent's score.

    They are judged instead by `with_slips`: what each ban costs a player who makes random mistakes. An option
    may become "dominant", and an unsupported "fine" or "dead" becomes "unclear".
    """
    has_dominant, found = any(one.verdict == "dominant" for one in options), []
    for one in options:
        cost = with_slips.costs.get(one.usage.name)
        is_worse = has_dominant or (cost and cost[2] < 0)
        is_cleared = not is_at_ceiling and cost and cost[2] <= _MATERIAL * with_slips.spread
        if with_slips.stands_alone(one.usage.name):
            found.append(one._replace(verdict="dominant", cost_with_slips=cost))
        elif (one.verdict == "fine" and not is_cleared) or (one.verdict == "dead" and not is_worse):
            found.append(one._replace(verdict="unclear"))
        else:
            found.append(one)
    return found


def checked_by_random(options: Sequence[Option], at_random: Bans) -> list[Option]:
    """Mark as "unclear" the options whose value the agent may have overlooked.

    These are options whose ban clearly hurts random play, though the agent did not seem to need them.
    """

    def checked(option: Option) -> Option:
        if option.verdict not in ("dead", "harmful", "fine", "unclear"):
            return option
        name, is_shunned = option.usage.name, option.usage.chosen[2] < option.usage.by_chance
        is_needed = at_random.stands_alone(name) or (is_shunned and at_random.is_material(name))
        return option._replace(verdict="unclear", is_overlooked=True) if is_needed else option

    return list(map(checked, options))
