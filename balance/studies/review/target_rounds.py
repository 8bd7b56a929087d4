"""Playing for several targets' searches at once, round by round."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from balance.params import Values
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan
from balance.studies.review.target_search import Sample, TargetSearch

GUESSES, _TOP_UPS = 2, 2


class TargetRounds:
    """Plays with the `held` values, such as a player's limits: some episodes to locate, more to confirm."""

    def __init__(self, plan: Plan, seeds: FreshSeeds, held: Values, to_locate: int, to_confirm: int) -> None:
        self._plan, self._seeds, self._held, self._is_trained = plan, seeds, held, plan.setup.agent.is_trained
        self._to_locate, self._to_confirm = to_locate, to_confirm

    def finish(self, searches: list[TargetSearch]) -> list[Any]:
        """Play until each search has ended, and return their outcomes."""
        while pending := [search for search in searches if search.outcome is None]:
            # All guesses come before any confirmation, so that each round is one batch.
            guessing = [search for search in pending if search.guesses < GUESSES]
            self._play_round(guessing or pending, is_confirming=not guessing)
        self._narrow(searches)
        return [search.outcome for search in searches]

    def _play_round(self, searches: list[TargetSearch], is_confirming: bool) -> None:
        wanted = {search: at for search in searches if (at := search.next_position()) is not None}
        episodes = self._to_confirm if is_confirming else self._to_locate
        for search in self.play(wanted, episodes):
            search.guesses += 1
            if is_confirming:
                search.judge(self._is_trained)

    def _narrow(self, searches: list[TargetSearch]) -> None:
        """Play on at the values whose range is too wide to act on."""
        for _ in range(_TOP_UPS):
            earlier = {search: search.latest for search in searches if search.is_too_wide}
            positions = {search: sample.position for search, sample in earlier.items()}
            for search in self.play(positions, self._to_confirm):
                search.latest = earlier[search].joined(search.latest)
                search.outcome = search.confirmed[-1] = search.recommendation(self._is_trained)

    def play(self, positions: Mapping[TargetSearch, float], episodes: int) -> list[TargetSearch]:
        """Add to each search's curve, and return those that go on. The others met values that do not play."""
        plan, places = self._plan, {search: search.change.at(at) for search, at in positions.items()}
        allowed = [search for search, (_, cell) in places.items() if plan.allows(cell)]
        cells = [{**self._held, **plan.cell(places[search][1])} for search in allowed]
        rows: Any = self._seeds.play(cells, episodes) if cells else []
        samples = {
            search: Sample(*places[search], records, members)
            for search, records, members in zip(allowed, rows, self._seeds.members, strict=False)
            if np.isfinite(records["score"]).mean() > 0.5
        }
        for search, (position, _) in places.items():
            if search in samples:
                search.take(samples[search])
            elif search.outcome is None:
                search.give_up(
                    "unreachable", min(search.change.curve.ends, key=lambda end: abs(end - position))
                )
        return list(samples)
