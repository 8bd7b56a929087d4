"""A game for several as one seat plays it, with opponents in the others."""

import copy
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from balance import usercode
from balance.agents.legal import LegalActions, can_mask
from balance.agents.policy import Policy, RandomPolicy, Seat
from balance.agents.search.state import OVER
from balance.errors import InputError
from balance.game.episode import Episode
from balance.game.match import Match
from balance.isolation.child import heartbeat
from balance.params import Param
from balance.schema import GameInfo, Score
from balance.seeds import OPPONENT
from balance.spaces import leaves

SEAT = Param("seat", 1, 1, help="where the agent sits, from 1")
WINS = "wins"
SCORE = Score(WINS, 0.0, 1.0)
CAUSES = ("won", "lost", "drawn")
_MOST_MOVES_OF_OTHERS = 10_000  # in a row


def require_seat(seat: int, seats: int) -> None:
    """Raise InputError unless a game with that many seats has this one, counted from 1."""
    if seat > seats:
        raise InputError(f"seat = {seat} is out of bounds: the game has {seats}. Use 1 to {seats}.")


class SeatedEnv:
    """A Gymnasium env for one seat of a match. A step lasts until that seat's next move."""

    def __init__(
        self, match: Match, seat: int = 1, banned: frozenset[int] = frozenset(), names: tuple[str, ...] = ()
    ) -> None:
        require_seat(seat, match.seats)
        self.match, self._banned, self._names = match, banned, names
        self.unwrapped, self.render = usercode.unwrapped(match.env), match.render
        self.options: Any = None  # of every reset
        self._starter: int | None = None
        self.opponent_for: Callable[[int], Policy] = lambda _: RandomPolicy()  # they are numbered from 1
        self._views = [
            SimpleNamespace(observation_space=seen, action_space=copy.deepcopy(acts))
            for seen, acts in map(match.spaces, range(match.seats))
        ]
        self.move_to(seat - 1)

    def move_to(self, index: int) -> None:
        """Play another seat, counted from 0, after the next reset."""
        self.index = index
        self.observation_space, self.action_space = vars(self._views[index]).values()

    @property
    def seats_are_alike(self) -> bool:
        """Whether one network can play in any seat."""
        shapes = {(*leaves(view.observation_space), *leaves(view.action_space)) for view in self._views}
        return len(shapes) == 1

    def seat(self, index: int, seed: int, number: int = 0) -> Seat:
        """Return the place of whoever plays that seat."""
        match, view, legal = self.match, self._views[index], None
        if can_mask(action := list(leaves(view.action_space))):
            banned = self._banned if index == self.index else frozenset()
            legal = LegalActions(match.mask, action[0], self._names, banned)
        ban = self.index, self._banned
        return Seat(view, seed, number, legal=legal, state=lambda: match, ban=ban, starter=self._starter)

    def first_state(self, seed: int, score_key: str = "") -> Match:
        """Begin the match, and return it. With a `score_key`, that is what search plays for from now on."""
        match = self.match
        match.reset(seed, self.options)
        match.seed, match.moves = seed, []
        match.counts_wins = score_key != "return" if score_key else match.counts_wins
        return match

    def reset(self, seed: int = 0) -> tuple[Any, Any]:
        """Begin the match, and let the others play until it is this seat's move."""
        match, self._opponents = self.first_state(seed), dict[int, Policy]()
        self._starter = match.starter()
        for number, index in enumerate((at for at in range(match.seats) if at != self.index), 1):
            self._opponents[index] = self.opponent_for(number)
            self._opponents[index].begin(self.seat(index, seed + number * OPPONENT, number))
        self._let_others_play()
        self._paid = 0.0
        return match.observation(self.index), match.info(self.index)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Any]:
        """Play this seat's move, and then the others'."""
        match, before = self.match, self._paid
        self._play(action)
        self._let_others_play()
        self._paid = float(match.totals[self.index])
        return match.observation(self.index), self._paid - before, *self.ended(), match.info(self.index)

    def ended(self) -> tuple[bool, bool]:
        """Return `terminated` and `truncated`, once the others have played."""
        if self.match.player != OVER:
            return False, self.match.player != self.index  # they have moved for ever
        is_capped = self.match.is_capped(self.index)
        return not is_capped, is_capped

    def _play(self, action: Any) -> None:
        space = self._views[self.match.player].action_space
        if space.shape == () and hasattr(space, "start"):
            self.match.moves.append(int(action) - int(space.start))
        self.match.step(action)

    def _let_others_play(self) -> None:
        match = self.match
        for _ in range(_MOST_MOVES_OF_OTHERS):
            if match.player in (self.index, OVER):
                return
            self._play(self._opponents[match.player].act(match.observation(match.player)))
            heartbeat.count += 1


class SeatedEpisode(Episode):
    """An episode of a `SeatedEnv`. Its metrics start with the seat's total reward."""

    def __init__(self, game: GameInfo, env: SeatedEnv, seed: int, max_steps: int) -> None:
        env.match.counts_wins = game.score_key != "return"
        super().__init__(game, env, seed, max_steps)
        if env.match.player == OVER:  # before this seat had a move
            self.is_running, self.terminated = False, env.ended()[0]
            self.reward = env.match.totals[env.index]
            self.score = self.reward if game.score_key == "return" else self.score

    def seat(self, seed: int) -> Seat:
        return self.env.seat(self.env.index, seed)

    def _score_in_info(self, last: float | None) -> float | None:
        if self.game.score_key != WINS:
            return super()._score_in_info(last)
        return float(self.env.match.points()[self.env.index])

    def ending(self) -> tuple[str, float, list[float]]:
        cause = {1: "won", 0: "lost", 0.5: "drawn"}[self.env.match.points()[self.env.index]]
        cause = cause if cause in self.game.causes else self.game.causes[0]
        return cause if self.terminated else "capped", self.steps * self.step_seconds, [self.reward]
