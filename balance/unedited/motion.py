"""A model of how the avatar and the camera move, learnt from practice.

Smooth motion, such as a ship's, is linear. A jump, a landing or a wall is not, so an axis may instead repeat
what happened at the most similar moment of practice. Each axis takes whichever predicts better.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from balance.hosts import keys
from balance.players import dynamics

# A state has these numbers, across and then down: place, velocity, the level's scrolling, and facing.
PLACE, VELOCITY, SCROLL, FACING = (slice(at, at + 2) for at in range(0, 8, 2))
SIZE = 8
_MOST_CLUES, _MOST_TESTED = 6, 250
_FOR_TIES = 100  # times less, that the other clues count
_BETTER = 0.93  # of the error so far, which one more clue must get below
_STEP_SECONDS = 0.2  # by which an error in velocity is weighed against one in place


class Practice(NamedTuple):
    """One episode of practice. There is a state before the first action, and after each."""

    states: np.ndarray
    room: np.ndarray  # for each state: the free distance to the left, right, top and bottom
    actions: list[int]


@dataclass(frozen=True)
class _Recall:
    """Predicts one axis by the moment of practice that is most alike in a few clues."""

    numbers: list[int]  # of the state, which it predicts
    scales: np.ndarray  # of the clues; one that matters little has a large scale
    moments: np.ndarray  # (moment, clue), scaled
    changes: np.ndarray  # (moment, number)

    def change(self, clues: np.ndarray) -> np.ndarray:
        return np.asarray(self.changes[cdist([clues / self.scales], self.moments, "cityblock").argmin()])


class Motion:
    """Predicts the next state from this one, the room around the avatar, and the last and next actions."""

    def __init__(self, actions: Sequence[str], episodes: Sequence[Practice]) -> None:
        presses = [{*keys.action(words).held, *words.split("+")} for words in actions]
        names = sorted(set().union(*presses))[: 4 * _MOST_CLUES]
        self._presses = np.array([[name in held for name in names] for held in presses], float)
        episodes = [each for each in episodes if each.actions and np.isfinite(each.states).all()]
        codes = np.column_stack([np.ones(len(actions)), np.eye(len(actions))])
        model = dynamics.fit([(each.states, codes[each.actions]) for each in episodes], SIZE, len(codes) + 1)
        self._matrices = np.array(list(map(model.motion, codes)))[:, :-1]
        self._recalls = list(filter(None, (self._recall(episodes, axis) for axis in (0, 1) if episodes)))

    def next(self, state: np.ndarray, room: np.ndarray, last: int, action: int) -> np.ndarray:
        """Return the state after one step of `action`, which follows the action `last`."""
        later = self._matrices[action] @ np.append(state, 1.0)
        if self._recalls:
            clues = np.concatenate([state, room, self._presses[last], self._presses[action]])
            for recall in self._recalls:
                later[recall.numbers] = state[recall.numbers] + recall.change(clues)
        return np.asarray(later)

    def _recall(self, episodes: Sequence[Practice], axis: int) -> _Recall | None:
        """Pick clues one at a time, for as long as each helps. Return None if the linear model is as good."""
        before, room = (
            np.concatenate([part[:-1] for part in parts]) for parts in list(zip(*episodes, strict=True))[:2]
        )
        actions = np.concatenate([each.actions for each in episodes])
        last = np.concatenate([[0, *each.actions[:-1]] for each in episodes])
        numbers = [PLACE.start + axis, VELOCITY.start + axis, SCROLL.start + axis]
        changes = np.concatenate([np.diff(each.states, axis=0) for each in episodes])[:, numbers]
        clues = np.hstack([before, room, self._presses[last], self._presses[actions]])
        scales = np.where(np.ptp(clues, axis=0) > 0, clues.std(axis=0), np.inf)
        tested = np.arange(len(clues))[:: -(-len(clues) // _MOST_TESTED)]

        def error(predicted: np.ndarray) -> float:
            return float((abs(predicted - changes[tested]) @ [1, _STEP_SECONDS, _STEP_SECONDS]).mean())

        whole = np.column_stack([before, np.ones(len(before))])[tested]
        linear = error(
            (np.einsum("tij,tj->ti", self._matrices[actions[tested]], whole) - before[tested])[:, numbers]
        )
        scaled = (clues / scales).T.astype(np.float32)
        distances = (cdist(scaled.T[tested], scaled.T, "cityblock") / _FOR_TIES).astype(np.float32)
        distances[np.arange(len(tested)), tested] = np.inf
        chosen, least = list[int](), np.inf
        while len(chosen) < _MOST_CLUES and linear > 0:
            trials = {
                clue: distances + abs(scaled[clue, tested, None] - scaled[clue])
                for clue in np.flatnonzero(np.isfinite(scales)).tolist()
                if clue not in chosen
            }
            errors = {clue: error(changes[each.argmin(axis=1)]) for clue, each in trials.items()}
            if not errors or errors[best := min(errors, key=errors.__getitem__)] >= _BETTER * least:
                break
            chosen, least, distances = [*chosen, best], errors[best], trials[best]
        if least >= linear:
            return None
        scales = np.where(np.isin(np.arange(len(scales)), chosen), scales, _FOR_TIES * scales)
        return _Recall(numbers, scales, clues / scales, changes)
