"""Doing nothing and constant actions, and what is said of an agent that does not beat them."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import balance
from balance import kinds
from balance.agents import constant
from balance.agents.agent import Agent
from balance.agents.encoder import Encoder
from balance.agents.network import Layer, Network
from balance.agents.policy import Seat
from balance.analysis import support
from balance.caveats.wording import sentences
from balance.evaluation import baselines, paths
from balance.evaluation.setup import Setup
from balance.isolation import child
from balance.spaces import Spaces

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


def constant_actions(space):
    env = SimpleNamespace(observation_space=spaces.Discrete(1), action_space=space)
    for agent in constant.agents(Spaces.of(env)):
        policy = constant.ConstantPolicy(Spaces.of(env), agent.hold)
        policy.begin(Seat(env, 0))
        action = policy.act(None)
        assert space.contains(action)
        yield action


@pytest.mark.parametrize(
    ("space", "actions"),
    [
        (spaces.Discrete(3, start=-1), [-1, 0, 1]),
        (spaces.MultiDiscrete([2, 3]), [[0, 0], [1, 0], [0, 1], [0, 2]]),
        (spaces.MultiBinary(2), [[0, 0], [1, 0], [0, 1]]),
        (spaces.Box(-2, 3, (1,)), [[0], [-2], [3]]),
        (spaces.Box(1, np.inf, (1,)), [[1], [1], [2]]),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2)]), [[0, 0], [1, 0], [0, 1]]),
    ],
)
def test_idle_comes_first_and_each_other_constant_holds_one_control(space, actions):
    assert np.array(list(constant_actions(space))).tolist() == actions


def test_a_huge_action_space_gets_few_constants():
    assert len(list(constant_actions(spaces.Discrete(100_000)))) <= 33
    assert len(list(constant_actions(spaces.Box(-1, 1, (300, 300))))) <= 33


@pytest.mark.long
def test_idle_scores_what_a_plain_loop_does():
    result = balance.sweep("gym:CartPole-v1", {"force_mag": [10]}, agents="idle", episodes=5, workers=1)
    env, lengths = gymnasium.make("CartPole-v1"), []
    for seed in range(5):
        env.reset(seed=seed)
        lengths.append(next(step for step in range(1, 500) if env.step(0)[2]))
    assert result["score"].values.ravel().tolist() == lengths


def test_constants_play_alike_on_both_paths():
    game, seeds = kinds.load("pong"), np.arange(3)
    for agent in baselines.trivial_agents(game)[1:]:
        both = [paths.play(Setup(game, agent, 400), path, [{}], 0 * seeds, seeds) for path in paths.PATHS]
        assert both[0].records.tobytes() == both[1].records.tobytes()


@pytest.mark.long
def test_an_agent_that_beats_random_play_but_not_a_constant_is_said_first(toy, toys):
    _, told = toy(f"{toys}/skills.py:Cliff", {"length": [25, 30]}, agents=f"{toys}/skills.py:mostly_one")
    assert "does not clearly beat 'always action 1'" in told[0]


def network_agent(game, weight, bias):
    layer = Layer("dense", np.float32(weight), np.float32(bias))
    return Agent("net", "network", Network((layer,), (Encoder(game.spaces.observation[0]),)))


@pytest.mark.long
@child.closing()
def test_a_trained_agent_that_only_holds_a_key_and_loses_is_disqualified(toys):
    game = kinds.load(f"{toys}/skills.py:Cliff")
    setup = Setup(game, network_agent(game, [[0], [0], [0]], [0, 1, 0]), 100)
    assert [each.kind for each in support.doubts(baselines.Baselines().caveats(setup))] == ["untrained"]


@pytest.mark.long
@child.closing()
def test_an_agent_samples_its_actions_only_where_that_measures_better(toys):
    door = kinds.load(f"{toys}/skills.py:Door")
    looping = Setup(door, network_agent(door, [[0]] * 5, [0.01, 0, -20, -20, -20]), 25)
    agent = baselines.Baselines().with_better_actions(looping).agent
    assert agent.sampled and "its likeliest ones 0." in sentences(agent.caveats)[0]
    copy = kinds.load(f"{toys}/skills.py:Copy")
    sure = Setup(copy, network_agent(copy, [[-1], [1]], [0, 0]), 25)
    assert not baselines.Baselines().with_better_actions(sure).agent.sampled
