"""An episode for one player, as search sees it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from balance.agents.legal import LegalActions
from balance.agents.search.state import OVER

if TYPE_CHECKING:
    from balance.game.episode import Episode


class Solo:
    """A `State`, with what else a `Match` offers to search."""

    is_simultaneous, best_return, seats = False, math.inf, 1

    def __init__(self, episode: "Episode") -> None:
        self.episode, self.env, self.seed, self.moves = episode, episode.env, episode.seed, episode.moves
        self.player = 0 if episode.is_running else OVER
        space = episode.env.action_space
        self._first, self._all = int(space.start), range(int(space.n))

    def legal_actions(self) -> Sequence[int]:
        """Return them, counted from 0."""
        return LegalActions.listed(self.episode.mask(), self._all)

    def apply(self, action: int) -> None:
        """Play an action, counted from 0."""
        self.episode.step(self._first + action)
        if not self.episode.is_running:
            self.player = OVER

    def returns(self) -> Sequence[float]:
        """Return the score so far, of which more is better."""
        return (self.episode.oriented_score,)

    @property
    def totals(self) -> Sequence[float]:
        """The score so far, as a `Match` names it."""
        return self.returns()

    def observation(self, seat: int) -> Any:
        """Return what the player sees."""
        return self.episode.observation

    def forget_choices(self, seat: int) -> None:
        """Do nothing, since nobody else chooses."""
