"""How a simulated player makes up for reaction time, by predicting where a game's objects will be.

Objects are assumed to keep their velocity over the level. The avatar and the camera move as in practice.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from balance.agents.policy import Seat
from balance.game.episode import Episode
from balance.params import Values
from balance.players import motor
from balance.understanding.rules import Rules
from balance.unedited import level_map, surroundings
from balance.unedited.env import UneditedEnv
from balance.unedited.motion import FACING, PLACE, SCROLL, VELOCITY, Motion, Practice
from balance.unedited.view import FACING_X, HEADING_X, HEADING_Y, VX, VY, H, View, W, X, Y

_STEPS = 900


def _state_of(env: UneditedEnv) -> np.ndarray:
    avatar = env.view.avatar
    return np.concatenate([avatar[: Y + 1], avatar[VX : VY + 1], env.observer.scrolling(), avatar[FACING_X:]])


def _room(seen: View, place: np.ndarray, square: float) -> np.ndarray:
    """Return the free distance on each side of the avatar, if it were at this place on the map."""
    room = np.zeros(4)
    if seen.squares.size:
        level_map.measure_room(room, seen.squares, *(place / square), *(seen.avatar[W : H + 1] / square))
    return room


def learn(rules: Rules, practice: Iterable[tuple[Episode, Any]]) -> Motion:
    """Learn how the avatar moves, from each episode as it begins (with no action) and after each action."""
    episodes: list[tuple[list[np.ndarray], list[np.ndarray], list[int]]] = []
    for count, (episode, action) in enumerate(practice):
        if action is None:
            episodes.append(([], [], []))
        elif episode.is_running:  # velocities are unknown until the first step
            states, rooms, actions = episodes[-1]
            states.append(state := _state_of(episode.env))
            rooms.append(_room(episode.env.view, state[PLACE], rules.square))
            actions += [int(action)] if states[1:] else []
        if count >= _STEPS:
            break
    return Motion(
        rules.actions, [Practice(np.array(states), np.array(rooms), did) for states, rooms, did in episodes]
    )


class ThingsForecaster:
    """Predicts the observation for the moment when a player's delayed action will take effect."""

    def __init__(self, seat: Seat, motion: Motion, controls: str, cell: Values) -> None:
        self._env: UneditedEnv = seat.env
        self._motion, self._aim = motion, seat.aim
        self._motor = motor.MotorModel(cell, controls, seat.seed, self._env.frames_to_press_in)
        self._intent = self._last = motor.IDLE

    def see(self, observation: Any) -> Any:
        """Return the observation predicted for when the action now being chosen will take effect."""
        if self._motor.glance_is_due:
            self._glance()
        view, state, seconds = self._view.copy(), self._state, self._env.step_seconds
        own = view.things[..., VX : VY + 1] - self._seen_scroll
        view.things[..., X : Y + 1] += own * (self._steps_on * seconds) + self._drift
        view.things[..., VX : VY + 1] = own + state[SCROLL]
        view.drift[:] = self._drift
        view.avatar[: Y + 1], view.avatar[VX : VY + 1] = state[PLACE], state[VELOCITY]
        view.avatar[FACING_X:] = state[FACING] / (math.hypot(*state[FACING]) or 1)
        if (speed := math.hypot(*state[VELOCITY])) * seconds > 1:  # pixel
            view.avatar[HEADING_X : HEADING_Y + 1] = state[VELOCITY] / speed
        if self._plan:
            surroundings.advise(view.shown, self._env.rules, self._plan)
        if any(self._aim):
            self._displace(view)
        return self._env.encoder.encode(view, self._intent)

    def _displace(self, view: View) -> None:
        lead, avatar = self._aim.lead_ms / 1000, view.avatar
        view.things[..., X : Y + 1] += lead * view.things[..., VX : VY + 1]
        view.drift[:] += lead * self._state[SCROLL]
        avatar[Y] += self._aim.lift * 2 * avatar[H]
        avatar[W : H + 1] *= 1 + self._aim.margin

    def _glance(self) -> None:
        seconds = self._env.step_seconds
        misplacement, expected = self._motor.glance(seconds)
        self._view, self._steps_on = self._env.view.copy(), misplacement
        self._state, self._last = _state_of(self._env), max(self._motor.held, motor.IDLE)
        self._state[PLACE] += misplacement * seconds * self._state[VELOCITY]
        self._plan = self._env.observer.plan
        self._seen_scroll = self._state[SCROLL].copy()
        self._drift = misplacement * seconds * self._seen_scroll
        for action in expected.tolist():
            self._advance(max(action, motor.IDLE))

    def _advance(self, action: int) -> None:
        room = _room(self._view, self._state[PLACE] - self._drift, self._env.rules.square)
        self._state, self._last = self._motion.next(self._state, room, self._last, action), action
        self._drift += self._state[SCROLL] * self._env.step_seconds
        self._steps_on += 1
        self._plan = self._plan and self._plan.after(action)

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
        action = max(self._motor.move(), motor.IDLE)
        self._env.frames_late = self._motor.frames_late
        return action
