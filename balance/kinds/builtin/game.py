"""The `Game` class for the compiled games that ship with balance."""

import functools
import hashlib
import itertools
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from balance import kinds, rng
from balance.agents.agent import Agent, baseline
from balance.agents.policy import Policy, Seat
from balance.agents.search.state import OVER
from balance.builtin import engine
from balance.builtin.batch import Batch
from balance.builtin.definition import Definition
from balance.envs import recipes
from balance.envs.builtin_env import BuiltinEnv
from balance.game.episode import Episode
from balance.game.match import SeatedMatch
from balance.game.protocol import LOADING_SECONDS, Compiled, Forecastable, Game
from balance.game.seats import SeatedEnv, SeatedEpisode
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
    """A game that ships with balance, whose rules are compiled."""

    is_fast = True
    has_scripted_player = True
    play_compiled = compiled.play

    @classmethod
    def from_definition(cls, definition: Definition) -> "BuiltinGame":
        """Return the game that a folder of `balance.builtin` defines."""
        observation = Leaf((), "box", (definition.observation_size,))
        action = Leaf((), "discrete", (), (len(definition.actions.names),), (0,))
        facts = {field.name: getattr(definition, field.name) for field in fields(definition)}
        return cls(**facts, spaces=Spaces((observation,), (action,)))

    def __reduce__(self) -> tuple[Any, ...]:
        return kinds.load, (self.name,)  # a worker has the compiled rules already

    @property
    def fingerprint(self) -> str:
        """A digest of the game's code and levels, except for its drawing code."""
        paths = sorted(path for path in self.folder.glob("*.py") if path.name != "draw.py")
        paths += sorted(self.folder.glob("levels/**/*.txt"), key=Path.as_posix)
        sources = [path.read_text(encoding="utf-8") for path in paths]
        return hashlib.sha256("".join(sources).encode()).hexdigest()[:16]

    @property
    def identity(self) -> str:
        return f"version {self.version}"  # the fingerprint would change in a release that only rewords code

    def make(self, values: Values, render: bool = False) -> AbstractContextManager[Any]:
        mode = "rgb_array" if render else None
        env = BuiltinEnv(self.name, mode, _cheapest_recipe(self), sys.maxsize, None, **values)
        if self.players == 1:
            return nullcontext(env)
        seated = SeatedEnv(_BuiltinMatch(env))
        seated.opponent_for = lambda _: _ScriptedPolicy()
        return nullcontext(seated)

    def begin(self, env: Any, seed: int, max_steps: int) -> Episode:
        return (_BuiltinEpisode if self.players == 1 else _SeatedBuiltinEpisode)(self, env, seed, max_steps)

    def scripted_agent(self) -> Agent:
        return baseline("scripted")

    def baseline_policy(self, agent: Agent) -> Policy:
        """Return the game's scripted bot or random play, with the same actions as in the compiled loop."""
        return _ScriptedPolicy() if agent.kind == "scripted" else _KeyedRandomPolicy()

    def compile(self) -> None:
        engine.compiled_rules(self)

    def batch(self, cell: Values, size: int) -> Batch:
        return (LimitedBatch if limits.is_limited(cell) else Batch)(self, cell, size)

    def forecaster(self, seat: Seat, cell: Values) -> StateForecaster:
        """Return an object that offsets a player's reaction time by playing ahead on a copy of the state."""
        _compile_forecast(self)
        return StateForecaster(seat.env.batch, cell, seat.seed, seat.number)


class _BuiltinEpisode(Episode):
    @property
    def step_seconds(self) -> float:
        return self.env.unwrapped.step_seconds

    def ending(self) -> tuple[str, float, list[float]]:
        state = self.env.unwrapped.state
        metrics = [float(state[name]) for name in self.game.metrics]
        return self.game.endings.names[state["cause"]], float(state["seconds"]), metrics

    def reward_terms(self, recipe: recipes.Recipe, values: Values) -> Callable[[], list[float]]:
        reward_function = recipes.RewardFunction(recipe, self.env.unwrapped.batch)
        return lambda: reward_function()[1][0].tolist()


class _SeatedBuiltinEpisode(_BuiltinEpisode, SeatedEpisode):
    pass


class _BuiltinMatch(SeatedMatch):
    """A built-in game for two. The players choose one after the other, and then both actions are played."""

    is_simultaneous, has_masks = True, False

    def __init__(self, env: BuiltinEnv) -> None:
        super().__init__(env, [env.action_space] * 2)

    def reset(self, seed: int, options: Any = None) -> None:
        self._seen, self._info = self.env.reset(seed=seed)
        self.player = 0

    def step(self, action: Any) -> None:
        if self.player == 0:
            self._first_choice, self.player = action, 1
        else:
            self._seen, *_, self._info = self.env.step_all(self._first_choice, action)
            self.player = 0 if self.env.is_running else OVER

    @property
    def totals(self) -> Sequence[float]:  # type: ignore[override]
        return self._info["score"], 1 - self._info["score"]

    def mask(self) -> None:
        return None

    def observation(self, seat: int) -> Any:
        return self.env.opponents_view() if seat else self._seen

    def info(self, seat: int) -> Any:
        return self._info

    def render(self) -> Any:
        return self.env.render()

    def spaces(self, seat: int) -> BuiltinEnv:
        return self.env  # whose state the scripted player and the forecasts read


class _ScriptedPolicy(Policy):
    def begin(self, seat: Seat) -> None:
        self._seat = seat

    def act(self, observation: Any) -> int:
        env, _, number, forecaster, *_ = self._seat
        return forecaster.scripted_action() if forecaster else env.batch.scripted_action(0, number)


class _KeyedRandomPolicy(Policy):
    """A random policy that picks the same actions for a seed as the Numba-compiled game loop does."""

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
