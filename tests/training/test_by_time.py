"""Training by time. Nothing here asserts how long it takes: benchmarks/run.py training measures that."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

import balance
from balance import kinds, progress
from balance.isolation import child
from balance.training import job, lookup

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


@pytest.mark.parametrize("minutes", ["0", "-1", "nan", "inf", "1e9"])
@pytest.mark.parametrize("command", [["train"], ["sweep", "--param", "gap", "150"], ["watch"], ["review"]])
def test_a_wrong_time_is_refused(refused, command, minutes):
    assert "minutes" in refused(*command, "--game", "flappy", "--minutes", minutes)


def test_trials_of_training_are_not_timed(refused):
    assert "--steps" in refused("tune", "--game", "flappy", "--minutes", "1")


@pytest.mark.long
@child.closing()
def test_only_a_default_training_of_a_users_game_is_a_race(toys):
    game = kinds.load(f"{toys}/skills.py:Copy")
    Path("own.toml").write_text("format_version = 1\nenvs = 2\n")

    def planned(game=game, **options):
        made = job.plan_by_default(game, job.JobOptions(**options))
        return made.seconds, made.ignores_steps, made.methods

    by_steps = (float("inf"), False, ())
    assert planned() == (300, True, ("dqn", "ppo", "cmaes"))
    assert planned(algo="ppo", minutes=2) == (120, True, ("ppo",))
    assert planned(recipe="sparse")[2] == ("dqn", "ppo")
    assert planned(algo="a2c") == (300, True, ())
    assert planned(steps=100, minutes=1) == (60, False, ())
    assert planned(steps=100) == planned(settings="own.toml") == planned(settings="sb3") == by_steps
    assert planned(checkpoints=2) == planned(kinds.load("flappy")) == by_steps

    assert planned(algo="auto") == planned()
    names = [job.plan_by_default(game, job.JobOptions(algo)).agent_name for algo in (None, "ppo", "dqn")]
    assert names == ["auto", "ppo", "dqn"]


@pytest.mark.long
@child.closing()
def test_an_unfinished_training_by_steps_is_kept_and_said_to_start_again(toys, cli):
    reference, said = f"{toys}/skills.py:Copy", []
    earlier = job.plan(game := kinds.load(reference), job.JobOptions())  # as a release without --minutes did
    earlier.write_checkpoint({}, {"weights": [1.0]})
    with progress.heard_by(SimpleNamespace(say=said.append)):
        assert job.plan_by_default(game, job.JobOptions()).folder != earlier.folder
    assert "must start again" in said[0] and "--steps 300000" in said[0]
    assert job.plan_by_default(game, job.JobOptions(steps=300_000)).folder == earlier.folder
    outcome = cli("train", "--game", reference, "--out", earlier.folder)
    assert outcome.code == 2 and "must start again. Choose another --out" in outcome.err
    assert earlier.read_checkpoint()[1]["weights"] == [1.0]


def test_auto_is_the_shipped_ppo_of_a_built_in_game():
    (agent,) = lookup.AgentFinder(kinds.load("flappy")).agents(["auto"])
    assert (agent.name, agent.source, agent.method) == ("ppo", "ppo", "PPO")


@pytest.mark.long
def test_a_race_is_resumed_stops_at_mastery_and_is_then_found_by_every_command(cli, toys, monkeypatch):
    from balance.training.race import checkpoint, race

    monkeypatch.setattr(race, "_BASELINES", 0)  # as in a game too slow for many trivial episodes
    monkeypatch.setattr(race, "_MASTERS", 2)
    monkeypatch.setattr(race, "_WAIT_FOR_MASTERS", 100)  # or a busy machine would decide if there is a panel

    def save_and_stop(job, progress, save=checkpoint.save):
        save(job, progress)
        raise KeyboardInterrupt

    train = ["train", "--game", f"{toys}/skills.py:Copy", "--workers", "1"]
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "save", save_and_stop)
        assert cli(*train).code == 130
    outcome = cli(*train, "--json")
    assert "Resuming" in outcome.err and "mastered the game" in outcome.err and "Warning" not in outcome.err
    (agent,) = json.loads(outcome.out)
    assert (agent["validation_score"], agent["format_version"], agent["timed"]["is_proven"]) == (25, 2, True)
    assert Path(agent["folder"]).name.startswith("skills.Copy-auto-seed0-")
    method = {"dqn": "DQN", "ppo": "PPO", "cmaes": "CMA-ES"}[agent["algorithm"]]
    again = cli(*train)
    assert "already trained" in again.err and method in again.out

    stored = Path(agent["folder"]).rename(agent["folder"].replace("-auto-", "-ppo-"))  # as races were named
    assert "already trained" in cli(*train).err and list(stored.parent.iterdir()) == [stored]
    with child.closing():
        found = lookup.AgentFinder(kinds.load(train[2])).agents(["auto", "ppo"])
    assert [(one.name, one.method, Path(one.source)) for one in found] == [
        (name, method, stored) for name in ("auto", "ppo")
    ]
    result = balance.sweep(train[2], {"length": [10, 40]}, agents="panel", episodes=3, workers=1)
    assert result.sizes["agent"] >= 2 and (result["score"] == result["length"]).all()
    assert balance.report(stored, *stored.glob("panel/*"), out="learning.csv").exists()


@pytest.mark.long
def test_an_agent_that_falls_short_is_flagged_first_whenever_it_plays(cli, toys):
    game = f"{toys}/skills.py:Lenient"
    sweep = ["sweep", "--game", game, "--param", "length", "10,20", "--episodes", 3, "--workers", 1, "--json"]
    outcome = cli(*sweep, "--minutes", "0.05")
    assert "up to 0.05 minutes" in outcome.err
    for answer in (outcome, cli(*sweep)):
        first = json.loads(answer.out)["warnings"][0]
        assert "not surely five times as good as" in first or "does not clearly beat" in first


@pytest.mark.long
def test_a_built_in_game_stops_at_its_time_however_many_steps_are_left(cli):
    Path("endless.toml").write_text(
        "format_version = 1\nsteps = 10_000_000_000\nenvs = 8\ncheck_episodes = 1\n"
    )
    outcome = cli("train", "--game", "pong", "--settings", "endless.toml", "--minutes", "0.01", "--json")
    (agent,) = json.loads(outcome.out)
    assert agent["timed"]["stopped"] == "time" and "for all its time" in outcome.err
