"""A multiplayer game as a single-agent env. A *seat* is a player's position in the turn order."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import gymnasium

from balance import usercode
from balance.agents.masks import LegalActions, can_mask
from balance.agents.policy import Policy, RandomPolicy, Seat
from balance.agents.search.state import OVER
from balance.errors import InputError
from balance.game.episode import Episode
from balance.game.match import SeatedMatch
from balance.isolation.child import heartbeat
from balance.params import Param
from balance.schema import Endings, GameInfo, Score
from balance.seeds import OPPONENT
from balance.spaces import Spaces, leaves


class SeatParam(Param):
    """The `seat` parameter that balance adds: the agent's position in the turn order.

    It has its own class to tell it from a game's own parameter of the same name.
    """


SEAT = SeatParam("seat", 1, 1, help="where the agent sits, from 1")
WINS = "wins"
SCORE = Score(WINS, 0.0, 1.0, key=WINS)
ENDINGS = Endings(("won", "lost", "drawn"), wins=("won",))
_MOST_MOVES_OF_OTHERS = 10_000  # in a row
_SHORTEST_TURN = 0.2  # seconds; a turn-based game gives a frame rate only to pace its pictures


def is_slow(step_seconds: float) -> bool:
    """Return whether a step lasts long enough to be a turn rather than a frame; True if unknown (NaN)."""
    return not step_seconds < _SHORTEST_TURN


def require_seat(seat: int, seats: int) -> None:
    """Raise InputError if the game has too few players to have a player number `seat`, counted from 1."""
    if seat > seats:
        raise InputError(f"seat = {seat} is out of bounds: the game has {seats}. Use 1 to {seats}.")


class SeatedEnv(gymnasium.Env[Any, Any]):
    """A multiplayer game as a Gymnasium env for one player. Each step also plays the opponents' moves.

    `seat` is the agent's position in the turn order, from 1. `names` are the actions' names, and `options`
    are passed to every reset.
    """

    def __init__(
        self,
        match: SeatedMatch,
        seat: int = 1,
        banned: frozenset[int] = frozenset(),
        names: tuple[str, ...] = (),
        options: Any = None,
    ) -> None:
        require_seat(seat, match.seats)
        self.match, self._banned, self._names, self._options = match, banned, names, options
        self._starter: int | None = None
        self.opponent_for: Callable[[int], Policy] = lambda _: RandomPolicy()  # opponents count from 1
        self.index = seat - 1

    @cached_property
    def _spaces(self) -> list[Any]:
        """Each player's observation and action spaces, looked up on first use."""
        return list(map(self.match.spaces, range(self.match.seats)))

    @property
    def observation_space(self) -> Any:  # type: ignore[override]
        return self._spaces[self.index].observation_space

    @property
    def action_space(self) -> Any:  # type: ignore[override]
        return self._spaces[self.index].action_space

    @property
    def unwrapped(self) -> Any:
        return usercode.unwrapped(self.match.env)

    def render(self) -> Any:
        return self.match.render()

    def move_to(self, index: int) -> None:
        """Give the agent another position in the turn order, counted from 0, from the next reset on."""
        self.index = index

    @property
    def seats_are_alike(self) -> bool:
        """Whether all players have the same observation and action spaces, so one network can play any."""
        return len(set(map(Spaces.of, self._spaces))) == 1

    def seat(self, index: int, seed: int, number: int = 0) -> Seat:
        """Return the `Seat` (spaces, legal actions and seed) that a policy needs to play player `index`.

        `number` is 0 for the agent; opponents count from 1.
        """
        match, spaces, legal = self.match, self._spaces[index], None
        if match.has_masks and can_mask(action := list(leaves(spaces.action_space))):
            banned = self._banned if index == self.index else frozenset()
            legal = LegalActions(match.mask, action[0], self._names, banned)
        ban = self.index, self._banned
        return Seat(spaces, seed, number, legal=legal, state=lambda: match, ban=ban, starter=self._starter)

    def first_state(self, seed: int) -> SeatedMatch:
        """Reset the match, and return it before anyone has moved."""
        self.match.reset(seed, self._options)
        self.match.seed, self.match.moves = seed, []
        return self.match

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        """Begin the match, and let the opponents play until it is the agent's move."""
        seed = seed or 0
        match, self._opponents = self.first_state(seed), dict[int, Policy]()
        self._starter = match.starter()
        for number, index in enumerate((at for at in range(match.seats) if at != self.index), 1):
            self._opponents[index] = self.opponent_for(number)
            self._opponents[index].begin(self.seat(index, seed + number * OPPONENT, number))
        self._let_others_play()
        self._paid = 0.0
        return match.observation(self.index), match.info(self.index)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Any]:
        """Play the agent's move, and then the opponents' moves until it is the agent's again."""
        match, before = self.match, self._paid
        self._play(action)
        self._let_others_play()
        self._paid = float(match.totals[self.index])
        return match.observation(self.index), self._paid - before, *self.ended(), match.info(self.index)

    def ended(self) -> tuple[bool, bool]:
        """Return Gymnasium's `terminated` and `truncated` for the agent, once the opponents have played."""
        if self.match.player != OVER:
            return False, self.match.player != self.index  # truncated if the opponents never stop moving
        is_capped = self.match.is_capped(self.index)
        return not is_capped, is_capped

    def _play(self, action: Any) -> None:
        space = self._spaces[self.match.player].action_space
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
    """An episode of a multiplayer game, which the agent wins, loses or draws by total reward."""

    def __init__(self, game: GameInfo, env: SeatedEnv, seed: int, max_steps: int) -> None:
        super().__init__(game, env, seed, max_steps)
        self.moves = env.match.moves
        if env.match.player == OVER:  # before this seat had a move
            self.is_running, self.terminated = False, env.ended()[0]
            self.reward = env.match.totals[env.index]
            self.score = self.reward if game.score.key == "return" else self.score

    def seat(self, seed: int) -> Seat:
        return self.env.seat(self.env.index, seed)

    def _score_in_info(self, last: float | None) -> float | None:
        if self.game.score.key != WINS:
            return super()._score_in_info(last)
        return float(self.env.match.points()[self.env.index])

    def cause(self) -> str:
        if not self.terminated:
            return "capped"
        result = {1: "won", 0: "lost", 0.5: "drawn"}[self.env.match.points()[self.env.index]]
        return result if result in self.game.endings.causes else self.game.endings.causes[0]
