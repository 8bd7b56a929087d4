"""The shortest known way to each place, so that an episode can return and explore, as in Go-Explore."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from balance.game.places import stage_of

_MOST_PLACES = 50_000
_EXPLORING_STEPS, _LONGEST_RUN, _ANY_SHARE = 40, 6, 0.25  # the share is of runs with any action at all
_LONGEST_RETREAT = 12  # steps before the place, at which exploring may begin
_RARITY = 2.0  # the power of its visits by which a place is less often chosen
_FOR_LAST_STAGE = 10.0  # times as often


@dataclass(slots=True)
class Way:
    """The actions that lead to a place, from the start of an episode with this seed."""

    seed: int
    actions: list[Any]  # of a whole episode, which its other places share
    length: int
    visits: int = 0  # episodes that have been there, or were sent there

    def with_exploring(self, random: np.random.Generator, choices: int) -> list[Any]:
        """Return the actions, and then runs of random ones. Most are like those that led there."""
        kept = max(self.length - int(random.integers(_LONGEST_RETREAT)), 1)  # it may already be falling
        plan, length = self.actions[:kept], kept + random.integers(_EXPLORING_STEPS)
        while len(plan) < length:
            is_any = random.random() < _ANY_SHARE
            action = int(random.integers(choices)) if is_any else plan[random.integers(kept)]
            plan += [action] * int(random.integers(1, _LONGEST_RUN + 1))
        return plan


class Archive:
    """Remembers how places were reached. Episodes repeat exactly, so the actions are all that it needs."""

    def __init__(self) -> None:
        self._ways: dict[int, Way] = {}

    def add(self, place: int, seed: int, actions: list[Any]) -> None:
        """Note that an episode has just come to a place, for its first time, by these actions."""
        way = self._ways.get(place)
        if way is None and len(self._ways) < _MOST_PLACES:
            way = self._ways[place] = Way(seed, actions, len(actions))
        if way is not None:
            way.visits += 1
            if len(actions) < way.length:
                way.seed, way.actions, way.length = seed, actions, len(actions)

    def choose(self, random: np.random.Generator) -> Way | None:
        """Return the way to a place that few episodes have seen; None if none is known."""
        if not (ways := list(self._ways.values())):
            return None
        stages = stage_of(np.array(list(self._ways)))
        weights = np.array([way.visits for way in ways], float) ** -_RARITY
        weights[stages == stages.max()] *= _FOR_LAST_STAGE
        way = ways[random.choice(len(ways), p=weights / weights.sum())]
        way.visits += 1
        return way
