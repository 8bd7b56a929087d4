"""A built-in game for two, through PettingZoo's parallel API."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pettingzoo

from balance.envs.builtin_env import BuiltinEnv, spaces_of
from balance.errors import InputError


class ParallelEnv(pettingzoo.ParallelEnv):
    """A two-player built-in game as a PettingZoo parallel env, with the agents "p1" and "p2".

    Each agent's info holds its own `score`. On the last step it also holds the game's metrics and the `cause`
    of the ending, both from p1's point of view.
    """

    def __init__(self, game: str, **options: Any) -> None:
        self._env = BuiltinEnv(game, **options)
        if self._env.game.players != 2:
            raise InputError(f"{self._env.game.name} is for one player. Make it with gymnasium.make.")
        self.metadata = {"name": f"{self._env.game.name}_v0", "render_modes": ["rgb_array"]}
        self.render_mode = self._env.render_mode
        self.possible_agents = ["p1", "p2"]
        self.agents: list[str] = []
        self._spaces = {agent: spaces_of(self._env.game) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> Any:
        """Return one side's observation space."""
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> Any:
        """Return one side's action space."""
        return self._spaces[agent][1]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        """Start an episode, and return both sides' observations and infos."""
        self.agents = list(self.possible_agents)
        return self._for_both(*self._env.reset(seed=seed))

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        """Play both actions, and return observations, rewards, terminations, truncations and infos."""
        observation, reward, terminated, truncated, info = self._env.step_all(actions["p1"], actions["p2"])
        observations, infos = self._for_both(observation, info)
        rewards = {"p1": reward, "p2": self._env.opponents_reward()}
        endings = [dict.fromkeys(self.possible_agents, flag) for flag in (terminated, truncated)]
        self.agents = self.agents if self._env.is_running else []
        return observations, rewards, endings[0], endings[1], infos

    def render(self) -> Any:
        """Return a picture of the game, as an RGB array."""
        return self._env.render()

    def _for_both(self, observation: np.ndarray, info: dict[str, Any]) -> tuple[Any, Any]:
        observations = {"p1": observation, "p2": self._env.opponents_view()}
        return observations, {"p1": info, "p2": info | {"score": 1 - info["score"]}}
