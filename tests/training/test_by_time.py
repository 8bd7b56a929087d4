"""Training by time. Nothing here asserts how long it takes: benchmarks/run.py training measures that."""

import json
import shutil
from pathlib import Path

import pytest

import balance
from balance import kinds
from balance.agents import folder
from balance.isolation import child
from balance.training import job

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
        made = job.plan_by_default(game, job.TrainRequest(**options))
        return made.seconds, made.ignores_steps, made.methods

    by_steps = (float("inf"), False, ())
    assert planned() == (300, True, ("dqn", "ppo", "cmaes"))
    assert planned(algo="ppo", minutes=2) == (120, True, ("ppo",))
    assert planned(recipe="sparse")[2] == ("dqn", "ppo")
    assert planned(algo="a2c") == (300, True, ())
    assert planned(steps=100, minutes=1) == (60, False, ())
    assert planned(steps=100) == planned(settings="own.toml") == planned(settings="sb3") == by_steps
    assert planned(checkpoints=2) == planned(kinds.load("flappy")) == by_steps

    earlier = job.plan(game, job.TrainRequest("ppo"))  # as a release without --minutes began it
    shutil.copytree(kinds.load("flappy").folder / "agents" / "ppo", earlier.folder)
    manifest = json.loads((earlier.folder / folder.MANIFEST).read_text()) | {"job_digest": earlier.digest}
    (earlier.folder / folder.MANIFEST).write_text(json.dumps(manifest))
    (earlier.folder / "files.json").write_text('{"format_version": 1, "files": {}}')
    assert planned() == by_steps


@pytest.mark.long
def test_a_race_is_resumed_stops_at_mastery_and_is_then_found_by_every_command(cli, toys, monkeypatch):
    from balance.training.race import checkpoint, race

    monkeypatch.setattr(race, "_YARDSTICKS", 0)  # as in a game too slow for many trivial episodes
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
    assert "already trained" in cli(*train).err
    result = balance.sweep(train[2], {"length": [10, 40]}, agents="panel", episodes=3, workers=1)
    assert result.sizes["agent"] >= 2 and (result["score"] == result["length"]).all()
    assert balance.report(
        agent["folder"], *Path(agent["folder"]).glob("panel/*"), out="learning.csv"
    ).exists()


@pytest.mark.long
def test_an_agent_that_falls_short_is_flagged_first_whenever_it_plays(cli, toys):
    game = f"{toys}/skills.py:Lenient"
    sweep = [
        "sweep",
        "--game",
        game,
        "--param",
        "length",
        "10,20",
        "--episodes",
        "3",
        "--workers",
        "1",
        "--json",
    ]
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
