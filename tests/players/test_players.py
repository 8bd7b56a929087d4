"""Human limits: each does what its name and unit say, in any game."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shortcuts
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import balance
from balance import kinds
from balance.agents import folder
from balance.agents.agent import baseline
from balance.agents.policy import Seat
from balance.evaluation import general, practice
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import policy_of
from balance.isolation import child
from balance.kinds.builtin import compiled
from balance.players import dynamics, limits, player
from balance.players.forecast import LimitedBatch
from balance.players.motor import MotorModel
from balance.players.observation_forecast import ObservationForecaster
from balance.schema import CONTROLS
from balance.spaces import Leaf, Spaces
from balance.training import lookup

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
FLAPPY = ("sweep", "--game", "flappy", "--param", "gap", "150", "--episodes", 4, "--workers", 1)


def named(**values):
    return {limits.PREFIX + name: value for name, value in values.items()}


def received(wishes, controls, seed=0, step=0.01, **values):
    """What a game gets, step by step, from hands that are given these wishes."""
    motor, wishes, moves = MotorModel(named(**values), controls, seed), iter(wishes), []
    while True:
        while not motor.move_is_due:
            if motor.glance_is_due:
                motor.glance(step)
            if (wish := next(wishes, None)) is None:
                return np.array(moves)
            motor.decide(wish, step)
        moves.append(motor.move())


@given(st.lists(st.integers(0, 3), min_size=40), st.sampled_from(CONTROLS), st.integers(0, 30))
def test_a_reaction_time_alone_changes_when_a_step_is_decided_and_nothing_else(wishes, controls, lag):
    moves = received(wishes, controls, reaction_ms=10 * lag)
    assert moves.tolist() == wishes[: len(wishes) - lag]


def test_a_reaction_time_between_two_steps_is_right_on_average():
    lags = [50 - len(received([0] * 50, "tap", seed, reaction_ms=123)) for seed in range(400)]
    assert (set(lags), np.mean(lags)) == ({12, 13}, pytest.approx(12.3, abs=0.07))


def test_jitter_is_normal_with_its_standard_deviation_and_loses_no_press():
    moves = received(([0] * 50 + [1] + [0] * 49) * 800 + [0] * 30, "tap", reaction_ms=300, jitter_ms=40)
    errors = np.flatnonzero(moves) - np.arange(50, 80_000, 100)
    assert (errors.mean(), errors.std()) == (pytest.approx(0, abs=0.4), pytest.approx(4, rel=0.07))
    assert stats.normaltest(errors).pvalue > 0.01


@pytest.mark.parametrize(("controls", "wishes", "changes"), [("tap", [1, 1], 2), ("steer", [1, 2, 3], 2)])
@pytest.mark.parametrize("rate", [3, 6.5, 7])
def test_presses_come_at_the_input_rate(controls, wishes, changes, rate):
    moves = received(wishes * 3000, controls, step=1 / 60, inputs_per_second=rate)
    assert np.count_nonzero(np.diff(moves)) / (len(moves) / 60) == pytest.approx(changes * rate, rel=0.06)


def test_a_key_can_always_be_let_go():
    assert received([1, 0, 1, 1, 0], "hold", inputs_per_second=1).tolist() == [1, 0, 0, 0, 0]
    assert received([1, 2, 2], "hold", inputs_per_second=1).tolist() == [1, 0, 0]


def test_lapses_come_at_their_rate_and_last_their_length():
    moves = received([1] * 120_000, "tap", step=0.02, lapses_per_minute=12, lapse_ms=400)
    starts, ends = (np.flatnonzero(np.diff(moves) == sign) for sign in (-1, 1))
    assert len(starts) / (moves.sum() * 0.02 / 60) == pytest.approx(12, rel=0.12)
    assert np.median(ends - starts[: len(ends)]) == 20


@given(st.integers(0, 999), st.floats(0, 300), st.floats(0, 200))
def test_jitter_keeps_the_order_of_presses(seed, reaction, jitter):
    wishes = np.repeat(np.arange(40), np.random.default_rng(seed).integers(1, 6, 40)).tolist() + [39] * 200
    moves = received(wishes, "steer", seed, reaction_ms=reaction, jitter_ms=jitter)
    assert list(dict.fromkeys(moves.tolist())) == list(range(40))


@pytest.mark.parametrize("frames", [2, 4])
def test_a_press_lands_on_any_frame_of_a_step_and_the_whole_error_is_the_jitter(frames):
    motor, frame, step = MotorModel(named(reaction_ms=400, jitter_ms=40), "tap", 0, frames), 0, 0.02 * frames
    wishes, pressed_at = iter(([0] * 10 + [1] + [0] * 9) * 1600), []
    while len(pressed_at) < 1500:
        while not motor.move_is_due:
            if motor.glance_is_due:
                motor.glance(step)
            motor.decide(next(wishes), step)
        if motor.move():
            pressed_at.append(frame + motor.frames_late)
        frame += frames
    errors = np.array(pressed_at) - frames * (10 + 20 * np.arange(1500))
    wanted_sooner = np.arange(1500) % frames  # than the step in which the agent could choose it
    assert errors.mean() == pytest.approx(0, abs=0.15)
    assert 20 * (errors + wanted_sooner).std() == pytest.approx(40, rel=0.07)


def test_a_slow_decision_puts_off_a_press_and_not_letting_go():
    moves = received([0, 1, 1, 1, 1, 1, 0, 1, 1, 0], "hold", decision_ms=30)
    assert moves.tolist() == [0, 0, 0, 0, 1, 1, 0, 0, 0, 0]


def test_chances_are_missed_at_their_rate_for_a_second():
    chances = received(([0] * 5 + [1] * 15) * 1000, "hold", step=0.1, miss_rate=0.3).reshape(1000, 20)
    assert set(chances.sum(axis=1)) == {5, 15}
    assert (chances.sum(axis=1) == 5).mean() == pytest.approx(0.3, abs=0.04)


def test_intuition_finds_linear_motion_through_bounces_and_leaves_noise_alone():
    random, runs = np.random.default_rng(0), []
    for _ in range(6):
        seen, pushes = [np.array([random.uniform(0, 90), random.normal(), 0.0])], random.integers(2, size=200)
        for push in pushes:
            x, speed, _ = seen[-1]
            speed = speed + (0.3 if push else -0.3)
            seen.append(np.array([x + speed, speed if 0 < x < 90 else np.sign(45 - x), random.normal()]))
        runs.append((np.array(seen), np.column_stack([np.ones(200), pushes == 0, pushes == 1])))
    motion = dynamics.fit(runs, 3, 3).motion(np.array([1, 0, 1]))
    np.testing.assert_allclose((motion @ [40, 2, 0, 1])[:2], [42.3, 2.3], atol=0.03)
    assert abs((motion @ [40, 2, 1, 1])[2]) <= 1


def test_actions_of_any_kind_arrive_whole():
    spaces = Spaces(
        (Leaf((), "bytes", (8, 8)),), (Leaf(("aim",), "box", (2,)), Leaf(("fire",), "binary", (1,)))
    )
    forecaster, moves = ObservationForecaster(spaces, "steer", 0.01, None, named(reaction_ms=50), 0), []
    wishes = [{"aim": np.array([step // 2, 0.5]), "fire": np.array([step % 3 == 0])} for step in range(600)]
    for wish in wishes:
        forecaster.see(None)
        forecaster.decide(wish)
        moves += [forecaster.move()] if forecaster.move_is_due else []
    np.testing.assert_equal(moves, wishes[:-5])


@pytest.mark.long
def test_in_a_users_game_a_player_anticipates_and_jitter_costs_what_the_normal_curve_says(toy, toys):
    options = {"agents": f"{toys}/bot.py:catch", "episodes": 300, "set": named(reaction_ms=300)}
    result, (warning,) = toy("Catch", {"player.jitter_ms": [0, 50]}, **options)
    steady, shaky = result["score"].mean("episode").values
    assert steady == 1
    assert shaky == pytest.approx(stats.norm.cdf(1) - stats.norm.cdf(-1), abs=0.07)
    assert "uncalibrated" in warning


@pytest.mark.long
def test_a_users_game_trains_under_limits_and_that_agent_serves_only_that_player(cli, toys, monkeypatch):
    shortcuts.skip_checks(monkeypatch)
    shortcuts.skip_sweep_page(monkeypatch)
    game = f"{toys}/toys.py:Catch"
    Path("slow.toml").write_text("reaction_ms = 200\njitter_ms = 10")
    Path("short.toml").write_text(
        "checks = 1\ncheck_episodes = 4\nsteps = 1\nenvs = 1\nsb3 = { n_steps = 256, n_epochs = 1 }"
    )
    (agent,) = balance.train(game, player="slow.toml", settings="short.toml")
    assert folder.read_manifest(agent).limits == named(reaction_ms=200, jitter_ms=10)
    # The game starts ten steps after the player does, so an episode has that many more decisions than steps.
    log = pd.read_csv(agent / "log.csv").iloc[0]
    assert log.steps / log.episodes > log.episode_steps + 9
    words = ("sweep", "--game", game, "--param", "window", 0.1, "--episodes", 2, "--workers", 1)
    assert "under the limits of slow" in cli(*words, "--player", "slow.toml").err
    assert "may lean on them" in cli(*words, "--agent", agent).err
    with child.closing():
        assert lookup.AgentFinder(kinds.load(game))._latest("ppo") is None


@pytest.mark.parametrize("name", ["flappy", "snake"])
def test_training_plays_the_very_episodes_that_a_sweep_does_and_is_paid_for_every_step(name):
    game, cell, seeds = kinds.load(name), player.load("novice").limits, np.arange(4)
    (agent,) = lookup.AgentFinder(game).agents(["ppo"])
    batch = LimitedBatch(game, cell)
    for seed, record in zip(seeds, compiled.play(game, agent, [cell], seeds * 0, seeds, 10**6), strict=True):
        batch.begin(0, seed)
        policy, paid = policy_of(game, agent), 0
        policy.begin(Seat(None, seed))
        while not batch.states["cause"][0]:
            batch.step([policy.act(batch.observations[0])])
            paid += batch.terms[0, game.terms.index({"flappy": "pipe", "snake": "apple"}[name])]
        assert (paid, batch.states["steps"][0]) == (record["score"], record["steps"])


@pytest.mark.long
@pytest.mark.parametrize("name", ["flappy", "pong", "snake"])
def test_expert_beats_casual_beats_novice_and_none_sits_at_an_end(name):
    game = kinds.load(name)
    result = balance.sweep(name, game.presets["normal"], players=player.PRESETS[1:], episodes=48, workers=1)
    expert, casual, novice = result["score"].mean("episode").values.ravel()
    floor, ceiling = (result["score"].attrs[end] for end in ("low", "high"))
    assert ceiling - 1 > expert > casual > novice > floor + 1
    assert result["capped"].mean("episode").max() < 0.2


@pytest.mark.long
def test_the_casual_flappy_profile_rises_smoothly():
    result = balance.sweep("flappy", {"gap": "100:300:25"}, players="casual", episodes=80, workers=1)
    means = result["score"].mean("episode").values.ravel()
    assert (np.diff(means) > -0.05 * means[-1]).all()
    assert np.diff(means).max() < 0.4 * means[-1]
    assert means[0] < 5 < means[2] < means[4] < means[-1]


@pytest.mark.long
def test_snakes_acceleration_matters_to_limited_players_alone():
    result = balance.sweep("snake", {"acceleration": "easy,hard"}, players=["perfect", "expert"], workers=1)
    easy, hard = result["score"].isel(agent=0).transpose("acceleration", ...).values
    assert easy[0].mean() == pytest.approx(hard[0].mean(), rel=0.1)
    assert stats.ttest_rel(easy[1], hard[1], alternative="greater").pvalue < 0.001


@pytest.mark.long
@pytest.mark.parametrize("limit", limits.LIMITS, ids=lambda limit: limit.name)
def test_each_limit_is_swept_like_a_parameter(limit):
    casual = player.load("casual").limits[limit.name]
    worse = casual / 4 if "inputs" in limit.name else casual * (30 if "lapse" in limit.name else 6)
    worse = min(worse, limit.high)
    options = {"players": "casual", "workers": 1, "episodes": 60, "set": {"gap": 170}}
    score = balance.sweep("flappy", {limit.name: [casual, worse]}, **options)["score"].mean("episode")
    assert score.sel({limit.name: worse}) < 0.85 * score.sel({limit.name: casual})


@pytest.mark.long
def test_a_file_of_limits_is_stored_reported_and_replayed(cli):
    Path("my players").mkdir()
    Path("my players/tired.toml").write_text(
        '\ufeffExtends = "Casual"\r\nReaction-MS = 400\r\n', encoding="utf-8"
    )
    Path("my players/sweep.toml").write_text(
        'game = "flappy"\nplayers = ["novice", "tired.toml"]\n[params]\ngap = 150'
    )
    outcome = cli("sweep", "my players/sweep.toml", "--episodes", 6, "--workers", 1, "--out", "r.nc")
    assert "ppo (tired)" in outcome.out
    assert all(
        "novice and tired are uncalibrated" in text
        for text in (outcome.err, Path("r.html").read_text("utf-8"))
    )
    tired = xr.load_dataset("r.nc").sel(player="tired")
    assert json.loads(tired["player_limits"].item()) == player.load("casual").limits | named(reaction_ms=400)
    Path("my players/tired.toml").unlink()
    replay = cli(
        "watch", "r.nc", "--player", "tired", "--seed", 3, "--seconds", 0.2, "--out", "a.gif", "--json"
    )
    assert json.loads(replay.out)["steps"] == tired["steps"].values.ravel()[3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("reaction = 250", "Did you mean 'reaction_ms'"),
        ("reaction_ms = 0.25", "write 250"),
        ("jitter_ms = -1", "out of bounds"),
        ('jitter_ms = "30 ms"', "jitter_ms"),
        ('extends = "pro"', "Choose from: perfect, expert"),
        ("", "sets no limit"),
        ("format_version = 3", "Upgrade"),
    ],
)
def test_a_bad_player_is_refused(refused, content, message):
    Path("p.toml").write_text(content)
    assert message in refused(*FLAPPY, "--player", "p.toml")


@pytest.mark.long
def test_limits_need_a_game_that_knows_its_time(refused, toys):
    words = ("--game", f"{toys}/toys.py:Guess", "--player", "casual")
    assert "how long a step lasts" in refused("sweep", *words, "--param", "noise", 1)
    assert "Did you mean 'player.reaction_ms'" in refused(*FLAPPY, "--set", "reaction_ms", 1)


def test_a_fixed_pace_is_foreseen_exactly_though_a_conveyor_sometimes_takes_over():
    random, runs = np.random.default_rng(0), []
    for _ in range(20):
        actions = random.integers(3, size=60)
        across = np.where(np.arange(60) > 38, 1, actions - 1)
        seen = np.column_stack([np.cumsum([20, *across]), np.arange(61)]).astype(float)
        runs.append((seen, np.column_stack([np.ones(60), np.eye(3)[actions]])))
    motion = dynamics.fit(runs, 2, 4).motion(np.array([1, 0, 1, 0]))
    assert motion @ [20, 250, 1] == pytest.approx([20, 251, 1])


@pytest.mark.long
def test_an_exact_law_holds_far_outside_what_practice_saw(root):
    """Random play hardly ever sees the apples fall faster, and that has no part in how they drift."""

    def drifts(simulator):
        for speed in (1.0, 1.4):
            model = practice.fit(game := simulator.setup.game, practice.play(game, {"speed": speed}))
            for action, way in enumerate((0, -1, 1)):
                later = model.motion(np.append(1, np.eye(3)[action])) @ [0.5, 0, 0.3, 0.12, speed, 1]
                yield later[1] + 0.04 * way

    with child.closing():
        game = kinds.load(f"{root}/tests/games/orchard.py:Orchard")
        assert list(general.stream(Setup(game, baseline("random"), 1), drifts)) == pytest.approx(
            [0.004] * 6, abs=5e-4
        )
