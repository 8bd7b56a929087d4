"""Learning to predict a game from practice, where its state cannot be copied.

A simulated human player needs such predictions to make up for their reaction time. The agent's own play
reaches the parts of a game that matter. Random play, in turn with it, shows what each action does.
"""

import functools
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, closing, suppress
from functools import partial
from typing import Any

import numpy as np

from balance import usercode
from balance.agents.policy import Seat
from balance.game.episode import Episode
from balance.game.protocol import LOADING_SECONDS, Game, LearnsForecast
from balance.isolation import child
from balance.params import Values
from balance.players import dynamics, limits
from balance.players.dynamics import LinearDynamics
from balance.players.limited_policy import Forecaster
from balance.seeds import TRAINING

STEPS, _EPISODE_STEPS, _MOST_EPISODES = 1500, 300, 60
_NEW_ACTION = 0.3  # chance at each step of random play
_MOST_KEPT = 2000
_learnt: dict[str, Any] = {}

Teacher = tuple[str, Callable[[Values, int], AbstractContextManager[Episode]]]  # a digest, and its episodes


def forecasters(game: Game, cell: Values, teacher: Teacher | None) -> Callable[[Seat], Forecaster]:
    """Return a factory of the predictors with which a simulated human makes up for their reaction time.

    They use a model of the game at the values in `cell`. With no `teacher`, it is learnt from random play.
    """
    _compile_motor_model()
    from balance.players.observation_forecast import ObservationForecaster

    if isinstance(game, LearnsForecast):
        return partial(game.forecaster_with, _model(game, cell, teacher, game.learn_forecast), cell=cell)
    player, model = limits.of_player(cell), None
    if dynamics.forecast_leaves(game.spaces) and (player["player.reaction_ms"] or player["player.noise_ms"]):
        model = _model(game, cell, teacher, partial(fit, game))
    return lambda seat: ObservationForecaster(
        game.spaces, game.actions.controls, game.step_seconds, model, cell, seat.seed
    )


def _model(game: Game, cell: Values, teacher: Teacher | None, learn: Callable[..., Any]) -> Any:
    values = limits.of_game(cell)
    key = repr((game.workspace, game.name, game.fingerprint, values, teacher and teacher[0]))
    if key not in _learnt:
        if len(_learnt) == _MOST_KEPT:
            _learnt.clear()
        with closing(play(game, values, teacher)) as steps:
            _learnt[key] = learn(steps)
    return _learnt[key]


@functools.cache
def _compile_motor_model() -> None:
    with child.allowing(LOADING_SECONDS):
        from balance.players.motor import MotorModel

        motor = MotorModel({}, "steer", 0)
        motor.glance(1.0)
        motor.decide(0, 1.0)
        motor.move()


def play(game: Game, values: Values, teacher: Teacher | None = None) -> Generator[tuple[Episode, Any]]:
    """Yield each episode of practice with None as it begins, and then with each action once it is played."""
    taught = untaught = 0  # steps
    for seed in TRAINING[:_MOST_EPISODES]:
        # A game that fails will do so again in the episodes that count, where it is reported.
        with suppress(*usercode.FAILURES):
            if teacher and taught <= 2 * untaught:
                with teacher[1](values, seed) as episode:
                    yield episode, None
                    for _, action in zip(range(_EPISODE_STEPS), episode.play(), strict=False):
                        taught += 1
                        yield episode, action
            else:
                with closing(
                    _at_random(game, values, seed, _EPISODE_STEPS // (2 if teacher else 1))
                ) as steps:
                    for step in steps:
                        untaught += 1
                        yield step


def _at_random(game: Game, values: Values, seed: int, steps: int) -> Generator[tuple[Episode, Any]]:
    game.restore(seed)
    with game.make(values) as env:
        env.action_space.seed(seed + 1)
        yield (episode := game.begin(env, seed, steps)), None
        action = env.action_space.sample()
        for draw in np.random.default_rng([seed, 1]).random(steps):
            action = env.action_space.sample() if draw < _NEW_ACTION else action
            episode.step(action := episode.or_first_legal(action))
            yield episode, action
            if not episode.is_running:
                break


def fit(game: Game, practice: Iterable[tuple[Episode, Any]]) -> LinearDynamics:
    """Fit a linear model of the game's observations to the first steps of some practice."""
    leaves, runs = dynamics.forecast_leaves(game.spaces), list[tuple[list[Any], list[Any]]]()
    for episode, action in practice:
        if action is None:
            if sum(len(codes) for _, codes in runs) >= STEPS:
                break
            runs.append(([], []))
        else:
            runs[-1][1].append(dynamics.code_of(game.spaces.action, action))
        runs[-1][0].append(dynamics.numbers_of(leaves, episode.observation))
    return dynamics.fit(
        [(np.array(seen), np.array(codes)) for seen, codes in runs], *dynamics.sizes(game.spaces)
    )
