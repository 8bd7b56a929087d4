"""Playing a turn-based game from each position in the turn order, for as many episodes as time allows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balance.agents.agent import baseline
from balance.analysis.turns import TurnsData
from balance.caveats import Caveat
from balance.errors import RunError
from balance.evaluation import choices, repeats
from balance.evaluation.scheduler import Query
from balance.evaluation.setup import Setup
from balance.game.options import BAN, BanParam
from balance.game.seats import SEAT
from balance.params import Values
from balance.planning.plan import Plan
from balance.players import skill
from balance.seeds import sweep_seeds

MOST_BANS = 9
_LEVELS = (2000, 1200, 800, 500, 300, 200, 160, 120, 90, 60, 40, 24)  # episodes with each ban
_PILOT_EPISODES = 8
_OPTION_BUDGETS = (40, 200)  # the least and the most playouts a move
# On one core, which a slow game's review keeps within if it can. A fast game stops at the first level.
_SECONDS_FOR_OPTIONS, _SECONDS_FOR_OPTIONS_OF_SEVERAL, _SECONDS_FOR_SEATS = 300, 120, 520


class Games:
    """Plays the episodes of a turn-based review, and counts those that fail.

    The constructor times a few episodes, to decide how many the review can afford.
    """

    def __init__(self, plan: Plan, episodes: int | None, classes: Mapping[str, Sequence[str]]) -> None:
        game, search = choices.counted(plan.game), plan.setup.agent.search
        self.plan, self._game, self._asked = plan, game, episodes
        has_seat = SEAT in game.params and SEAT.name not in plan.fixed
        self.seats: list[Values] = [{SEAT.name: at + 1} for at in range(game.players)] if has_seat else [{}]
        self.can_ban = BAN not in plan.fixed and any(isinstance(param, BanParam) for param in game.params)
        usual, own = search.budget if search else 0, int(plan.fixed.get(skill.SIDES[0] + skill.BUDGET, 0))
        self.option_budget = own or min(int(np.clip(usual // 10, *_OPTION_BUDGETS)), usual)
        self.seat_budget = own or max(usual // 2, self.option_budget)
        self._played = self._failed = 0
        self.first_error = ""

        before = plan.evaluator.play_seconds
        self.play([{}], _PILOT_EPISODES, store=False)
        if self._failed == self._played:
            raise RunError(f"Every episode on Normal failed, the first with: {self.first_error}")
        self._seconds = (plan.evaluator.play_seconds - before) / self._played
        bans = min(len(game.actions.options), MOST_BANS) if self.can_ban else 0
        cells = 1 + bans + len(plan.players) / 4  # weaker players are quicker, and play half as many games
        allowed: float = _SECONDS_FOR_OPTIONS if game.players == 1 else _SECONDS_FOR_OPTIONS_OF_SEVERAL
        if classes:
            cells, allowed = cells + math.prod(map(len, classes.values())) / 2, 1.5 * allowed
        self.episodes = episodes or _affordable(allowed, cells * self._seconds)
        self.fewer_episodes = max(self.episodes // 2, _PILOT_EPISODES)  # for limited players and match-ups
        self.option_seconds = self.episodes * cells * self._seconds

    def for_seats(self, balancing_cost: float) -> tuple[int, float]:
        """Return a base number of episodes for studying turn-order advantage, and the estimated seconds.

        In all, the study plays `2 + balancing_cost` times that number.
        """
        slower = self.seat_budget / self.option_budget if self.option_budget else 1
        seconds = (2 + balancing_cost) * self._seconds * slower
        episodes = (self._asked or _affordable(_SECONDS_FOR_SEATS, seconds)) if self._game.players > 1 else 0
        return episodes, episodes * seconds

    def at_budget(self, budget: int) -> Values:
        """Return the user's fixed parameter values, plus settings that give tree search `budget` rollouts."""
        sides = zip(skill.SIDES, self.plan.setup.agents, strict=False)
        budgets = {side + skill.BUDGET: budget for side, agent in sides if agent.search and budget}
        return {**budgets, **self.plan.fixed}

    def play(
        self, cells: Sequence[Values], episodes: int, budget: int = 0, store: bool = True, **changes: Any
    ) -> np.ndarray:
        """Play `episodes` at each set of parameter values in `cells`, split among turn-order positions.

        Returns records shaped (set of values, position, episode). `changes` replace fields of the `Setup`,
        such as `agent`.
        """
        plan, count = self.plan, math.ceil(episodes / len(self.seats))
        setup = replace(plan.setup, game=self._game, **changes)
        held = self.at_budget(budget or self.option_budget)
        seeds = sweep_seeds(plan.request.seed, count * len(self.seats)).reshape(count, -1).T
        queries = [
            Query(setup, [{**held, **seat, **cell} for cell in cells], own, plan.path)
            for seat, own in zip(self.seats, seeds, strict=True)
        ]
        played = plan.evaluator.play(queries, store)
        for each in played:
            self._played, self._failed = self._played + len(each.records), self._failed + len(each.errors)
            self.first_error = self.first_error or next(iter(each.errors.values()), "")
        records = self._game.oriented(np.stack([each.by_cell for each in played], axis=1))
        if store and not any(agent.search for agent in setup.agents):  # search draws anew for each seed
            for at, by_seat in enumerate(records):
                _drop_repeats(setup, [query.cells[at] for query in queries], by_seat)
        return records

    def with_bans(
        self, names: Sequence[str], cell: Values, episodes: int, **changes: Any
    ) -> dict[str, np.ndarray]:
        """Play at the parameter values `cell`, forbidding each named move in turn; return records by name."""
        cells = [{**cell, BAN: name} for name in names]
        return dict(zip(names, self.play(cells, episodes, **changes) if cells else [], strict=True))

    def on_normal(self) -> TurnsData:
        """Play the Normal preset with the agent and with a random player, on the same seeds."""
        setup = self.plan.setup
        return TurnsData(
            game=self._game,
            normal=self._game.complete(self.plan.fixed),
            agent=setup.agent.name,
            opponent=setup.opponent.name if setup.opponent else "",
            episodes=self.episodes,
            max_steps=setup.max_steps,
            budgets=(self.option_budget, self.seat_budget) if self.option_budget else (),
            usual=self.play([{}], self.episodes)[0],
            at_random=self.play([{}], self.episodes, agent=baseline("random"))[0],
        )

    def caveats(self) -> list[Caveat]:
        """Return a warning that counts the episodes that have crashed or hung so far, if there are any."""
        facts = {"failed": self._failed, "episodes": self._played, "error": self.first_error}
        return [Caveat("episodes_failed_with", **facts)] if self._failed else []


def _drop_repeats(setup: Setup, cells: Sequence[Values], records: np.ndarray) -> None:
    """If play is deterministic, set the scores of repeated games to NaN, so that each counts once.

    `records` has a row for each position in the turn order. Nothing changes unless every row is one game
    repeated.
    """
    if all(repeats.is_one_game(setup, cell, row) for cell, row in zip(cells, records, strict=True)):
        for scores in records["score"]:
            scores[np.isfinite(scores).argmax() + 1 :] = np.nan


def _affordable(seconds: float, seconds_for_each: float) -> int:
    return next((level for level in _LEVELS if level * seconds_for_each <= seconds), _LEVELS[-1])
