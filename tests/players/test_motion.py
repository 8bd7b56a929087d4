"""The forecast of an unedited game's avatar, against motions whose laws are known."""

import numpy as np
import pytest

from balance.unedited.motion import Motion, Practice


def jump(state, action):
    """A press on the ground, at 300, jumps."""
    _, y, _, speed, *_ = state
    speed = -40 if action and y == 300 else speed + 10 if y < 300 else 0
    return np.array([50, min(y + speed, 300), 0, speed, 0, 0, 1, 0], float)


def thrust(state, action):
    speed = 0.9 * state[2] + 3 * action
    return np.array([state[0] + speed, 300, speed, 0, 0, 0, 1, 0])


@pytest.mark.parametrize("law", [jump, thrust])
def test_five_steps_are_foreseen(law):
    random = np.random.default_rng(0)

    def practice():
        actions, states = (
            (random.random(80) < 0.3).astype(int).tolist(),
            [np.array([50.0, 300, 0, 0, 0, 0, 1, 0])],
        )
        for action in actions:
            states.append(law(states[-1], action))
        return Practice(np.array(states), np.zeros((81, 4)), actions)

    motion, (states, _, actions) = Motion(("nothing", "space"), [practice() for _ in range(8)]), practice()
    for at in range(1, 75):
        state = states[at]
        for step in range(at, at + 5):
            state = motion.next(state, np.zeros(4), actions[step - 1], actions[step])
        assert state == pytest.approx(states[at + 5], abs=0.1)
