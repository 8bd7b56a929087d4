"""A limited player's first minute with a user's game, from which it learns how things move."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from balance.envs.own import build
from balance.envs.own.game import OwnGame
from balance.envs.own.pristine import PRISTINE
from balance.params import Values
from balance.players import dynamics, limits
from balance.players.dynamics import LinearDynamics
from balance.players.observation_forecast import ObservationForecaster
from balance.seeds import TRAINING

STEPS, _EPISODE_STEPS, _MOST_EPISODES = 1500, 300, 60
_CHANGE_OF_MIND = 0.3  # chance at each step
_REMEMBERED = 2000

_learnt: dict[str, LinearDynamics] = {}


def forecasters(
    game: OwnGame, cell: Values, tick: Callable[[], None]
) -> Callable[[int], ObservationForecaster]:
    """Makes each seed's player. Call it while no episode is open; it calls `tick` as it plays."""
    own, model = limits.of_player(cell), None
    if dynamics.foreseeable(game.spaces) and (own["player.reaction_ms"] or own["player.noise_ms"]):
        changes = limits.of_game(cell)
        key = repr((game.session, game.always, changes))
        if key not in _learnt:
            if len(_learnt) == _REMEMBERED:
                _learnt.clear()
            _learnt[key] = _practise(game, changes, tick)
        model = _learnt[key]
    return lambda seed: ObservationForecaster(
        game.spaces, game.controls, game.step_seconds, model, cell, seed
    )


def _practise(game: OwnGame, changes: Values, tick: Callable[[], None]) -> LinearDynamics:
    """Random play, so that the forecast is the same for every agent, and in training."""
    leaves, runs = dynamics.foreseeable(game.spaces), []
    for seed in TRAINING[:_MOST_EPISODES]:
        seen: list[np.ndarray] = []
        codes: list[np.ndarray] = []
        PRISTINE.restore(game.source)
        build.seed_globals(seed)
        # A game that fails will do so again in the episodes that count, where it is reported.
        with suppress(Exception, SystemExit), build.made(game, changes) as (env, options):
            env.action_space.seed(seed + 1)
            whims = np.random.default_rng([seed, 1]).random(_EPISODE_STEPS)
            observation: Any = env.reset(seed=seed, **({"options": options} if options else {}))[0]
            seen.append(dynamics.numbers_of(leaves, observation))
            action = env.action_space.sample()
            for whim in whims:
                tick()
                action = env.action_space.sample() if whim < _CHANGE_OF_MIND else action
                observation, _, terminated, truncated, _ = env.step(action)
                seen.append(dynamics.numbers_of(leaves, observation))
                codes.append(dynamics.code_of(game.spaces.action, action))
                if terminated or truncated:
                    break
        runs.append((np.array(seen), np.array(codes)))
        if sum(len(actions) for _, actions in runs) >= STEPS:
            break
    return dynamics.learn(runs, *dynamics.sizes(game.spaces))
