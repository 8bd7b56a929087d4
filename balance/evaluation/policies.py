"""Agents as the general path sees them: for each episode, a function from observation to action."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from balance import rng, usercode
from balance.agents import forward
from balance.agents.agent import Agent, Code, baseline
from balance.builtin.definition import Definition
from balance.envs.builtin_env import legal_action
from balance.envs.own import build
from balance.envs.own.pristine import PRISTINE
from balance.evaluation import child
from balance.evaluation.games import AnyGame
from balance.players.forecast import StateForecaster
from balance.players.observation_forecast import ObservationForecaster

Act = Callable[[Any], Any]
Policy = Callable[[Any, int], Act]  # from an episode's env and seed


class OpponentFailed(Exception):
    """Its cause is what the second player's code raised."""


@dataclass(frozen=True)
class Versus:
    """The first player's policy, which brings the second's along."""

    first: Policy
    second: Policy

    def __call__(self, env: Any, seed: int) -> Act:
        return self.first(env, seed)


def policy_of(game: AnyGame, agent: Agent, opponent: Agent | None = None) -> Policy:
    if game.players == 1:
        return _alone(game, agent)
    opponent = opponent or baseline("scripted")
    both = bool(agent.code and opponent.code)
    first, second = (
        _answerable(_alone(game, one), player, both) if one.code else _alone(game, one)
        for player, one in enumerate((agent, opponent))
    )
    return Versus(first, second)


def _answerable(policy: Policy, player: int, says_turn: bool) -> Policy:
    """Users' code in a game for two, where a failure must be laid at the right door."""

    def guarded(function: Callable[..., Any], *arguments: Any) -> Any:
        if says_turn:
            child.say_turn(player)
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            if player:
                raise OpponentFailed from error
            raise

    def start(env: Any, seed: int) -> Act:
        act, count = guarded(policy, env, seed), int(env.action_space.n)
        return partial(guarded, lambda observation: legal_action(act(observation), count))

    return start


def _alone(game: AnyGame, agent: Agent) -> Policy:
    if agent.network:
        return _network(game, agent)
    if agent.code and agent.kind == "pickled":
        return usercode.find_once("balance.training.pickled:policy", agent.code.root)(agent)
    if agent.code:
        return _function(agent.code, isinstance(game, Definition))
    if agent.kind == "scripted":
        return lambda env, seed: lambda observation: env.scripted_action()
    return _keyed_random if isinstance(game, Definition) else _random


def _function(code: Code, is_alone: bool) -> Policy:
    """`is_alone`: no game of the user's is played, whose opening would give each episode a clean slate."""

    def start(env: Any, seed: int) -> Act:
        if is_alone:
            PRISTINE.restore()
            build.seed_globals(seed)
        function = usercode.find_once(code.reference, code.root)  # its module may have been imported anew
        return (
            function() if isinstance(function, type) else function
        )  # a class can remember within an episode

    usercode.find_once(code.reference, code.root)
    return start


def _keyed_random(env: Any, seed: int) -> Act:
    steps, count = itertools.count(), int(env.action_space.n)
    return lambda observation: rng.below(seed, rng.POLICY, next(steps), count)


def _random(env: Any, seed: int) -> Act:
    env.action_space.seed(seed + (rng.POLICY << 32))  # not `seed`, whose draws would be the world's own
    return lambda observation: env.action_space.sample()


def _network(game: AnyGame, agent: Agent) -> Policy:
    assert agent.network is not None
    encoders, decoder, action = agent.network.encoders, agent.network.decoder, game.spaces.action[0]
    machine = forward.build(agent.network, 1)
    inputs, outputs = machine.inputs[0, : agent.network.inputs], machine.outputs[0]
    places = np.split(inputs, np.cumsum([encoder.size for encoder in encoders[:-1]], dtype=int))
    is_one_choice = game.spaces.is_one_choice

    def start(env: Any, seed: int) -> Act:
        machine.memory[:] = 0
        readers, steps = [encoder.reader() for encoder in encoders], itertools.count()
        noise = np.random.default_rng([rng.POLICY, seed]) if agent.sampled else None

        def act(observation: Any) -> Any:
            if not encoders:
                inputs[:] = observation
            for encoder, read, place in zip(encoders, readers, places, strict=False):
                place[:] = encoder.features(read(observation))
            forward.forward(machine, 1)
            if math.isnan(outputs[0]):
                raise FloatingPointError("the agent's network gave NaN")
            if not is_one_choice:
                return decoder.act(outputs, action, env.action_space, noise)
            if agent.sampled:  # drawn as the compiled path draws it
                return action.starts[0] + forward.sampled(
                    machine.outputs, 0, rng.uniform(seed, rng.POLICY, next(steps))
                )
            return action.starts[0] + int(outputs.argmax())

        return act

    return start


def under_limits(act: Act, player: StateForecaster | ObservationForecaster) -> Act:
    """`act` is shown the player's forecast, and the game gets what the player's hands make of its wishes."""

    def limited(observation: Any) -> Any:
        while not player.move_is_due:
            player.decide(act(player.see(observation)))
        return player.move()

    return limited
