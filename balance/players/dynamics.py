"""How a simulated player predicts a user's game: a linear model of its observations, fitted to episodes.

It is given nothing but observations and actions, so it cannot know what a player could not. Like a person, it
extrapolates motion and does not predict bounces.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from balance.spaces import Leaf, Spaces

MAX_TERMS = 250  # (numbers observed + 1) x numbers in an action's code
_REFITS, _MOST_REFITS = 8, 60
_CHECKED_STEPS = 5
_NO_CHANGE, _ALIKE = 1e-9, 0.05  # the second is a share of a change

_Trajectory = tuple[np.ndarray, np.ndarray]  # an episode's observed numbers, and its actions' codes


def forecast_leaves(spaces: Spaces) -> tuple[Leaf, ...]:
    """Return the parts of an observation that can be forecast: vectors, if they are small enough."""
    numbers, codes = sizes(spaces)
    return _vector_leaves(spaces) if (numbers + 1) * codes <= MAX_TERMS else ()


def _vector_leaves(spaces: Spaces) -> tuple[Leaf, ...]:
    return tuple(leaf for leaf in spaces.observation if leaf.kind == "box" and len(leaf.shape) <= 1)


def sizes(spaces: Spaces) -> tuple[int, int]:
    """Return the lengths of the flat vectors that the linear model uses for an observation and an action."""
    coded = [leaf for leaf in spaces.action if leaf.kind != "other"]
    codes = 1 + sum(sum(leaf.counts) or math.prod(leaf.shape) for leaf in coded)
    return sum(math.prod(leaf.shape) for leaf in _vector_leaves(spaces)), codes


def numbers_of(leaves: Sequence[Leaf], observation: Any, *more: np.ndarray) -> np.ndarray:
    """Flatten the parts of an observation that `leaves` select, followed by `more`, into one vector."""
    return np.concatenate([*(leaf.of(observation) for leaf in leaves), *more], axis=None, dtype=float)


def code_of(leaves: Sequence[Leaf], action: Any) -> np.ndarray:
    """Encode an action as a vector: a constant 1, discrete parts one-hot, and continuous parts unchanged."""
    parts = [np.ones(1)]
    for leaf in leaves:
        values = np.ravel(leaf.of(action)) if leaf.kind != "other" else np.zeros(0)
        chosen = zip(values, leaf.starts, leaf.counts, strict=False)
        parts += [np.arange(count) == value - start for value, start, count in chosen] or [values]
    return np.concatenate(parts, dtype=float)


@dataclass(frozen=True)
class LinearDynamics:
    """A model of how an observation vector changes in one step, linear in that vector for each action."""

    weights: np.ndarray  # (codes, numbers, numbers + 1); the last column is the constant

    def motion(self, code: np.ndarray) -> np.ndarray:
        """Return the one-step transition matrix for the action encoded as `code`.

        It acts on the observation vector with a 1 appended.
        """
        change = np.tensordot(code, self.weights, 1)
        return np.eye(change.shape[1]) + np.pad(change, ((0, 1), (0, 0)))

    @cached_property
    def held(self) -> np.ndarray:
        """A mask of the observation's elements that the model predicts will never change."""
        return np.asarray(np.abs(self.weights).max(axis=(0, 2)) < _NO_CHANGE)


class SteadyMotion:
    """Tracks the speed of the observation's elements that the model holds constant, in case they move."""

    def __init__(self, held: np.ndarray) -> None:
        self._places = np.flatnonzero(held)
        self._last = self._last_change = np.full(len(self._places), np.nan)
        self.speeds = np.zeros(len(self._places))

    def notice(self, numbers: np.ndarray) -> bool:
        """Take in a step's observation vector, and return whether any estimated speed changed.

        A new speed is accepted only once it has held for two steps.
        """
        now = numbers[self._places]
        change = now - self._last
        is_new = (abs(change - self._last_change) <= _ALIKE * abs(change)) & (change != self.speeds)
        self._last, self._last_change = now, change
        self.speeds[is_new] = change[is_new]
        return bool(is_new.any())

    def add_to(self, motion: np.ndarray) -> None:
        """Write the tracked speeds into the constant column of `motion`, a one-step transition matrix."""
        motion[self._places, -1] = self.speeds


def fit(episodes: Sequence[_Trajectory], numbers: int, codes: int) -> LinearDynamics:
    """Fit a linear model of how observations change in a step, from (observations, actions) episodes.

    Elements that it predicts worse than `SteadyMotion` does are held constant, and so left to that.
    """
    episodes = [episode for episode in episodes if len(episode[1]) and np.isfinite(episode[0]).all()]
    weights = np.zeros((codes, numbers, numbers + 1))
    if not episodes:
        return LinearDynamics(weights)
    before = np.concatenate([seen[:-1] for seen, _ in episodes])
    changes = np.concatenate([np.diff(seen, axis=0) for seen, _ in episodes])
    action_codes = np.concatenate([actions for _, actions in episodes])
    centre, spread = before.mean(axis=0), np.where(np.ptp(before, axis=0) > 0, before.std(axis=0), np.inf)
    scaled = np.column_stack([(before - centre) / spread, np.ones(len(before))])
    terms = (action_codes[:, :, None] * scaled[:, None, :]).reshape(len(action_codes), -1)
    for number in np.flatnonzero(changes.any(axis=0)):
        fitted = _least_deviations(terms, changes[:, number]).reshape(codes, -1)
        misses = np.abs(terms @ fitted.ravel() - changes[:, number])
        is_fitted = misses < 0.01 * np.abs(changes[:, number]).mean()
        fixed, exact_share = _fixed_changes(action_codes, changes[:, number])
        if exact_share > 0.5 and exact_share >= is_fitted.mean():
            weights[:, number, -1] = fixed
            continue
        slopes = fitted[:, :-1] / spread
        weights[:, number] = np.column_stack([slopes, fitted[:, -1] - slopes @ centre])
    weights[:, ~_beats_steady_motion(weights, episodes)] = 0
    return LinearDynamics(weights)


def _fixed_changes(action_codes: np.ndarray, changes: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit a model in which each action changes an observed number by a constant amount.

    Returns the model's weights, and the share of steps that it predicts exactly.
    """
    codes, kinds = np.unique(action_codes, axis=0, return_inverse=True)
    if len(codes) > action_codes.shape[1]:  # the actions are quantities, or too many
        return np.zeros(0), 0.0
    fixed = np.linalg.lstsq(codes, [np.median(changes[kinds == at]) for at in range(len(codes))])[0]
    return fixed, float(np.isclose(action_codes @ fixed, changes, rtol=1e-6, atol=1e-12).mean())


def _least_deviations(terms: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Return the coefficients of a least-absolute-deviations regression of `changes` on `terms`.

    Unlike least squares, it is robust to rare jumps.
    """
    sample_weights, floor = np.ones(len(changes)), 1e-4 * np.abs(changes).mean()
    fits = []
    for refit in range(1, _MOST_REFITS + 1):
        weighted = terms.T * (sample_weights / sample_weights.mean())
        fits.append(np.linalg.solve(weighted @ terms + 1e-4 * np.eye(terms.shape[1]), weighted @ changes))
        misses = np.abs(changes - terms @ fits[-1])
        if refit >= _REFITS and (
            np.median(misses) > 1000 * floor or np.abs(fits[-1] - fits[-2]).max() < floor / 100
        ):
            break
        sample_weights = 1 / np.maximum(misses, floor)
    return fits[-1] if np.median(misses) < floor else fits[_REFITS - 1]


def _beats_steady_motion(weights: np.ndarray, episodes: Sequence[_Trajectory]) -> np.ndarray:
    gain = np.zeros(weights.shape[1])
    for seen, actions in episodes:
        steps = min(_CHECKED_STEPS, len(actions))
        start, end = seen[:-steps], seen[steps:]
        predicted = start
        for step in range(steps):
            whole = np.column_stack([predicted, np.ones(len(predicted))])
            codes = actions[step : step + len(predicted)]
            predicted = predicted + np.einsum("tc,cij,tj->ti", codes, weights, whole)
        steady, speeds = SteadyMotion(np.ones(len(gain), bool)), np.zeros_like(start)
        for at, numbers in enumerate(start):
            steady.notice(numbers)
            speeds[at] = steady.speeds
        gain += (np.abs(end - start - steps * speeds) - np.abs(end - predicted)).sum(axis=0)
    return gain > 0
