import json
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import balance
from balance import builtin, kinds
from balance.agents import folder
from balance.envs import recipes
from balance.envs.builtin_env import BuiltinEnv
from balance.training import job, log, lookup

FLAPPY = kinds.load("flappy")


@pytest.fixture
def quick():
    """Settings that train in a moment."""
    Path("quick.toml").write_text(
        "steps = 2048\nenvs = 16\nchecks = 2\ncheck_episodes = 2\n[sb3]\nn_steps = 16\n"
    )
    return "quick.toml"


@pytest.fixture
def own_agent():
    return Path(shutil.copytree(lookup.shipped_folder(FLAPPY, "ppo"), "mine"))


def edit_manifest(agent, **changes):
    path = agent / "agent.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.long
@pytest.mark.parametrize("name", builtin.names())
def test_the_vec_env_steps_as_separate_gymnasium_envs_do(name):
    from balance.training.vec_env import BatchVecEnv

    game = kinds.load(name)
    recipe = recipes.load(game, game.usual_recipe)
    vec = BatchVecEnv(game.batch({}, 3), recipe, 70, log.Tally(recipe.weights))
    vec.seed(0)
    observations, envs = vec.reset(), [BuiltinEnv(name, max_steps=70) for _ in range(3)]
    random, endings = np.random.default_rng(0), 0
    for _ in range(300):
        for lane, env in enumerate(envs):
            if not env.is_running:
                first, _ = env.reset(seed=int(vec.batch.states["seed"][lane]))
                np.testing.assert_array_equal(first, observations[lane])
        actions = random.integers(len(game.actions.names), size=3)
        observations, rewards, dones, infos = vec.step(actions)
        for lane, env in enumerate(envs):
            seen, reward, terminated, truncated, _ = env.step(actions[lane])
            np.testing.assert_array_equal(seen, infos[lane].get("terminal_observation", observations[lane]))
            assert (rewards[lane], dones[lane]) == (pytest.approx(reward, abs=1e-5), terminated or truncated)
            assert infos[lane].get("TimeLimit.truncated", False) == truncated
        endings += dones.sum()
    assert endings >= 12


@pytest.mark.long
def test_train_learns_flappy_and_its_agent_becomes_the_default(cli):
    trained = cli("train", "--game", "flappy", "--steps", 400_000, "--json")
    (agent,) = json.loads(trained.out)
    assert agent["steps"] <= 400_000
    logged = pd.read_csv(Path(agent["folder"]) / "log.csv")
    assert agent["validation_score"] == pytest.approx(logged.validation_score.max(), rel=1e-5)
    np.testing.assert_allclose(logged.filter(like="term_").sum(axis=1), logged.reward, atol=1e-4)

    swept = cli(
        "sweep", "--game", "flappy", "--param", "gap", "150", "--max-steps", 6500, "--episodes", 10, "--json"
    )
    assert "your latest" in swept.err
    assert json.loads(swept.out)["cells"][0]["mean"] > 90


@pytest.mark.long
@pytest.mark.parametrize("algorithm", ["ppo", "a2c", "trpo", "rppo"])
def test_a_seed_decides_the_agent(algorithm, quick):
    def digest(seed, out):
        (path,) = balance.train("flappy", algo=algorithm, seed=seed, settings=quick, out=out)
        return folder.read_manifest(path).weights_digest

    assert digest(1, "a") == digest(1, "b") != digest(2, "c")


@pytest.mark.long
def test_agents_trained_side_by_side_on_ray_are_those_trained_alone(quick):
    options = {"algo": ["ppo", "a2c"], "seed": [0, 1], "settings": quick}
    on_ray, alone = (balance.train("flappy", workers=n, out=f"by{n}", **options) for n in (2, 1))
    digests = [[folder.read_manifest(path).weights_digest for path in paths] for paths in (on_ray, alone)]
    assert digests[0] == digests[1]
    assert len(set(digests[0])) == 4


def test_training_resumes_after_a_kill(spawn, cli):
    Path("s.toml").write_text("steps = 81_920\nchecks = 10\ncheck_episodes = 1\nsb3.n_steps = 32\n")
    command = ("train", "--game", "flappy", "--settings", "s.toml", "--out", "agent")
    process = spawn(*command)
    while not Path("agent/log.csv").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    process.kill()
    process.wait()
    before = pd.read_csv("agent/log.csv")
    assert "did not finish" in cli("watch", "--game", "flappy", "--agent", "agent").err
    assert "other settings" in cli(*command, "--seed", 5).err

    resumed = cli(*command)
    after = pd.read_csv("agent/log.csv")
    assert (resumed.code, "Resuming" in resumed.err) == (0, True)
    pd.testing.assert_frame_equal(after[: len(before)], before, check_dtype=False)
    assert after.steps.tolist() == list(range(8192, 81_921, 8192))
    assert after.seconds.is_monotonic_increasing
    assert sorted(path.name for path in Path("agent").iterdir()) == sorted(
        [folder.MANIFEST, folder.WEIGHTS, folder.TRACE, folder.LOG]
    )


@pytest.mark.long
def test_a_checkpoint_restores_weights_optimiser_and_reward_scale(quick):
    import torch

    from balance.training import checkpoint, models
    from balance.training.vec_env import BatchVecEnv

    planned = job.plan(FLAPPY, job.JobOptions(settings=quick))

    def fresh(seed):
        env = BatchVecEnv(FLAPPY.batch({}, 16), planned.recipe, 100, log.Tally(planned.recipe.weights))
        return models.build("ppo", planned.settings, env, seed)

    trained, restored = fresh(0).learn(512), fresh(1)
    checkpoint.save(planned, trained, checkpoint.History(steps=512))
    checkpoint.restore(planned, restored)
    torch.testing.assert_close(restored.policy.state_dict(), trained.policy.state_dict())
    torch.testing.assert_close(
        *(model.policy.optimizer.state_dict()["state"] for model in (restored, trained))
    )
    assert restored.env.ret_rms.var == trained.env.ret_rms.var != 1
    assert restored.num_timesteps == 512


@pytest.mark.long
def test_a_finished_agent_is_never_replaced(cli, refused, quick):
    command = ("train", "--game", "flappy", "--settings", quick, "--out", "agent")
    cli(*command)
    before = Path("agent/agent.json").read_bytes()
    assert "already trained" in cli(*command).err
    assert "already holds another agent" in refused(*command, "--seed", 1)
    assert Path("agent/agent.json").read_bytes() == before


def test_the_thesis_settings_are_sb3s_defaults():
    settings = job.plan(FLAPPY, job.JobOptions("trpo", settings="thesis")).settings
    assert (settings.steps, settings.envs, settings.recipe, settings.sb3) == (10**7, 10, "thesis", {})
    assert (settings.normalise_reward, settings.anneal) == (False, False)


@pytest.mark.long
def test_a_users_term_is_weighted_and_logged(quick):
    Path("terms.py").write_text(
        "def wide(state, params, events):\n    return params.gap if state.y < 1e9 else 0\n"
    )
    Path("mine.toml").write_text('extends = "sparse"\n[terms]\nwide = 0.01\nDeath = 0\n')
    (path,) = balance.train("flappy", settings=quick, recipe="mine.toml", terms="terms.py")
    logged = pd.read_csv(path / "log.csv")
    assert list(logged.filter(like="term_")) == ["term_pipe", "term_wide"]
    np.testing.assert_allclose(logged.term_wide, 1.5)


@pytest.mark.long
def test_a_failing_term_is_named(cli, quick):
    Path("terms.py").write_text("def broken(state, params, events):\n    return state.nothing\n")
    Path("mine.toml").write_text("[terms]\nbroken = 1\n")
    outcome = cli(
        "train", "--game", "flappy", "--settings", quick, "--recipe", "mine.toml", "--terms", "terms.py"
    )
    assert outcome.code == 3
    assert "'broken' failed" in outcome.err


def test_a_recipe_clips_its_total():
    Path("r.toml").write_text("clip = [-1, 0.25]\n[terms]\nalive = 3\n")
    env = BuiltinEnv("flappy", recipe="r.toml")
    env.reset(seed=0)
    assert env.step(0)[1] == 0.25


@pytest.mark.long
@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("--recipe", "[terms]\npipes = 1", "Did you mean 'pipe'?"),
        ("--recipe", "[terms]\npipe = nan", "finite"),
        ("--recipe", "[terms]\npipe = 0", "no term a weight"),
        ("--recipe", "format_version = 2\nnew = 1", "Upgrade balance"),
        ("--settings", "env = 3", "Did you mean 'envs'?"),
        ("--settings", "[sb3]\nlearning_rat = 1", "Did you mean 'learning_rate'?"),
        ("--settings", "[sb3]\nbatch_size = 1", "refuses these settings"),
        ("--settings", "[sb3]\ngamma = 'high'", "gamma"),
        ("--settings", "[sb3]\nn_steps = 0", "n_steps"),
        ("--settings", "[sb3.policy_kwargs]\nactivation_fn = 'os.system'", "Unknown activation"),
    ],
)
def test_bad_training_files_are_refused(refused, flag, text, message):
    Path("bad.toml").write_text(text)
    assert message in refused("train", "--game", "flappy", flag, "bad.toml")


def sweep_warnings(agent):
    with pytest.warns(balance.BalanceWarning):
        result = balance.sweep("flappy", {"gap": 150}, agents=agent, episodes=2, max_steps=100)
    assert "Warning." in Path(result.encoding["source"]).with_suffix(".html").read_text(encoding="utf-8")
    return " ".join(json.loads(result.attrs["warnings"]))


def test_another_version_of_the_rules_is_noticed(own_agent):
    edit_manifest(own_agent, rules_version=0)
    assert "trained on other rules (version 0" in sweep_warnings(own_agent)


def test_another_normal_is_noticed(own_agent):
    edit_manifest(own_agent, parameters=FLAPPY.normal | {"gravity": 0.5})
    assert "gravity was 0.5, Normal is 0.45" in sweep_warnings(own_agent)


@pytest.mark.long
def test_an_unannounced_change_of_behaviour_is_noticed(own_agent):
    from balance.evaluation import trace

    (agent,) = lookup.AgentFinder(FLAPPY).agents([own_agent])
    manifest = folder.read_manifest(own_agent)
    folder.save(own_agent, manifest, agent.network, trace.record(FLAPPY, agent, {"pipe_width": 64.0}))
    assert "now play out differently" in sweep_warnings(own_agent)


@pytest.mark.long
def test_an_agent_no_better_than_random_is_said_first(quick):
    (path,) = balance.train("flappy", settings=quick, steps=256, set={"gravity": 0.5})
    assert sweep_warnings(path).startswith(f"The profile of {path.name} means little")


@pytest.mark.parametrize("name", [folder.MANIFEST, folder.WEIGHTS, folder.TRACE])
@pytest.mark.parametrize("damage", ["empty", "halved", "missing", "other"])
def test_a_damaged_agent_is_refused(refused, own_agent, name, damage):
    path = own_agent / name
    content = path.read_bytes()
    path.unlink()
    if damage != "missing":
        path.write_bytes({"empty": b"", "halved": content[: len(content) // 2], "other": b"[1, 2]"}[damage])
    assert "mine" in refused("sweep", "--game", "flappy", "--param", "gap", "150", "--agent", own_agent)


def test_one_changed_weight_is_noticed(refused, own_agent):
    content = bytearray((own_agent / folder.WEIGHTS).read_bytes())
    content[-8] ^= 1
    (own_agent / folder.WEIGHTS).write_bytes(content)
    assert "is damaged" in refused("sweep", "--game", "flappy", "--param", "gap", "150", "--agent", own_agent)


def test_an_agent_of_another_game_or_a_newer_format_is_refused(refused, own_agent):
    assert "plays flappy, not pong" in refused(
        "sweep", "--game", "pong", "--param", "paddle", "90", "--agent", own_agent
    )
    edit_manifest(own_agent, format_version=3)
    assert "Upgrade" in refused("sweep", "--game", "flappy", "--param", "gap", "150", "--agent", own_agent)


def test_the_shipped_agents_are_small(root):
    shipped = list((root / "balance" / "builtin").glob("*/agents/*/*"))
    assert len(shipped) >= 12 * 4
    assert sum(path.stat().st_size for path in shipped) < 5_000_000
