"""The order in which the review of a game of turns plays, and how much."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from balance import progress
from balance.agents.agent import SEARCH, baseline
from balance.analysis import matchups, options, support
from balance.analysis.targets import Target
from balance.analysis.turns import TurnsData
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.errors import InputError, RunError
from balance.evaluation import choices, repeats
from balance.evaluation.scheduler import Query
from balance.evaluation.search.trial import CannotSearch
from balance.evaluation.setup import Setup
from balance.game.options import BAN, BanParam
from balance.game.seats import SEAT
from balance.params import Values, parse_values
from balance.planning.plan import Plan, Scenario, prepare
from balance.players import skill
from balance.seeds import sweep_seeds
from balance.studies.review.overall_progress import OverallProgress
from balance.studies.review.turns.doubts import Doubts
from balance.studies.review.turns.evening import Evening

_LEVELS = (2000, 1200, 800, 500, 300, 200, 160, 120, 90, 60, 40, 24)  # episodes with each ban
_PILOT_EPISODES, _MOST_BANS, _MOST_CLASSES = 8, 9, 8
_SAID_BY_THE_PAGE = ("skill_not_fitted", "weak_search")
_QUICK_BUDGETS = (40, 200)  # the least and the most, for the options
_SLIP_RATES, _VARIED = (0.2, 0.5, 1.0), 0.7  # tried until under that share of games end alike
_EPISODES_WITH_SLIPS = 300  # at most, since only a large cost counts there
_MOST_FAILED = 0.1  # share of games, beyond which the rest may not show what the agent chooses
# On one core, which a slow game's review keeps within if it can. A fast game stops at the first level.
_SECONDS_FOR_OPTIONS, _SECONDS_FOR_OPTIONS_OF_SEVERAL, _SECONDS_FOR_SEATS = 300, 120, 520


def play(
    scenario: Scenario, params: Mapping[str, Any], targets: Sequence[Target], episodes: int | None
) -> tuple[Plan, TurnsData]:
    """Check the request, find the agent, play everything, and return it with the plan."""
    game = scenario.game
    classes = _classes(
        scenario, {name: text for name, text in params.items() if game.param(name).kind == "str"}
    )
    evening = Evening(
        scenario, {n: text for n, text in params.items() if game.param(n).kind != "str"}, targets
    )
    plan = _prepare(scenario, {**classes, **evening.named_values})
    warn(*(caveats := [caveat for caveat in plan.caveats if caveat.kind not in _SAID_BY_THE_PAGE]))
    plan = replace(plan, caveats=list(caveats))
    with progress.heard_by(bar := OverallProgress(plan.evaluator, counts_seconds=True)), plan.evaluator:
        stages = _Stages(plan, episodes, classes)
        seats = stages.seat_episodes(evening.cost) if game.players > 1 else 0
        of_seats = seats * (2 + evening.cost) * stages.fair_seconds
        bar.expect(stages.option_seconds + of_seats)
        bar.announce(fine_tune=False)
        data = stages.play_options()
        data.caveats = caveats
        stages.play_players(data)
        stages.play_matchups(data)
        if seats:
            bar.expect(of_seats)
            stages.play_seats(data, seats)
            data.advice = evening.advice(stages.plan, data, stages.at_budget(stages.fair), seats)
        bar.finish()
    data.caveats += stages.caveats()
    has_seat_verdict = len(data.by_seat) > 1 and not data.seat_doubt
    has_option_verdict = not data.option_doubt or data.flagged("dead")
    if not (has_seat_verdict or has_option_verdict or data.advice.recommendations):
        doubt = data.seat_doubt or data.option_doubt
        if doubt and doubt not in data.caveats:
            data.caveats.append(doubt)
    return plan, data


def options_alone(plan: Plan, episodes: int | None) -> TurnsData:
    """Play and return what is known of the options, for a review that has its agent already."""
    return _Stages(plan, episodes, {}).play_options()


def _prepare(scenario: Scenario, axes: Mapping[str, Any]) -> Plan:
    """With search, unless an agent is named or search cannot play the game as a player would."""
    request = scenario.request
    if "agents" not in request.model_fields_set:
        is_asked_for = any(name.endswith(skill.BUDGET) for name in scenario.fixed)
        try:
            plan = prepare(replace(scenario, request=request.model_copy(update={"agents": [SEARCH]})), axes)
            if is_asked_for or not support.doubts(plan.setup.agent.caveats):
                return plan
            reason = f"Search cannot be trusted with what {scenario.game.name} hides from its players"
        except CannotSearch as error:
            if is_asked_for:
                raise
            reason = error.reason
        progress.listener().say(f"{reason}. A trained agent plays instead.")
    return prepare(scenario, axes)


def _classes(scenario: Scenario, named: Mapping[str, Any]) -> dict[str, Sequence[str]]:
    game = scenario.game
    if not named:
        return {} if game.matchup.keys() & scenario.fixed.keys() else dict(game.matchup)
    if len(named) != 2:
        raise InputError("A match-up has two sides. Give a --param with a list of classes for each, or none.")
    classes = {
        game.param(n).name: parse_values(game.param(n), text, game.presets) for n, text in named.items()
    }
    if not all(1 <= len(names) <= _MOST_CLASSES for names in classes.values()):
        raise InputError(f"A match-up may have up to {_MOST_CLASSES} classes on a side. List fewer.")
    return {name: list(map(str, names)) for name, names in classes.items()}


class _Stages:
    """Making one plays a pilot, which sizes the rest."""

    def __init__(self, plan: Plan, episodes: int | None, classes: Mapping[str, Sequence[str]]) -> None:
        game, agent = choices.counted(plan.game), plan.setup.agent
        self.plan, self._counted, self._classes, self._asked = plan, game, dict(classes), episodes
        has_seat = SEAT in game.params and SEAT.name not in plan.fixed
        self._seats: list[Values] = [{SEAT.name: at + 1} for at in range(game.players)] if has_seat else [{}]
        usual = agent.search.budget if agent.search else 0
        own = int(plan.fixed.get(skill.SIDES[0] + skill.BUDGET, 0))
        self.quick = own or min(int(np.clip(usual // 10, *_QUICK_BUDGETS)), usual)
        self.fair = own or max(usual // 2, self.quick)
        self._can_ban = BAN not in plan.fixed and any(isinstance(param, BanParam) for param in game.params)
        self._played = self._failed = 0
        self._first_error = ""

        before = plan.evaluator.play_seconds
        self._play([{}], _PILOT_EPISODES, store=False)
        if self._failed == self._played:
            raise RunError(f"Every episode on Normal failed, the first with: {self._first_error}")
        seconds = (plan.evaluator.play_seconds - before) / self._played
        self.fair_seconds = seconds * (self.fair / self.quick if self.quick else 1)
        bans = min(len(game.options), _MOST_BANS) * self._can_ban
        # Weaker players are quicker, and play half as many games.
        cells = (
            1
            + bans
            + len(plan.players) / 4
            + np.prod([len(each) for each in classes.values()]) / 2 * bool(classes)
        )
        allowed = _SECONDS_FOR_OPTIONS if game.players == 1 else _SECONDS_FOR_OPTIONS_OF_SEVERAL
        self.episodes = episodes or _affordable(allowed * (1 + bool(classes) / 2), cells * seconds)
        self.option_seconds = float(self.episodes * cells * seconds)

    def seat_episodes(self, evening_cost: float) -> int:
        """Return half of those that compare the seats, if evening them out takes so many times that."""
        return self._asked or _affordable(_SECONDS_FOR_SEATS, (2 + evening_cost) * self.fair_seconds)

    def at_budget(self, budget: int) -> Values:
        """Return the cell in which all who search have that budget, and all else is as was set."""
        sides = zip(skill.SIDES, self.plan.setup.agents, strict=False)
        return {side + skill.BUDGET: budget for side, agent in sides if agent.search and budget} | dict(
            self.plan.fixed
        )

    def _play(
        self, cells: Sequence[Values], episodes: int, budget: int = 0, store: bool = True, **changes: Any
    ) -> np.ndarray:
        """Records as (cell, seat, episode). The seats share the episodes, and no two of them a seed."""
        plan, count = self.plan, -(-episodes // len(self._seats))
        setup, held = replace(plan.setup, game=self._counted, **changes), self.at_budget(budget or self.quick)
        seeds = sweep_seeds(plan.request.seed, count * len(self._seats)).reshape(count, -1).T
        queries = [
            Query(setup, [{**held, **seat, **cell} for cell in cells], own, plan.path)
            for seat, own in zip(self._seats, seeds, strict=True)
        ]
        played = plan.evaluator.play(queries, store)
        for each in played:
            self._played, self._failed = self._played + len(each.records), self._failed + len(each.errors)
            self._first_error = self._first_error or next(iter(each.errors.values()), "")
        records = self._counted.oriented(np.stack([each.by_cell for each in played], axis=1))
        if store and not any(agent.search for agent in setup.agents):  # search draws anew for each seed
            for at, by_seat in enumerate(records):
                _count_once(setup, [query.cells[at] for query in queries], by_seat)
        return records

    def _play_bans(
        self, names: Sequence[str], cell: Values, episodes: int, **changes: Any
    ) -> dict[str, np.ndarray]:
        cells = [{**cell, BAN: name} for name in names]
        return dict(zip(names, self._play(cells, episodes, **changes) if cells else [], strict=True))

    def play_options(self) -> TurnsData:
        """Play Normal, random moves, and then a ban of each option that is worth it."""
        plan, game, random = self.plan, self._counted, baseline("random")
        usual, opponent = self._play([{}], self.episodes)[0], plan.setup.opponent
        budgets = (self.quick, self.fair) if self.quick else ()
        names = plan.setup.agent.name, opponent.name if opponent else ""
        values = game.complete(plan.fixed)
        data = TurnsData(game, values, *names, self.episodes, plan.setup.max_steps, budgets, usual)
        at_random = self._play([{}], self.episodes, agent=random)[0]
        data.by_player["random"] = data.scores(at_random)
        usages = options.usages(list(game.options), usual.ravel())
        bans = options.worth_banning(usages, _MOST_BANS) if self._can_ban else []
        data.banned, slip_rate = self._play_bans(bans, {}, self.episodes), 0.0
        data.options = options.judged(usages, data.bans(usual, data.banned))
        if plan.doubts() or not data.skill_pays or data.failed(usual).mean() > _MOST_FAILED:
            data.options = options.withheld(data.options)
        else:
            if data.is_flat:
                slip_rate, with_slips = self._play_with_slips(data, bans)
                data.options = options.with_flat_scores(data.options, with_slips, data.ends_alike(usual))
            if not plan.setup.agent.search:
                by_random = data.bans(at_random, self._play_bans(bans, {}, self.episodes, agent=random))
                data.options = options.checked_by_random(data.options, by_random)
        data.option_doubt = Doubts(plan, data, self._first_error).of_options(slip_rate)
        return data

    def _play_with_slips(self, data: TurnsData, bans: Sequence[str]) -> tuple[float, options.Bans]:
        """The least rate of slips at which games end differently, and what the bans cost there."""
        episodes = min(self.episodes, _EPISODES_WITH_SLIPS)
        for rate in _SLIP_RATES:
            cell = skill.for_all_seats(data.game, {skill.SLIP_RATE: rate})
            usual = self._play([cell], episodes)[0]
            if not data.ends_alike(usual, _VARIED):
                break
        return rate, data.bans(usual, self._play_bans(bans, cell, episodes))

    def play_players(self, data: TurnsData) -> None:
        """Play each limited player, against opponents who have no limits."""
        half = max(self.episodes // 2, _PILOT_EPISODES)
        limited = [player for player in self.plan.players if player.limits]
        for player in sorted(limited, key=lambda who: -skill.of_seat(who.limits, 0)[1]):
            budget, slip_rate = skill.of_seat(player.limits, 0)
            cell: dict[str, Any] = {skill.SIDES[0] + skill.SLIP_RATE: slip_rate}
            if budget and self.quick:
                cell[skill.SIDES[0] + skill.BUDGET] = min(budget, self.quick)
            data.by_player[player.name] = data.scores(self._play([cell], half)[0])
        data.by_player["perfect"] = data.scores(data.usual)

    def play_matchups(self, data: TurnsData) -> None:
        """Play each class against each. The first parameter is taken to be the first seat's."""
        if not self._classes or len(self._seats) > 2:
            return
        pairs = itertools.product(*self._classes.values())
        cells = [self.plan.cell(dict(zip(self._classes, pair, strict=True))) for pair in pairs]
        records = self._play(cells, max(self.episodes // 2, _PILOT_EPISODES))
        is_for_two = data.game.players == 2 and data.is_for_points
        if is_for_two and len(self._seats) == 2:
            records["score"][:, 1] = 1 - records["score"][:, 1]
        elif len(self._seats) == 2:
            records = records[:, :1]
        scores = data.scores(records.reshape(*map(len, self._classes.values()), -1))
        if (np.isfinite(scores.values) & ~scores.is_unknown).any(axis=-1).all():
            data.matchups = matchups.of(self._classes, scores, is_for_two)

    def play_seats(self, data: TurnsData, episodes: int) -> None:
        """Play Normal from each seat, with stronger search than the options had."""
        for count in (2 * episodes, 4 * episodes):  # even seats leave the time that evening them would take
            data.by_seat = self._play([{}], count, self.fair)[0]
            if any(each.favoured for each in data.sides) or len(self._seats) == 1:
                break
        scores = data.by_seat["score"]
        if data.is_zero_sum and data.agent == data.opponent and np.isfinite(scores).sum() == 2:
            scores[1] = np.nan  # one game, seen from both sides
        at_random = replace(self.plan.setup, agent=baseline("random"), opponent=None)
        is_determined = partial(repeats.is_determined, at_random, self.plan.fixed)
        data.seat_doubt = Doubts(self.plan, data, self._first_error).of_seats(is_determined)

    def caveats(self) -> list[Caveat]:
        """Return one on failed episodes, if there were any."""
        failures = Caveat(
            "episodes_failed_with", failed=self._failed, episodes=self._played, error=self._first_error
        )
        return [failures] * bool(self._failed)


def _count_once(setup: Setup, cells: Sequence[Values], records: np.ndarray) -> None:
    """Keep one score for each seat of (seat, episode) records, if every seat has but one game."""
    if all(repeats.is_one_game(setup, cell, row) for cell, row in zip(cells, records, strict=True)):
        for scores in records["score"]:
            scores[np.isfinite(scores).argmax() + 1 :] = np.nan


def _affordable(seconds: float, seconds_for_each: float) -> int:
    return next((level for level in _LEVELS if level * seconds_for_each <= seconds), _LEVELS[-1])
