"""The interface for an episode of any number of players, played one move at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from balance.agents.masks import LegalActions
from balance.agents.search.state import OVER

_ROUNDING = 1e-9  # team-mates' rewards may have been summed in different orders


class Match(ABC):
    """An episode of one or more players, played a move at a time, which tree search can use as a state.

    A *seat* is a player's position in the turn order. Seats and actions count from 0.
    """

    env: Any  # the object that holds the rules
    seats: int
    seed: int
    moves: list[int]  # the actions since the reset, which whoever plays them must record
    totals: Sequence[float]  # each seat's rewards so far
    player = OVER  # the seat that is to move
    is_simultaneous = False
    is_choosing = False  # some seats have made a simultaneous choice, and others not yet
    counts_wins = True  # whether search plays to win, or else for the most reward

    def __init__(self, env: Any, action_spaces: Sequence[Any]) -> None:
        self.env, self.seats = env, len(action_spaces)
        self._firsts = [int(space.start) if space.shape == () else 0 for space in action_spaces]
        self._all = [range(int(space.n) if space.shape == () else 0) for space in action_spaces]

    @abstractmethod
    def step(self, action: Any) -> None:
        """Play the current player's move, given as an element of their action space."""

    @abstractmethod
    def mask(self) -> Any:
        """Return the current player's action mask, or None if the game gives none."""

    @abstractmethod
    def observation(self, seat: int) -> Any:
        """Return the observation of the player with the index `seat`."""

    def apply(self, action: int) -> None:
        """Play the current player's move, given as a discrete action counted from 0."""
        self.step(self._firsts[self.player] + action)

    def legal_actions(self) -> Sequence[int]:
        """Return the current player's legal actions, counted from 0."""
        return LegalActions.listed(self.mask(), self._all[self.player])

    def forget_choices(self, seat: int) -> None:  # noqa: B027
        """In a simultaneous move, discard the choices made so far, and let player `seat` choose first."""

    def points(self) -> list[float]:
        """Return 1 for each player with the most reward and 0 for the rest; 0.5 each if all are tied."""
        totals = self.totals
        mark = max(totals) - _ROUNDING
        if len(totals) > 1 and min(totals) >= mark:
            return [0.5] * len(totals)
        return [float(total >= mark) for total in totals]

    def returns(self) -> Sequence[float]:
        """Return each player's result so far: `points()` if `counts_wins` is set, else their total reward."""
        return self.points() if self.counts_wins else tuple(self.totals)

    @property
    def best_return(self) -> float:
        """The upper bound on a player's result: 1 if `counts_wins` is set, and otherwise infinity."""
        return 1.0 if self.counts_wins else math.inf


class SeatedMatch(Match):
    """A multiplayer episode that can also be reset, so that it can be wrapped as a single-agent env."""

    has_masks = True  # whether a discrete action may be illegal
    truncated: frozenset[int] = frozenset()  # the seats that the game stopped at a limit of its own

    @abstractmethod
    def reset(self, seed: int, options: Any = None) -> None:
        """Begin an episode."""

    @abstractmethod
    def spaces(self, seat: int) -> Any:
        """Return an object with player `seat`'s `observation_space` and a seedable `action_space`."""

    def info(self, seat: int) -> Any:
        """Return the game's latest `info` for the player with the index `seat`."""
        return {}

    def starter(self) -> int | None:
        """Return the index of the player who moves first; None if several do. Call it after `reset`."""
        return None if self.is_simultaneous or self.player == OVER else self.player

    def render(self) -> Any:
        """Return a picture, if the game draws one."""
        return None

    def is_capped(self, seat: int) -> bool:
        """Return whether the episode counts as truncated for player `seat`.

        It does if the game truncated that player, or truncated anyone while all players were tied.
        """
        return bool(self.truncated) and (seat in self.truncated or self.points()[seat] == 0.5)
