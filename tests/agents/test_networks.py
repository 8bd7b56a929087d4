"""Exported networks against stable-baselines3 itself."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from stable_baselines3 import PPO
from stable_baselines3.common.envs import FakeImageEnv
from stable_baselines3.common.vec_env import DummyVecEnv

from balance import kinds
from balance.agents import forward
from balance.agents.agent import Agent
from balance.agents.network import Layer, Network
from balance.envs.builtin_env import BuiltinEnv
from balance.kinds.builtin import compiled
from balance.training import job, log, lookup, models, settings
from balance.training.vec_env import BatchVecEnv


def new_model(game, algorithm, **policy_kwargs):
    planned = job.plan(kinds.load(game), job.TrainRequest(algorithm))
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


def test_tanh_is_within_its_stated_error():
    one = np.ones((1, 1), np.float32)
    network = Network((Layer("dense", one, one[0] * 0, "tanh"), Layer("dense", one, one[0] * 0)))
    x = np.concatenate([np.linspace(-12, 12, 20_001), [-1e30, 1e30]]).astype(np.float32)[:, None]
    assert np.abs(run(forward.build(network, len(x)), x) - np.tanh(x.astype(float))).max() < 2e-6


@given(st.lists(st.integers(1, 70), min_size=2, max_size=5), st.integers(1, 15), st.integers(0, 99))
def test_any_shape_matches_numpy_and_no_row_depends_on_the_others(sizes, rows, seed):
    random = np.random.default_rng(seed)
    x = expected = random.normal(size=(rows, sizes[0])).astype(np.float32)
    layers = []
    for index, (inputs, outputs) in enumerate(pairwise(sizes)):
        weight, bias = random.normal(0, inputs**-0.5, (outputs, inputs)), random.normal(size=outputs)
        activation = "none" if index == len(sizes) - 2 else ("tanh", "relu")[index % 2]
        layers.append(Layer("dense", weight.astype(np.float32), bias.astype(np.float32), activation))
        expected = {"none": np.array, "tanh": np.tanh, "relu": lambda v: v.clip(0)}[activation](
            expected @ weight.T + bias
        )
    network = Network(tuple(layers))
    together = run(forward.build(network, rows), x)
    np.testing.assert_allclose(together, expected, atol=3e-5)
    np.testing.assert_array_equal(run(forward.build(network, 1), x[-1:]), together[-1:])


def test_sampled_actions_follow_the_softmax():
    logits = np.array([[0.0, 1.0, -1.0, 0.5]], np.float32)
    counts = np.bincount([forward.sampled(logits, 0, draw) for draw in np.random.default_rng(0).random(5000)])
    assert stats.chisquare(counts, 5000 * special.softmax(logits[0].astype(float))).pvalue > 0.01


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
