"""The fighter's rules and its fairness."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.test import parallel_api_test, parallel_seed_test

import balance
from balance import kinds
from balance.agents.agent import baseline
from balance.builtin.batch import Batch
from balance.builtin.brawl import moves, rules
from balance.kinds.builtin import compiled
from balance.training import lookup

GAME = kinds.load("brawl")
ACTION = {name: number for number, name in enumerate(GAME.actions.names)}
PER_FIGHTER = [name for name in rules.STATE.names if rules.STATE[name].shape]


def duel(gap=1.0, damage=0.0, **changes):
    batch = Batch(GAME, {name.replace("_", ".", name[0] == "p"): value for name, value in changes.items()})
    batch.begin(0, 0)
    state = batch.records(0)[0]
    state.x[:], state.facing[:], state.damage[1] = (0, gap), (1, -1), damage

    def step(first="stay", second="stay", frames=1):
        for _ in range(frames):
            batch.set_opponent_actions(slice(1), ACTION[second])
            batch.step([ACTION[first]])

    return state, step


@pytest.mark.parametrize(
    ("gap", "chain"), [(1, ["jab", "cross_windup", "cross", "landed"]), (4, ["jab", "jab_missed"])]
)
def test_an_attack_branches_on_hit_or_miss_and_keeps_to_its_frames(gap, chain):
    state, step = duel(gap)
    step("light")
    seen = []
    while state.mode[0] == rules.ATTACK:
        seen.append(moves.NAMES[state.cast[0]])
        step()
    assert seen == [name for name in ("jab_windup", *chain) for _ in range(moves.CASTS[name].frames)]
    assert state.damage[1] == (10 if gap == 1 else 0)


@given(st.floats(0, 100), st.floats(0.5, 2), st.floats(0.5, 2))
def test_knockback_grows_with_damage_and_falls_with_weight(damage, weight, strength):
    state, step = duel(damage=damage, p2_weight=weight, p1_damage=strength)
    step("heavy", frames=11)
    assert state.mode[1] == rules.HURT
    assert np.hypot(state.vx[1], state.vy[1]) == pytest.approx((7 + 0.15 * (damage + 17 * strength)) / weight)


def test_a_dodge_avoids_a_blow_and_a_taunt_does_not():
    for answer, damage in (("dodge", 0), ("taunt", 17)):
        state, step = duel()
        step("heavy", frames=7)
        step(second=answer)
        step(frames=10)
        assert state.damage[1] == damage


def test_a_fighter_has_two_air_jumps():
    state, step = duel()
    step("jump")
    jumps = 0
    while state.y[0] > 0:
        before = state.vy[0]
        step("jump")
        jumps += state.y[0] > 0 and state.vy[0] > before
    assert jumps == 2


def test_at_ninety_seconds_more_stocks_win_and_equal_stocks_draw():
    for stocks, cause, score in (((3, 3), "drawn", 0.5), ((2, 1), "won", 1), ((2, 3), "lost", 0)):
        state, step = duel()
        state.stocks[:] = stocks
        step(frames=2699)
        assert not state.cause
        step()
        assert (GAME.endings.names[state.cause], state.score) == (cause, score)


@pytest.mark.long
@given(st.integers(0, 2**32 - 1))
def test_neither_side_is_first(seed):
    """Swapping the fighters and their actions swaps all that follows, up to a knockout's random respawn."""
    batch, random = Batch(GAME, {}, 2), np.random.default_rng(seed)
    for lane in range(2):
        batch.begin(lane, seed)
    batch.states["x"][0] *= 0.3
    for name in PER_FIGHTER:
        batch.states[name][1] = batch.states[name][0, ::-1]
    for _ in range(150):
        actions = random.choice([0, 1, 2, 3, 6, 7, 8, 9, 12], 2)
        batch.set_opponent_actions(slice(2), actions[::-1])
        batch.step(actions)
        if batch.states["stocks"].min() < 3:
            break
        assert all((batch.states[name][0] == batch.states[name][1, ::-1]).all() for name in PER_FIGHTER)


@pytest.mark.long
def test_pettingzoos_own_checks_pass_and_each_side_gets_its_own_reward():
    parallel_api_test(balance.parallel_env("brawl"), 300)
    parallel_seed_test(lambda: balance.parallel_env("brawl"), 100)
    env = balance.parallel_env("brawl", recipe="sparse", stocks=1)
    env.reset(seed=0)
    while env.agents:
        _, rewards, _, _, infos = env.step({"p1": ACTION["stay"], "p2": ACTION["left"]})
    assert (rewards, infos["p1"]["score"], infos["p2"]["score"]) == ({"p1": 2, "p2": -2}, 1, 0)


def wins(agent, opponent, episodes):
    seeds = np.arange(episodes)
    return compiled.play(GAME, agent, [{}], 0 * seeds, seeds, GAME.max_steps, opponent)["cause"]


def test_the_shipped_agent_beats_random_and_the_scripted_bot_from_either_side():
    (agent,) = lookup.AgentFinder(GAME).agents(["ppo"])
    for name, share in (("random", 0.95), ("scripted", 0.7)):
        assert (wins(agent, baseline(name), 100) == rules.WON).mean() >= share
        assert (wins(baseline(name), agent, 100) == rules.LOST).mean() >= share


@pytest.mark.long
def test_a_mirror_match_is_even_and_the_win_rate_rises_with_damage():
    result = balance.sweep("brawl", {"p1.damage": "0.7,1,1.4"}, episodes=200, workers=1, out="b.nc")
    weak, even, strong = result["score"].mean("episode").values.ravel()
    assert abs(even - 0.5) < 1.96 * 0.5 / np.sqrt(200)
    assert weak < even - 0.1 < even + 0.1 < strong
    ending = balance.watch(result="b.nc", set={"p1.damage": 1}, seed=3, seconds=0.1, out="b.gif")
    assert ending["steps"] == result["steps"].sel({"p1.damage": 1, "episode": 3}).item()


@pytest.mark.long
def test_solve_makes_an_uneven_match_fair():
    options = {"set": {"p2.weight": 1.3}, "workers": 1}
    found = balance.solve("brawl", {"p1.damage": "0.5:4"}, "score=0.5", agent="scripted", **options)
    fresh = balance.sweep(
        "brawl", {"p1.damage": [1, found["value"]]}, agents="scripted", episodes=1500, seed=9, **options
    )
    uneven, mended = fresh["score"].mean("episode").values.ravel()
    assert uneven < 0.4
    assert mended == pytest.approx(0.5, abs=0.05)
