"""Learning to predict a game's next observations from random play, where its state cannot be copied.

A simulated human player needs such predictions to make up for their reaction time.
"""

import functools
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from balance import usercode
from balance.agents.policy import Seat
from balance.game.protocol import LOADING_SECONDS, Game
from balance.isolation import child
from balance.params import Values
from balance.players import dynamics, limits
from balance.players.dynamics import LinearDynamics
from balance.players.limited_policy import Forecaster
from balance.seeds import TRAINING

STEPS, _EPISODE_STEPS, _MOST_EPISODES = 1500, 300, 60
_NEW_ACTION = 0.3  # chance at each step
_MOST_KEPT = 2000
_learnt: dict[str, LinearDynamics] = {}


def forecasters(game: Game, cell: Values) -> Callable[[Seat], Forecaster]:
    """Return a factory of the predictors with which a simulated human makes up for their reaction time.

    They use a linear model of the game, fitted to random play at the parameter values in `cell`.
    """
    _compile_motor_model()
    from balance.players.observation_forecast import ObservationForecaster

    player, model = limits.of_player(cell), None
    if dynamics.forecast_leaves(game.spaces) and (player["player.reaction_ms"] or player["player.noise_ms"]):
        values = limits.of_game(cell)
        key = repr((game.workspace, game.name, game.fingerprint, values))
        if key not in _learnt:
            if len(_learnt) == _MOST_KEPT:
                _learnt.clear()
            _learnt[key] = _practise(game, values)
        model = _learnt[key]
    return lambda seat: ObservationForecaster(
        game.spaces, game.actions.controls, game.step_seconds, model, cell, seat.seed
    )


@functools.cache
def _compile_motor_model() -> None:
    with child.allowing(LOADING_SECONDS):
        from balance.players.motor import MotorModel

        motor = MotorModel({}, "steer", 0)
        motor.glance(1.0)
        motor.decide(0, 1.0)
        motor.move()


def _practise(game: Game, values: Values) -> LinearDynamics:
    """Fit a linear model of the game's dynamics. It uses random play, so every agent gets the same model."""
    leaves, runs = dynamics.forecast_leaves(game.spaces), []
    for seed in TRAINING[:_MOST_EPISODES]:
        seen: list[np.ndarray] = []
        codes: list[np.ndarray] = []
        game.restore(seed)
        # A game that fails will do so again in the episodes that count, where it is reported.
        with suppress(*usercode.FAILURES), game.make(values) as env:
            env.action_space.seed(seed + 1)
            episode = game.begin(env, seed, _EPISODE_STEPS)
            seen.append(dynamics.numbers_of(leaves, episode.observation))
            action = env.action_space.sample()
            for draw in np.random.default_rng([seed, 1]).random(_EPISODE_STEPS):
                action = env.action_space.sample() if draw < _NEW_ACTION else action
                episode.step(action := episode.or_first_legal(action))
                seen.append(dynamics.numbers_of(leaves, episode.observation))
                codes.append(dynamics.code_of(game.spaces.action, action))
                if not episode.is_running:
                    break
        runs.append((np.array(seen), np.array(codes)))
        if sum(len(actions) for _, actions in runs) >= STEPS:
            break
    return dynamics.fit(runs, *dynamics.sizes(game.spaces))
