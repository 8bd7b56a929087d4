"""A built-in game's definition as a Game."""

import functools
import hashlib
import itertools
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from balance import kinds, rng
from balance.agents.agent import Agent, baseline
from balance.agents.policy import Policy, Seat
from balance.builtin import engine
from balance.builtin.batch import Batch
from balance.builtin.definition import Definition
from balance.envs import recipes
from balance.envs.builtin_env import BuiltinEnv
from balance.game.episode import Episode
from balance.game.protocol import LOADING_SECONDS, Compiled, Forecastable, Game
from balance.isolation import child
from balance.kinds.builtin import compiled
from balance.params import Values
from balance.players import limits
from balance.players.forecast import LimitedBatch, StateForecaster
from balance.players.limited_policy import LimitedPolicy
from balance.schema import GameInfo
from balance.spaces import Leaf, Spaces


@dataclass(frozen=True, kw_only=True, eq=False)
class BuiltinGame(Definition, Game, Compiled, Forecastable):
    """One of our own games, with the rules of its definition."""

    play_compiled = compiled.play

    @classmethod
    def from_definition(cls, definition: Definition) -> "BuiltinGame":
        """The game that a folder of `balance.builtin` defines."""
        observation = Leaf((), "box", (definition.observation_size,))
        action = Leaf((), "discrete", (), (len(definition.actions),), (0,))
        facts = {field.name: getattr(definition, field.name) for field in fields(definition)}
        return cls(**facts, spaces=Spaces((observation,), (action,)), has_scripted_player=True, is_fast=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return kinds.load, (self.name,)  # a worker has the compiled rules already

    @property
    def fingerprint(self) -> str:
        """A digest of the game's code and levels, but for its drawing."""
        paths = sorted(path for path in self.folder.glob("*.py") if path.name != "draw.py")
        paths += sorted(self.folder.glob("levels/**/*.txt"), key=Path.as_posix)
        sources = [path.read_text(encoding="utf-8") for path in paths]
        return hashlib.sha256("".join(sources).encode()).hexdigest()[:16]

    @property
    def identity(self) -> str:
        return f"version {self.version}"  # the fingerprint would change in a release that only rewords code

    def make(self, values: Values, render: bool = False) -> AbstractContextManager[BuiltinEnv]:
        mode = "rgb_array" if render else None
        return nullcontext(BuiltinEnv(self.name, mode, _cheapest_recipe(self), sys.maxsize, None, **values))

    def begin(self, env: Any, seed: int, max_steps: int) -> Episode:
        return _BuiltinEpisode(self, env, seed, max_steps)

    def scripted_agent(self) -> Agent:
        return baseline("scripted")

    def baseline_policy(self, agent: Agent) -> Policy:
        """The scripted player, or random play, exactly as the compiled path plays them."""
        return _ScriptedPolicy() if agent.kind == "scripted" else _KeyedRandomPolicy()

    def compile(self) -> None:
        engine.compiled_rules(self)

    def batch(self, cell: Values, size: int) -> Batch:
        return (LimitedBatch if limits.is_limited(cell) else Batch)(self, cell, size)

    def forecaster(self, seat: Seat, cell: Values) -> StateForecaster:
        """A forecaster that plays on a copy of the episode's state."""
        _compile_forecast(self)
        return StateForecaster(seat.env.batch, cell, seat.seed, seat.number)


class _BuiltinEpisode(Episode):
    @property
    def step_seconds(self) -> float:
        return self.env.step_seconds

    def ending(self) -> tuple[str, float, list[float]]:
        state = self.env.state
        metrics = [float(state[name]) for name in self.game.metrics]
        return self.game.cause_names[state["cause"]], float(state["seconds"]), metrics

    def reward_terms(self, recipe: recipes.Recipe, values: Values) -> Callable[[], list[float]]:
        reward_function = recipes.RewardFunction(recipe, self.env.batch)
        return lambda: reward_function()[1][0].tolist()


class _ScriptedPolicy(Policy):
    def begin(self, seat: Seat) -> None:
        self._seat = seat

    def act(self, observation: Any) -> int:
        env, _, number, forecaster, *_ = self._seat
        return forecaster.scripted_action() if forecaster else env.batch.scripted_action(0, number)


class _KeyedRandomPolicy(Policy):
    """Random play with the draws of the compiled path."""

    def begin(self, seat: Seat) -> None:
        self._seed, self._steps, self._actions = seat.seed, itertools.count(), int(seat.env.action_space.n)

    def act(self, observation: Any) -> int:
        return rng.below(self._seed, rng.POLICY, next(self._steps), self._actions)


@functools.cache
def _cheapest_recipe(game: GameInfo) -> recipes.Recipe:
    return recipes.load(game, "sparse")


@functools.cache
def _compile_forecast(game: Definition) -> None:
    with child.allowing(LOADING_SECONDS):
        batch = Batch(game, {})
        batch.begin(0, 0)
        policy = LimitedPolicy(_ScriptedPolicy(), lambda _: StateForecaster(batch, {}, 0))
        policy.begin(Seat(None, 0))
        policy.act(None)
