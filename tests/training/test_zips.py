"""Agents saved by stable-baselines3, against `model.predict` itself."""

import json
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
import yaml
from gymnasium import spaces
from sb3_contrib import QRDQN, TQC, TRPO, RecurrentPPO
from scipy import stats
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import balance
from balance.agents.agent import Agent
from balance.agents.policy import Seat
from balance.evaluation.simulator import policy_of
from balance.spaces import Spaces
from balance.training import zips

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")

VECTOR, CHOICE, FORCE = (
    spaces.Box(-3, 9, (5,)),
    spaces.Discrete(4),
    spaces.Box(np.float32([-2, 0]), np.float32([2, 7])),
)
PICTURE = spaces.Box(0, 255, (40, 44, 3), np.uint8)
MIXED = spaces.Dict(OrderedDict(z=VECTOR, picture=PICTURE, n=spaces.Discrete(3)))


class Noise(gymnasium.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}


def scrambled(algorithm, policy, env, **options):
    options |= {"buffer_size": 10} if algorithm in (DQN, QRDQN, SAC, TD3, TQC) else {}
    model = algorithm(policy, env, seed=0, device="cpu", **options)
    with torch.no_grad():
        for name, parameter in model.policy.named_parameters():
            fan_in = parameter[0].numel() if parameter.ndim > 1 else 100
            parameter.normal_(0, 0.1 if "log_std" in name else 1.5 * fan_in**-0.5)
    return model


def ours(path, env, sampled=False, seed=0):
    game = SimpleNamespace(spaces=Spaces.of(env), players=1)
    agent = Agent("zip", "network", zips.network(zips.open_zip(Path(path)), game.spaces), sampled=sampled)
    policy = policy_of(game, agent)
    policy.begin(Seat(env, seed))
    return policy.act


def assert_plays_alike(model, vec, path, env):
    """`vec` shows `model` the game through its wrappers; we see the bare game."""
    vec.seed(1)
    seen, bare, act, state, actions = vec.reset(), env.reset(seed=1)[0], ours(path, env), None, []
    twin = pickle.loads(pickle.dumps(env.observation_space))
    for _ in range(25):
        expected, state = model.predict(seen, state, deterministic=True)
        actions.append(act(bare))
        np.testing.assert_allclose(actions[-1], expected[0], atol=2e-4)
        assert actions[-1] in env.action_space
        seen, bare = vec.step(expected)[0], twin.sample()
    assert len(np.unique(actions, axis=0)) > 1


@pytest.mark.parametrize(
    ("algorithm", "policy", "sees", "does", "options"),
    [
        (PPO, "MlpPolicy", VECTOR, CHOICE, {}),
        (PPO, "MlpPolicy", VECTOR, FORCE, {"policy_kwargs": {"activation_fn": torch.nn.LeakyReLU}}),
        (PPO, "MlpPolicy", VECTOR, FORCE, {"use_sde": True, "policy_kwargs": {"squash_output": True}}),
        (
            A2C,
            "MlpPolicy",
            spaces.Discrete(9),
            spaces.MultiDiscrete([3, 4]),
            {"policy_kwargs": {"activation_fn": torch.nn.ELU}},
        ),
        (TRPO, "MlpPolicy", spaces.MultiDiscrete([4, 5]), spaces.MultiBinary(3), {}),
        (PPO, "MlpPolicy", spaces.Box(0, 255, (7, 7, 3), np.uint8), FORCE, {}),
        (PPO, "CnnPolicy", PICTURE, FORCE, {}),
        (PPO, "MultiInputPolicy", MIXED, FORCE, {}),
        (RecurrentPPO, "MlpLstmPolicy", VECTOR, FORCE, {"policy_kwargs": {"lstm_hidden_size": 24}}),
        (DQN, "MlpPolicy", VECTOR, CHOICE, {}),
        (QRDQN, "MlpPolicy", VECTOR, CHOICE, {"policy_kwargs": {"n_quantiles": 3}}),
        (SAC, "MlpPolicy", VECTOR, FORCE, {}),
        (TQC, "MlpPolicy", VECTOR, FORCE, {"use_sde": True}),
        (TD3, "MlpPolicy", VECTOR, FORCE, {}),
    ],
)
def test_a_zip_acts_as_predict_does(algorithm, policy, sees, does, options):
    env = Noise(sees, does)
    model = scrambled(algorithm, policy, env, **options)
    model.save("agent.zip")
    assert_plays_alike(model, DummyVecEnv([lambda: env]), "agent.zip", env)


@pytest.mark.parametrize(
    ("sees", "policy", "keys"), [(VECTOR, "MlpPolicy", None), (MIXED, "MultiInputPolicy", ["z"])]
)
def test_an_rl_zoo_folder_brings_its_normalisation_and_frame_stack(sees, policy, keys):
    env = Noise(sees, FORCE)
    normaliser = VecNormalize(DummyVecEnv([lambda: env]), clip_obs=1.5, norm_obs_keys=keys)
    frames = 3 if sees is VECTOR else 1
    vec = VecFrameStack(normaliser, frames) if frames > 1 else normaliser
    model = scrambled(PPO, policy, vec, n_steps=64, n_epochs=1).learn(64)
    Path("logs/Noise-v0").mkdir(parents=True)
    model.save("logs/best_model.zip")
    Path("logs/Noise-v0/config.yml").write_text(yaml.dump(OrderedDict(frame_stack=frames, normalize=True)))
    with pytest.raises(balance.InputError, match="trained with VecNormalize"):
        ours("logs/best_model.zip", env)
    normaliser.save("logs/Noise-v0/vecnormalize.pkl")
    normaliser.training = False
    assert_plays_alike(model, vec, "logs/best_model.zip", env)


def test_statistics_of_rewards_alone_leave_observations_as_they_are():
    env = Noise(VECTOR, FORCE)
    vec = VecNormalize(DummyVecEnv([lambda: env]), norm_obs=False)
    model = scrambled(PPO, "MlpPolicy", vec, n_steps=64, n_epochs=1).learn(64)
    model.save("agent.zip")
    vec.save("agent_vecnormalize.pkl")
    assert_plays_alike(model, vec, "agent.zip", env)


@pytest.mark.parametrize(
    ("algorithm", "does"), [(PPO, spaces.Box(-99, 99, (1,))), (SAC, FORCE), (A2C, spaces.MultiDiscrete([5]))]
)
def test_sampled_actions_are_distributed_as_sb3s(algorithm, does):
    env = Noise(VECTOR, does)
    model, seen = scrambled(algorithm, "MlpPolicy", env), np.full(5, 0.1, np.float32)
    model.save("agent.zip")
    act = ours("agent.zip", env, sampled=True)
    expected = model.predict(np.tile(seen, (1500, 1)), deterministic=False)[0][:, 0]
    assert stats.ks_2samp([act(seen)[0] for _ in range(1500)], expected).pvalue > 0.001


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran").resolve(),)


def rewrite(path, **members):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | members
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_nothing_in_a_zip_or_its_statistics_is_run():
    import base64

    env = Noise(VECTOR, CHOICE)
    scrambled(PPO, "MlpPolicy", env).save("agent.zip")
    data = json.loads(zipfile.ZipFile("agent.zip").read("data"))
    trap = {":serialized:": base64.b64encode(pickle.dumps(Trap())).decode()}
    data |= {
        key: value | trap
        for key, value in data.items()
        if isinstance(value, dict) and ":serialized:" in value
    }
    rewrite("agent.zip", data=json.dumps(data))
    assert ours("agent.zip", env)(VECTOR.sample()) in CHOICE

    Path("vecnormalize.pkl").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(balance.InputError, match="not this agent's VecNormalize"):
        ours("agent.zip", env)
    torch.save(Trap(), "policy.pth")
    rewrite("agent.zip", **{"policy.pth": Path("policy.pth").read_bytes()})
    with pytest.raises(balance.InputError, match="more than numbers"):
        ours("agent.zip", env)
    assert not Path("ran").exists()


def cartpole_scores(model, seeds):
    env, scores = gymnasium.make("CartPole-v1"), []
    env.unwrapped.force_mag = 7.0
    for seed in seeds:
        observation, done, total = env.reset(seed=seed)[0], False, 0
        while not done:
            observation, reward, *ends, _ = env.step(model.predict(observation, deterministic=True)[0])
            total, done = total + reward, any(ends)
        scores.append(total)
    return scores


def test_a_sweep_with_a_zip_scores_as_a_predict_loop_and_records_how_it_acted():
    model = scrambled(PPO, "MlpPolicy", "CartPole-v1")
    model.save("agent.zip")
    result, sampled = (
        balance.sweep("gym:CartPole-v1", {"force_mag": 7}, agents="agent.zip", episodes=8, actions=actions)
        for actions in ("deterministic", "sampled")
    )
    assert result["score"].values.ravel().tolist() == cartpole_scores(model, range(8))
    assert [one["agent_actions"].item() for one in (result, sampled)] == ["deterministic", "sampled"]
    assert not result["score"].equals(sampled["score"])


def test_what_needs_unpickling_needs_the_flag(refused):
    model = scrambled(PPO, "MlpPolicy", "CartPole-v1", policy_kwargs={"activation_fn": torch.nn.GELU})
    model.save("agent.zip")
    assert "add --allow-pickle" in refused(
        "sweep", "--game", "gym:CartPole-v1", "--param", "force_mag", 7, "--agent", "agent.zip"
    )
    Path("spec.toml").write_text('game = "flappy"\nallow_pickle = true\n[params]\ngap = 1')
    assert "Unknown key 'allow_pickle'" in refused("sweep", "spec.toml")
    result = balance.sweep(
        "gym:CartPole-v1", {"force_mag": 7}, agents="agent.zip", episodes=4, allow_pickle=True
    )
    assert result["score"].values.ravel().tolist() == cartpole_scores(model, range(4))


def test_a_zip_for_another_game_or_a_damaged_one_is_refused(refused):
    scrambled(PPO, "MlpPolicy", "CartPole-v1").save("agent.zip")
    command = ("sweep", "--game", "flappy", "--param", "gap", 150, "--agent", "agent.zip")
    assert "observes box[4] and acts discrete(2), but this game observes box[5]" in refused(*command)
    Path("agent.zip").write_bytes(Path("agent.zip").read_bytes()[:500])
    assert "is damaged" in refused(*command)
