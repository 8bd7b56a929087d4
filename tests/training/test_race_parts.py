"""The sums and choices of a race, against independent answers."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer

from balance import kinds
from balance.agents import forward
from balance.agents.network import Network
from balance.analysis import superiority
from balance.training import stopping
from balance.training.candidates import Candidate
from balance.training.race import build_orders, dqn, finals, learner, ppo, standings
from balance.training.race.actor import LAST, STEP, TERMINAL, Rollout
from balance.training.race.mlp import Mlp
from balance.training.race.replay import Replay
from balance.training.stopping import Check

FLAPPY = kinds.load("flappy")


def test_advantages_are_stable_baselines3s():
    random = np.random.default_rng(0)
    rewards, values, ends = random.normal(size=51), random.normal(size=51), random.random(50) < 0.1
    buffer = RolloutBuffer(50, spaces.Discrete(1), spaces.Discrete(1), "cpu", gae_lambda=0.8, gamma=0.9)
    buffer.rewards[:, 0], buffer.values[:, 0], buffer.episode_starts[1:, 0] = (
        rewards[:50],
        values[:50],
        ends[:49],
    )
    buffer.compute_returns_and_advantage(torch.tensor(values[50:]), ends[49:])
    kinds_of_row = np.append(np.where(ends, TERMINAL, STEP), LAST)
    ours = ppo.advantages(rewards, values, kinds_of_row, 0.9, 0.8)
    assert ours[:50] == pytest.approx(buffer.advantages[:, 0], abs=1e-5)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ((STEP, STEP, STEP), (1 + 2 / 2, 0.25, 2)),
        ((STEP, STEP, TERMINAL), (1 + 2 / 2, 0.25, 2)),
        ((STEP, TERMINAL, STEP), (1 + 2 / 2, 0, 1)),
        ((TERMINAL, STEP, STEP), (1, 0, 0)),
        ((STEP, LAST, STEP), (1, 0.5, 1)),
    ],
)
def test_a_multi_step_target_stops_at_an_ending_and_goes_on_from_a_cut(rows, expected):
    answer = dqn.multi_step(np.array([[1.0, 2, 4]]), np.array([rows]), 0.5)
    assert tuple(part.item() for part in answer) == expected


def test_a_full_replay_never_leads_from_one_rollout_into_another(monkeypatch):
    monkeypatch.setattr("balance.training.race.replay._MOST_ROWS", 10)

    def rollout(number):
        return Rollout(
            np.full((4, 1), number),
            np.zeros(4),
            np.zeros((4, 2)),
            np.array([STEP] * 3 + [LAST]),
            *np.zeros((4, 4)),
        )

    replay = Replay(rollout(0))
    for number in range(7):
        replay.add(rollout(number))
        places = replay.sample(np.random.default_rng(number), 50, 2)
        seen = replay.rows.observations[places[replay.rows.kinds[places[:, 0]] == STEP]]
        assert (seen[:, 0] == seen[:, 1]).all() and seen.min() >= number - 2


@pytest.mark.parametrize("features", [np.zeros(0, int), np.array([[0, 5], [1, 5], [1, 6]])])
def test_the_plain_layers_give_what_torch_does(features):
    torch.manual_seed(0)
    mlp, seen = Mlp(7, 16, 4, 1.0, features), torch.randn(5, 7)
    for parameter in mlp.parameters():
        parameter.data.normal_(0, 0.3)
    packed = forward.build(Network(tuple(mlp.layers(3))), 5)
    packed.inputs[:5, :7] = seen
    forward.forward(packed, 5)
    assert packed.outputs[:5] == pytest.approx(mlp(seen).detach().numpy()[:, :3], abs=1e-4)


def entry(method, *means):
    made = standings.Entry(Candidate(name=f"{method} {means}", method=method))
    for mean in means:
        made.add(Check(0, [mean] * 20), None, 0, 0)
    return made


def test_the_time_goes_to_the_leaders_once_any_beats_trivial_play():
    entries = [
        entry("cmaes", 9, 9),
        entry("cmaes", 8, 8),
        entry("ppo", 1, 2),
        entry("dqn", 1, 6),
        entry("ppo", 0),
    ]
    rounds = [
        [entries.index(each) for each in standings.next_round(entries, share, 0)]
        for share in (0, 0.2, 0.4, 0.6)
    ]
    assert rounds == [[0, 1, 3, 2, 4], [0, 1, 3], [0, 3], [0]]
    assert len(standings.next_round(entries, 0.9, 10)) == 5
    entries[4].candidate = Candidate(name="explorer", method="ppo", losses=0.1)
    assert [standings.next_round(entries, share, 10).count(entries[4]) for share in (0.1, 0.2)] == [1, 2]


def test_a_stuck_entry_is_restarted_ever_more_patiently():
    stuck, learning = entry("ppo", 5, 0, 0), entry("ppo", 0, 0, 1)
    stuck.seconds = learning.seconds = 50
    assert (stuck.is_stuck(0, 300), learning.is_stuck(0, 300), stuck.is_stuck(0, 3000)) == (
        True,
        False,
        False,
    )
    stuck.restarts = 1
    assert not stuck.is_stuck(0, 300)


def records(scores, cause):
    made = np.zeros(len(scores), FLAPPY.episode_dtype)
    made["score"], made["cause"] = scores, cause
    return made


def test_mastery_is_lasting_where_trivial_play_does_not_and_often_enough():
    dying, lasting, perfect = records([1] * 20, 1), records([1] * 20, 0), records([50] * 20, 0)
    assert stopping.is_mastered(FLAPPY, perfect, dying)
    assert not stopping.is_mastered(FLAPPY, perfect, lasting)
    assert not stopping.is_mastered(kinds.load("platformer"), perfect, dying)  # which can be won
    assert not stopping.is_mastered(FLAPPY, perfect[:5], dying)
    assert not stopping.is_mastered(FLAPPY, records([50] * 20, [0] * 19 + [1]), dying)
    assert not stopping.is_mastered(FLAPPY, records(np.arange(40, 60), 0), dying)


@pytest.mark.parametrize(
    ("means", "noise", "has_levelled"),
    [
        ((99, 100, 100), 1, True),
        ((80, 90, 100), 1, False),
        ((100, 100, 100), 60, False),
        ((1, 1, 1), 0, False),
    ],
)
def test_a_training_stops_for_want_of_gain_only_if_that_is_sure_and_it_has_learnt(means, noise, has_levelled):
    random = np.random.default_rng(0)
    checks = [
        Check(at, random.normal(mean, noise, 40).tolist())
        for at, mean in zip((20, 60, 100), means, strict=True)
    ]
    assert stopping.has_levelled_off(FLAPPY, checks, records([1] * 20, 1), 100, 300) == has_levelled


def test_an_exported_network_never_takes_a_futile_action():
    torch.manual_seed(0)
    network = Mlp(6, 8, 4, 1.0, np.zeros((3, 1), int), futile=(3, 4, 5))
    seen = np.hstack([np.random.default_rng(0).normal(size=(90, 3)), 1 - np.eye(3)[np.arange(90) % 3]])
    outputs = seen
    for layer in network.layers(3):
        outputs = outputs @ layer.weight.T + layer.bias
        outputs = np.maximum(outputs, 0) if layer.activation == "relu" else outputs
    chosen = network.choices(torch.tensor(seen).float(), 3)
    assert outputs.argmax(axis=1).tolist() == chosen.tolist() == (np.arange(90) % 3).tolist()


def test_a_silenced_network_ranks_actions_by_their_features_alone():
    network = Mlp(6, 8, 3, 1.0, np.array([[0], [1]]))
    network.silence(2)
    seen = torch.randn(20, 6)
    changes = network(torch.cat([seen[:, :2], torch.randn(20, 4)], dim=1)) - network(seen)
    assert not changes[:, :2].any() and changes[:, 2].any()


@pytest.mark.parametrize("seed", range(10))
def test_a_build_order_as_a_network_buys_as_a_plain_loop_does(seed):
    random = np.random.default_rng(seed)
    rows = [
        build_orders.Row(action, random.uniform(-9, 5), random.uniform(0.1, 3), int(random.choice([1, 3, 8])))
        for action in random.choice(range(1, 7), 3, replace=False).tolist()
    ]
    turns = sorted((row.start + at * row.gap, row.action) for row in rows for at in range(row.most))
    first, last = build_orders.layers_of(tuple(rows), 7, 6)
    counts, bought = np.zeros(6), []
    for _ in range(len(turns) + 2):
        hidden = np.maximum(first.weight @ (counts / build_orders.ENDLESS) + first.bias, 0)
        bought.append(int((last.weight @ hidden + last.bias).argmax()))
        counts[bought[-1] - 1] += bought[-1] > 0
    assert bought == [action for _, action in turns] + [0, 0]


def test_presses_never_cost_more_than_a_fifth_of_what_is_earned():
    presses, rare_hits = np.arange(100) % 2 == 0, (np.arange(100) == 7) * 0.5
    assert learner.efforts(rare_hits, presses).sum() == pytest.approx(0.1)
    assert learner.efforts(np.ones(100), presses).tolist() == [0.06, 0] * 50


@pytest.mark.parametrize(("scores", "is_sure"), [([9, 7, 8, 9], True), ([9, 0, 8, 9], False)])
def test_a_winner_whose_few_episodes_all_lead_plays_enough_to_prove_it(scores, is_sure):
    def records(scores):
        return np.array([(score,) for score in scores], [("score", "f8")])

    actors = SimpleNamespace(score=lambda agents, seeds, *_: [records([8] * len(seeds))])
    trivial = np.array([1.0, 2, 2, 1, 2, 2, 2, 2])
    winner = finals.with_enough_episodes(actors, finals.Finalist(None, None, 0, records(scores)), trivial)
    assert len(winner.records) == (8 if is_sure else 4)
    assert superiority.is_sure_unpaired(winner.records["score"], trivial) == is_sure
