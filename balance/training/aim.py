"""Shifting what an agent sees (its "aim"), so that a player with human errors keeps clear of hazards.

An agent with perfect reflexes loses nothing by passing close to a hazard, so how close it passes is an
accident of its training. Under a person's errors that accident would decide the score.
"""

from dataclasses import replace

import numpy as np

from balance.agents.agent import Agent
from balance.agents.network import Network
from balance.builtin.definition import Definition
from balance.evaluation import paths
from balance.evaluation.setup import Setup
from balance.game.protocol import Game
from balance.params import Values
from balance.players import player
from balance.seeds import validation_seeds

_AMOUNTS = np.linspace(-1, 1, 11)
_EPISODES = (40, 300)  # at every amount, and then round the best
_MAX_STEPS = 6000


def shifts(game: Game) -> tuple[tuple[float, ...], ...]:
    """Return the game's matrix for shifting an agent's observations, or () if it has none.

    The shift makes the agent keep further from hazards.
    """
    return game.aim if isinstance(game, Definition) else ()


def aimed(network: Network, game: Game, amount: float) -> Network:
    """Return a copy of the network that sees shifted observations, and so steers further from hazards.

    The shift is `amount` times the one that the game defines as its `aim`.
    """
    shift, first = amount * np.array(shifts(game)), network.layers[0]
    weight, change = first.weight.copy(), first.weight[:, : first.inputs] @ shift
    weight[:, : first.inputs] += change[:, :-1]
    first = replace(first, weight=weight, bias=(first.bias + change[:, -1]).astype(np.float32))
    return replace(network, layers=(first, *network.layers[1:]))


def best_amount(network: Network, game: Game, changes: Values) -> float:
    """Return how far to shift the network's observations so that the casual player scores most.

    The result multiplies the shift that the game defines for avoiding hazards. It is 0 if there is none.
    """
    if not shifts(game) or network.encoders:
        return 0.0
    cell = {**changes, **player.load("casual").limits}

    def means(amounts: np.ndarray, episodes: int) -> np.ndarray:
        agents = [Agent("aimed", "network", aimed(network, game, amount)) for amount in amounts]
        seeds = validation_seeds(episodes)
        played = [paths.trial(Setup(game, agent, _MAX_STEPS), cell, seeds) for agent in agents]
        return np.array([trial.records["score"].mean() for trial in played])

    if (rough := means(_AMOUNTS, _EPISODES[0])).min() == rough.max():
        return 0.0
    centre = _AMOUNTS[np.convolve(rough, [1, 2, 1], "same").argmax()]
    near = centre + np.linspace(-0.3, 0.3, 5)
    # The peak is too flat to read off the noisy means, so a parabola is fitted.
    curve = np.polynomial.Polynomial.fit(near, means(near, _EPISODES[1]), 2)
    fine = np.linspace(near[0], near[-1], 61)
    return round(float(fine[curve(fine).argmax()]), 2)
