"""Reasons for a turn-based review to answer "cannot tell", each with a command that may resolve it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balance.agents.agent import SEARCH, baseline
from balance.analysis.options import Option, flagged
from balance.analysis.turns import TurnsData, ends_alike
from balance.caveats import Caveat
from balance.command_line import command_line
from balance.evaluation import repeats
from balance.game.options import BAN, NO_BAN
from balance.players import skill
from balance.schema import CAPPED
from balance.studies.review.request import ReviewRequest
from balance.studies.review.turns.games import Games

_MORE, _MOST_EPISODES, _MANY_EPISODES = 4, 10_000, 500  # a cure asks for `_MORE` times as many
_SLIP_RATE = 0.1  # that varies a game
_MANY_UNKNOWN = 0.02  # share of games with no result, from which they matter more than sampling error
_MOST_FAILED = 0.1  # share of games, beyond which the rest may not show what the agent chooses

Banned = Mapping[str, np.ndarray]  # records with each option banned


class Doubts:
    """Finds any reason why the games played cannot show whether moves or turn order are balanced."""

    def __init__(self, games: Games, data: TurnsData) -> None:
        self._plan, self._data, self._first_error = games.plan, data, games.first_error

    def of_play(self, banned: Banned) -> Caveat | None:
        """Return why the agent's games cannot show which moves are too strong, or None if they can.

        One reason is that it plays no better than random. `banned` has the games played with each move
        forbidden.
        """
        data, usual = self._data, self._data.usual
        if not self._plan.doubts() and data.skill_pays and data.failed(usual).mean() <= _MOST_FAILED:
            return None
        if doubt := self._of_any_option() or self._mostly_stopped(banned):
            return doubt
        if data.skill_pays:
            return self._failures(np.concatenate([usual, *banned.values()]))
        return self._unknown(usual, data.scores(usual).is_unknown) or self._no_skill()

    def of_options(self, judged: Sequence[Option], banned: Banned, slip_rate: float | None) -> Caveat | None:
        """Return a reason why the review may have missed an overpowered move or card, or None.

        `slip_rate` is how often players were made to move at random, or None if they were not.
        """
        if (doubt := self._of_any_option()) or flagged(judged, "dominant"):
            return doubt
        if doubt := self._mostly_stopped(banned):
            return doubt
        if slip_rate and any(one.verdict in ("unclear", "helpful", "harmful") for one in judged):
            return Caveat("good_play_hides", command=self._with_slips(slip_rate))
        if names := [one.usage.name for one in judged if one.is_overlooked]:
            return Caveat("options_overlooked", names=names, agent=self._data.agent, command=self._stronger())
        if not any(one.usage.offers for one in judged):
            return Caveat("options_not_offered", command=self._describe_game())
        unclear = [one for one in judged if one.verdict in ("unclear", "rare") and one.usage.offers]
        return self._of_unclear(unclear, banned) if unclear else None

    def of_seats(self) -> Caveat | None:
        """Return why the games cannot show whether turn order gives a player an advantage, or None."""
        data, records = self._data, self._data.by_seat
        if doubt := self._of_any_question(records):
            return doubt
        if len(records) < 2 or any(each.favoured for each in data.sides):
            return None
        scores, is_even = data.seat_scores, all(each.is_even for each in data.sides)
        if not is_even and (unknown := self._unknown(records, scores.is_unknown)):
            return unknown
        varies = np.nanmax(scores.values) > np.nanmin(scores.values)
        is_game_of_chance = varies and (self._plan.setup.agent.is_trivial or not data.choices_matter)
        if not (data.skill_pays or is_game_of_chance):
            return self._no_skill()
        at_random = replace(self._plan.setup, agent=baseline("random"), opponent=None)
        play_varies = not (is_game_of_chance or ends_alike(records))
        if play_varies and repeats.is_determined(at_random, self._plan.fixed):
            return Caveat("seats_unsolved", command=self._stronger())
        return None if is_even else Caveat("seats_imprecise", command=self._longer(records.size // _MORE))

    def _of_any_question(self, records: np.ndarray) -> Caveat | None:
        if doubts := self._plan.doubts():
            return doubts[0]
        is_repeat = np.isnan(records["score"]) & ~self._data.failed(records)
        is_one_game = is_repeat.any(axis=1).all()
        return Caveat("one_game", command=self._with_slips(_SLIP_RATE)) if is_one_game else None

    def _of_any_option(self) -> Caveat | None:
        too_many = None if self._data.game.actions.options else Caveat("options_too_many")
        return self._of_any_question(self._data.usual) or too_many

    def _of_unclear(self, unclear: Sequence[Option], banned: Banned) -> Caveat:
        records = np.concatenate([self._data.usual, *banned.values()])
        if unknown := self._unknown(records, self._data.scores(records).is_unknown):
            return unknown
        if untried := [one.usage.name for one in unclear if one.usage.is_habit and not one.cost]:
            held = {name: value for name, value in self._plan.fixed.items() if name != BAN}
            bans, agents = {BAN: [NO_BAN, *untried]}, self._plan.request.agents
            command = command_line("sweep", **self._plan.game.arguments, params=bans, set=held, agents=agents)
            return Caveat("options_not_banned", names=untried, command=command)
        return Caveat("options_imprecise", names=[one.usage.name for one in unclear], command=self._longer())

    def _mostly_stopped(self, banned: Banned) -> Caveat | None:
        usual = self._data.usual
        is_mostly_capped = (usual["cause"] == CAPPED).mean() > 0.5
        return self._stopped(usual) if is_mostly_capped and self._data.is_flat(banned) else None

    def _unknown(self, records: np.ndarray, is_unknown: np.ndarray) -> Caveat | None:
        """Return a warning if many games have no result, naming the main cause: errors or the step limit."""
        if is_unknown.mean() < _MANY_UNKNOWN:
            return None
        is_from_cap = 2 * self._data.failed(records).sum() < is_unknown.sum()
        return self._stopped(records) if is_from_cap else self._failures(records)

    def _failures(self, records: np.ndarray) -> Caveat:
        counts = {"failed": int(self._data.failed(records).sum()), "episodes": records.size}
        return Caveat("too_many_failed", **counts, error=self._first_error, command=self._review())

    def _stopped(self, records: np.ndarray) -> Caveat:
        capped, steps = records["cause"] == CAPPED, self._plan.setup.max_steps
        if (records["steps"][capped] >= steps).any():
            command = self._review(max_steps=_MORE * steps)
            return Caveat("stopped_undecided", share=capped.mean(), steps=steps, command=command)
        return Caveat("own_limit_undecided", share=capped.mean(), command=self._describe_game())

    def _no_skill(self) -> Caveat:
        data = self._data
        scores = np.append(data.usual["score"], data.at_random["score"])
        if data.is_for_points and (scores[np.isfinite(scores)] == 0.5).all():
            return Caveat("never_decided", command=self._review(score="return"))
        may_pay = data.skill_lead[0] > 0 and data.episodes < _MANY_EPISODES and data.budgets
        return Caveat("no_skill", agent=data.agent, command=self._longer() if may_pay else self._stronger())

    # The rest return the commands that the doubts offer.

    def _describe_game(self) -> str:
        return f"balance games {self._plan.game.arguments['game']}"

    def _longer(self, episodes: int = 0) -> str:
        return self._review(episodes=min(_MORE * (episodes or self._data.episodes), _MOST_EPISODES))

    def _stronger(self) -> str:
        if not self._data.budgets:
            return self._review(agents=[SEARCH], opponent=None)
        sides = zip(skill.SIDES, self._plan.setup.agents, strict=False)
        budgets = {side + skill.BUDGET: _MORE * self._data.budgets[-1] for side, who in sides if who.search}
        return self._review(set={**self._plan.fixed, **budgets})

    def _with_slips(self, rate: float) -> str:
        slips = skill.for_all_seats(self._plan.game, {skill.SLIP_RATE: rate})
        return self._review(set={**self._plan.fixed, **slips})

    def _review(self, **changes: Any) -> str:
        request = self._plan.request.model_copy(update=changes)
        assert isinstance(request, ReviewRequest)
        return request.repeat_command(request.episodes)
