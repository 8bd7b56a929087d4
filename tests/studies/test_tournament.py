"""Tournaments, the ladder, and entrants that fail."""

import json
from pathlib import Path

import pytest

import balance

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
def test_a_round_robin_on_ray_ranks_real_agents_and_the_ladder_carries_over(cli, refused):
    words = ["tournament", "--game", "brawl", "--episodes", 6, "--out", "t.csv", "--json"]
    entrants = ["--agent", "random", "--agent", "ppo", "--agent", "scripted"]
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


def test_entrants_that_fail_forfeit_and_the_event_goes_on(open_page):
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
    page = open_page(found["report"], width=380)
    assert page.locator(".pairing").count() == 12
    assert "ValueError: </script><b>" in page.inner_text("main")
    assert page.locator(".pictures img").count() >= 1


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
