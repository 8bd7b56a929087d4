"""Exported networks against stable-baselines3 itself."""

import numpy as np
import pytest
import torch
from scipy import special
from stable_baselines3 import PPO
from stable_baselines3.common.envs import FakeImageEnv
from stable_baselines3.common.vec_env import DummyVecEnv

from balance import kinds
from balance.agents import forward
from balance.agents.agent import Agent
from balance.envs.builtin_env import BuiltinEnv
from balance.kinds.builtin import compiled
from balance.training import job, log, lookup, models, settings
from balance.training.vec_env import BatchVecEnv


def new_model(game, algorithm, **policy_kwargs):
    planned = job.plan(kinds.load(game), job.JobOptions(algorithm))
    settings = planned.settings.model_copy(update={"sb3": {"policy_kwargs": policy_kwargs}})
    env = BatchVecEnv(planned.game.batch({}, 4), planned.recipe, 100, log.Tally(planned.recipe.weights))
    return models.build(algorithm, settings, env, seed=1)


def run(machine, observations):
    machine.inputs[: len(observations), : observations.shape[1]] = observations
    forward.forward(machine, len(observations))
    return machine.outputs[: len(observations)].copy()


@pytest.mark.parametrize(
    ("game", "algorithm", "policy_kwargs"),
    [
        ("flappy", "ppo", {}),
        ("pong", "a2c", {"activation_fn": "relu", "net_arch": [37, 5, 20]}),
        ("snake", "trpo", {"net_arch": []}),
        ("flappy", "rppo", {}),
        ("snake", "rppo", {"lstm_hidden_size": 21, "n_lstm_layers": 2, "activation_fn": "relu"}),
    ],
)
def test_exported_logits_match_sb3s_step_after_step(game, algorithm, policy_kwargs):
    model = new_model(game, algorithm, **policy_kwargs)
    policy = model.policy
    with torch.no_grad():
        for parameter in policy.parameters():  # a new head is near zero, which would hide any error
            parameter.normal_(0, 1.5 / parameter.shape[-1] ** 0.5)
    network = models.export(model, (), kinds.load(game).spaces.action[0])
    machine, random = forward.build(network, 7), np.random.default_rng(0)
    if algorithm == "rppo":
        layers, _, size = policy.lstm_hidden_state_shape
        memory = (torch.zeros(layers, 7, size), torch.zeros(layers, 7, size))
    for _ in range(30):
        observations = random.normal(0, 2, (7, network.inputs)).astype(np.float32)
        with torch.no_grad():
            if algorithm == "rppo":
                distribution, memory = policy.get_distribution(
                    torch.tensor(observations), memory, torch.zeros(7)
                )
            else:
                distribution = policy.get_distribution(torch.tensor(observations))
        expected = distribution.distribution.logits.numpy()
        np.testing.assert_allclose(
            special.log_softmax(run(machine, observations), axis=1), expected, atol=5e-5
        )
    assert np.ptp(expected) > 0.1


def test_the_usual_network_for_pictures_is_sb3s_own():
    env = DummyVecEnv([lambda: FakeImageEnv(channel_first=True)])
    usual = settings.load(kinds.load("flappy"), "ppo", "sb3")
    ours, theirs = models.build("ppo", usual, env, 0), PPO("CnnPolicy", env, seed=0)
    torch.testing.assert_close(ours.policy.state_dict(), theirs.policy.state_dict())


def test_the_compiled_path_scores_as_model_predict_does():
    """At a gap where scores vary. A near-tie may flip one long episode, so most must match, not all."""
    game = kinds.load("flappy")
    (shipped,) = lookup.AgentFinder(game).agents(["ppo"])
    model = new_model("flappy", "ppo")
    linears = [*model.policy.mlp_extractor.policy_net[::2], model.policy.action_net]
    for linear, layer in zip(linears, shipped.network.layers, strict=True):
        linear.load_state_dict({"weight": torch.tensor(layer.weight), "bias": torch.tensor(layer.bias)})
    env, scores = BuiltinEnv("flappy", gap=88, max_steps=600), []
    for seed in range(30):
        observation, _ = env.reset(seed=seed)
        while env.is_running:
            observation, _, _, _, info = env.step(model.predict(observation, deterministic=True)[0])
        scores.append(info["score"])
    agent, seeds = (
        Agent("exported", "network", models.export(model, (), game.spaces.action[0])),
        np.arange(30),
    )
    records = compiled.play(game, agent, [{"gap": 88.0}], seeds * 0, seeds, 600)
    assert len(set(scores)) > 2
    assert (records["score"] == scores).mean() >= 0.9
