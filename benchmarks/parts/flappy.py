"""The same Flappy and the same weights, five ways."""

import importlib.util
import itertools
from collections.abc import Callable
from unittest.mock import patch

import numpy as np
import torch
from parts.common import play, print_table, rates
from stable_baselines3 import PPO

from balance import kinds
from balance.agents.agent import Agent
from balance.builtin.batch import Batch
from balance.envs.builtin_env import BuiltinEnv
from balance.training import lookup

GAME = kinds.load("flappy")
STEPS = 1_000_000


def sb3_model(agent: Agent) -> PPO:
    model = PPO("MlpPolicy", BuiltinEnv("flappy"), device="cpu")
    linears = [*model.policy.mlp_extractor.policy_net[::2], model.policy.action_net]
    for linear, layer in zip(linears, agent.network.layers, strict=True):
        linear.load_state_dict({"weight": torch.tensor(layer.weight), "bias": torch.tensor(layer.bias)})
    return model


def predict_loop(model: PPO) -> int:
    env = BuiltinEnv("flappy", max_steps=400)
    observation, _ = env.reset(seed=0)
    for _ in range(400):
        observation = env.step(model.predict(observation, deterministic=True)[0])[0]
    return 400


def batched_predict(model: PPO) -> int:
    batch = Batch(GAME, {}, 100)
    for lane in range(100):
        batch.begin(lane, lane)
    for _ in range(300):
        batch.step(model.predict(batch.observations, deterministic=True)[0])
    return 100 * 300


def fastest_jax(agent: Agent) -> tuple[str, Callable[[], int]]:
    from parts import jax_flappy

    def params(**changes: float) -> np.record:
        return GAME.pack([changes], np.zeros(1, int), np.zeros(1, int))[0].view(np.recarray)[0]

    theirs = jax_flappy.build(agent.network, params(gap=88.0), 200, 600, True, 1)()
    same = (theirs == play(GAME, agent, 200, 600, gap=88.0)["score"]).mean()
    if same < 0.9 or len(set(theirs)) < 3:
        raise SystemExit(f"The JAX game is not ours: {same:.0%} of scores agree.")
    variants = {}
    for episodes, by_column, unroll in itertools.product(
        (128, 256, 512, 1024, 4096, 16384), (True, False), (1, 4)
    ):
        run = jax_flappy.build(agent.network, params(), episodes, STEPS // episodes, by_column, unroll)
        name = f"{episodes} episodes by {'column' if by_column else 'row'}, unroll {unroll}"
        variants[name] = lambda run=run, episodes=episodes: len(run()) * (STEPS // episodes)
    tried = rates(variants, rounds=3)
    best = max(tried, key=tried.get)
    return f"JAX `lax.scan`, best of {len(variants)} ({best})", variants[best]


def matrix_products(agent: Agent) -> Callable[[], float]:
    """The steps' worth of multiply-adds that BLAS does on square matrices of the size that suits it best."""
    per_step = sum(layer.weight.size for layer in agent.network.layers)

    def contender(size: int) -> Callable[[], float]:
        a, out = np.ones((size, size), np.float32), np.empty((size, size), np.float32)
        b, repeats = a.copy(), -(-STEPS * per_step // size**3)
        return lambda: len([np.matmul(a, b, out=out) for _ in range(repeats)]) * size**3 / per_step

    sizes = {str(size): contender(size) for size in (192, 384, 768, 1536)}
    tried = rates(sizes, rounds=2)
    return sizes[max(tried, key=tried.get)]


def without_table(work: Callable[[], float]) -> Callable[[], float]:
    return patch("balance.agents.regions.can_prove", lambda _: False)(work)


def main() -> None:
    (agent,) = lookup.AgentFinder(GAME).agents(["ppo"])
    model, seeds = sb3_model(agent), itertools.count(0, 256)  # new ones, or the table would know every step
    contenders = {
        "`model.predict`, one at a time": lambda: predict_loop(model),
        "`model.predict`, 100 at a time": lambda: batched_predict(model),
    }
    if importlib.util.find_spec("jax"):
        contenders.update([fastest_jax(agent)])
    else:
        print('JAX is left out. To include it: pip install -e ".[bench]"\n')
    contenders["The compiled path"] = lambda: play(GAME, agent, 256, STEPS // 256, next(seeds))["steps"].sum()
    contenders["The same, with the network run at every step"] = without_table(
        contenders["The compiled path"]
    )
    contenders["SGEMM limit: the matrix products alone"] = matrix_products(agent)
    measured = rates(contenders, rounds=25)
    *_, ours, plain, _ = measured.values()
    rows = [
        (name, f"{rate:,.0f}", f"{ours / rate:,.2f}", f"{plain / rate:,.2f}")
        for name, rate in measured.items()
    ]
    print_table(["Way", "Steps/s", "Compiled path ÷ this", "With no table ÷ this"], rows)
