"""A user's game as stable-baselines3 wants it. Runs only in the game's own process."""

import math
import zlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from balance.agents.agent import baseline
from balance.agents.decoder import stretched
from balance.agents.encoder import Encoder
from balance.envs.own import build
from balance.envs.own.game import OwnGame
from balance.envs.own.pristine import PRISTINE
from balance.errors import BalanceError, RunError
from balance.evaluation import episode, general, pay
from balance.evaluation.policies import policy_of
from balance.params import Values
from balance.players.observation_forecast import ObservationForecaster
from balance.seeds import TRAINING
from balance.training.encoding import VECTOR, image_keys
from balance.training.job import Job
from balance.training.log import Tally

_FAILURES_BORNE = 20  # and one more for every ten episodes that end well


def vectorised(stack: ExitStack, job: Job, encoders: Sequence[Encoder], tally: Tally) -> VecEnv:
    game = job.game
    assert isinstance(game, OwnGame)
    count = 1 if _copies_interfere(game, job.changes) else job.settings.envs
    patience = [float(_FAILURES_BORNE)]
    forecasters = episode.forecasters(game, job.cell)

    def pupil() -> gymnasium.Env[Any, Any]:
        made = stack.enter_context(build.made(game, job.changes))
        return TrainingEnv(job, game, *made, encoders, tally, patience, forecasters)

    return DummyVecEnv([pupil] * count)


def _copies_interfere(game: OwnGame, changes: Values) -> bool:
    """Whether the game keeps its state in its module, so that two copies would be one."""

    def trace(with_company: bool) -> int:
        policy, crc = policy_of(game, baseline("random")), 0
        with episode.opened(game, changes, 0, policy, 50) as one, build.made(game, changes) as (other, _):
            while one.is_running:
                if with_company:
                    other.reset(seed=1)
                    other.step(other.action_space.sample())
                build.seed_globals(one.scorer.steps)
                one.step()
                crc = zlib.crc32(episode.as_bytes(game, one.observation), crc)
        return crc

    try:
        return trace(False) != trace(True) and PRISTINE.restore(game.source)
    except Exception:  # training itself will say what is wrong
        return False


class TrainingEnv(gymnasium.Env[Any, Any]):
    """Shows the game through the agent's senses, pays the recipe's reward, and logs."""

    def __init__(
        self,
        job: Job,
        game: OwnGame,
        env: Any,
        options: Any,
        encoders: Sequence[Encoder],
        tally: Tally,
        patience: list[float],
        forecasters: Callable[[int], ObservationForecaster] | None,
    ) -> None:
        self._forecasters = forecasters
        self._job, self._game, self._env, self._encoders = job, game, env, encoders
        self._options = {"options": options} if options else {}
        self._tally, self._patience = tally, patience
        self._params = SimpleNamespace(**game.complete(job.changes))
        images = [spaces.Box(0, 255, encoder.shape, np.uint8) for encoder in encoders if encoder.image]
        size = sum(encoder.size for encoder in encoders if not encoder.image)
        self._parts: dict[str, Any] = {VECTOR: spaces.Box(-np.inf, np.inf, (size,))} if size else {}
        self._parts |= zip(image_keys(len(images)), images, strict=True)
        self.observation_space = (
            spaces.Dict(dict(self._parts)) if len(self._parts) > 1 else next(iter(self._parts.values()))
        )
        self._action = action = game.spaces.action[0]
        if action.kind == "discrete":
            self.action_space = (
                spaces.MultiDiscrete(list(action.counts))
                if action.shape
                else spaces.Discrete(action.counts[0])
            )
        else:
            size = math.prod(action.shape)
            self.action_space = (
                spaces.MultiBinary(size) if action.kind == "binary" else spaces.Box(-1, 1, (size,))
            )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        while True:
            number = int(self.np_random.integers(TRAINING.start, TRAINING.stop))
            try:
                first = self._env.reset(seed=number, **self._options)
                self._episode = episode.Episode(
                    self._game, self._env, first, lambda _: self._chosen, self._job.settings.max_steps
                )
                self._pay = pay.own_terms(self._job.recipe, self._episode, self._params)
                self._forecaster = self._forecasters(number) if self._forecasters else None
                self._readers = [encoder.reader() for encoder in self._encoders]
                return self._see(), {}
            except (Exception, SystemExit) as error:
                self._bear(error)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        one, recipe = self._episode, self._job.recipe
        try:
            self._play(self._as_the_game_takes(action))
            seen = self._see()
        except (Exception, SystemExit) as error:
            self._bear(error)
            self._tally.add_step(np.zeros(1), np.zeros((1, len(recipe.weights))))
            return self._seen, 0.0, False, True, {}
        parts = self._pay()
        reward = recipe.clipped(sum(parts))
        self._tally.add_step(np.array([reward]), np.array([parts]))
        if not one.is_running:
            self._tally.add_episode(one.scorer.score or 0.0, one.scorer.steps)
            self._patience[0] += 0.1
        return seen, reward, bool(one.terminated), not (one.is_running or one.terminated), {}

    def _play(self, wish: Any) -> None:
        """Under limits the game follows one reaction time behind, so its first steps wait."""
        if self._forecaster is None:
            self._chosen = wish
            self._episode.step()
            return
        self._forecaster.decide(wish)
        if self._forecaster.move_is_due:
            self._chosen = self._forecaster.move()
            self._episode.step()

    def _bear(self, error: BaseException) -> None:
        """A rare failure ends its episode, and no more."""
        self._patience[0] -= 1
        if isinstance(error, BalanceError) or self._patience[0] < 0:
            raise RunError(
                f"{self._game.name} keeps failing in training: {general.explain(error)}. Fix the game."
            ) from error

    def _see(self) -> Any:
        observation = self._episode.observation
        observation = self._forecaster.see(observation) if self._forecaster else observation
        read = [reader(observation) for reader in self._readers]
        vectors = [part for part in read if part.ndim == 1]
        # Infinity would poison the running statistics.
        flat = (
            [np.concatenate(vectors, dtype=np.float32, casting="unsafe").clip(-1e9, 1e9)] if vectors else []
        )
        parts = [*flat, *read[len(vectors) :]]
        self._seen = dict(zip(self._parts, parts, strict=True)) if len(parts) > 1 else parts[0]
        return self._seen

    def _as_the_game_takes(self, action: Any) -> Any:
        leaf, space = self._action, self._env.action_space
        if leaf.kind == "discrete":
            return (
                np.add(action, leaf.starts).reshape(leaf.shape)
                if leaf.shape
                else int(action) + leaf.starts[0]
            )
        action = np.reshape(action, leaf.shape)
        return (
            action if leaf.kind == "binary" else stretched(action, space).clip(space.low, space.high)
        ).astype(space.dtype)
