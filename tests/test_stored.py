"""What a release stored still opens, whole. Never change a sample: add a folder for a new version."""

import json
import shutil
from pathlib import Path

import optuna
import pandas as pd
import pytest
import xarray as xr

import balance
from balance import kinds
from balance.agents import folder
from balance.evaluation import trace
from balance.isolation import child
from balance.training import lookup

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")


@pytest.fixture(autouse=True)
def samples(root, in_empty_folder):
    for version in (root / "tests" / "fixtures").glob("format-*"):
        shutil.copytree(version, ".", dirs_exist_ok=True)


def test_a_result_is_reported_and_replayed():
    table = pd.read_csv(balance.report("result.nc", out="r.csv"))
    assert table["mean"].tolist() == [0, 6, 0, 5.75, 0, 0, 0, 0]
    assert "playtest" in balance.report("result.nc", playtests="playtest.csv").read_text(encoding="utf-8")
    cell = {"agent": "scripted", "player": "perfect", "set": {"gap": 150}}
    assert balance.watch(result="result.nc", seed=1, seconds=0.1, out="w.gif", **cell)["score"] == 6


@pytest.mark.long
def test_a_sweep_spec_with_its_agent_and_player_gives_the_stored_result_again():
    again, stored = balance.sweep(spec="sweep.toml", workers=1), xr.load_dataset("result.nc")
    assert again["steps"].values.tolist() == stored["steps"].values.tolist()
    assert set(stored.variables) <= set(again.variables) and set(stored.attrs) <= set(again.attrs)
    assert not balance.diff("result.nc", again)["changed"]


@pytest.mark.long
def test_a_level_and_a_result_on_levels():
    (level,) = balance.levels("chips", "level.txt")
    assert (level["patterns"], len(level["solution"])) == (["hazard", "detour"], 6)
    assert "the shortest solution" in balance.report("levels.nc").read_text(encoding="utf-8")


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "game"),
    [
        ("agent", "flappy"),
        ("agent-own-game", "game.toml"),
        ("agent-pixels", "flappy-pixels"),
        ("raced", "game.toml"),
    ],
)
def test_an_agent_takes_the_actions_that_it_took_when_it_was_stored(name, game):
    with child.closing():
        loaded = kinds.load(game)
        agent = lookup.AgentFinder(loaded).in_folder(Path(name), name)
        now = trace.record(loaded, agent, {})
    assert not agent.caveats
    for key, stored in folder.read_tensors(Path(name), folder.TRACE).items():
        assert now[key] == pytest.approx(stored, nan_ok=True), key
    assert balance.report(name).exists()


@pytest.mark.long
def test_a_checkpoint_resumes_under_its_settings_and_recipe(cli):
    outcome = cli("train", "--game", "flappy", "--settings", "settings.toml", "--out", "unfinished")
    assert (outcome.code, "Resuming" in outcome.err) == (0, True)
    assert pd.read_csv("unfinished/log.csv").steps.tolist() == [128, 256]
    recipe = json.loads(Path("unfinished/agent.json").read_text())["recipe"]
    assert (recipe["terms"]["alive"], recipe["clip"]) == (0.25, [-2, 2])


@pytest.mark.long
def test_a_races_winner_and_runner_up_score_as_they_did():
    agents = ["raced", "raced/panel/3-cmaes"]
    result = balance.sweep("game.toml", {"force": [10]}, agents=agents, episodes=5, workers=1)
    assert result["score"].mean("episode").values.ravel().tolist() == [50, 50]


@pytest.mark.long
def test_a_scripts_agent_scores_as_it_did_though_more_is_now_observed():
    with child.closing():
        assert kinds.load("fuel/fuel.toml").first_inputs == 64
    options = {"agents": "fuel/fuel-agent", "players": "perfect", "episodes": 4, "workers": 1}
    result = balance.sweep("fuel/fuel.toml", {"FALL_SPEED": [10]}, **options)
    assert result["steps"].values.ravel().tolist() == [150, 140, 150, 150]


@pytest.mark.long
def test_a_race_goes_on_from_its_checkpoint(cli):
    before = pd.read_csv("unfinished-race/log.csv")
    outcome = cli(
        "train", "--game", "game.toml", "--minutes", "0.5", "--workers", "1", "--out", "unfinished-race"
    )
    assert (outcome.code, "Resuming" in outcome.err) == (0, True)
    assert folder.read_manifest(Path("unfinished-race")).steps > before.steps.max()


@pytest.mark.long
def test_a_tuning_study_is_extended():
    def trials():
        study = optuna.load_study(study_name="balance", storage="sqlite:///tuned/study.db")
        return [(one.params, one.value) for one in study.trials]

    before = trials()
    balance.tune(spec="tune.toml", trials=3, workers=1, out="tuned")
    assert (len(before), trials()[:-1]) == (2, before)


@pytest.mark.long
def test_a_ladder_goes_on():
    options = {"episodes": 2, "set": {"time_limit": 10}, "workers": 1, "out": "t.csv"}
    balance.tournament("brawl", ["ppo", "random"], ladder="ladder.json", **options)
    entrants = json.loads(Path("ladder.json").read_text())["entrants"]
    assert (entrants["scripted"]["elo"], entrants["random"]["games"]) == (pytest.approx(1030.53, 1e-5), 4)


def test_checks_and_a_study_spec_run():
    assert [one["status"] for one in balance.check("checks.toml", workers=1)["checks"]] == ["pass"]
    assert balance.study("study.toml", shipped=True, workers=1)["kind"] == "benchmark"


@pytest.mark.long
def test_a_population_predicts_and_plays():
    result = balance.predict("platformer", "population.toml", params={"level": "gap,last-flag"}, workers=1)
    assert [level["observed"] for level in result["levels"]] == [181 / 200, None]
    swept = balance.sweep(
        "platformer", {"level": "gap"}, agents="scripted", players="population.toml", episodes=2
    )
    assert "jitter_ms" in swept["player_limits"].item()


@pytest.mark.long
@pytest.mark.parametrize(
    ("spec", "params", "stored"),
    [
        ("script/rocks.toml", {"FALL_SPEED": [5, 10]}, "script.nc"),
        ("program/game.toml", {"wind": [0.2, 0.4]}, "program.nc"),
    ],
)
def test_a_script_and_a_program_play_from_their_specs_as_they_did(need_program, spec, params, stored):
    """The program speaks the protocol through the release's own library."""
    need_program("node")
    shutil.copytree("stored-episodes", "runs/chunks")
    again = balance.sweep(spec, params, agents="random", players="perfect", episodes=4, workers=1)
    for name in ("score", "steps", "cause"):
        assert again[name].values.tolist() == xr.load_dataset(stored)[name].values.tolist()
    assert again.attrs["reused_episodes"] == 0  # other code played those
    assert balance.report(stored).exists()


def test_a_result_keeps_the_casual_player_who_played_beside_its_agent():
    page = balance.report("profile.nc").read_text(encoding="utf-8")
    assert "ppo (casual)" in page and "at least 3.75 to at least 8 pipes" in page
