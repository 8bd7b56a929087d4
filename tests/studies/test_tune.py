"""`tune`: the study's bookkeeping, who wins, and what is saved."""

import json
import time
import tomllib
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import optuna
import pytest
import shortcuts

import balance
from balance import kinds
from balance.agents import folder
from balance.agents.agent import ALGORITHMS
from balance.studies.tune import finals, space, training, trials
from balance.studies.tune.request import build_request
from balance.training import job

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
# Flappy is learnt a little within these steps at the middle rate, and not at all at the lowest.
SMALL = """
game = "flappy"
steps = 16_384
trials = 7
episodes = 8
finalists = 1
repeats = 2
settings = "base.toml"
[set]
gap = 260
[space]
envs = 64
n_steps = 32
batch_size = 1024
n_epochs = 4
width = 16
gamma = 0.9
learning_rate = "1e-5:3e-2:log"
"""


@pytest.fixture
def small():
    Path("base.toml").write_text("envs = 64\ncheck_episodes = 4\nchecks = 1\n[sb3]\nlearning_rate = 1e-9")
    Path("s.toml").write_text(SMALL)
    return Path("runs/s")


def trials_in(home):
    return optuna.load_study(study_name=None, storage=f"sqlite:///{home}/study.db").trials


def test_a_killed_study_resumes_with_no_trial_lost_or_repeated(
    small, spawn, cli, refused, open_page, monkeypatch
):
    process = spawn("tune", "s.toml", "--workers", 2)
    while not (small / "trials/002/checkpoint.safetensors").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    process.kill()
    process.wait()
    before = trials_in(small)
    assert {"COMPLETE", "RUNNING"} <= {one.state.name for one in before}

    monkeypatch.setattr(optuna.pruners, "MedianPruner", lambda *_: optuna.pruners.ThresholdPruner(lower=1e9))
    found = json.loads(cli("tune", "s.toml", "--workers", 1, "--json").out)
    after = trials_in(small)
    assert [one.number for one in after] == list(range(7))
    assert {one.state.name for one in after} == {"COMPLETE", "PRUNED"}
    assert all(old.params.items() <= new.params.items() for old, new in zip(before, after, strict=False))
    assert all(old == new for old, new in zip(before, after, strict=False) if old.state.is_finished())
    assert len({one.params["learning_rate"] for one in after}) == 7
    pruned = [one.user_attrs["steps"] for one in after if one.state.name == "PRUNED"]
    assert found["steps_saved"] == pytest.approx(sum(16_384 - steps for steps in pruned) / (7 * 16_384))
    assert found["steps_saved"] > 0

    best = max((one for one in after if one.state.name == "COMPLETE"), key=lambda one: one.value)
    assert [row["name"] for row in found["finals"]] == ["default", f"trial {best.number}"]
    seeds = [folder.read_manifest(path).seed for path in (small / "finals").iterdir()]
    assert (len(set(seeds)), min(seeds) > 7) == (2, True)
    titles = open_page(found["report"]).locator("figcaption b").all_inner_texts()
    assert {"History", "Difficulty profiles, before and after"} <= set(titles)
    assert any(title.startswith("Along") for title in titles)

    assert "another objective" in refused("tune", "s.toml", "--objective", "cost")
    Path("s.toml").write_text(SMALL.replace("3e-2", "1e-2"))
    assert "another range of learning_rate" in refused("tune", "s.toml")


@pytest.mark.long
def test_a_diverging_trial_fails_alone_and_the_winner_is_what_train_and_sweep_take(small, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    shortcuts.skip_checks(monkeypatch)
    Path("s.toml").write_text(
        SMALL.replace('"1e-5:3e-2:log"', "[1e30, 1e-2]").replace("trials = 7", "trials = 4")
    )
    monkeypatch.setattr(finals, "choose_winner", lambda default, others, _: (others[0], "better"))
    found = balance.tune(
        spec="s.toml",
        objective="robustness",
        params={"gravity": [0.4, 0.5]},
        set={"gap": 260},
        workers=1,
        prune=False,
    )
    by_rate = {one.params["learning_rate"]: one for one in trials_in(small)}
    assert (by_rate[1e30].state.name, by_rate[1e-2].state.name) == ("FAIL", "COMPLETE")
    assert "diverged" in by_rate[1e30].user_attrs["error"]

    saved = folder.read_manifest(found["agent"])
    (again,) = balance.train("flappy", settings=found["settings"], set={"gap": 260}, seed=saved.seed)
    assert folder.read_manifest(again).weights_digest == saved.weights_digest
    trial = small / "trials" / f"{by_rate[1e-2].number:03}"
    swept = balance.sweep(
        "flappy", {"gravity": [0.4, 0.5]}, set={"gap": 260}, agents=trial, episodes=8, workers=1
    )
    assert swept["score"].mean() == by_rate[1e-2].value


def finalist(scores, seconds=10.0):
    return finals.Finalist(None, {Path(str(at)): (score, seconds) for at, score in enumerate(scores)})


@pytest.mark.long
def test_chance_seldom_wins_and_a_clear_gain_or_saving_does():
    random = np.random.default_rng(0)
    alike = [list(map(finalist, scores)) for scores in random.normal(50, 5, (500, 3, 3))]
    lucky = [finals.choose_winner(default, others, False)[0] for default, *others in alike]
    assert np.mean([one is not None for one in lucky]) < 0.06
    default, better, quick = finalist([50, 51, 49]), finalist([70, 72, 71]), finalist([50, 50.5, 49.8], 3.0)
    assert finals.choose_winner(default, [quick, better], False)[0] is better
    assert finals.choose_winner(finalist([0, 0, 0]), [finalist([9, 9, 9])], False)[0] is not None
    assert finals.choose_winner(default, [quick], False) == (None, "not_significant")
    assert finals.choose_winner(default, [quick], True)[0] is quick


def test_finalists_that_failed_are_not_said_to_be_no_better():
    failed = finals.Finalist(None, errors=["It diverged."])
    assert finals.choose_winner(finalist([1, 2]), [failed], False) == (None, "finalists_failed")
    assert finals.choose_winner(failed, [finalist([1, 2])], False) == (None, "default_failed")


def test_bad_settings_fail_a_trial_but_a_fault_of_ours_ends_the_study(monkeypatch):
    def train_with(error):
        monkeypatch.setattr(trials.launch, "train_here", Mock(side_effect=error))
        task = trials.Task(job.plan(kinds.load("flappy"), job.JobOptions()), [{}], np.arange(4))
        return trials.train_and_score(task, lambda: None)

    assert train_with(balance.RunError("It diverged.")).error == "It diverged."
    assert "MemoryError" in train_with(MemoryError()).error
    for fault in (KeyError, AttributeError, OSError):
        with pytest.raises(fault):
            train_with(fault())


@pytest.mark.long
def test_a_setting_that_sb3_fails_on_while_it_learns_fails_only_its_trial():
    Path("s.toml").write_text('steps = 64\nenvs = 2\n[sb3]\nn_steps = 16\ntarget_kl = "none"\n')
    task = trials.Task(job.plan(kinds.load("flappy"), job.JobOptions(settings="s.toml")), [{}], np.arange(4))
    assert "failed: can't multiply" in trials.train_and_score(task, lambda: None).error


@pytest.mark.long
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_point_of_a_default_space_is_settings_that_fit_the_budget(algorithm):
    from balance.training import log, models
    from balance.training.vec_env import BatchVecEnv

    study = training.TrainingProblem(build_request(None, game="snake", algo=algorithm, steps=20_000))
    asker = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    for number in range(4):
        made = study.job_for(asker.ask(study.space).params, 0, Path(str(number)))
        env = BatchVecEnv(
            made.game.batch({}, made.settings.envs), made.recipe, 9, log.Tally(made.recipe.weights)
        )
        assert (
            models.steps_per_update(models.build(algorithm, made.settings, env, 0)) <= 20_000 / space.CHECKS
        )


def test_reward_ranges_come_from_the_game_and_hold_the_recipes_that_are_known_to_work():
    snake = kinds.load("snake")
    found = space.of_rewards(job.plan(snake, job.JobOptions()), {}, {"Time": "-0.1:-0.001:log", "fork": 0})
    assert {"reward.apple", "penalty.death", "reward.approach", "penalty.stall"} <= found.keys()
    for name, weight in (("reward.apple", 0.5), ("penalty.death", 5), ("reward.approach", 2.5)):
        assert found[name].low < weight < found[name].high
    assert (found["penalty.time"].low, found["penalty.time"].high, found["reward.fork"].single()) == (
        0.001,
        0.1,
        True,
    )
    assert space.recipe_for(None, {"penalty.time": 0.01, "reward.apple": 2, "gamma": 1}) == {
        "terms": {"time": -0.01, "apple": 2}
    }


@pytest.mark.long
def test_a_users_game_is_tuned_for_score_against_cost_on_its_rewards(toys):
    Path("base.toml").write_text(
        "envs = 4\ncheck_episodes = 2\nchecks = 1\n[sb3]\nn_steps = 32\nn_epochs = 1"
    )
    Path("c.toml").write_text(
        f'game = "{toys}/toys.py:Guess"\nrepeats = 2\nfinalists = 1\n[rewards]\nalive = 0'
    )
    found = balance.tune(
        spec="c.toml", settings="base.toml", objective="cost", steps=1024, trials=2, episodes=4, workers=1
    )
    assert [
        (len(one.values), one.values[0] <= 10, one.params["steps"] <= 1024) for one in trials_in("runs/c")
    ] == [(2, True, True)] * 2
    assert "Score against cost" in Path(found["report"]).read_text(encoding="utf-8")
    assert tomllib.loads(Path("runs/c/trials/000/recipe.toml").read_text())["terms"]["reward"] > 0


@pytest.mark.long
def test_distinct_designs_meet_two_players_targets_on_other_seeds(cli, monkeypatch):
    shortcuts.skip_sweep_page(monkeypatch)
    shortcuts.skip_checks(monkeypatch)
    words = (
        "tune",
        "--game",
        "flappy",
        "--param",
        "gap",
        "95:140",
        "--param",
        "gravity",
        "0.35:0.55",
        "--param",
        "pipe_speed",
        "3:6",
    )
    more = ("--trials", 40, "--episodes", 60, "--workers", 1, "--json")
    players = Path(__file__).parents[2] / "studies/players"
    targets = ["--target", f"{players}/shaky.toml:score=2", "--target", f"{players}/steady.toml:score=6"]
    found = json.loads(cli(*words, *targets, *more).out)
    assert len(found["designs"]) > 1
    for design in found["designs"]:
        played = balance.sweep(spec=design["spec"], episodes=1500, seed=4, workers=1)
        np.testing.assert_allclose(played["score"].mean("episode").values.ravel(), [2, 6], rtol=0.2)
    assert all(
        title in Path(found["report"]).read_text("utf-8") for title in ("What mattered", "Along gravity")
    )
    first, second = (np.array(list(design["values"].values())) for design in found["designs"][:2])
    assert (np.abs(first - second) / [45, 0.2, 3]).max() >= 0.2

    hopeless = cli(
        "tune",
        "--game",
        "flappy",
        "--param",
        "gap",
        "60:90",
        "--target",
        "novice:score=50",
        "--trials",
        6,
        "--episodes",
        8,
        "--out",
        "no",
    )
    assert (hopeless.code, "No design was found" in hopeless.out, list(Path("no").glob("design*"))) == (
        1,
        True,
        [],
    )


@pytest.mark.long
def test_a_design_study_of_an_earlier_release_is_extended_but_not_for_another_player(monkeypatch):
    shortcuts.skip_checks(monkeypatch)

    def tune(who, trials):
        aim = {"params": {"gap": "60:90"}, "targets": f"{who}:score=50", "agent": "scripted"}
        return balance.tune("flappy", **aim, trials=trials, episodes=4, workers=1, out="d")

    tune("novice", 2)
    study = optuna.load_study(study_name=None, storage="sqlite:///d/study.db")
    stored = study.user_attrs["balance"]
    stored["facts"]["set of targets"][0][0] |= {"player.reaction_ms": 320.0, "player.jitter_ms": 45.0}
    study.set_user_attr("balance", stored)
    tune("novice", 3)
    assert len(trials_in("d")) == 3
    with pytest.raises(balance.InputError, match="another set of targets"):
        tune("casual", 4)


def test_every_example_is_a_valid_study(root):
    paths = [path for path in (root / "studies").glob("*.toml") if "kind" not in path.read_text()]
    assert len({build_request(path).name for path in paths}) >= 4


@pytest.mark.long
@pytest.mark.parametrize(
    ("more", "text", "message"),
    [
        (("--objective", "robustness"), "", "Add --param"),
        (("--param", "gap", "90,120"), "", "needs --objective robustness"),
        (("--target", "novice:score=5", "--steps", 9000), "", "Keep one"),
        (("--target", "novice:score=5"), "", "parameters to tune"),
        (("--target", "novice"), "", "such as novice:score=5"),
        (("--vary", "reward"), "", "Did you mean 'rewards'"),
        ((), "[space]\nlearnin_rate = 1", "Did you mean 'learning_rate'"),
        ((), "allow_pickle = true", "Unknown key 'allow_pickle'"),
        ((), '[space]\ngamma = "0.99:0.9"', "lower first"),
        ((), '[rewards]\npipes = "0:1"', "Did you mean 'pipe'"),
        (("--out", "junk"), "", "cannot be read as a study"),
    ],
)
def test_bad_input_is_refused(refused, more, text, message):
    Path("s.toml").write_text(f'game = "flappy"\n{text}')
    Path("junk").mkdir()
    Path("junk/study.db").write_text("not a database, whatever its name says")
    assert message in refused("tune", "s.toml", *more)
