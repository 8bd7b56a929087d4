"""CartPole and one PPO agent, on the general path and through `evaluate_policy`."""

import gymnasium
import numpy as np
import torch
from parts.common import print_table, rates
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from balance import kinds
from balance.evaluation import paths
from balance.evaluation.setup import Setup
from balance.training import lookup


def main() -> None:
    torch.set_num_threads(1)
    model = PPO("MlpPolicy", "CartPole-v1", seed=0, device="cpu").learn(12_000)
    model.save("agent.zip")
    env, game, seeds = Monitor(gymnasium.make("CartPole-v1")), kinds.load("gym:CartPole-v1"), np.arange(100)
    setup = Setup(game, lookup.AgentFinder(game).agents(["agent.zip"])[0], game.max_steps)
    measured = rates(
        {
            "`evaluate_policy`, one env": lambda: sum(
                evaluate_policy(model, env, 10, return_episode_rewards=True)[1]
            ),
            "The general path": lambda: paths.trial(setup, {}, seeds).records["steps"].sum(),
        }
    )
    ours = measured["The general path"]
    print_table(
        ["Way", "Steps/s", "General path ÷ this"],
        [(n, f"{r:,.0f}", f"{ours / r:.1f}") for n, r in measured.items()],
    )
