"""A few recorded games, kept with an agent, that show later whether the rules have changed.

Replaying the same actions notices a change in behaviour that no version number announced, and lets a
change of wording pass.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from balance.agents.agent import Agent, baseline
from balance.builtin.game import Game
from balance.envs.builtin_env import BuiltinEnv
from balance.evaluation.policies import Episode, policy_of
from balance.params import Values

_EPISODES = 4
_SKILLED_STEPS = 600  # then random play, so that the trace holds endings too
_MAX_STEPS = 1000


def record(game: Game, agent: Agent, values: Values) -> dict[str, np.ndarray]:
    tensors = {}
    for seed in range(_EPISODES):
        actions: list[Any] = []
        tensors[f"{seed}.summary"] = _summary(game, values, seed, agent, actions)
        tensors[f"{seed}.actions"] = np.array(actions, np.int8)
    return tensors


def still_holds(game: Game, values: Values, trace: Mapping[str, np.ndarray]) -> bool:
    for seed in range(_EPISODES):
        actions, before = trace[f"{seed}.actions"], trace[f"{seed}.summary"]
        if not np.isin(actions, range(len(game.actions))).all():
            return False
        now = _summary(game, values, seed, None, actions.tolist())
        if now.shape != before.shape or not np.allclose(now, before, rtol=1e-6, atol=1e-4):
            return False
    return True


def _summary(game: Game, values: Values, seed: int, agent: Agent | None, actions: list[Any]) -> np.ndarray:
    """Steps, ending, and sums over the episode of score and observations. `agent` adds to `actions`."""
    env = BuiltinEnv(game.name, max_steps=_MAX_STEPS, **values)  # type: ignore[arg-type]
    episode = Episode(env, seed, env.reset(seed=seed)[0])
    sums, terminated = np.zeros(1 + game.observation_size), False
    for action in _choose(agent, episode, actions) if agent else actions:
        episode.observation, _, terminated, truncated, info = env.step(action)
        episode.steps += 1
        sums += np.append(episode.observation, info["score"])
        if terminated or truncated:
            break
    return np.append(sums, (episode.steps, terminated))


def _choose(agent: Agent, episode: Episode, chosen: list[Any]) -> Iterator[Any]:
    skilled, random = policy_of(agent, 1), policy_of(baseline("random"), 1)
    while True:
        chosen.append((skilled if episode.steps < _SKILLED_STEPS else random).act([episode])[0])
        yield chosen[-1]
