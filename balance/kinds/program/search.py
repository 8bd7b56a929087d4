"""Saving and restoring a program's states for search, in a second process, so that play is undisturbed."""

import copy
import json
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import numpy as np

from balance import usercode
from balance.game.episode import Solo
from balance.game.match import SeatedMatch
from balance.kinds.program.envs import ProgramEnv
from balance.kinds.program.session import Session

_SEEDS = range(4)
_TOLERANCE = 1e-6  # of a number's spread
_FEWEST_SPARE_STATES = 20  # beyond those that any numbers could be fitted to


class Saved:
    """A game program's saved state, for tree search. Calling it restores the state in a second process.

    `spare` is the connection to that process. If `random` is given, each restore reseeds the game from it.
    """

    def __init__(self, spare: Session, random: Random | None, state: Any) -> None:
        own: Session = state.env if isinstance(state, SeatedMatch) else usercode.unwrapped(state.env).session
        self._spare, self._random, self._saved, self._seat = spare, random, own.saved(), state.player + 1
        self._state = copy.copy(state if isinstance(state, SeatedMatch) else state.episode)
        self.observation = np.ravel(own.state["observation"])

    def __call__(self) -> Any:
        """Restore the state and return it. It is valid until the next state is restored."""
        self._spare.restore(self._saved, self._random.getrandbits(31) if self._random else 0, self._seat)
        state: Any = copy.copy(self._state)
        if isinstance(self._state, SeatedMatch):
            state.env = self._spare
            return state
        state.env = ProgramEnv(self._spare, (state.env.observation_space, state.env.action_space))
        return Solo(state)

    def contents(self, seed: int) -> dict[tuple[object, ...], object]:
        """Restore the state with `seed`, save it again, and return the saved JSON as {key path: value}."""
        self._spare.restore(self._saved, seed, self._seat)
        request = self._spare.saved()[0]
        return dict(_leaves(json.loads(b"{%b}" % request), ()))


def _leaves(value: Any, path: tuple[object, ...]) -> Iterator[tuple[tuple[object, ...], object]]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(part, (*path, key))
    else:
        yield path, value


def shows_all(states: Sequence[Saved]) -> bool:
    """Return whether these saved states hold no hidden information that tree search could exploit.

    Each value that varies among them must be either resampled when a state is restored, or a linear function
    of the observation.
    """
    seen = np.array([[1.0, *state.observation] for state in states])
    if len(states) < np.linalg.matrix_rank(seen) + _FEWEST_SPARE_STATES:
        return False
    restored = [states[0].contents(seed) for seed in _SEEDS]
    dealt = {path for each in restored for path in each if each[path] != restored[0].get(path)}
    saves = [state.contents(0) for state in states]
    for path in set().union(*saves) - dealt:
        values = [save.get(path) for save in saves]
        if values.count(values[0]) == len(values):
            continue
        if not all(isinstance(value, int | float) for value in values):
            return False
        numbers = np.array(values, float)
        if np.abs(seen @ np.linalg.lstsq(seen, numbers)[0] - numbers).max() > _TOLERANCE * np.ptp(numbers):
            return False
    return True
