"""An episode of a game for several, move by move."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from balance.agents.search.state import OVER

_ROUNDING = 1e-9  # team-mates' rewards may have been summed in different orders


class Match(ABC):
    """All seats' view of a game. It is also a `State` for search. Seats are numbered from 0."""

    env: Any  # what holds the rules
    seats: int
    player = OVER
    is_simultaneous = False
    is_choosing = False  # some have made a simultaneous choice, and others not yet
    counts_wins = True  # or else search goes by the rewards
    totals: Sequence[float]  # of each seat's rewards
    truncated: frozenset[int] = frozenset()  # the seats that the game stopped at a limit of its own
    seed: int
    moves: list[int]  # since the reset, as `apply` takes them; kept by whoever plays

    @abstractmethod
    def reset(self, seed: int, options: Any = None) -> None:
        """Begin an episode."""

    @abstractmethod
    def step(self, action: Any) -> None:
        """Play an action of the player's space."""

    @abstractmethod
    def apply(self, action: int) -> None:
        """Play a discrete action, counted from 0."""

    @abstractmethod
    def legal_actions(self) -> Sequence[int]:
        """Return the player's, counted from 0."""

    @abstractmethod
    def mask(self) -> Any:
        """Return the player's action mask, or None if the game gives none."""

    @abstractmethod
    def observation(self, seat: int) -> Any:
        """Return what a seat sees."""

    @abstractmethod
    def spaces(self, seat: int) -> tuple[Any, Any]:
        """Return a seat's observation space and action space."""

    def info(self, seat: int) -> Any:
        """Return the game's latest `info` for a seat."""
        return {}

    def forget_choices(self, seat: int) -> None:  # noqa: B027
        """Take back simultaneous choices that have not been played yet, and let that seat choose first."""

    def starter(self) -> int | None:
        """Return the seat that moves first, just after the reset; None if several move at once."""
        return None if self.is_simultaneous or self.player == OVER else self.player

    def render(self) -> Any:
        """Return a picture, if the game draws one."""
        return None

    def points(self) -> list[float]:
        """Return 1 for each seat with the most reward and 0 for the rest; a half each if all are level."""
        totals = self.totals
        mark = max(totals) - _ROUNDING
        if len(totals) > 1 and min(totals) >= mark:
            return [0.5] * len(totals)
        return [float(total >= mark) for total in totals]

    def is_capped(self, seat: int) -> bool:
        """Return whether the game's own limit stopped that seat, or left all seats level."""
        return bool(self.truncated) and (seat in self.truncated or self.points()[seat] == 0.5)

    def returns(self) -> Sequence[float]:
        """Return what each seat plays for."""
        return self.points() if self.counts_wins else tuple(self.totals)

    @property
    def best_return(self) -> float:
        """The most that `returns` can give a seat."""
        return 1.0 if self.counts_wins else math.inf
