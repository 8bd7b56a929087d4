"""The general path: any Gymnasium environment, any policy, episodes batched through the network."""

import numpy as np

from balance.agents.agent import Agent
from balance.builtin.game import Game
from balance.envs import recipes
from balance.envs.builtin_env import BuiltinEnv
from balance.evaluation.policies import Episode, policy_of
from balance.params import Values

LANES = 48


def play(
    game: Game, agent: Agent, cells: list[Values], cell_of: np.ndarray, seeds: np.ndarray, max_steps: int
) -> np.ndarray:
    """A record for each episode, the ith of which plays `seeds[i]` under `cells[cell_of[i]]`."""
    records = np.zeros(len(seeds), game.episode_dtype)
    policy, recipe = policy_of(agent, LANES), recipes.load(game, "sparse")
    live: list[Episode] = []
    numbers: list[int] = []
    started = 0
    while live or started < len(seeds):
        while len(live) < LANES and started < len(seeds):
            env = BuiltinEnv(game.name, recipe=recipe, max_steps=max_steps, **cells[cell_of[started]])
            live.append(Episode(env, int(seeds[started]), env.reset(seed=int(seeds[started]))[0]))
            numbers.append(started)
            started += 1
        actions = policy.act(live)
        for lane in reversed(range(len(live))):
            episode = live[lane]
            episode.observation, _, terminated, truncated, info = episode.env.step(actions[lane])
            episode.steps += 1
            if terminated or truncated:
                cause = game.cause_names.index(info["cause"])
                metrics = [info[name] for name in game.metrics]
                records[numbers[lane]] = (info["score"], episode.steps, info["seconds"], cause, *metrics)
                policy.move(len(live) - 1, lane)
                live[lane], numbers[lane] = live[-1], numbers[-1]
                del live[-1], numbers[-1]
    return records
