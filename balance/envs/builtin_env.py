"""A built-in game as a Gymnasium environment."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np

from balance import builtin
from balance.builtin.batch import Batch
from balance.builtin.definition import OBSERVATION_BOUND, Definition
from balance.envs import recipes
from balance.errors import InputError
from balance.seeds import TRAINING
from balance.spaces import legal_action


def spaces_of(game: Definition) -> tuple[gymnasium.spaces.Box, gymnasium.spaces.Discrete]:
    """Return a built-in game's Gymnasium observation space and action space."""
    observations = gymnasium.spaces.Box(-OBSERVATION_BOUND, OBSERVATION_BOUND, (game.observation_size,))
    return observations, gymnasium.spaces.Discrete(len(game.actions.names))


class BuiltinEnv(gymnasium.Env[np.ndarray, Any]):
    """A built-in game as a Gymnasium env. Further keyword arguments set the game's parameters.

    `reset(seed=n)` plays the episode that results list under seed n. In a game for two, `opponent` is a
    function from observation to action; by default the scripted player.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 60}  # noqa: RUF012

    def __init__(
        self,
        game: str,
        render_mode: str | None = None,
        recipe: str | recipes.Recipe | None = None,
        max_steps: int | None = None,
        opponent: Callable[[np.ndarray], Any] | None = None,
        **params: Any,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"render_mode '{render_mode}' is not offered. Use 'rgb_array'.")
        self.game = builtin.load(game)
        self.render_mode = render_mode
        self.max_steps = max_steps or self.game.max_steps
        self.observation_space, self.action_space = spaces_of(self.game)
        self.batch = Batch(self.game, self.game.checked(params))
        self.state = self.batch.states[0]
        if not isinstance(recipe, recipes.Recipe):
            recipe = recipes.load(self.game, recipe or self.game.usual_recipe)
        self._reward = recipes.RewardFunction(recipe, self.batch)
        self.opponent, self.is_running = opponent, False
        self.colours: Mapping[str, tuple[int, int, int]] = {}  # in place of the game's own

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(TRAINING.start, TRAINING.stop)) if seed is None else seed
        self.batch.begin(0, seed)
        self.is_running = True
        return self.batch.observations[0].copy(), {"score": float(self.state["score"])}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self.game.players == 1:
            return self.step_all(action)
        reply = self.opponent(self.opponents_view()) if self.opponent else self.batch.scripted_action(0, 1)
        return self.step_all(action, reply)

    def step_all(self, *actions: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Step with one action for each player, and return the first player's usual Gymnasium 5-tuple."""
        if not self.is_running:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        first, *others = (legal_action(action, len(self.game.actions.names)) for action in actions)
        if others:
            self.batch.set_opponent_actions(slice(1), others[0])
        self.batch.step(np.array([first]))
        state = self.state
        terminated = bool(state["cause"])
        truncated = not terminated and bool(state["steps"] >= self.max_steps)
        info: dict[str, Any] = {"score": float(state["score"]), "seconds": float(state["seconds"])}
        if terminated or truncated:
            self.is_running = False
            info["cause"] = self.game.endings.names[state["cause"]]
            info |= {name: float(state[name]) for name in self.game.metrics}
        return self.batch.observations[0].copy(), float(self._reward()[0][0]), terminated, truncated, info

    def opponents_view(self) -> np.ndarray:
        """Return the second player's observation."""
        seen = np.zeros_like(self.batch.observations)
        self.batch.opponents_view(slice(1), seen)
        return seen[0]

    def opponents_reward(self) -> float:
        """Return the second player's reward for the step just played."""
        self.batch.opponents_terms(self.batch.terms)
        return float(self._reward()[0][0])

    def scripted_action(self) -> int:
        """Return the action that the game's scripted player would take now."""
        return self.batch.scripted_action(0)

    @property
    def step_seconds(self) -> float:
        """How long the next step lasts at the game's true speed."""
        return float(self.state["step_seconds"])

    def surface(self) -> Any:
        """Return a picture of the game as it is now, as a pygame surface."""
        drawing = self.game.drawing
        return drawing.draw(*self.batch.records(0)[:2], drawing.PALETTE | self.colours)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from balance.builtin import canvas

        return canvas.to_array(self.surface())
