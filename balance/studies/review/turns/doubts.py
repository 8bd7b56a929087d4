"""Why the evidence on a game's options or seats does not suffice, and the command most likely to cure it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from balance.agents.agent import SEARCH
from balance.analysis.turns import TurnsData
from balance.caveats import Caveat
from balance.command_line import command_line
from balance.game.options import BAN, NO_BAN
from balance.planning.plan import Plan
from balance.players import skill
from balance.schema import CAPPED

if TYPE_CHECKING:
    from balance.studies.review.review import ReviewRequest

_MORE, _MOST_EPISODES, _MANY_EPISODES = 4, 10_000, 500  # times as many
_SLIP_RATE = 0.1  # that varies a game
_MANY_UNKNOWN = 0.02  # share of the games, from which they and not luck are the likelier cause


class Doubts:
    """Each withholds the verdict on its own question."""

    def __init__(self, plan: Plan, data: TurnsData, first_error: str) -> None:
        self._plan, self._data, self._first_error = plan, data, first_error

    def of_options(self, slip_rate: float) -> Caveat | None:
        """Return why a must-pick could have been missed. At `slip_rate`, flat scores came to vary."""
        data, records = self._data, self._data.usual
        if general := self._of_plan() or self._one_game(records):
            return general
        if not data.options:
            return Caveat("options_too_many")
        if data.flagged("dominant"):
            return None
        if data.is_flat and (records["cause"] == CAPPED).mean() > 0.5:
            return self._stopped(records)
        if not data.skill_pays:
            return self._unknown(records, data.scores(records).is_unknown) or self._no_skill()
        if data.is_flat and any(one.verdict in ("unclear", "helpful", "harmful") for one in data.options):
            return Caveat("good_play_hides", command=self._with_slips(slip_rate or _SLIP_RATE))
        if overlooked := [one.usage.name for one in data.options if one.is_overlooked]:
            return Caveat("options_overlooked", names=overlooked, agent=data.agent, command=self._stronger())
        return self._of_unclear_options()

    def _of_unclear_options(self) -> Caveat | None:
        data, game = self._data, self._plan.game.arguments
        if not any(one.usage.offers for one in data.options):
            return Caveat("options_not_offered", command=f"balance games {game['game']}")
        unclear = [one for one in data.options if one.verdict in ("unclear", "rare") and one.usage.offers]
        if not unclear:
            return None
        records = np.concatenate([data.usual, *data.banned.values()])
        if unknown := self._unknown(records, data.scores(records).is_unknown):
            return unknown
        if untried := [one.usage.name for one in unclear if one.usage.is_habit and not one.cost]:
            held = {name: value for name, value in self._plan.fixed.items() if name != BAN}
            bans, agents = {BAN: [NO_BAN, *untried]}, self._plan.request.agents
            command = command_line("sweep", **game, params=bans, set=held, agents=agents)
            return Caveat("options_not_banned", names=untried, command=command)
        return Caveat("options_imprecise", names=[one.usage.name for one in unclear], command=self._longer())

    def of_seats(self, is_determined: Callable[[], bool]) -> Caveat | None:
        """Return why it can be said neither that a side is favoured, nor that none is."""
        data, records = self._data, self._data.by_seat
        if general := self._of_plan() or self._one_game(records):
            return general
        if len(records) < 2 or any(each.favoured for each in data.sides):
            return None
        scores, is_even = data.seat_scores, all(each.is_even for each in data.sides)
        if not is_even and (unknown := self._unknown(records, scores.is_unknown)):
            return unknown
        varies = np.nanmax(scores.values) > np.nanmin(scores.values)
        is_luck = varies and (self._plan.setup.agent.is_trivial or not data.choices_matter)
        if not (data.skill_pays or is_luck):
            return self._no_skill()
        if not is_luck and not data.ends_alike(records) and is_determined():
            return Caveat("seats_unsolved", command=self._stronger())
        return None if is_even else Caveat("seats_imprecise", command=self._longer(records.size // _MORE))

    def _of_plan(self) -> Caveat | None:
        return next(iter(self._plan.doubts()), None)

    def _one_game(self, records: np.ndarray) -> Caveat | None:
        """Only a repeat has a result and no score."""
        is_repeat = np.isnan(records["score"]) & ~self._data.failed(records)
        return (
            Caveat("one_game", command=self._with_slips(_SLIP_RATE)) if is_repeat.any(axis=1).all() else None
        )

    def _unknown(self, records: np.ndarray, is_unknown: np.ndarray) -> Caveat | None:
        failed = self._data.failed(records)
        if is_unknown.mean() < _MANY_UNKNOWN:
            return None
        if 2 * failed.sum() < is_unknown.sum():
            return self._stopped(records)
        counts = {"failed": int(failed.sum()), "episodes": failed.size}
        return Caveat("too_many_failed", **counts, error=self._first_error, command=self._review())

    def _stopped(self, records: np.ndarray) -> Caveat:
        capped, steps = records["cause"] == CAPPED, self._plan.setup.max_steps
        if (records["steps"][capped] >= steps).any():
            command = self._review(max_steps=_MORE * steps)
            return Caveat("stopped_undecided", share=capped.mean(), steps=steps, command=command)
        command = f"balance games {self._plan.game.arguments['game']}"
        return Caveat("own_limit_undecided", share=capped.mean(), command=command)

    def _no_skill(self) -> Caveat:
        data = self._data
        scores = np.append(data.usual["score"], data.by_player["random"].values)
        if data.is_for_points and (scores[np.isfinite(scores)] == 0.5).all():
            return Caveat("never_decided", command=self._review(score="return"))
        may_pay = data.skill_lead[0] > 0 and data.episodes < _MANY_EPISODES and data.budgets
        return Caveat("no_skill", agent=data.agent, command=self._longer() if may_pay else self._stronger())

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
        request = cast("ReviewRequest", self._plan.request).model_copy(update=changes)
        return request.repeat_command(request.episodes)
