"""Each warning reaches the user once: in the terminal, with --json, and in Python."""

import json
import warnings
from pathlib import Path

import pytest

import balance
from balance import progress, results

SMALL = "--game flappy --agent random --player novice --max-steps 60 --workers 1"


@pytest.mark.parametrize(
    "command",
    [
        f"sweep {SMALL} --param gap 100,200 --episodes 2",
        f"solve {SMALL} --param gap 100:200 --target score=5 --episodes 50",
        "check checks.toml --workers 1",
        "diff result.nc fewer.nc",
    ],
)
def test_a_command_prints_each_warning_once(cli, gap_result, command):
    results.save(results.load(gap_result).isel(episode=[0, 1]), Path("result.nc"))
    results.save(results.load(gap_result).isel(episode=[0, 1], gap=[0, 1]), Path("fewer.nc"))
    spec = 'game = "flappy"\nplayers = "novice"\nmax_steps = 60\nepisodes = 20\nchecks = [{ at_least = 1 }]'
    Path("checks.toml").write_text(spec, encoding="utf-8")
    text, as_json = cli(*command.split()), cli(*command.split(), "--json")
    returned = json.loads(as_json.out)["warnings"]
    assert returned
    for printed in (text.out + text.err, as_json.err):
        assert [printed.count(warning) for warning in returned] == [1] * len(returned)


@pytest.mark.long
def test_a_review_raises_the_warnings_that_it_returns(toys):
    options = {"agents": f"{toys}/bot.py:act", "episodes": 10, "win_score": 1, "workers": 1}
    with pytest.warns(balance.BalanceWarning) as raised:
        found = balance.review(f"{toys}/coin.py:Coin", {"chance": "0.1:1"}, **options)
    assert any("If a skilled person does better" in warning for warning in found["warnings"])
    told = [one for one in raised if one.category is balance.BalanceWarning]
    assert sorted(str(one.message) for one in told) == sorted(found["warnings"])
    assert {one.filename for one in told} == {__file__}


def test_a_call_warns_of_all_once_and_the_next_call_does_so_again():
    @progress.warns_once
    def work():
        for _ in range(2):
            progress.listener().warn("early")
        return {"warnings": ["early", "late"]}

    with warnings.catch_warnings(record=True, action="always") as raised:
        work()
        work()
    assert [str(one.message) for one in raised] == ["early", "late"] * 2


def test_every_function_that_can_warn_does_so_once():
    functions = {
        name: getattr(balance, name) for name in balance.__all__ if name.islower() and name[0] != "_"
    }
    plain = {name for name, function in functions.items() if not hasattr(function, "__wrapped__")}
    assert plain == {"clean", "games", "levels", "parallel_env"}
