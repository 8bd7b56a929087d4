"""Zips that have been through `learn`, among the files that are saved with them, against SB3's `predict`."""

import json
import pickle
import sys
from collections import OrderedDict
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
import yaml
from gymnasium import spaces
from gymnasium.wrappers import RescaleAction, RescaleObservation
from sb3_contrib import QRDQN, TQC, MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import balance
from balance import kinds
from balance.agents.masks import LegalActions
from balance.agents.policy import Seat
from balance.caveats.wording import sentences
from balance.evaluation.simulator import policy_of
from balance.spaces import Spaces
from balance.training import zips
from balance.workspace import Workspace

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning", "ignore:Path .* does not exist")

VECTOR, FREE = spaces.Box(20, 50, (3,)), spaces.Box(-np.inf, np.inf, (3,))
CHOICE, FORCE = spaces.Discrete(4), spaces.Box(np.float32([-2, 0]), np.float32([2, 7]))
OFF_POLICY = {DQN: CHOICE, QRDQN: CHOICE, SAC: FORCE, TQC: FORCE, TD3: FORCE, DDPG: FORCE}
NEEDS_PICKLE = {"activation_fn": torch.nn.Softsign}


class Walk(gymnasium.Env):
    """Observes noise, or if unbounded a walk that is far from 0."""

    def __init__(self, sees=VECTOR, does=FORCE):
        self.observation_space, self.action_space = pickle.loads(pickle.dumps((sees, does)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(1000)))
        self.steps, self.place = 0, np.float32([5, -3, 8])
        return self.step(None)[0], {}

    def step(self, action):
        self.steps, self.place = self.steps + 1, self.place + np.float32(self.np_random.normal(0, 0.3, 3))
        seen = self.place if self.observation_space == FREE else self.observation_space.sample()
        return seen, 1.0, False, self.steps > 25, {}

    def action_masks(self):
        return np.arange(4) != self.steps % 4


def vectorised(env):
    return DummyVecEnv([lambda: env])


def learnt(algorithm, env, steps=48, seed=0, callback=None, policy=None, use_sde=False, **kwargs):
    options = {"n_steps": 16, "n_epochs": 1}
    if algorithm in OFF_POLICY:
        options = {"buffer_size": 99, "learning_starts": 8, "train_freq": 16}
    options |= {"use_sde": True} if use_sde else {}
    policy = policy or ("MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy")
    model = algorithm(
        policy, env, batch_size=16, seed=seed, policy_kwargs={"net_arch": [16]} | kwargs, **options
    )
    model.learn(steps, callback)
    assert model._n_updates > 0
    return model


def loaded(path, env, fixed=None, params=(), make=None):
    game = SimpleNamespace(spaces=Spaces.of(env), players=1, workspace=None, timeout=5, params=params)
    game.make = make or (lambda _: nullcontext(env))
    return game, zips.load(Path(path), game, fixed or {}, True, Workspace.of())


def doubts(path, env, **options):
    caveats = loaded(path, env, **options)[1].caveats
    assert all(Path(path).stem in sentence for sentence in sentences(caveats))
    return [caveat.kind for caveat in caveats]


def assert_plays_as(model, path, env, wrap=lambda vec: vec, kind="network"):
    """`model` plays through `wrap`, and the zip sees the bare game."""
    game, agent = loaded(path, env)
    assert agent.kind == kind
    vec, policy = wrap(vectorised(pickle.loads(pickle.dumps(env)))), policy_of(game, agent)
    for seed in (1, 2):
        vec.seed(seed)
        seen, bare = vec.reset(), env.reset(seed=seed)[0]
        is_masked = isinstance(model, MaskablePPO)
        legal = LegalActions(env.action_masks, game.spaces.action[0], (), frozenset()) if is_masked else None
        policy.begin(Seat(env, seed, legal=legal))
        for _ in range(10):
            masks = {"action_masks": env.action_masks()} if is_masked else {}
            expected = model.predict(seen, deterministic=True, **masks)[0]
            np.testing.assert_allclose(policy.act(bare), expected[0], atol=1e-4, rtol=1e-3)
            seen, bare = vec.step(expected)[0], env.step(expected[0])[0]


def normalising(path):
    def wrap(vec):
        vec = VecNormalize.load(path, vec)
        vec.training = False
        return vec

    return wrap


def statistics_of(path):
    statistics = zips.open_zip(Path(path)).normalisation.statistics
    return statistics and statistics.path.resolve().relative_to(Path.cwd().resolve()).as_posix()


def save_stray(path, env):
    vec = VecNormalize(vectorised(env))
    vec.seed(9)
    vec.reset()
    for _ in range(40):
        vec.step(np.array([env.action_space.sample()]))
    vec.save(path)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def write_config(path, **settings):
    settings |= {"n_timesteps": 1e5, "policy": "MlpPolicy"}
    write(path, yaml.dump(OrderedDict(sorted(settings.items()))))


@pytest.mark.parametrize("algorithm", OFF_POLICY)
def test_an_off_policy_agent_plays_with_its_own_statistics_and_no_others(algorithm):
    env = Walk(FREE, OFF_POLICY[algorithm])
    plain, normalised = learnt(algorithm, env), learnt(algorithm, VecNormalize(vectorised(env), clip_obs=2))
    plain.save("plain")
    normalised.save("normalised")
    assert loaded("plain.zip", env)[1].algorithm == algorithm.__name__.lower()
    assert doubts("plain.zip", env) == doubts("normalised.zip", env) == ["statistics_unknown"]

    normalised.get_env().save("vecnormalize.pkl")
    assert (doubts("plain.zip", env), doubts("normalised.zip", env)) == (["statistics_unused"], [])
    assert (statistics_of("plain.zip"), statistics_of("normalised.zip")) == (None, "vecnormalize.pkl")
    assert_plays_as(plain, "plain.zip", env)
    assert_plays_as(normalised, "normalised.zip", env, normalising("vecnormalize.pkl"))

    write("plain/config.yml", "normalize: false")
    assert doubts("plain.zip", env) == []


@pytest.mark.parametrize("sees", [VECTOR, spaces.Box(-9, 9, (3,), np.int64), spaces.Dict(a=VECTOR, b=FREE)])
def test_an_off_policy_agent_that_saw_what_its_game_cannot_show_needs_its_statistics(sees):
    learnt(SAC, VecNormalize(vectorised(Walk(sees)))).save("agent")
    with pytest.raises(balance.InputError, match=r"trained with VecNormalize.* agent_vecnormalize\.pkl"):
        loaded("agent.zip", Walk(sees))


@pytest.mark.parametrize(
    ("sees", "wrap"),
    [
        (spaces.Discrete(5), vectorised),
        (spaces.Box(0, 9, (3,), np.float64), vectorised),
        (spaces.Box(np.float32([0.5, 1]), np.float32([0.5, 9])), vectorised),
        (spaces.Box(0, 255, (7, 7, 3), np.uint8), vectorised),
        (FREE, lambda env: VecNormalize(vectorised(env), norm_obs=False)),
    ],
)
def test_observations_that_are_plainly_as_the_game_gave_them_leave_no_doubt(sees, wrap):
    env = Walk(sees, CHOICE)
    model = learnt(DQN, wrap(env))
    model.save("agent")
    assert doubts("agent.zip", env) == []
    assert_plays_as(model, "agent.zip", env)


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_a_normalised_agent_that_was_loaded_and_saved_again_keeps_its_statistics(algorithm):
    env = Walk()
    model = learnt(algorithm, VecNormalize(vectorised(env)))
    model.save("agent")
    algorithm.load("agent", model.get_env()).save("agent")
    if algorithm is PPO:
        with pytest.raises(balance.InputError, match="trained with VecNormalize"):
            loaded("agent.zip", env)
    else:
        assert doubts("agent.zip", env) == ["statistics_unknown"]
    model.get_env().save("vec_normalize.pkl")
    assert doubts("agent.zip", env) == (["statistics_assumed"] if algorithm is PPO else [])
    assert_plays_as(model, "agent.zip", env, normalising("vec_normalize.pkl"))
    Path("vec_normalize.pkl").rename("agent_vecnormalize.pkl")
    assert doubts("agent.zip", env) == []


def test_a_plain_ppo_ignores_stray_statistics_and_one_that_never_learnt_cannot_be_told():
    env = Walk()
    model, copied = learnt(PPO, env), PPO("MlpPolicy", env, policy_kwargs={"net_arch": [16]})
    model.save("plain")
    PPO.load("plain", env).save("again")
    copied.set_parameters("plain")
    copied.save("copied")
    assert doubts("copied.zip", env) == ["statistics_unknown"]
    save_stray("vecnormalize.pkl", env)
    for path in ("plain.zip", "again.zip"):
        assert doubts(path, env) == []
        assert_plays_as(model, path, env)
    assert doubts("copied.zip", env) == ["statistics_assumed"]


def test_an_off_policy_agent_takes_statistics_that_went_on_changing_after_it_was_saved():
    env = Walk(FREE)
    model = learnt(SAC, VecNormalize(vectorised(env)), 32)
    model.save("best_model")
    model.learn(96).get_env().save("vec_normalize.pkl")
    assert doubts("best_model.zip", env) == ["statistics_assumed"]


def test_an_off_policy_agent_that_was_saved_again_takes_only_statistics_of_as_many_steps():
    env = Walk()
    model = learnt(TD3, VecNormalize(vectorised(env)))
    model.save("agent")
    TD3.load("agent", model.get_env()).save("agent")
    save_stray("vecnormalize.pkl", env)
    assert doubts("agent.zip", env) == ["statistics_unused"]
    model.get_env().reset()
    model.get_env().save("vecnormalize.pkl")
    assert doubts("agent.zip", env) == ["statistics_assumed"]


@pytest.mark.parametrize("algorithm", [PPO, TD3])
def test_statistics_are_found_under_any_name_and_never_taken_from_another_agent(algorithm):
    env = Walk()
    first, second = (learnt(algorithm, VecNormalize(vectorised(env)), seed=seed) for seed in (0, 1))
    first.save("models/first")
    second.save("models/second")
    second.get_env().save("models/vec_normalize_second.pkl")
    assert statistics_of("models/second.zip") == "models/vec_normalize_second.pkl"
    with pytest.raises(balance.InputError, match=r"Nothing shows that .*second\.pkl is this agent's"):
        loaded("models/first.zip", env)
    second.get_env().save("models/vecnormalize.pkl")
    assert doubts("models/first.zip", env) == ["statistics_assumed"]
    Path("models/scores.pkl").write_bytes(pickle.dumps([1, 2]))
    for path in ("models/env stats.pkl", "models/first.pkl", "stats.pkl", "models/first.VecNormalize.pkl"):
        first.get_env().save(path)
        assert (statistics_of("models/first.zip"), doubts("models/first.zip", env)) == (path, [])
        Path(path).unlink()


def test_statistics_that_are_named_for_an_agent_but_cannot_be_its_own_are_not_passed_in_silence():
    env = Walk(FREE)
    learnt(SAC, env).save("agent")
    save_stray("agent_vecnormalize.pkl", env)
    assert doubts("agent.zip", env) == ["statistics_differ"]
    save_stray("agent_vecnormalize.pkl", Walk(spaces.Box(0, 1, (1,))))
    with pytest.raises(balance.InputError, match="of another shape"):
        loaded("agent.zip", env)


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_what_sb3s_callbacks_save(algorithm):
    env, judged = Walk(), VecNormalize(vectorised(Monitor(Walk())), training=False)
    callbacks = [
        CheckpointCallback(16, "logs", "my_run", save_replay_buffer=True, save_vecnormalize=True),
        EvalCallback(judged, n_eval_episodes=1, eval_freq=40, best_model_save_path="logs", verbose=0),
    ]
    model = learnt(algorithm, VecNormalize(vectorised(env)), 64, callback=callbacks)
    path, statistics = "logs/my_run_32_steps.zip", "logs/my_run_vecnormalize_32_steps.pkl"
    assert (statistics_of(path), doubts(path, env)) == (statistics, [])
    assert_plays_as(algorithm.load(path), path, env, normalising(statistics))
    for pkl in Path("logs").glob("*_vecnormalize_[346]*"):
        pkl.unlink()
    for lacking in (path, "logs/best_model.zip"):
        with pytest.raises(balance.InputError, match="trained with VecNormalize"):
            loaded(lacking, env)
    model.get_env().save("logs/vec_normalize.pkl")
    assert statistics_of("logs/best_model.zip") == "logs/vec_normalize.pkl"
    assert doubts("logs/best_model.zip", env) == ["statistics_assumed"]


def test_each_way_in_which_the_zoo_writes_normalize():
    env = Walk(FREE)
    learnt(SAC, env).save("run/Walk-v0")
    learnt(PPO, VecNormalize(vectorised(env), norm_obs=False)).save("run/best_model")
    for on in (True, {}, {"norm_reward": False}, "dict(norm_obs=True, norm_reward=False)", "{'gamma': 0}"):
        write_config("run/Walk-v0/config.yml", normalize=on)
        with pytest.raises(balance.InputError, match="trained with VecNormalize"):
            loaded("run/Walk-v0.zip", env)
    for off in (False, {"norm_obs": False}, "dict(norm_obs = False)", "{'norm_obs': False, 'gamma': 1}"):
        write_config("run/Walk-v0/config.yml", normalize=off, env_wrapper=None, frame_stack=None)
        assert doubts("run/Walk-v0.zip", env) == doubts("run/best_model.zip", env) == []
    write_config("run/Walk-v0/config.yml")
    with pytest.raises(balance.InputError, match="trained with VecNormalize"):
        loaded("run/best_model.zip", env)
    save_stray("run/vecnormalize.pkl", env)
    assert (statistics_of("run/Walk-v0.zip"), doubts("run/Walk-v0.zip", env)) == (None, [])


def test_the_zoos_layouts_and_configs_that_are_not_the_agents():
    env = Walk()
    model = learnt(PPO, VecFrameStack(VecNormalize(vectorised(env)), 2))
    for folder, pkl, names in (
        ("run/Walk-v0", "vecnormalize.pkl", ["run/Walk-v0", "run/best_model", "run/rl_model_48_steps"]),
        ("hub", "vec_normalize.pkl", ["hub/ppo-Walk-v0"]),
    ):
        write_config(f"{folder}/config.yml", normalize=True, frame_stack=2)
        model.get_vec_normalize_env().save(f"{folder}/{pkl}")
        write("run/settings/config.yml", "- a list of the game's own")
        wrap = normalising(f"{folder}/{pkl}")
        for name in names:
            model.save(name)
            assert doubts(f"{name}.zip", env) == []
            assert_plays_as(model, f"{name}.zip", env, lambda vec, wrap=wrap: VecFrameStack(wrap(vec), 2))
    plain = learnt(PPO, env)
    plain.save("run/mine")
    write("run/config.yml", "frame_stack: 4")
    assert_plays_as(plain, "run/mine.zip", env)


def test_the_zoos_wrappers_and_arguments_are_told_and_nothing_in_its_files_runs():
    env, gravity = Walk(), SimpleNamespace(name="gravity", default=10.0)
    learnt(PPO, env).save("agent")
    for wrappers, name in (
        ("my.Skip", "my.Skip"),
        (["my.Time", {"my.History": {"horizon": 2}}], "my.Time, my.History {'horizon': '2'}"),
        ([RescaleAction], "RescaleAction"),
    ):
        write_config("agent/config.yml", env_wrapper=wrappers, train_freq=(1, "episode"))
        assert name in sentences(loaded("agent.zip", env)[1].caveats)[0]
    write_config("agent/config.yml", env_kwargs={"gravity": 10, "render_mode": None})
    write("agent/args.yml", yaml.dump(OrderedDict(algo="ppo", env_kwargs=None)))
    assert doubts("agent.zip", env, params=[gravity]) == []
    write("agent/args.yml", yaml.dump(OrderedDict(algo="ppo", env_kwargs={"gravity": 3.5})))
    assert (
        "gravity was 3.5, Normal is 10" in sentences(loaded("agent.zip", env, params=[gravity])[1].caveats)[0]
    )
    assert doubts("agent.zip", env, params=[gravity], fixed={"gravity": 3.5}) == []

    write(
        "agent/config.yml", "normalize: open('ran', 'w')\nenv_wrapper: !!python/object/apply:os.mkdir [ran]"
    )
    loaded("agent.zip", env)
    assert not Path("ran").exists()
    for text, message in (
        ("frame_stack: many", "frame_stack in"),
        ("frame_stack: 99999999999", "frame_stack in"),
        ("a: [", "not as RL Zoo writes it"),
        ("[" * 2000, "nested too deeply"),
        ("#" * 300_000, "limit"),
    ):
        write("agent/config.yml", text)
        with pytest.raises(balance.InputError, match=message):
            loaded("agent.zip", env)


@pytest.mark.parametrize("kwargs", [{}, NEEDS_PICKLE], ids=["network", "pickled"])
@pytest.mark.parametrize(
    ("sees", "order"),
    [
        (VECTOR, "normalise stack"),
        (VECTOR, "stack normalise"),
        (spaces.Dict(OrderedDict(z=VECTOR, a=spaces.Box(0, 9, (2, 2)))), "normalise stack"),
        (spaces.Box(0, 1, (2, 3, 4)), "stack"),
        (spaces.Box(0, 255, (2, 7, 7), np.uint8), "stack"),
        (spaces.Box(0, 255, (7, 7, 3), np.uint8), "stack"),
        (spaces.Box(0, 255, (6, 6, 3), np.uint8), "stack"),  # whose stack SB3 takes for channels first
        (spaces.Box(0, 255, (5, 5, 3), np.uint8), "normalise"),
    ],
)
def test_stacking_and_normalising_in_either_order(sees, order, kwargs):
    def wrap(vec, normalise=normalising("agent_vecnormalize.pkl")):  # noqa: B008
        for name in order.split():
            vec = VecFrameStack(vec, 2) if name == "stack" else normalise(vec)
        return vec

    env = Walk(sees)
    model = learnt(PPO, wrap(vectorised(Walk(sees)), lambda vec: VecNormalize(vec, clip_obs=3)), 16, **kwargs)
    with torch.no_grad():
        model.policy.action_net.weight *= 50  # or all its actions are within the tolerance of 0
    model.save("agent")
    if "normalise" in order:
        model.get_vec_normalize_env().save("agent_vecnormalize.pkl")
    if order == "stack":
        with pytest.raises(balance.InputError, match="write `frame_stack: 2` in"):
            loaded("agent.zip", env)
    if order == "stack normalise":
        stack = {"stable_baselines3.common.vec_env.VecFrameStack": {"n_stack": 2}}
        write_config("agent/config.yml", normalize=True, vec_env_wrapper=[stack])
    elif "stack" in order:
        write("agent/config.yml", "frame_stack: 2")
    assert doubts("agent.zip", env) == []
    assert_plays_as(model, "agent.zip", env, wrap, "pickled" if kwargs else "network")


@pytest.mark.parametrize(
    ("trained", "game", "message"),
    [
        ((VECTOR, spaces.Box(-1, 1, (2,))), (VECTOR, FORCE), r"of -1 to 1, .* are \[-2, 0\] to \[2, 7\]"),
        ((VECTOR, CHOICE), (VECTOR, spaces.Discrete(4, start=-1)), "actions that start at 0, .* at -1"),
        ((VECTOR, spaces.Discrete(4, start=1)), (VECTOR, CHOICE), "actions that start at 1, .* at 0"),
        ((CHOICE, FORCE), (spaces.Discrete(4, start=1), FORCE), "observations that start at 0, .* at 1"),
        (
            (VECTOR, spaces.MultiDiscrete([2, 3])),
            (VECTOR, spaces.MultiDiscrete([2, 3], start=[0, -1])),
            "actions that start at 0, 0, .* at 0, -1",
        ),
        (
            (spaces.Dict(n=spaces.MultiDiscrete([2, 3])), FORCE),
            (spaces.Dict(n=spaces.MultiDiscrete([2, 3], start=[1, 1])), FORCE),
            "observations that start at 0, 0",
        ),
        ((VECTOR, spaces.MultiBinary(4)), (VECTOR, CHOICE), r"acts binary\[4\]"),
        ((VECTOR, FORCE), (VECTOR, spaces.MultiBinary(2)), r"acts box\[2\]"),
        (
            (spaces.Dict(a=VECTOR, b=FORCE), FORCE),
            (spaces.Dict(a=FORCE, b=VECTOR), FORCE),
            r"observes a box\[3\]",
        ),
    ],
)
def test_a_zip_for_other_spaces_of_the_same_size_is_refused(trained, game, message):
    policy = "MultiInputPolicy" if isinstance(trained[0], spaces.Dict) else "MlpPolicy"
    PPO(policy, Walk(*trained), policy_kwargs={"net_arch": []}).save("agent")
    with pytest.raises(balance.InputError, match=message):
        loaded("agent.zip", Walk(*game))


def test_other_bounds_of_observations_are_told():
    learnt(PPO, RescaleObservation(Walk(), np.float32(-1), np.float32(1))).save("agent")
    assert (
        "from -1 to 1, where this game's are from 20 to 50"
        in sentences(loaded("agent.zip", Walk())[1].caveats)[0]
    )
    largest = np.finfo(np.float32).max
    learnt(PPO, Walk(FREE)).save("agent")
    assert doubts("agent.zip", Walk(spaces.Box(-largest, largest, (3,)))) == []
    assert doubts("agent.zip", Walk(FREE), make=lambda _: 1 / 0) == ["bounds_unchecked"]


@pytest.mark.parametrize("does", [spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 3], start=[0, 5])])
def test_actions_are_numbered_as_in_training_wherever_their_space_starts(does):
    env = Walk(FREE, does)
    model = learnt(PPO, env, 16)
    model.save("agent")
    assert doubts("agent.zip", env) == ["start_ignored"]
    assert_plays_as(model, "agent.zip", env)


def test_an_observation_is_encoded_as_sb3_does_wherever_its_space_starts():
    env = Walk(spaces.Discrete(4, start=1))
    model = PPO("MlpPolicy", env, seed=0)
    model.save("agent")
    policy = policy_of(*loaded("agent.zip", env))
    policy.begin(Seat(env, 0))
    for seen in (1, 2, 3):
        np.testing.assert_allclose(policy.act(seen), model.predict(seen, deterministic=True)[0], atol=1e-6)


@pytest.mark.parametrize("kwargs", [{}, NEEDS_PICKLE], ids=["network", "pickled"])
def test_a_value_that_moves_the_bounds_of_actions_does_not_rescale_the_agent(kwargs):
    env, seen = Walk(FREE), np.float32([1, -2, 3])
    model = learnt(SAC, env, **kwargs)
    model.save("agent")
    policy, expected = policy_of(*loaded("agent.zip", env)), model.predict(seen, deterministic=True)[0]
    for most in (50, 0.01):
        policy.begin(Seat(Walk(FREE, spaces.Box(-most, most, (2,))), 0))
        np.testing.assert_allclose(policy.act(seen), expected.clip(-most, most), atol=1e-5)

    normal = Walk(FREE, spaces.Box(-1, 1, (2,)))
    assert loaded(
        "agent.zip", normal, {"force": 2}, make=lambda values: nullcontext(env if values else normal)
    )


def test_an_unpickled_agent_samples_only_where_a_network_would():
    for algorithm, does, use_sde, can_sample in (
        (DQN, CHOICE, False, False),
        (TD3, FORCE, False, False),
        (SAC, FORCE, True, False),
        (SAC, FORCE, False, True),
    ):
        learnt(algorithm, Walk(FREE, does), 16, use_sde=use_sde, **NEEDS_PICKLE).save("agent")
        assert loaded("agent.zip", Walk(FREE, does))[1].can_sample is can_sample


class Halving(VecNormalize):
    def normalize_obs(self, obs):
        return super().normalize_obs(obs) / 2


def test_what_only_sb3_can_play_is_left_to_it():
    env = Walk()
    model = learnt(PPO, Halving(vectorised(env)))
    model.save("agent")
    model.get_env().save("vecnormalize.pkl")
    assert_plays_as(model, "agent.zip", env, normalising("vecnormalize.pkl"), "pickled")
    digest = loaded("agent.zip", env)[1].digest
    model.get_env().obs_rms.mean += 1
    model.get_env().save("vecnormalize.pkl")
    assert loaded("agent.zip", env)[1].digest != digest

    class Masked(MaskableActorCriticPolicy):
        pass

    model = learnt(MaskablePPO, Walk(FREE, CHOICE), policy=Masked)
    model.save("masked")
    assert_plays_as(model, "masked.zip", Walk(FREE, CHOICE), kind="pickled")


class Wave(torch.nn.Module):
    def forward(self, x):
        return x.sin()


def test_an_activation_that_can_no_longer_be_found_is_not_replaced_by_the_default(monkeypatch):
    learnt(PPO, Walk(), activation_fn=Wave).save("agent")
    monkeypatch.delattr(sys.modules[__name__], "Wave")
    with pytest.raises(ImportError, match="Wave"):
        policy_of(*loaded("agent.zip", Walk()))


def test_a_sweep_scores_as_a_predict_loop_and_keeps_what_is_not_known(refused):
    def pendulum():
        return gymnasium.make("Pendulum-v1", max_episode_steps=30)

    models = {"sac": learnt(SAC, VecNormalize(vectorised(pendulum())), use_sde=True)}
    models |= {"ddpg": learnt(DDPG, pendulum())}
    for name, model in models.items():
        model.save(f"{name}/agent_{name}")
    models["sac"].get_env().save("sac/vec_normalize.pkl")
    options = {"agents": [f"{name}/agent_{name}.zip" for name in models], "episodes": 3, "max_steps": 30}
    result = balance.sweep("gym:Pendulum-v1", {"g": 10}, workers=1, **options)
    for name, model in models.items():
        normaliser, env, scores = model.get_vec_normalize_env(), pendulum(), [0.0] * 3
        for seed in range(3):
            seen = env.reset(seed=seed)[0]
            for _ in range(30):
                seen = normaliser.normalize_obs(seen) if normaliser else seen
                seen, reward, *_ = env.step(model.predict(seen, deterministic=True)[0])
                scores[seed] += reward
        np.testing.assert_allclose(
            result["score"].sel(agent=f"agent_{name}").values.ravel(), scores, rtol=1e-4
        )
    (unknown,) = [warning for warning in json.loads(result.attrs["warnings"]) if "VecNormalize" in warning]
    assert "cannot be known from its zip whether agent_ddpg" in unknown
    assert "give its zip" in refused("sweep", "--game", "flappy", "--param", "gap", 150, "--agent", "./ddpg")


def test_what_is_not_known_of_an_opponent_is_kept_too():
    with kinds.load("brawl").make({}) as env:
        PPO("MlpPolicy", env, policy_kwargs={"net_arch": []}).save("rival")
    options = {"agents": "scripted", "opponent": "rival.zip", "episodes": 2, "max_steps": 5, "workers": 1}
    result = balance.sweep("brawl", {"p1.damage": 1}, **options)
    assert "whether rival was trained with VecNormalize" in result.attrs["warnings"]


LEVER = """
import gymnasium, numpy as np

class Lever(gymnasium.Env):
    def __init__(self, most=1.0, pay=1, render_mode=None):
        self.pay, self.render_mode = pay, render_mode
        self.observation_space = gymnasium.spaces.Box(0, 1, (1,))
        self.action_space = gymnasium.spaces.Box(-most, most, (1,))

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), self.pay * float(action[0]), True, False, {}

    def render(self):
        return np.zeros((8, 8, 3), np.uint8)
"""


def test_an_agent_for_the_bounds_that_set_gives_is_played_and_found_again():
    write("lever.py", LEVER)
    model = SAC("MlpPolicy", Walk(spaces.Box(0, 1, (1,)), spaces.Box(-3, 3, (1,))), buffer_size=1, seed=0)
    model.save("agent")
    options = {"agents": "agent.zip", "episodes": 2, "workers": 1}
    with pytest.raises(balance.InputError, match="bounds of -3 to 3, but this game's are -1 to 1"):
        balance.sweep("lever.py:Lever", {"pay": 1}, **options)
    result = balance.sweep("lever.py:Lever", {"pay": 1}, set={"most": 3}, out="r.nc", **options)
    expected = model.predict(np.ones(1), deterministic=True)[0]
    np.testing.assert_allclose(result["score"].values.ravel(), expected[0], atol=1e-5)
    watched = balance.watch("lever.py:Lever", result="r.nc", out="r.gif")
    assert watched["score"] == pytest.approx(expected[0], abs=1e-5)
