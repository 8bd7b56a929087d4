"""One episode of any game, through its Gymnasium face."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from balance import rng
from balance.builtin.batch import Batch
from balance.builtin.definition import Definition
from balance.envs import recipes
from balance.envs.builtin_env import BuiltinEnv
from balance.envs.own import build, practice
from balance.envs.own.game import OwnGame
from balance.envs.own.parameters import scalars
from balance.envs.own.pristine import PRISTINE
from balance.errors import pick
from balance.evaluation import child
from balance.evaluation.child import pulse
from balance.evaluation.games import LOADING_SECONDS, AnyGame
from balance.evaluation.policies import Act, Policy, Versus, under_limits
from balance.params import Values
from balance.players import limits
from balance.players.forecast import StateForecaster
from balance.players.motor import MotorModel
from balance.players.observation_forecast import ObservationForecaster


class NotFinite(ArithmeticError):
    pass


class Scorer:
    """Follows an episode's score under a key: `return`, `steps` or `info.KEY`."""

    def __init__(self, key: str, first_info: Mapping[str, Any]) -> None:
        self._key, self._info_key = key, key[5:] if key.startswith("info.") else None
        self.steps, self.reward, self.fell = 0, 0.0, False
        self.score: float | None = self._in(first_info, None) if self._info_key else 0.0

    def add(self, reward: Any, info: Mapping[str, Any]) -> None:
        self.steps += 1
        self.reward += float(reward)
        before = self.score
        self.score = (
            self._in(info, before) if self._info_key else self.reward if self._key == "return" else self.steps
        )
        if not math.isfinite(self.reward + (self.score or 0.0)):
            raise NotFinite(f"the {'score' if math.isfinite(self.reward) else 'reward'} is not finite")
        if before is not None and self.score is not None and self.score < before:
            self.fell = True

    def _in(self, info: Mapping[str, Any], last: float | None) -> float | None:
        """A game may give its score only when it changes, or only at the end."""
        key = str(self._info_key)
        try:
            given = info[key] if key in info else build.get_at(info, key)
        except (KeyError, AttributeError):
            return last
        try:
            return last if given is None else float(given)
        except (TypeError, ValueError):
            raise TypeError(f"{self._key} is a {type(given).__name__}, not a number") from None


class Episode:
    def __init__(self, game: AnyGame, env: Any, first: Any, act: Act, max_steps: int) -> None:
        self.game, self.env, self._act, self._max_steps = game, env, act, max_steps
        if not (isinstance(first, tuple) and len(first) == 2):
            raise TypeError("reset() must return (observation, info), as Gymnasium's does")
        self.observation, self.info = first
        require_finite(self.observation)
        self.scorer = Scorer("info.score" if isinstance(game, Definition) else game.score_key, self.info)
        self.action: Any = None
        self.terminated, self.is_running = False, True
        self._place_names = () if isinstance(game, Definition) else tuple(game.source.spec.place.values())
        self._place: list[float] = []

    def step(self) -> None:
        self.action = self._act(self.observation)
        if self._place_names:  # before the step, since a game may put things back once it is over
            self._note_place()
        answer = self.env.step(self.action)
        if len(answer) != 5:
            raise TypeError(
                "step() must return (observation, reward, terminated, truncated, info), as Gymnasium's does"
            )
        self.observation, reward, self.terminated, truncated, self.info = answer
        pulse.count += 1
        self.scorer.add(reward, self.info)
        require_finite(self.observation)
        if self.terminated or truncated or self.scorer.steps >= self._max_steps:
            self.is_running = False

    def _note_place(self) -> None:
        game = build.core(self.env)
        try:
            self._place = [float(build.get_at(game, name)) for name in self._place_names]
        except (AttributeError, KeyError, TypeError, ValueError):
            if not self._place:  # later, a thing that has left the game keeps its last place
                numbers = [name for name, value in scalars(game, "") if not isinstance(value, str)]
                for name in self._place_names:
                    pick("attribute in the spec's [place]", name, numbers)
                raise

    @property
    def seconds(self) -> float:
        if isinstance(self.game, Definition):
            return float(self.info.get("seconds", 0.0))
        return self.scorer.steps * self.step_seconds

    @property
    def step_seconds(self) -> float:
        return float(self.env.step_seconds if isinstance(self.game, Definition) else self.game.step_seconds)

    def record(self) -> tuple[Any, ...]:
        """A row of the game's `episode_dtype`."""
        scorer = self.scorer
        if isinstance(self.game, Definition):
            cause, metrics = self.info["cause"], [self.info[name] for name in self.game.metrics]
        elif scorer.score is None:
            keys = ", ".join(map(str, self.info)) or "nothing"
            raise KeyError(f"the game never gave {self.game.score_key}; its info holds {keys}")
        else:
            cause, metrics = "ended" if self.terminated else "capped", [scorer.reward, *self._place]
        return (scorer.score, scorer.steps, self.seconds, self.game.cause_names.index(cause), *metrics)


def require_finite(observation: Any) -> None:
    if isinstance(observation, np.ndarray):
        if observation.dtype.kind != "f":
            return
        # Summing a short list is several times quicker than any NumPy call.
        suspect = observation.ndim != 1 or len(observation) > 64 or math.isnan(sum(observation.tolist()))
        if suspect and np.isnan(observation).any():
            raise NotFinite("the observation holds NaN")
    elif isinstance(observation, dict | tuple | list):
        for part in observation.values() if isinstance(observation, dict) else observation:
            require_finite(part)
    elif isinstance(observation, float | np.floating) and math.isnan(observation):
        raise NotFinite("the observation holds NaN")


@functools.cache
def _cheapest_recipe(game: Definition) -> recipes.Recipe:
    return recipes.load(game, "sparse")


@contextmanager
def opened(
    game: AnyGame,
    cell: Values,
    seed: int,
    policy: Policy,
    max_steps: int,
    render: bool = False,
    global_seed: int | None = None,
) -> Iterator[Episode]:
    """A new game for each episode, and one at a time, so that none can reach into another."""
    _tick()
    changes = limits.of_game(cell)
    if isinstance(game, Definition):
        mode = "rgb_array" if render else None
        env = BuiltinEnv(game.name, mode, _cheapest_recipe(game), max_steps, None, **changes)
        first = env.reset(seed=seed)
        if isinstance(policy, Versus):
            env.opponent = _seated(env, cell, seed + rng.OPPONENT, policy.second, 1)
        yield Episode(game, env, first, _seated(env, cell, seed, policy, 0), max_steps)
        return
    forecaster = forecasters(game, cell)
    PRISTINE.restore(game.source)
    build.seed_globals(seed if global_seed is None else global_seed)
    with build.made(game, changes, render) as (env, options):
        env.action_space.seed(seed)
        first = env.reset(seed=seed, **({"options": options} if options else {}))
        act = policy(env, seed)
        yield Episode(game, env, first, under_limits(act, forecaster(seed)) if forecaster else act, max_steps)


def _seated(env: BuiltinEnv, cell: Values, seed: int, policy: Policy, player: int) -> Act:
    if not limits.bind(cell):
        ask_bot = functools.partial(env.batch.scripted_action, 0, player)
        return policy(SimpleNamespace(action_space=env.action_space, scripted_action=ask_bot), seed)
    _load_mind(env.game)
    forecast = StateForecaster(env.batch, cell, seed, player)
    imagined = SimpleNamespace(action_space=env.action_space, scripted_action=forecast.scripted_action)
    return under_limits(policy(imagined, seed), forecast)


def forecasters(game: OwnGame, cell: Values) -> Callable[[int], ObservationForecaster] | None:
    """What makes the limited player of each seed's episode, if `cell` has limits."""
    if not limits.bind(cell):
        return None
    _load_hands()
    return practice.forecasters(game, cell, _tick)


def _tick() -> None:
    """Show the watchdog that the game has not hung."""
    pulse.count += 1


# Compiling these kernels for the first time takes longer than a step may.
@functools.cache
def _load_hands() -> None:
    with child.allowing(LOADING_SECONDS):
        one = MotorModel({}, "steer", 0)
        one.glance(1.0)
        one.decide(0, 1.0)
        one.move()


@functools.cache
def _load_mind(game: Definition) -> None:
    with child.allowing(LOADING_SECONDS):
        batch = Batch(game, {})
        batch.begin(0, 0)
        forecast = StateForecaster(batch, {}, 0)
        under_limits(lambda _: forecast.scripted_action(), forecast)(None)


def as_bytes(game: AnyGame, observation: Any) -> bytes:
    """For telling whether two observations are the same."""
    parts = [(leaf.kind, leaf.of(observation)) for leaf in game.spaces.observation]
    return b"".join(
        repr(part).encode() if kind == "other" else np.asarray(part).tobytes() for kind, part in parts
    )
