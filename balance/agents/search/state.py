"""The interfaces through which tree search sees a game."""

from collections.abc import Sequence
from typing import Any, Protocol

OVER = -1


class State(Protocol):
    """A position in an episode, as search sees it. Players and actions are numbered from 0."""

    player: int  # whose move it is, or OVER
    is_simultaneous: bool  # players choose one after another, but do not see what the others chose

    @property
    def best_return(self) -> float:
        """The most that a player can get; infinite if unknown."""

    def legal_actions(self) -> Sequence[int]:
        """Return the legal actions of the player to move."""

    def apply(self, action: int, /) -> None:
        """Play an action for the player to move, and any chance events that follow."""

    def returns(self) -> Sequence[float]:
        """Return each player's score so far, where higher is better."""

    def observation(self, seat: int, /) -> Any:
        """Return what a player sees."""


class Sampler(Protocol):
    """Samples game states that fit what the player to move can see, each with its own random future."""

    hides_moves: bool = False  # a player may not see what another chose

    def __call__(self) -> State:
        """Return a newly sampled state, which is valid until the next call."""

    def sight(self, state: State) -> object:
        """Return a hashable key for what the player to move sees in a sampled state."""

    def has_chance(self) -> bool:
        """Return whether chance or hidden information has shown up in the states sampled so far."""

    def is_moot(self, actions: Sequence[int]) -> bool:
        """Return whether all these actions are known to have the same effect now."""


class WithBan:
    """A state in which one player takes the banned actions only when nothing else is legal."""

    def __init__(self, state: State, player: int, banned: frozenset[int]) -> None:
        self._state, self._banned_player, self._banned = state, player, banned
        self.player, self.returns, self.observation = state.player, state.returns, state.observation
        self.is_simultaneous, self.best_return = state.is_simultaneous, state.best_return

    def legal_actions(self) -> Sequence[int]:
        """Return the legal actions of the player to move, without the banned ones if any others are left."""
        legal = self._state.legal_actions()
        if self.player != self._banned_player:
            return legal
        return [action for action in legal if action not in self._banned] or legal

    def apply(self, action: int) -> None:
        """Play an action for the player to move."""
        self._state.apply(action)
        self.player = self._state.player
