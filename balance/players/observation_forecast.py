"""Forecasting a user's game from its observations, since its state cannot be copied."""

import copy
from typing import Any

import numpy as np

from balance.params import Values
from balance.players import dynamics, motor
from balance.players.dynamics import LinearDynamics
from balance.spaces import Spaces

_MAX_IDS = 2 * motor.RING
_ONE = np.ones(1)


class ObservationForecaster:
    """Gives a policy a person's reflexes, extrapolating observations by one reaction time with `model`.

    With no `model`, the agent simply sees the game a reaction time late.
    """

    def __init__(
        self,
        spaces: Spaces,
        controls: str,
        step_seconds: float,
        model: LinearDynamics | None,
        cell: Values,
        seed: int,
    ) -> None:
        self._motor, self._step_seconds = motor.MotorModel(cell, controls, seed), step_seconds
        self._model, self._action_leaves = model, spaces.action
        self._leaves = dynamics.forecast_leaves(spaces) if model else ()
        self._numbers = np.zeros(0)
        self._steady = dynamics.SteadyMotion(model.held) if model and model.held.any() else None
        self._intent, self._has_moved = motor.NOTHING_YET, True
        self._actions: dict[int, Any] = {}
        self._motions: dict[int, np.ndarray] = {}
        self._first = spaces.action[0].starts[0] if spaces.is_one_choice else None
        if self._first is not None:
            self._remember(motor.IDLE, self._first)

    def see(self, observation: Any) -> Any:
        """Return `observation` with its vectors extrapolated to when the next action will reach the game."""
        if self._steady and self._has_moved:
            self._has_moved = False
            if self._steady.notice(dynamics.numbers_of(self._leaves, observation)):
                for motion in self._motions.values():
                    self._steady.add_to(motion)
        if self._motor.glance_is_due:
            misplacement, expected = self._motor.glance(self._step_seconds)
            if self._leaves:
                self._numbers = dynamics.numbers_of(self._leaves, observation, _ONE)
                if misplacement and self._motor.held in self._motions:
                    drift = self._motions[self._motor.held] @ self._numbers - self._numbers
                    self._numbers += misplacement * drift
                for action_id in expected.tolist():
                    self._numbers = self._motions[action_id].dot(self._numbers)
        at = 0
        for leaf in self._leaves:
            seen = np.asarray(leaf.of(observation))
            value = self._numbers[at : at + seen.size].reshape(seen.shape)
            value = value if seen.dtype.kind == "f" else np.rint(value).clip(*_range_of(seen.dtype))
            observation, at = leaf.replaced(observation, value.astype(seen.dtype)), at + seen.size
        return observation

    def decide(self, action: Any) -> None:
        """Queue the agent's action, to reach the game one reaction time later."""
        self._intent = self._motor.decide(self._id_of(action), self._step_seconds)
        if self._leaves:
            self._numbers = self._motions[self._intent].dot(self._numbers)

    @property
    def move_is_due(self) -> bool:
        """Whether the game must take a step before the next decision."""
        return self._motor.move_is_due

    def move(self) -> Any:
        """Return the action for the game's next step."""
        self._has_moved = True
        return self._actions[self._motor.move()]

    def _id_of(self, action: Any) -> int:
        """Return an integer id for an action of any type, since the queue of actions holds integers."""
        if self._first is not None:
            action_id = int(action) - self._first
            return action_id if action_id in self._actions else self._remember(action_id, int(action))
        last = self._actions.get(self._intent)
        leaves = self._action_leaves
        if last is not None and all(np.array_equal(leaf.of(action), leaf.of(last)) for leaf in leaves):
            return self._intent
        return self._remember((self._intent + 1) % _MAX_IDS, copy.deepcopy(action))

    def _remember(self, action_id: int, action: Any) -> int:
        self._actions[action_id] = action
        if self._model:
            self._motions[action_id] = self._model.motion(dynamics.code_of(self._action_leaves, action))
            if self._steady:
                self._steady.add_to(self._motions[action_id])
        return action_id


def _range_of(dtype: np.dtype) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
