"""A stable-baselines3 VecEnv that steps all its episodes in one compiled call."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from balance.agents.network import Network
from balance.builtin.batch import Batch
from balance.envs.builtin_env import spaces_of
from balance.envs.recipes import Recipe, RewardFunction
from balance.seeds import TRAINING
from balance.training.log import Tally
from balance.training.self_play import SelfPlay


class BatchVecEnv(VecEnv):
    """A batch of episodes, rewarded by a recipe. In a game for two, `opponents` has each kind's share."""

    def __init__(
        self,
        batch: Batch,
        recipe: Recipe,
        max_steps: int,
        tally: Tally,
        opponents: Mapping[Any, float] | None = None,
    ) -> None:
        self.render_mode, self.batch, game = None, batch, batch.game
        super().__init__(len(batch.lanes), *spaces_of(game))
        self._reward = RewardFunction(recipe, self.batch)
        self._max_steps, self._tally = max_steps, tally
        self._random = np.random.default_rng()
        self._self_play = SelfPlay(self.batch, opponents or {"scripted": 1}) if game.players == 2 else None

    def face(self, past: Sequence[Network]) -> None:
        """In a game for two, choose the opponents from among these past selves."""
        if self._self_play:
            self._self_play.face(past, self._random)

    def _begin(self, lane: int) -> None:
        self.batch.begin(lane, int(self._random.integers(TRAINING.start, TRAINING.stop)))

    def reset(self) -> np.ndarray:
        if self._seeds[0] is not None:
            self._random = np.random.default_rng(self._seeds[0])
            self._reset_seeds()
        for lane in range(self.num_envs):
            self._begin(lane)
        return self.batch.observations.copy()

    def step_async(self, actions: np.ndarray) -> None:
        if self._self_play:
            self._self_play.move(self._random)
        self.batch.step(actions)

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        states = self.batch.states
        rewards, parts = self._reward()
        self._tally.add_step(rewards, parts)
        dones = (states["cause"] != 0) | (states["steps"] >= self._max_steps)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for lane in np.flatnonzero(dones).tolist():
            infos[lane]["terminal_observation"] = self.batch.observations[lane].copy()
            infos[lane]["TimeLimit.truncated"] = bool(states["cause"][lane] == 0)
            self._tally.add_episode(states["score"][lane], states["steps"][lane])
            self._begin(lane)
        return self.batch.observations.copy(), rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        pass

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError("The episodes share one set of parameters, fixed when the VecEnv is made.")

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise AttributeError("There are no separate environments to call.")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
