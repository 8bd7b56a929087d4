"""What every built-in game must do. A new game's folder is picked up with no change here."""

import os
import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from hypothesis import assume, given
from hypothesis import strategies as st

import balance.envs  # noqa: F401
from balance import builtin, schema
from balance.agents.agent import ALGORITHMS, baseline
from balance.builtin import canvas
from balance.builtin.batch import Batch
from balance.envs import recipes
from balance.evaluation import compiled, general
from balance.players import player
from balance.players.mind import Mind
from balance.training import job, roster


@pytest.fixture(params=builtin.names())
def game(request):
    return builtin.load(request.param)


def make(game, **options):
    return gymnasium.make(f"balance/{game.name.capitalize()}-v0", **options)


def play(game, agent, changes, episodes=8, max_steps=3000):
    seeds = np.arange(episodes)
    return compiled.play(game, agent, [changes], seeds * 0, seeds, max_steps)


def test_parameters_are_typed_bounded_and_explained(game):
    reserved = {*schema.RESERVED, *game.metrics}
    assert not reserved & set(game.normal)
    for param in game.params:
        assert np.isfinite([param.low, param.high]).all()
        assert param.check(param.default) == param.default
        assert param.unit
        assert param.help


def test_presets_are_easy_normal_and_hard(game):
    assert list(game.presets) == ["easy", "normal", "hard"]
    assert game.complete(game.presets["normal"]) == game.normal
    assert all(game.checked(values) == values for values in game.presets.values())


def test_passes_gymnasiums_checker(game):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        gymnasium_check(make(game, render_mode="rgb_array").unwrapped)


def test_passes_sb3s_checker(game):
    from stable_baselines3.common.env_checker import check_env

    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_env(make(game).unwrapped)


def test_refuses_what_the_compiled_rules_could_not_survive(game):
    env = make(game, max_steps=1).unwrapped
    env.reset(seed=0)
    with pytest.raises(ValueError, match="has actions"):
        env.step(len(game.actions))
    env.step(0)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_compiled_records_are_those_of_a_plain_gymnasium_loop(game):
    records = play(game, baseline("scripted"), game.presets["hard"], episodes=3, max_steps=1200)
    env = make(game, max_steps=1200, **game.presets["hard"])
    for seed, record in enumerate(records):
        env.reset(seed=seed)
        steps, done = 0, False
        while not done:
            _, _, terminated, truncated, info = env.step(env.unwrapped.scripted_action())
            steps, done = steps + 1, terminated or truncated
        assert (info["score"], steps, info["seconds"]) == (
            record["score"],
            record["steps"],
            record["seconds"],
        )
        assert info["cause"] == game.cause_names[record["cause"]]


@pytest.mark.parametrize("name", ["random", "scripted", "ppo", "rppo"])
@pytest.mark.parametrize("sampled", [False, True])
def test_both_paths_agree(game, name, sampled):
    (agent,) = roster.resolve(game, [name], sampled)
    for cells, seeds in ((list(game.presets.values()), np.arange(12)), (limited_cells(game), np.arange(9))):
        on_general = general.play(general.Setup(game, agent, 300), cells, seeds % 3, seeds)
        np.testing.assert_array_equal(
            compiled.play(game, agent, cells, seeds % 3, seeds, 300), on_general.records
        )


def limited_cells(game):
    """A perfect player among limited ones goes through their loop, and must not notice."""
    shaky = player.load("novice").limits | {"player.lapses_per_minute": 30}
    return [game.presets["easy"] | shaky, {}, game.presets["hard"] | player.load("expert").limits]


def test_a_forecast_knows_nothing_that_is_not_on_screen(game):
    """Two games that look alike, but whose futures differ, must be foreseen alike."""
    cell, compared = {"player.reaction_ms": 2000}, 0
    for steps in (*range(12), *range(12, 400, 13)):
        seen = []
        for future in (1, 2):
            batch = Batch(game, {})
            batch.begin(0, 0)
            while batch.states["steps"][0] < steps and not batch.states["cause"][0]:
                batch.step([batch.scripted_action(0)])
            batch.states["seed"] = future
            picture = canvas.to_array(game.drawing.draw(*batch.records(0)[:2]))
            mind, forecasts = Mind(batch, cell, 0), []
            while not mind.move_is_due:
                forecasts.append(mind.see(None))
                mind.decide(mind.scripted_action())
            seen.append((picture, forecasts))
        if np.array_equal(seen[0][0], seen[1][0]):
            compared += 1
            np.testing.assert_array_equal(seen[0][1], seen[1][1])
    assert compared > 5


@pytest.mark.parametrize("name", ["ppo", "rppo"])
@pytest.mark.parametrize("limited", [False, True])
def test_an_episode_does_not_depend_on_its_company(game, name, limited):
    (agent,) = roster.resolve(game, [name])
    cells, seeds = limited_cells(game) if limited else list(game.presets.values()), np.arange(70)
    together = compiled.play(game, agent, cells, seeds % 3, seeds, 2500)
    order = np.random.default_rng(0).permutation(70)[:31]
    np.testing.assert_array_equal(compiled.play(game, agent, cells, order % 3, order, 2500), together[order])
    np.testing.assert_array_equal(
        compiled.play(game, agent, cells, seeds[5:6] % 3, seeds[5:6], 2500), together[5:6]
    )


def test_seeds_give_different_episodes(game):
    assert len(set(play(game, baseline("scripted"), {}).tolist())) > 4


def test_every_parameter_changes_the_game(game):
    def records(changes):
        return [play(game, baseline(name), changes, 30, 6000).tolist() for name in ("scripted", "random")]

    def trials(param):
        values = [param.low, param.high, type(param.default)(param.default * 0.7), param.default * 2]
        return [
            {param.name: v}
            for v in values
            if param.low <= v <= param.high and not game.conflict(game.normal | {param.name: v})
        ]

    normal = records({})
    assert [p.name for p in game.params if all(records(changes) == normal for changes in trials(p))] == []


def test_the_scripted_player_beats_random_every_time(game):
    scripted, random = (play(game, baseline(name), {}, 20)["score"] for name in ("scripted", "random"))
    assert scripted.min() > random.max()


@given(data=st.data())
def test_any_values_within_bounds_give_a_sound_game(game, data):
    changes = {}
    for param in data.draw(st.lists(st.sampled_from(game.params), max_size=4, unique=True)):
        numbers = st.floats if isinstance(param.default, float) else st.integers
        changes[param.name] = data.draw(numbers(param.low, param.high))
    assume(not game.conflict(game.normal | changes))
    env = make(game, max_steps=150, render_mode="rgb_array", **changes).unwrapped
    env.reset(seed=data.draw(st.integers(0, 2**32 - 1)))
    last = {"score": 0.0, "seconds": 0.0}
    while env.is_running:
        observation, reward, _, _, info = env.step(env.scripted_action())
        assert observation in env.observation_space
        assert np.isfinite(reward)
        assert info["seconds"] > last["seconds"]
        assert game.score.low <= info["score"] <= game.score.high
        assert info["score"] >= last["score"] or not game.score.only_rises
        last = info
    assert env.render().std() > 0


def test_rules_stay_within_their_arrays(game, root):
    """Compiled code reads out of bounds in silence, so this plays the rules as Python, which does not."""
    script = root / "tests" / "play_uncompiled.py"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, script, game.name], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    expected = play(game, baseline("scripted"), game.presets["hard"], 1, 400)
    assert float(done.stdout) == expected["score"][0]


def test_drawing_follows_the_game_and_leaves_it_alone(game):
    env = make(game, render_mode="rgb_array").unwrapped
    env.reset(seed=1)
    first = env.render()
    for _ in range(10):
        env.step(env.scripted_action())
    assert first.shape[2] == 3
    assert not np.array_equal(first, env.render())
    np.testing.assert_array_equal(env.render(), env.render())
    assert set(game.drawing.CONTROLS.keys.values()) | {0} == set(range(len(game.actions)))


def test_has_the_common_recipes_and_a_value_for_every_term(game):
    assert {"thesis", "sparse"} <= set(recipes.names(game))
    assert all(recipes.load(game, name).weights for name in recipes.names(game))
    batch = Batch(game, {})
    batch.begin(0, 0)
    batch.terms[:] = np.nan
    batch.step(np.array([0]))
    assert np.isfinite(batch.terms).all()


@pytest.mark.parametrize("algorithm", ALGORITHMS[:4])
def test_ships_an_agent_made_by_todays_command_on_todays_rules(game, algorithm):
    from balance.agents import folder

    (agent,) = roster.resolve(game, [algorithm])
    manifest = folder.read_manifest(roster.shipped_folder(game, algorithm))
    today = job.plan(game, algorithm, manifest.seed)
    assert agent.origin.startswith("shipped")
    assert agent.warnings == ()
    assert manifest.command == today.command
    assert manifest.recipe["terms"] == today.recipe.weights
    assert manifest.settings.items() <= today.settings.model_dump().items()
    assert manifest.steps <= 10_000_000
