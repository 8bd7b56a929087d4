"""A limited player of a user's game, whose state cannot be copied: the forecast is of its observations."""

import copy
from typing import Any

import numpy as np

from balance.params import Values
from balance.players import dynamics, motor
from balance.players.dynamics import LinearDynamics
from balance.spaces import Spaces

_TICKETS = 2 * motor.RING
_ONE = np.ones(1)


class ObservationForecaster:
    """Without a `model`, it acts on what it saw a reaction time ago."""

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
        self._model, self._action = model, spaces.action
        self._leaves = dynamics.foreseeable(spaces) if model else ()
        self._numbers = np.zeros(0)
        self._intent = motor.NOTHING_YET
        self._actions: dict[int, Any] = {}
        self._motions: dict[int, np.ndarray] = {}
        self._first = spaces.action[0].starts[0] if spaces.is_one_choice else None
        if self._first is not None:
            self._file(motor.IDLE, self._first)

    def see(self, observation: Any) -> Any:
        if self._motor.glance_is_due:
            misplacement, expected = self._motor.glance(self._step_seconds)
            if self._leaves:
                self._numbers = dynamics.numbers_of(self._leaves, observation, _ONE)
                if misplacement and self._motor.held in self._motions:
                    drift = self._motions[self._motor.held] @ self._numbers - self._numbers
                    self._numbers += misplacement * drift
                for ticket in expected.tolist():
                    self._numbers = self._motions[ticket].dot(self._numbers)
        at = 0
        for leaf in self._leaves:
            seen = np.asarray(leaf.of(observation))
            guess = self._numbers[at : at + seen.size].reshape(seen.shape)
            guess = guess if seen.dtype.kind == "f" else np.rint(guess).clip(*_range_of(seen.dtype))
            observation, at = leaf.replaced(observation, guess.astype(seen.dtype)), at + seen.size
        return observation

    def decide(self, wish: Any) -> None:
        self._intent = self._motor.decide(self._ticket(wish), self._step_seconds)
        if self._leaves:
            self._numbers = self._motions[self._intent].dot(self._numbers)

    @property
    def move_is_due(self) -> bool:
        return self._motor.move_is_due

    def move(self) -> Any:
        return self._actions[self._motor.move()]

    def _ticket(self, wish: Any) -> int:
        if self._first is not None:
            ticket = int(wish) - self._first
            return ticket if ticket in self._actions else self._file(ticket, int(wish))
        last = self._actions.get(self._intent)
        if last is not None and all(np.array_equal(leaf.of(wish), leaf.of(last)) for leaf in self._action):
            return self._intent
        return self._file((self._intent + 1) % _TICKETS, copy.deepcopy(wish))

    def _file(self, ticket: int, action: Any) -> int:
        self._actions[ticket] = action
        if self._model:
            self._motions[ticket] = self._model.motion(dynamics.code_of(self._action, action))
        return ticket


def _range_of(dtype: np.dtype) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
