"""Playing matches: each seed twice, with the sides swapped."""

from dataclasses import dataclass, replace

import numpy as np

from balance.analysis.brackets import Pair
from balance.evaluation.evaluator import Evaluator
from balance.evaluation.general import OPPONENTS_FAULT
from balance.evaluation.scheduler import Episodes, Query
from balance.evaluation.setup import Setup
from balance.params import Values
from balance.studies.tournament.entrants import Entrant

_TIE_BREAKS = 3
_FAILURES_BORNE = 3  # then an entrant forfeits the rest of the event


@dataclass
class Match:
    pair: Pair
    points: np.ndarray  # of the pair's first, game by game; it is p1 in the even ones
    seed: int | None  # of the first game, if that was played out

    @property
    def lead(self) -> float:
        return float((self.points - 0.5).sum())


class Arena:
    """`seeds` are dealt out in order, so no two rounds share one. `base` lacks only the two agents."""

    def __init__(
        self,
        entrants: list[Entrant],
        base: Setup,
        cell: Values,
        evaluator: Evaluator,
        games: int,
        seeds: range,
    ) -> None:
        self._entrants, self._base, self._cell, self._evaluator = entrants, base, cell, evaluator
        self._games, self._seeds = games, seeds
        self.matches: list[Match] = []
        self.faults: dict[int, list[str]] = {}

    def setup(self, first: int, second: int) -> Setup:
        agent, opponent = self._entrants[first].agent, self._entrants[second].agent
        assert agent and opponent and self._base.max_bytes
        # Two that are code share a process, and so their allowances.
        max_bytes = self._base.max_bytes * (2 if agent.code and opponent.code else 1)
        return replace(self._base, agent=agent, opponent=opponent, max_bytes=max_bytes)

    def is_out(self, entrant: int) -> bool:
        return self._entrants[entrant].agent is None or len(self.faults.get(entrant, ())) >= _FAILURES_BORNE

    def play(self, pairs: list[Pair]) -> list[Match]:
        matches = self._played(pairs)
        self.matches += matches
        return matches

    def decide(self, pairs: list[Pair]) -> list[int]:
        """A level match goes on; if it stays level, the higher seed goes through."""
        matches = self.play(pairs)
        for _ in range(_TIE_BREAKS):
            level = [match for match in matches if match.lead == 0 and len(match.points)]
            for match, more in zip(level, self._played([match.pair for match in level]), strict=True):
                match.points = np.append(match.points, more.points)
        return [match.pair[match.lead < 0] if match.lead else min(match.pair) for match in matches]

    def _played(self, pairs: list[Pair]) -> list[Match]:
        seeds, self._seeds = np.array(self._seeds[: self._games // 2]), self._seeds[self._games // 2 :]
        sides = [side for pair in pairs for side in (pair, pair[::-1])]
        points = {side: np.full(len(seeds), np.nan) for side in sides}
        # Code plays a game first, then a few, so that one that keeps stalling costs little time.
        has_code = any(one.agent and one.agent.code for one in self._entrants)
        for part in np.split(np.arange(len(seeds)), [1, 4] if has_code else []):
            live = [side for side in sides if not any(map(self.is_out, side)) and len(part)]
            queries = [Query(self.setup(*side), [self._cell], seeds[part]) for side in live]
            series = self._evaluator.play(queries, store=False)
            for side, one in zip(live, series, strict=True):
                points[side][part] = self._judged(side, one)
        return [self._match(pair, points, int(seeds[0])) for pair in pairs]

    def _judged(self, side: Pair, played: Episodes) -> np.ndarray:
        """Whoever fails in a game loses it."""
        points = played.records["score"].copy()
        for at, error in played.errors.items():
            if played.query.setup.game.cause_names[played.records["cause"][at]] != "skipped":
                points[at] = was_second = at in played.opponent_failed
                self.faults.setdefault(side[was_second], []).append(error.removeprefix(OPPONENTS_FAULT))
        return points

    def _match(self, pair: Pair, points: dict[Pair, np.ndarray], seed: int) -> Match:
        games = np.column_stack([points[pair], 1 - points[pair[::-1]]]).ravel()
        first_is_out, second_is_out = map(self.is_out, pair)
        if first_is_out != second_is_out:
            games[np.isnan(games)] = second_is_out
        return Match(
            pair,
            games[~np.isnan(games)],
            None if self.faults.keys() & {*pair} or first_is_out or second_is_out else seed,
        )
