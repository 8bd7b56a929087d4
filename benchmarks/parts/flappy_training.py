"""`balance train --game flappy` on three seeds, beside stable-baselines3's defaults with 10 envs."""

import time

import torch
from parts.common import print_table
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import balance
from balance.agents import folder
from balance.envs.builtin_env import BuiltinEnv


def default_rate(seed: int) -> float:
    model = PPO("MlpPolicy", make_vec_env(lambda: BuiltinEnv("flappy"), n_envs=10), seed=seed, device="cpu")
    started = time.perf_counter()
    model.learn(2 * 20_480)
    return model.num_timesteps / (time.perf_counter() - started)


def main() -> None:
    torch.set_num_threads(1)
    balance.train("flappy", steps=1, out="warm-up")
    rows = []
    for seed in range(3):
        default, started = default_rate(seed), time.perf_counter()
        (agent,) = balance.train("flappy", seed=seed)
        seconds, steps = time.perf_counter() - started, folder.read_manifest(agent).steps
        means = balance.sweep("flappy", {"gap": [50, 150, 300]}, agents=agent, workers=1)["score"].mean(
            "episode"
        )
        scores = " / ".join(f"{mean:,.1f}" for mean in means.values.ravel())
        rate = steps / seconds
        rows.append([seed, f"{steps:,}", scores, f"{rate:,.0f}", f"{default:,.0f}", f"{rate / default:.1f}"])
    print_table(["Seed", "Steps", "Pipes at gap 50 / 150 / 300", "Steps/s", "SB3's defaults", "Ratio"], rows)
