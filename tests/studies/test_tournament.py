"""Tournaments, the ladder, and entrants that fail."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import balance
from balance.agents.agent import baseline
from balance.evaluation.evaluator import Evaluator
from balance.studies.tournament import tournament
from balance.studies.tournament.entrants import Entrant

BOTS = """
import os, time

def idle(seen):
    return 0

def crash(seen):
    raise ValueError("</script><b>")

def stall(seen):
    time.sleep(60)

def dawdle(seen):
    time.sleep(0.1)
    return 0

def hog(seen):
    held = b"x" * 400_000_000
    time.sleep(60)

def late(seen):
    '''Dies only once a match has run for long, which against the scripted player it never does.'''
    return os._exit(1) if seen[-1] < 0.05 else 0
"""


@pytest.mark.long
def test_a_round_robin_on_ray_ranks_real_agents_and_the_ladder_carries_over(cli, refused, monkeypatch):
    words = ["tournament", "--game", "brawl", "--episodes", 6, "--out", "t.csv", "--json"]
    entrants = ["--agent", "random", "--agent", "ppo", "--agent", "scripted"]
    validated, load = [], tournament.load_entrants

    def load_once(scenario, *arguments):
        """Each validation starts a process, so the second tournament takes the first one's entrants."""
        validated[:] = validated or load(scenario, *arguments)
        return [entrant for entrant in validated if entrant.name in scenario.request.agents]

    monkeypatch.setattr(tournament, "load_entrants", load_once)
    first = json.loads(cli(*words, *entrants, "--workers", 2).out)
    assert list(first["ratings"]) == ["ppo", "scripted", "random"]
    assert sum(first["ratings"].values()) == pytest.approx(3000)
    again = json.loads(cli(*words, *entrants[:4], "--format", "challenge", "--workers", 1).out)
    high, low = first["ratings"]["ppo"], first["ratings"]["random"]
    for _ in range(6):
        gain = 32 / (1 + 10 ** ((high - low) / 400))
        high, low = high + gain, low - gain
    assert again["ratings"] == pytest.approx({"ppo": high, "random": low})
    assert json.loads(Path("runs/brawl-ladder.json").read_text())["entrants"]["scripted"]["games"] == 12
    assert "Choose another --ladder" in refused(*words, *entrants, "--set", "stocks", 1)


def test_entrants_that_fail_forfeit_and_the_event_goes_on(open_page, monkeypatch):
    monkeypatch.setattr(tournament, "_CLIPS", 1)
    Path("bots.py").write_text(BOTS)
    agents = [
        "scripted",
        *(f"bots.py:{name}" for name in ("idle", "late", "crash", "stall", "dawdle", "hog")),
    ]
    limits = {"timeout": 3, "match_seconds": 3, "memory": 450, "set": {"time_limit": 30, "stocks": 1}}
    with pytest.warns(balance.BalanceWarning):
        found = balance.tournament("brawl", agents, format="double-elimination", episodes=2, **limits)
    assert [one["name"] for one in found["standings"][:2]] == ["scripted", "bots.idle"]
    reasons = {
        "crash": "ValueError",
        "stall": "within 3 s",
        "dawdle": "over 3 s",
        "hog": "450 MB",
        "late": "died",
    }
    assert {name[5:] for name in found["forfeits"]} == set(reasons)
    assert all(reason in found["forfeits"][f"bots.{name}"] for name, reason in reasons.items())
    games = {one["name"]: one["games"] for one in found["standings"]}
    assert (games["bots.crash"], found["ratings"]["bots.crash"]) == (0, 1000)
    page = open_page(found["report"], width=380)
    assert page.inner_text("main").count("not rated") >= 4
    assert page.locator(".pairing").count() == 12
    assert "ValueError: </script><b>" in page.inner_text("main")
    assert page.locator(".pictures img").count() >= 1


@pytest.fixture
def play_with_forfeits(monkeypatch):
    """Plays a round robin in this process. `absent` fails validation, and `flaky` its first game as p1."""
    play = Evaluator.play

    def failing(self, queries, store):
        played = play(self, queries, store)
        for episodes in played:
            if episodes.query.setup.agent.name == "flaky":
                error = episodes.query.setup.game.endings.names.index("error")
                episodes.records["score"][0], episodes.records["cause"][0] = np.nan, error
                episodes.errors[0] = "no move"
        return played

    def run(*names):
        def entrants(scenario, *_):
            bot = scenario.game.scripted_agent()
            agents = {"scripted": bot, "random": baseline("random"), "flaky": replace(bot, name="flaky")}
            return [Entrant(name, agents.get(name), "" if name in agents else "no move") for name in names]

        monkeypatch.setattr(tournament, "load_entrants", entrants)
        monkeypatch.setattr(Evaluator, "play", failing)
        ladder = Path(f"{'-'.join(names)}.json")
        with warnings.catch_warnings(action="ignore", category=balance.BalanceWarning):
            found = balance.tournament("brawl", names, episodes=4, workers=1, ladder=ladder, out="t.csv")
        return (
            found,
            {row["name"]: row for row in found["standings"]},
            json.loads(ladder.read_text())["entrants"],
        )

    return run


def test_an_entrant_that_never_plays_changes_no_rating(play_with_forfeits):
    _, alone, ladder_alone = play_with_forfeits("scripted", "random")
    _, rows, ladder = play_with_forfeits("absent", "scripted", "random")
    assert list(rows) == ["scripted", "random", "absent"]
    for name in alone:
        assert rows[name] == pytest.approx(alone[name] | {"won_by_forfeit": 4})
        assert ladder[name] == ladder_alone[name]
    assert (rows["absent"]["games"], rows["absent"]["lost_by_forfeit"]) == (0, 8)
    assert (ladder["absent"]["games"], ladder["absent"]["elo"]) == (0, 1000)


def test_a_win_by_forfeit_is_called_one(play_with_forfeits):
    found, _, _ = play_with_forfeits("absent", "random")
    assert found["finding"].startswith("random comes first by forfeit")
    assert found["ratings"] == {"random": 1000, "absent": 1000}


def test_a_game_lost_by_failing_counts_for_the_match_and_is_not_rated(play_with_forfeits):
    found, rows, ladder = play_with_forfeits("flaky", "random")
    assert found["matches"] == [{"entrants": ["flaky", "random"], "points": [3, 1], "by_forfeit": [0, 1]}]
    assert (rows["flaky"]["points"], rows["flaky"]["games"], ladder["random"]["games"]) == (3, 3, 3)
    assert "100% (29% to 100%) of 3 games, which luck could explain" in found["finding"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--game brawl --agent ppo", "from 2 to 64 entrants"),
        ("--game brawl --agent ppo --agent ppo", "listed twice"),
        ("--game brawl --agent ppo --agent no.py:act", "There is no file"),
        ("--game brawl --agent ppo --agent random --episodes 3", "must be even"),
        ("--game pong --agent ppo --agent random", "for one player"),
    ],
)
def test_bad_input_is_refused(refused, words, message):
    assert message in refused("tournament", *words.split())
