"""How a player expects a user's game to move on: a linear model of its observations, learnt by watching.

It is given nothing but observations and actions, so it cannot know what a player could not. Like a person,
it carries motion on and is surprised by bounces.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from balance.spaces import Leaf, Spaces

MAX_TERMS = 250  # (numbers observed + 1) x numbers in an action's code
_REFITS = 8
_CHECKED_STEPS = 5

Run = tuple[np.ndarray, np.ndarray]  # an episode's numbers, and the codes of the actions between them


def foreseeable(spaces: Spaces) -> tuple[Leaf, ...]:
    """The parts of an observation that can be forecast: vectors of quantities, if they are few enough."""
    numbers, codes = sizes(spaces)
    return _moving(spaces) if (numbers + 1) * codes <= MAX_TERMS else ()


def _moving(spaces: Spaces) -> tuple[Leaf, ...]:
    return tuple(leaf for leaf in spaces.observation if leaf.kind == "box" and len(leaf.shape) <= 1)


def sizes(spaces: Spaces) -> tuple[int, int]:
    """Of what `numbers_of` and `code_of` give."""
    coded = [leaf for leaf in spaces.action if leaf.kind != "other"]
    codes = 1 + sum(sum(leaf.counts) or math.prod(leaf.shape) for leaf in coded)
    return sum(math.prod(leaf.shape) for leaf in _moving(spaces)), codes


def numbers_of(leaves: Sequence[Leaf], observation: Any, *more: np.ndarray) -> np.ndarray:
    return np.concatenate([*(leaf.of(observation) for leaf in leaves), *more], axis=None, dtype=float)


def code_of(leaves: Sequence[Leaf], action: Any) -> np.ndarray:
    """A 1, then each choice one-hot and each quantity as it is."""
    parts = [np.ones(1)]
    for leaf in leaves:
        values = np.ravel(leaf.of(action)) if leaf.kind != "other" else np.zeros(0)
        chosen = zip(values, leaf.starts, leaf.counts, strict=False)
        parts += [np.arange(count) == value - start for value, start, count in chosen] or [values]
    return np.concatenate(parts, dtype=float)


@dataclass(frozen=True)
class LinearDynamics:
    weights: np.ndarray  # by element of the code, number that changes, and number that it depends on or 1

    def motion(self, code: np.ndarray) -> np.ndarray:
        """The matrix that takes [numbers, 1] a step on, under one action."""
        change = np.tensordot(code, self.weights, 1)
        return np.eye(change.shape[1]) + np.pad(change, ((0, 1), (0, 0)))


def learn(runs: Sequence[Run], numbers: int, codes: int) -> LinearDynamics:
    """Numbers that the model does not foresee better than "it stays as it is" are expected to stay."""
    runs = [run for run in runs if len(run[1]) and np.isfinite(run[0]).all()]
    weights = np.zeros((codes, numbers, numbers + 1))
    if not runs:
        return LinearDynamics(weights)
    before = np.concatenate([seen[:-1] for seen, _ in runs])
    changes = np.concatenate([np.diff(seen, axis=0) for seen, _ in runs])
    done = np.concatenate([actions for _, actions in runs])
    centre, spread = before.mean(axis=0), np.where(np.ptp(before, axis=0) > 0, before.std(axis=0), np.inf)
    scaled = np.column_stack([(before - centre) / spread, np.ones(len(before))])
    terms = (done[:, :, None] * scaled[:, None, :]).reshape(len(done), -1)
    for number in np.flatnonzero(changes.any(axis=0)):
        fitted = _least_deviations(terms, changes[:, number]).reshape(codes, -1)
        slopes = fitted[:, :-1] / spread
        weights[:, number] = np.column_stack([slopes, fitted[:, -1] - slopes @ centre])
    weights[:, ~_helps(weights, runs)] = 0
    return LinearDynamics(weights)


def _least_deviations(terms: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """By reweighted least squares. Unlike plain least squares, it is not pulled about by rare jumps."""
    trust, floor = np.ones(len(changes)), 1e-4 * np.abs(changes).mean()
    for _ in range(_REFITS):
        weighted = terms.T * (trust / trust.mean())
        fitted = np.linalg.solve(weighted @ terms + 1e-4 * np.eye(terms.shape[1]), weighted @ changes)
        trust = 1 / np.maximum(np.abs(changes - terms @ fitted), floor)
    return fitted


def _helps(weights: np.ndarray, runs: Sequence[Run]) -> np.ndarray:
    gain = np.zeros(weights.shape[1])
    for seen, actions in runs:
        steps = min(_CHECKED_STEPS, len(actions))
        start, end = seen[:-steps], seen[steps:]
        guess = start
        for step in range(steps):
            whole = np.column_stack([guess, np.ones(len(guess))])
            guess = guess + np.einsum("tc,cij,tj->ti", actions[step : step + len(guess)], weights, whole)
        gain += (np.abs(end - start) - np.abs(end - guess)).sum(axis=0)
    return gain > 0
