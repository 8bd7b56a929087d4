"""Each game's rules against closed forms, the published figures and simple models written here."""

from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from balance import kinds, rng
from balance.agents.agent import baseline
from balance.builtin.batch import Batch
from balance.envs.builtin_env import BuiltinEnv
from balance.kinds.builtin import compiled


def start(name, seed=0, **changes):
    batch = Batch(kinds.load(name), changes)
    batch.begin(0, seed)
    return lambda action: batch.step(np.array([action])), batch.records(0)[0], batch


def play(name, agent, episodes=100, max_steps=None, **changes):
    game, seeds = kinds.load(name), np.arange(episodes)
    return compiled.play(game, baseline(agent), [changes], seeds * 0, seeds, max_steps or game.max_steps)


def test_draws_are_uniform_and_unrelated_across_keys():
    draws = np.array([[[rng.uniform(s, k, i) for i in range(60)] for k in (0, 1)] for s in range(60)])
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.01
    for a, b in ((draws[1:], draws[:-1]), (draws[:, 0], draws[:, 1]), (draws[..., 1:], draws[..., :-1])):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.05
    assert len(np.unique(draws)) == draws.size


def test_a_flap_traces_a_parabola():
    step, state, _ = start("flappy")
    for frame in range(1, 31):
        step(frame == 1)
        assert state.y == pytest.approx(300 - 7 * frame + 0.45 * frame * (frame + 1) / 2)


def test_flappy_pipes_come_every_65_frames():
    (record,) = play("flappy", "scripted", 1)
    first = np.ceil((356 + 60 + 30) / 4)
    assert (record["score"], record["steps"]) == ((108_000 - first) // 65 + 1, 108_000)
    assert record["seconds"] == pytest.approx(1800)


def test_flappy_pipes_do_not_depend_on_the_gap_or_on_play():
    def centres(**changes):
        step, state, batch = start("flappy", 7, **changes)
        seen = {}
        while len(seen) < 10:
            seen[state.score] = state.gap_centre
            step(batch.scripted_action(0))
        return seen

    assert centres(gap=120.0) == centres(gap=300.0, pipe_speed=3.0)


@pytest.mark.parametrize(
    ("changes", "action", "cause"),
    [
        ({}, 0, "ground"),
        ({}, 1, "ceiling"),
        ({"first_pipe": 0, "gap_middle": 100, "gap_spread": 0}, 0, "lower_pipe"),
        ({"first_pipe": 0, "gap_middle": 500, "gap_spread": 0}, 0, "upper_pipe"),
    ],
)
def test_flappy_names_what_the_bird_hit(changes, action, cause):
    env = BuiltinEnv("flappy", **changes)
    env.reset(seed=0)
    while env.is_running:
        info = env.step(action)[4]
    assert info["cause"] == cause


def test_flappys_thesis_reward_is_the_published_formula():
    env = BuiltinEnv("flappy", recipe="thesis")
    env.reset(seed=3)
    score = 0
    for step in range(2000):
        observation, reward, died, _, info = env.step(env.scripted_action() if step < 400 else 0)
        if died:
            break
        bird, _, _, top, bottom = observation.astype(float)
        centring = max(1 - abs(bird - (top + bottom) / 2) / ((bottom - top) / 3), -0.05)
        expected = 0.05 + 3 * (info["score"] - score) + 0.5 * centring * (2 if centring > 0 else 1)
        assert reward == pytest.approx(expected + info["score"] / 100, abs=1e-5)
        score = info["score"]
    assert (died, reward, score > 3) == (True, -5, True)


@pytest.mark.parametrize(
    ("name", "score", "steps"), [("flappy", 0.0, 51), ("pong", -10.0, 2342), ("snake", 0.1, 113)]
)
def test_random_play_scores_as_published(name, score, steps):
    records = play(name, "random")
    assert records["score"].mean() == pytest.approx(score, abs=0.1)
    assert records["steps"].mean() == pytest.approx(steps, rel=0.4)


@pytest.mark.parametrize("action", range(3))
def test_pong_is_not_won_without_tracking(action):
    for seed in range(3):
        step, state, _ = start("pong", seed)
        while not state.cause:
            step(action)
        assert (state.cpu_points, state.points) == (10, 0)


def test_pong_is_won_by_tracking_and_the_ball_gains_speed_with_each_hit():
    records = play("pong", "scripted", 20)
    assert (records["points"] == 10).all()
    step, state, batch = start("pong")
    while state.rally < 8:
        step(batch.scripted_action(0))
        assert abs(state.ball_vx) == pytest.approx(5 + 0.4 * state.rally)
        assert 7 <= state.ball_y <= 593


def test_the_cpu_stands_still_for_its_reaction_time():
    step, state, _ = start("pong", cpu_reaction=20)
    heights = [step(0) or state.cpu_y for _ in range(21)]
    assert set(heights[:20]) == {300}
    assert heights[20] != 300


@given(seed=st.integers(0, 10**6), growth=st.integers(0, 3), board=st.integers(4, 9))
def test_snake_moves_like_a_queue_of_tiles(seed, growth, board):
    step, state, batch = start("snake", seed, board=board, growth=growth, starvation=40)
    random = np.random.default_rng(seed)
    body, heading, owed, apples, hunger = deque([(state.x, state.y)]), None, 0, 0, 0
    while not state.cause and state.steps < 400:
        apple = (state.apple_x, state.apple_y)
        assert apple not in body
        action = int(random.integers(4)) if random.random() < 0.05 else batch.scripted_action(0)
        heading = heading if heading is not None and action == (heading + 2) % 4 else action
        head = (body[0][0] + (heading == 1) - (heading == 3), body[0][1] + (heading == 2) - (heading == 0))
        apples, owed, hunger = (apples + 1, owed + growth, 0) if head == apple else (apples, owed, hunger + 1)
        if owed:
            owed -= 1
        else:
            body.pop()
        endings = [min(head) < 0 or max(head) >= board, head in body, hunger >= 40, len(body) + 1 == board**2]
        body.appendleft(head)
        step(action)
        assert state.cause in ({place + 1 for place, ended in enumerate(endings) if ended} or {0})
        assert (state.score, state.length) == (apples, len(body))
        assert 1 / state.step_seconds == pytest.approx(min(16 + 0.5 * apples, 26))


def test_an_orbit_ends_in_starvation():
    env = BuiltinEnv("snake")
    env.reset(seed=0)
    steps = 0
    while env.is_running:
        info = env.step(steps % 4)[4]
        steps += 1
    assert (info["cause"], steps) == ("starved", 500)


def test_snakes_view_marks_progress_walls_and_their_neighbours():
    step, state, batch = start("snake", 1, board=8)
    while state.length < 6:
        step(batch.scripted_action(0))
    body = {(x, y) for y, x in np.argwhere(state.visited > state.steps + 1 - state.length)} - {
        (state.x, state.y)
    }

    def lethal(x, y):
        return (x, y) in body or not (0 <= x < 8 and 0 <= y < 8)

    def distance(x, y):
        return np.hypot(state.apple_x - x, state.apple_y - y)

    for (row, column), seen in np.ndenumerate(batch.observations[0, :49].reshape(7, 7)):
        x, y = state.x + column - 3, state.y + row - 3
        bleed = lethal(x + 1, y) or lethal(x - 1, y) or lethal(x, y + 1) or lethal(x, y - 1)
        expected = -2 if lethal(x, y) else (distance(state.x, state.y) - distance(x, y)) / 4 - 0.1 * bleed
        assert seen == pytest.approx(expected, abs=1e-6)
