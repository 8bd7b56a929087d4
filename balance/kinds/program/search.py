"""States for search, in a second copy of the program, so that the game in play is left alone."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import TYPE_CHECKING, Any

from balance import usercode
from balance.agents.search.state import Sampler
from balance.game.match import Match
from balance.game.solo import Solo
from balance.kinds.program.envs import ProgramEnv
from balance.kinds.program.session import Session

if TYPE_CHECKING:
    from balance.kinds.program.game import ProgramGame


@contextmanager
def samplers(game: "ProgramGame", has_chance: bool, state: Any, random: Random) -> Iterator[Sampler]:
    """Give the sampler for one move."""
    own: Session = state.env if isinstance(state, Match) else usercode.unwrapped(state.env).session
    with game.session(own.values) as spare:
        yield _Sampler(state, own.saved(), spare, random, has_chance)


class _Sampler(Sampler):
    def __init__(
        self, state: Any, saved: tuple[Any, ...], spare: Session, random: Random, has_chance: bool
    ) -> None:
        self._state, self._saved, self._spare, self._random = state, saved, spare, random
        self._has_chance = has_chance

    def __call__(self) -> Any:
        self._spare.restore(self._saved, self._random.getrandbits(31), self._state.player + 1)
        if isinstance(self._state, Match):
            match: Any = copy.copy(self._state)
            match.env = match.session = self._spare
            return match
        episode = copy.copy(self._state.episode)
        episode.env = ProgramEnv(self._spare, (episode.env.observation_space, episode.env.action_space))
        return Solo(episode)

    def has_chance(self) -> bool:
        return self._has_chance

    def is_moot(self, actions: Sequence[int]) -> bool:
        return False
