"""What every built-in game must do. A new game's folder is picked up with no change here."""

import functools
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
from balance import builtin, kinds, schema
from balance.agents.agent import Agent, baseline
from balance.agents.network import Layer, Network
from balance.builtin import canvas
from balance.builtin.batch import Batch
from balance.envs import recipes
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.kinds.builtin import compiled
from balance.kinds.hosted.pixels import PixelEnv
from balance.players import player
from balance.players.forecast import StateForecaster
from balance.training import job, lookup


@pytest.fixture(params=builtin.names())
def game(request):
    return kinds.load(request.param)


def make(game, **options):
    return gymnasium.make(f"balance/{game.name.capitalize()}-v0", **options)


def play(game, agent, changes, episodes=8, max_steps=3000, opponent=None):
    seeds = np.arange(episodes)
    return compiled.play(game, agent, [changes], seeds * 0, seeds, max_steps, opponent)


def agent_of(game, name, sampled=False):
    """A game that ships no recurrent agent gets one of random weights."""
    if name != "rppo" or lookup.shipped_folder(game, name).is_dir():
        return lookup.AgentFinder(game, sampled).agents([name])[0]
    random, shapes = (
        np.random.default_rng(0),
        ((64, game.observation_size + 16), (len(game.actions.names), 16)),
    )
    weights = [random.normal(size=shape).astype(np.float32) for shape in shapes]
    layers = [Layer(kind, one, one[:, 0]) for kind, one in zip(("lstm", "dense"), weights, strict=True)]
    return Agent(name, "network", Network(tuple(layers)), sampled=sampled)


def other_values(param):
    if not param.is_numeric:
        return param.choices or param.split("all")[:3]
    values = [param.low, param.high, type(param.default)(param.default * 0.7), param.default * 2]
    return [value for value in values if param.low <= value <= param.high]


def test_parameters_are_typed_bounded_and_explained(game):
    reserved = {*schema.RESERVED, *game.metrics}
    assert not reserved & set(game.normal)
    for param in game.params:
        if param.is_numeric:
            assert np.isfinite([param.low, param.high]).all()
            assert param.unit or param.help.startswith(("multiplies", "divides"))
        assert param.check(param.default) == param.default
        assert param.help


def test_presets_are_easy_normal_and_hard(game):
    assert list(game.presets) == ["easy", "normal", "hard"]
    assert game.complete(game.presets["normal"]) == game.normal
    assert all(game.checked(values) == values for values in game.presets.values())


def test_passes_gymnasiums_checker(game):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        gymnasium_check(make(game, render_mode="rgb_array").unwrapped)


@pytest.mark.long
def test_passes_sb3s_checker(game):
    from stable_baselines3.common.env_checker import check_env

    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_env(make(game).unwrapped)


def test_refuses_what_the_compiled_rules_could_not_survive(game):
    env = make(game, max_steps=1).unwrapped
    env.reset(seed=0)
    for action in ("left", None, float("nan")):
        with pytest.raises(ValueError, match="has actions"):
            env.step(action)
    with pytest.raises(ValueError, match="has actions"):
        env.step(len(game.actions.names))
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
        assert info["cause"] == game.endings.names[record["cause"]]


@pytest.mark.long
@pytest.mark.parametrize("name", ["random", "scripted", "ppo", "rppo"])
@pytest.mark.parametrize("sampled", [False, True])
def test_both_paths_agree(game, name, sampled):
    agent = agent_of(game, name, sampled)
    opponent = agent if game.players == 2 else None
    for cells, seeds in ((list(game.presets.values()), np.arange(12)), (limited_cells(game), np.arange(9))):
        on_general = general.play(Setup(game, agent, 300, opponent=opponent), cells, seeds % 3, seeds)
        np.testing.assert_array_equal(
            compiled.play(game, agent, cells, seeds % 3, seeds, 300, opponent), on_general.records
        )


def limited_cells(game):
    """A perfect player among limited ones goes through their loop, and must not notice."""
    shaky = player.load("novice").limits | {"player.lapses_per_minute": 30}
    return [game.presets["easy"] | shaky, {}, game.presets["hard"] | player.load("expert").limits]


@pytest.mark.long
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
            picture = canvas.to_array(game.drawing.draw(*batch.records(0)[:2], game.drawing.PALETTE))
            forecast, forecasts = StateForecaster(batch, cell, 0), []
            while not forecast.move_is_due:
                forecasts.append(forecast.see(None))
                forecast.decide(forecast.scripted_action())
            seen.append((picture, forecasts))
        if np.array_equal(seen[0][0], seen[1][0]):
            compared += 1
            np.testing.assert_array_equal(seen[0][1], seen[1][1])
    assert compared > 5


@pytest.mark.long
@pytest.mark.parametrize("name", ["ppo", "rppo"])
@pytest.mark.parametrize("limited", [False, True])
def test_an_episode_does_not_depend_on_its_company(game, name, limited):
    agent = agent_of(game, name)
    cells, seeds = limited_cells(game) if limited else list(game.presets.values()), np.arange(70)

    def records(chosen):
        return compiled.play(game, agent, cells, chosen % 3, chosen, 2500, agent)

    together, order = records(seeds), np.random.default_rng(0).permutation(70)[:31]
    np.testing.assert_array_equal(records(order), together[order])
    np.testing.assert_array_equal(records(seeds[5:6]), together[5:6])


def test_seeds_give_different_episodes(game):
    assert len(set(play(game, baseline("scripted"), {}).tolist())) > 4


@pytest.mark.long
def test_every_parameter_changes_the_game(game):
    @functools.cache
    def records(name, episodes, steps, **changes):
        return play(game, agent_of(game, name), changes, episodes, steps).tolist()

    def is_felt(level, changes):
        """The cheapest play comes first."""
        plays = [("ppo", 2, 100), ("random", 30, 6000), ("scripted", 30, 6000)]
        return any(records(*each, **level | changes) != records(*each, **level) for each in plays)

    def trials(param):
        changes = [{param.name: value} for value in other_values(param)]
        return [one for one in changes if not game.conflict(game.normal | one)]

    # Some parameters are for the tiles of one level.
    needs = {"barrel": "scaffold", "rock": "scaffold", "flame": "scaffold", "climb": "scaffold"}
    needs |= (
        {"gap": "gap", "platform": "ferry", "coyote": "training", "enemy": "training"}
        if game.name == "barrels"
        else {}
    )
    for param in game.params:
        level = needs.get(param.name.partition("_")[0])
        assert any(is_felt({"level": level} if level else {}, one) for one in trials(param)), param.name


def test_the_scripted_player_beats_random_every_time(game):
    agents = [baseline("scripted"), baseline("random")]
    scripted, random = (
        play(game, one, {}, 20, opponent=other)["score"] for one, other in (agents, agents[::-1])
    )
    assert scripted.min() > random.max()


@pytest.mark.long
@given(data=st.data())
def test_any_values_within_bounds_give_a_sound_game(game, data):
    changes = {}
    for param in data.draw(st.lists(st.sampled_from(game.params), max_size=4, unique=True)):
        numbers = st.floats if isinstance(param.default, float) else st.integers
        values = numbers(param.low, param.high) if param.is_numeric else st.sampled_from(other_values(param))
        changes[param.name] = data.draw(values)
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


@pytest.mark.long
def test_rules_stay_within_their_arrays(game, root):
    """Compiled code reads out of bounds in silence, so this plays the rules as Python, which does not."""
    script = root / "tests" / "builtin" / "play_uncompiled.py"
    steps = 24 if game.name == "barrels" else 400  # whose bot plays dozens of frames ahead at each
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, script, game.name, str(steps)], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    expected = play(game, baseline("scripted"), game.presets["hard"], 1, steps)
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
    keys, also = ({0, *group.values()} for group in (game.drawing.CONTROLS.keys, game.drawing.CONTROLS.also))
    assert {one + other for one in keys for other in also} == set(range(len(game.actions.names)))


def test_no_field_is_hidden_by_an_attribute_of_numpys_records(game):
    """Compiled rules would read the field `size`, and drawings the record's own."""
    names = [name for dtype in (game.state, game.events, game.params_dtype) for name in dtype.names]
    assert [name for name in names if hasattr(np.record, name)] == []


def test_every_level_is_drawn(game):
    for level in game.levels_in({"level": "all"}):
        env = make(game, render_mode="rgb_array", level=level.name).unwrapped
        env.reset(seed=0)
        assert env.render().std() > 0


@pytest.mark.long
def test_each_colour_changes_the_picture_and_nothing_else(game):
    def watched(**colours):
        env, steps = PixelEnv(game.name, **colours), []
        for seed in (2, 11):
            env.reset(seed=seed)
            steps += [env.step(len(game.actions.names) // 2 * (step % 12 == 0))[:3] for step in range(20)]
        return np.array([step[0] for step in steps]), [step[1:] for step in steps]

    stock = watched()
    for part in game.drawing.PALETTE:
        pictures, outcomes = watched(**{f"{part}_colour": "magenta"})
        assert outcomes == stock[1]
        assert (pictures != stock[0]).any(), part
    np.testing.assert_array_equal(
        watched(**{f"{part}_colour": "magenta", f"{part}_colour_blend": 0})[0], stock[0]
    )


def test_has_the_common_recipes_and_a_value_for_every_term(game):
    assert {game.usual_recipe, "sparse"} <= set(recipes.names(game))
    assert all(recipes.load(game, name).weights for name in recipes.names(game))
    batch = Batch(game, {})
    batch.begin(0, 0)
    batch.terms[:] = np.nan
    batch.step(np.array([0]))
    assert np.isfinite(batch.terms).all()


@pytest.mark.long
def test_ships_agents_made_by_todays_command_on_todays_rules(game):
    from balance.agents import folder

    shipped = [path.name for path in (game.folder / "agents").iterdir()]
    assert "ppo" in shipped
    for algorithm in shipped:
        (agent,) = lookup.AgentFinder(game).agents([algorithm])
        manifest = folder.read_manifest(lookup.shipped_folder(game, algorithm))
        today = job.plan(game, job.JobOptions(algorithm, manifest.seed))
        assert agent.origin.startswith("shipped")
        assert agent.caveats == ()
        assert manifest.command == today.command
        assert manifest.recipe["terms"] == today.recipe.weights
        assert manifest.settings.items() <= today.settings.model_dump(mode="json").items()
        assert manifest.steps <= 10_000_000
