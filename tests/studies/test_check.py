"""`check`: verdicts, exit codes and reports."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import balance
from balance import kinds
from balance.analysis import metrics
from balance.studies import assertions, check

pytestmark = pytest.mark.filterwarnings("ignore::balance.BalanceWarning")
FLAPPY = kinds.load("flappy")


SHAKY = (Path(__file__).parents[2] / "studies/players/shaky.toml").as_posix()


def spec(*checks, head=f'game = "flappy"\nplayers = "{SHAKY}"\nepisodes = 200'):
    Path("c.toml").write_text(head + "".join(f"\n[[checks]]\n{one}" for one in checks), encoding="utf-8")
    return "c.toml"


@pytest.mark.long
def test_the_examples_pass(root):
    for path in (root / "sweeps").glob("*-checks.toml"):
        assert len(assertions.read(path).checks) > 1
    assert (
        balance.check(root / "sweeps" / "flappy-checks.toml", workers=1)["summary"]
        == "4 passed, 0 failed, 0 inconclusive."
    )


@pytest.mark.long
def test_each_verdict_reaches_the_exit_code_junit_and_markdown(cli):
    path = spec(
        'At = "Hard"\nHarder-Than = "normal"',
        'name = "<b>a | b</b>\\u0007"\nat = "easy"\nharder_than = { gap = 100 }',
        "between = [9, 10]",
        'at = { gravity = 0.45, "player.lapse_ms" = 400 }\nmetric = "median"\nat_least = 2',
    )
    outcome = cli("check", path, "--junit", "j.xml", "--markdown", "m.md", "--json")
    found = json.loads(outcome.out)["checks"]
    assert (outcome.code, [one["status"] for one in found]) == (1, ["pass", "fail", "inconclusive", "pass"])
    assert [one["episodes"] for one in found] == [50, 200, 200, 200]
    suite = ElementTree.parse("j.xml").find("testsuite")
    assert (suite.get("failures"), suite[1].get("name"), suite[1][0].tag) == ("2", "<b>a | b</b> ", "failure")
    assert r"| ❌ fail | \<b\>a \| b\</b\>  |" in Path("m.md").read_text(encoding="utf-8")

    open_one = spec("between = [9, 10]")
    assert [
        cli("check", open_one, "--junit", "j.xml", *flag).code for flag in ([], ["--allow-inconclusive"])
    ] == [1, 0]
    assert ElementTree.parse("j.xml").find("testsuite").get("skipped") == "1"


@pytest.mark.long
def test_a_claim_on_the_very_edge_is_seldom_decided_wrongly():
    random, metric = np.random.default_rng(0), metrics.find(FLAPPY, "win_rate", win_score=1)
    claim, wrong = assertions.Assertion("", "", metric, {}, 0.4, np.inf), 0
    for _ in range(200):
        records = np.ones(800, FLAPPY.episode_dtype)
        records["score"] = random.random(800) < 0.4
        looks = [
            check.judge(claim, [records[:count]], 1 - 0.05 / 3, 99, True).status for count in (50, 200, 800)
        ]
        wrong += next((status for status in looks if status != "inconclusive"), "") == "fail"
    assert wrong <= 10


def test_a_race_that_was_cut_short_is_not_won():
    records = np.zeros(3, FLAPPY.episode_dtype)
    records["score"], records["cause"] = [-300, -300, -500], [0, 1, 1]
    assert metrics.find(FLAPPY, "win_rate", win_score=-400).values(records).tolist() == [0, 1, 0]


@pytest.mark.long
def test_the_cap_or_an_agent_that_cannot_play_leaves_a_check_open(toys):
    path = spec("at_least = 3", "at_most = 50", head='game = "flappy"\nmax_steps = 500\nepisodes = 20')
    assert [one["status"] for one in balance.check(path)["checks"]] == ["pass", "inconclusive"]
    head = f'game = "{toys}/toys.py:Guess"\nagents = "{toys}/bot.py:contrary"\nepisodes = 20'
    (found,) = balance.check(spec("at_most = 5", head=head), workers=1)["checks"]
    assert (found["status"], found["text"][:24]) == ("inconclusive", "Cannot tell. The profile")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("at = 'hard'", "check 1: Give it one of"),
        ("between = [5, 2]", "Put the lower first"),
        ("at = 'hrad'\nat_least = 1", "Did you mean 'hard'"),
        ("harder_than = { gap = 150 }", "with itself"),
        ("metric = 'win_rate'\nat_least = '40%'", "win_score"),
        ("metric = 'ground_rate'\nbetween = [40, 60]", "50% or 0.5"),
        ("metric = 'ground_rate'\nat_most = 0", "1% or 99%"),
        ("at = 'hard'\nmetric = 'seconds'\nharder_than = 'easy'", "give bounds"),
        ("at_lest = 1", "Did you mean 'at_least'"),
    ],
)
def test_a_bad_check_is_refused(refused, entry, message):
    assert message in refused("check", spec(entry))
