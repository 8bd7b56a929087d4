"""A game as search sees it."""

from collections.abc import Sequence
from typing import Any, Protocol

OVER = -1


class State(Protocol):
    """A moment of an episode. Players and actions are numbered from 0."""

    player: int  # whose move it is, or OVER
    is_simultaneous: bool  # players choose one after another, but do not see what the others chose

    @property
    def best_return(self) -> float:
        """The most that a player can get; infinite if unknown."""

    def legal_actions(self) -> Sequence[int]:
        """Return those of the player whose move it is."""

    def apply(self, action: int, /) -> None:
        """Play that player's move, and any chance that follows."""

    def returns(self) -> Sequence[float]:
        """Return each player's score so far, of which more is better."""

    def observation(self, seat: int, /) -> Any:
        """Return what a player sees."""


class Sampler(Protocol):
    """Gives states that the player to move cannot tell from the true one, each with dice of its own."""

    hides_moves: bool = False  # a player may not see what another chose

    def __call__(self) -> State:
        """Return a new one, which is good until the next call."""

    def sight(self, state: State) -> object:
        """Return a key for what the player to move sees in one of them."""

    def has_chance(self) -> bool:
        """Return whether they have differed so far, or rolled dice."""

    def is_moot(self, actions: Sequence[int]) -> bool:
        """Return whether it is known to make no difference which of these is played now."""


class WithBan:
    """A state in which one player takes the banned actions only when nothing else is legal."""

    def __init__(self, state: State, player: int, banned: frozenset[int]) -> None:
        self._state, self._banned_player, self._banned = state, player, banned
        self.player, self.returns, self.observation = state.player, state.returns, state.observation
        self.is_simultaneous, self.best_return = state.is_simultaneous, state.best_return

    def legal_actions(self) -> Sequence[int]:
        """Return those of the player whose move it is."""
        legal = self._state.legal_actions()
        if self.player != self._banned_player:
            return legal
        return [action for action in legal if action not in self._banned] or legal

    def apply(self, action: int) -> None:
        """Play that player's move."""
        self._state.apply(action)
        self.player = self._state.player
