"""The one model of seats: an episode as all its players see it, move by move."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from balance.agents.masks import LegalActions
from balance.agents.search.state import OVER

_ROUNDING = 1e-9  # team-mates' rewards may have been summed in different orders


class Match(ABC):
    """An episode for one player or many, as a `State` for search. Seats and actions count from 0."""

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
        """Return what a seat sees."""

    def apply(self, action: int) -> None:
        """Play the current player's move, given as a discrete action counted from 0."""
        self.step(self._firsts[self.player] + action)

    def legal_actions(self) -> Sequence[int]:
        """Return the current player's legal actions, counted from 0."""
        return LegalActions.listed(self.mask(), self._all[self.player])

    def forget_choices(self, seat: int) -> None:  # noqa: B027
        """Take back simultaneous choices that have not been played yet, and let `seat` choose first."""

    def points(self) -> list[float]:
        """Return 1 for each seat with the most reward and 0 for the rest; a half each if all are level."""
        totals = self.totals
        mark = max(totals) - _ROUNDING
        if len(totals) > 1 and min(totals) >= mark:
            return [0.5] * len(totals)
        return [float(total >= mark) for total in totals]

    def returns(self) -> Sequence[float]:
        """Return each seat's result so far: its `points` if `counts_wins`, and otherwise its total reward."""
        return self.points() if self.counts_wins else tuple(self.totals)

    @property
    def best_return(self) -> float:
        """The most that `returns` can give a seat."""
        return 1.0 if self.counts_wins else math.inf


class SeatedMatch(Match):
    """A match that can be restarted, and whose seats a `SeatedEnv` fills with the agent and its opponents."""

    has_masks = True  # whether a discrete action may be illegal
    truncated: frozenset[int] = frozenset()  # the seats that the game stopped at a limit of its own

    @abstractmethod
    def reset(self, seed: int, options: Any = None) -> None:
        """Begin an episode."""

    @abstractmethod
    def spaces(self, seat: int) -> Any:
        """Return an object with the seat's `observation_space`, and an `action_space` that it may seed."""

    def info(self, seat: int) -> Any:
        """Return the game's latest `info` for a seat."""
        return {}

    def starter(self) -> int | None:
        """Return the seat that moves first, just after the reset; None if several move at once."""
        return None if self.is_simultaneous or self.player == OVER else self.player

    def render(self) -> Any:
        """Return a picture, if the game draws one."""
        return None

    def is_capped(self, seat: int) -> bool:
        """Return whether the game's own step limit stopped this seat, or left all seats level."""
        return bool(self.truncated) and (seat in self.truncated or self.points()[seat] == 0.5)
