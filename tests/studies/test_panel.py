"""Several competent agents as one player."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import balance
from balance import kinds
from balance.analysis import sweep_summary
from balance.evaluation import paths
from balance.evaluation.setup import Setup
from balance.players import player
from balance.reports import panel as words
from balance.training import aim, lookup, panels

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
FLAPPY, CASUAL = kinds.load("flappy"), player.load("casual")
SHIPPED = ["ppo", "a2c", "trpo", "rppo"]


def members():
    return lookup.AgentFinder(FLAPPY, players=[CASUAL]).agents(["panel"])


def casual_sweep(agents, gaps, **options):
    options = {"episodes": 40, "workers": 1} | options
    return balance.sweep("flappy", {"gap": gaps}, agents=agents, players="casual", **options)


@pytest.mark.parametrize("path", paths.PATHS)
def test_each_seed_is_played_by_one_member_who_aims_only_under_limits(path):
    agents, cells = members(), [{"gap": 100.0}, {"gap": 125.0, **CASUAL.limits}]
    seeds, cell_of = np.arange(3, 11), np.arange(8) // 4
    together = paths.play(Setup(FLAPPY, panels.combined(agents), 500), path, cells, cell_of, seeds).records
    for record, cell, seed in zip(together, cell_of, seeds, strict=True):
        agent = agents[seed % 4]
        alone = replace(agent, network=agent.practised if cell else agent.network, practised=None)
        assert paths.trial(Setup(FLAPPY, alone, 500), cells[cell], np.array([seed])).records[0] == record


def test_aiming_is_the_same_as_shifting_the_observation():
    network, seen = members()[0].network, np.random.default_rng(0).normal(size=5)
    shifted = seen + np.array([0.5 * 0.3 * (seen[4] - seen[3] - 2), 0, 0, 0, 0])
    before, after = network.layers[0], aim.aimed(network, FLAPPY, 0.5).layers[0]
    assert after.weight @ seen + after.bias == pytest.approx(before.weight @ shifted + before.bias, abs=1e-5)


@pytest.mark.long
def test_under_one_players_limits_the_shipped_agents_score_within_one_and_a_half_times():
    means = casual_sweep("panel", [150], episodes=400)["score"].mean("episode").values.ravel()
    assert len(means) == 4 and means.max() < 1.5 * means.min()


@pytest.mark.long
def test_what_was_stored_before_agents_aimed_is_played_without_aim(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(aim, "aimed", lambda *_: None)
        lookup._shipped_agent.cache_clear()
        old = casual_sweep("ppo", [130], episodes=3, out="old.nc")
    lookup._shipped_agent.cache_clear()
    assert not casual_sweep("ppo", [130], episodes=3)["steps"].equals(old["steps"])
    assert (
        balance.watch(result="old.nc", seed=2, seconds=0.1, out="w.gif")["steps"]
        == old["steps"].values.flat[2]
    )


def test_a_weak_agent_of_the_users_is_left_out_of_the_panel():
    weak = Path(shutil.copytree(lookup.shipped_folder(FLAPPY, "ppo"), "runs/agents/flappy-ppo-seed9-x"))
    manifest = json.loads((weak / "agent.json").read_text())
    (weak / "agent.json").write_text(json.dumps(manifest | {"seed": 9, "validation_score": 900}))
    assert sorted(agent.source for agent in members()) == sorted(SHIPPED)
    (weak / "agent.json").write_text(json.dumps(manifest | {"seed": 9}))
    assert len(members()) == 5


@pytest.mark.long
def test_a_sweep_pools_its_competent_agents_and_names_the_odd_one(cli, toys):
    bots = [
        word
        for bot in ("careful", "steady", "calm", "sloppy")
        for word in ("--agent", f"{toys}/skills.py:{bot}")
    ]
    sweep = ["sweep", "--game", f"{toys}/skills.py:Copy", "--param", "strictness", "0,1", "--workers", "1"]
    answer = json.loads(cli(*sweep, *bots, "--agent", "idle", "--json").out)
    assert len(answer["panel"]["agents"]) == 4 and len(answer["cells"]) == 10
    (finding,) = answer["panel"]["findings"]
    assert "all 4 agents the score falls" in finding and "At strictness 1, skills.sloppy" in finding.replace(
        ":", "."
    )
    means = [cell["mean"] for cell in answer["cells"] if cell["strictness"] == 1 and cell["agent"] != "idle"]
    pooled = answer["panel"]["cells"][1]
    assert (
        pooled["mean"] == pytest.approx(np.mean(means))
        and pooled["low"] < min(means) < max(means) < pooled["high"]
    )


def test_one_agent_beside_the_baselines_is_no_panel(gap_result):
    sweep = sweep_summary.summarise(balance.results.load(gap_result))
    assert (sweep.panel, words.findings(sweep)) == ([], [])
    assert sweep.cells.sizes["agent"] == 2


@pytest.mark.long
def test_diff_says_whether_all_agents_find_a_change():
    old, new = (casual_sweep("panel", [130], set={"gravity": gravity}) for gravity in (0.45, 0.9))
    answer = balance.diff(old, new)
    assert "all 4 agents find it harder" in answer["findings"][-1]
    assert answer["panel"][0]["change"] == pytest.approx(float((new["score"] - old["score"]).mean()))
    quirk = old.copy(deep=True)
    quirk["score"].loc[{"agent": "trpo"}] += 5
    quirk["steps"].loc[{"agent": "trpo"}] += 300
    assert "easier for trpo" in balance.diff(old, quirk)["findings"][-1]


@pytest.mark.long
def test_solve_and_check_use_the_panel_unless_an_agent_is_named():
    options = {"player": "casual", "episodes": 400, "workers": 1}
    pooled, alone = (
        balance.solve("flappy", {"gap": (90, 140)}, "score=6", agent=agent, **options)
        for agent in (None, "ppo")
    )
    assert (sorted(pooled["agents"]), alone["agents"]) == (sorted(SHIPPED), ["ppo"])
    assert pooled["high"] - pooled["low"] > alone["high"] - alone["low"]
    assert pooled["low"] < alone["value"] < pooled["high"]
    spec = 'game = "flappy"\nplayers = ["casual"]\nepisodes = 200\n'
    check = "[[checks]]\nat = { gap = 110 }\nat_most = 20\n"
    for line, count in (("", 4), ('agents = ["a2c"]\n', 1), ('agents = ["a2c", "ppo"]\n', 2)):
        Path("checks.toml").write_text("format_version = 1\n" + spec + line + check)
        answer = balance.check("checks.toml", workers=1)
        assert answer["passed"] and len(answer["agents"]) == count
        assert (f"The {count} agents give" in answer["checks"][0]["text"]) == (count > 1)
