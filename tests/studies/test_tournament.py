"""Brackets, ratings, the ladder, and entrants that fail."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import balance
from balance.analysis import brackets, ratings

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


@pytest.mark.parametrize("count", range(2, 18))
def test_double_elimination_is_right_whoever_wins(count):
    random = np.random.default_rng(count)
    for _ in range(30):
        losses = Counter()

        def decide(pairs, losses=losses):
            playing = [one for pair in pairs for one in pair]
            assert len(set(playing)) == len(playing)
            assert all(losses[one] < 2 for one in playing)
            won = random.integers(2, size=len(pairs))
            losses.update(pair[1 - side] for pair, side in zip(pairs, won, strict=True))
            return [pair[side] for pair, side in zip(pairs, won, strict=True)]

        bouts = brackets.double_elimination(count, decide)
        champion, *others = brackets.standings(bouts)
        assert sorted([champion, *others]) == list(range(count))
        assert losses[champion] < 2
        assert [losses[one] for one in others] == [2] * (count - 1)
        assert len(bouts) == 2 * count - 2 + losses[champion]
        so_far = Counter()
        for bout in bouts:
            expected = {brackets.WINNERS: [0, 0], brackets.LOSERS: [1, 1]}.get(bout.part, [bout.round - 1, 1])
            assert sorted([so_far[bout.first], so_far[bout.second]]) == expected
            so_far[bout.first + bout.second - bout.winner] += 1


@pytest.mark.parametrize("count", range(2, 18))
def test_top_seeds_get_the_byes_and_finish_in_order_if_they_always_win(count):
    bouts = brackets.double_elimination(count, lambda pairs: list(map(min, pairs)))
    size = 1 << (count - 1).bit_length()
    opening = {frozenset(bout[2:4]) for bout in bouts if bout[:2] == (brackets.WINNERS, 1)}
    assert opening == {frozenset((seed, size - 1 - seed)) for seed in range(size - count, size // 2)}
    assert brackets.standings(bouts)[:4] == list(range(count))[:4]
    assert len(set(map(frozenset, brackets.round_robin(count)))) == count * (count - 1) // 2


def test_elo_follows_the_textbook():
    assert ratings.elo_gain(1000, 1000, 1) == 16
    assert ratings.elo_gain(1400, 1000, 0) == pytest.approx(-32 * 10 / 11)
    assert np.diff(ratings.bradley_terry(np.array([[0, 1000.0], [10_000, 0]])).rating) == pytest.approx(
        400, abs=0.1
    )


def test_ratings_recover_players_of_known_strength():
    random, truth = np.random.default_rng(0), np.linspace(700, 1300, 6)
    chance, covered = 1 / (1 + 10 ** ((truth - truth[:, None]) / 400)), []
    for _ in range(150):
        won = np.triu(random.binomial(100, chance), 1)
        points = (won + np.triu(100 - won, 1).T).astype(float)
        rated = ratings.bradley_terry(points)
        assert (np.diff(rated.rating) > 0).all()
        covered += ((rated.low <= truth) & (truth <= rated.high)).tolist()
    assert 0.92 <= np.mean(covered) <= 0.98
    order = random.permutation(6)
    np.testing.assert_allclose(
        ratings.bradley_terry(points[np.ix_(order, order)]).rating, rated.rating[order]
    )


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
