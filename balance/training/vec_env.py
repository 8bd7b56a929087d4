"""The VecEnvs that stable-baselines3 trains on: a compiled one for built-in games, and one for any game."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from balance.agents.encoder import Encoder
from balance.agents.network import Network
from balance.builtin.batch import Batch
from balance.envs.builtin_env import spaces_of
from balance.envs.recipes import Recipe, RewardFunction
from balance.evaluation.simulator import forecasters
from balance.isolation.memory_guard import GUARD
from balance.isolation.snapshot import SNAPSHOT
from balance.seeds import TRAINING
from balance.training.copies import Copies
from balance.training.job import Job
from balance.training.log import Tally
from balance.training.self_play import SelfPlay
from balance.training.training_env import TrainingEnv

_OBSERVATIONS_IN_USE = 32_000  # about as much memory as an update takes, beside any replay buffer


class BatchVecEnv(VecEnv):
    """A VecEnv over many parallel episodes of a built-in game.

    In a two-player game, `opponents` maps each kind of opponent, such as "scripted", to its share of
    episodes.
    """

    def __init__(
        self, batch: Batch, recipe: Recipe, max_steps: int, tally: Tally, opponents: Mapping | None = None
    ) -> None:
        self.render_mode, self.batch, game = None, batch, batch.game
        super().__init__(len(batch.lanes), *spaces_of(game))
        self._reward = RewardFunction(recipe, self.batch)
        self._max_steps, self._tally = max_steps, tally
        self._random = np.random.default_rng()
        self._self_play = SelfPlay(self.batch, opponents or {"scripted": 1}) if game.players == 2 else None

    def face(self, past: Sequence[Network]) -> None:
        """In a game for two, choose the opponents among these earlier networks of the agent."""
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
        self._tally.add_steps(float(rewards.sum()), parts.sum(axis=0).tolist(), len(rewards))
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


def of_copies(stack: ExitStack, job: Job, encoders: Sequence[Encoder], tally: Tally) -> VecEnv:
    """Return a VecEnv over several instances of the job's game, which stay open until `stack` closes."""
    forecaster_for = forecasters(job.game, job.cell)
    if job.game.workspace:
        held = 2 * min(job.settings.sb3.get("buffer_size", 0), job.settings.steps) + _OBSERVATIONS_IN_USE
        size = sum(math.prod(encoder.shape) * (1 if encoder.image else 4) for encoder in encoders)
        stack.enter_context(GUARD.watching(reserved=held * size))
    copies = Copies(job.game, job.changes, job.settings.envs)
    stack.callback(copies.close)
    stack.enter_context(SNAPSHOT.deferring())
    make = partial(TrainingEnv, job, copies, encoders, tally, forecaster_for)
    return _CopiesVecEnv([partial(make, number) for number in range(copies.count)])


class _CopiesVecEnv(DummyVecEnv):
    def face(self, past: Sequence[Network]) -> None:
        """Set the earlier versions of the agent that new episodes are played against, the latest last."""
        for env in self.envs:
            env.opponents.past = past  # type: ignore[attr-defined]
