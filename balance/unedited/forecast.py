"""How a simulated player makes up for reaction time, by predicting where a game's objects will be.

Objects are assumed to keep their velocity. The avatar follows a linear model fitted to random play.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from balance import usercode
from balance.params import Values
from balance.players import dynamics, motor
from balance.seeds import TRAINING
from balance.unedited.env import UneditedEnv
from balance.unedited.view import HEADING_X, HEADING_Y, VX, VY, X, Y

_STEPS, _EPISODE_STEPS, _MOST_EPISODES = 600, 150, 12
_NEW_ACTION = 0.3  # chance at each step
_MOTION = [X, Y, VX, VY]


def practise(env: UneditedEnv) -> list[np.ndarray]:
    """Learn from random play how each action moves the avatar, and return one matrix per action.

    A matrix predicts the avatar's next position and velocity from [x, y, vx, vy, 1].
    """
    count, runs, numpy_state = len(env.rules.actions), [], np.random.get_state()
    codes = np.column_stack([np.ones(count), np.eye(count)])
    for seed in TRAINING[:_MOST_EPISODES]:
        draws, actions = np.random.default_rng(seed), [0]
        seen: list[np.ndarray] = []
        with suppress(*usercode.FAILURES):  # it will fail again in the episodes that count, and be reported
            env.reset(seed=seed)
            while not env.step(actions[-1])[2] and len(seen) < _EPISODE_STEPS:
                seen.append(np.take(env.view.avatar, _MOTION))
                actions.append(int(draws.integers(count)) if draws.random() < _NEW_ACTION else actions[-1])
        runs += [(np.array(seen), codes[actions[1 : len(seen)]])] if seen else []
        if sum(len(seen) for seen, _ in runs) >= _STEPS:
            break
    env.close()
    np.random.set_state(numpy_state)  # an episode is under way, and must not depend on what was cached
    model = dynamics.fit(runs, len(_MOTION), count + 1)
    return list(map(model.motion, codes))


class ThingsForecaster:
    """Predicts the observation for the moment when a player's delayed action will take effect."""

    def __init__(
        self, env: UneditedEnv, motions: list[np.ndarray], controls: str, cell: Values, seed: int
    ) -> None:
        self._env, self._motions = env, motions
        self._motor = motor.MotorModel(cell, controls, seed)
        self._intent = motor.IDLE

    def see(self, observation: Any) -> Any:
        """Return the observation predicted for when the action now being chosen will take effect."""
        seconds = self._env.step_seconds
        if self._motor.glance_is_due:
            misplacement, expected = self._motor.glance(seconds)
            self._view, self._steps_on = self._env.view.copy(), misplacement
            self._avatar = np.append(np.take(self._view.avatar, _MOTION), 1.0)
            self._avatar[:2] += misplacement * seconds * self._avatar[2:4]
            for action in expected.tolist():
                self._advance(action)
        view, (_, _, vx, vy, _) = self._view.copy(), self._avatar.tolist()
        view.things[..., X : Y + 1] += view.things[..., VX : VY + 1] * (self._steps_on * seconds)
        view.avatar[_MOTION] = self._avatar[:-1]
        if (speed := math.hypot(vx, vy)) * seconds > 1:  # pixel
            view.avatar[HEADING_X], view.avatar[HEADING_Y] = vx / speed, vy / speed
        return self._env.encoder.encode(view, self._intent)

    def _advance(self, action: int) -> None:
        self._avatar = self._motions[max(action, motor.IDLE)] @ self._avatar
        self._steps_on += 1

    def decide(self, action: Any) -> None:
        """Queue the agent's action to take effect after the reaction delay, and predict a step further."""
        self._intent = max(self._motor.decide(int(action), self._env.step_seconds), motor.IDLE)
        self._advance(self._intent)

    @property
    def move_is_due(self) -> bool:
        """Whether the game must take a step before the next decision."""
        return self._motor.move_is_due

    def move(self) -> int:
        """Return the action for the game's next step."""
        return max(self._motor.move(), motor.IDLE)
