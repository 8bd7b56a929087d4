"""The solver, and the limits of planning, against closed forms and a plain search."""

import math
import runpy
import shutil

import numpy as np
import pytest

import balance
from balance import kinds
from balance.agents.agent import Agent
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.isolation import child

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore::balance.BalanceWarning")]
LAYOUTS = [
    "#####|#@$.#|#####",
    "  ####|###  #|#@$ .#|# $ .#|######",
    "#######|#  .  #|# $$  #|#.@ # #|#     #|#######",
]


@pytest.fixture(autouse=True)
def puzzles(root):
    shutil.copy(root / "tests/games/puzzles.py", ".")


def fewest_pushes(layout):
    """By a search over single steps, which shares nothing with the game's sets of squares."""
    squares = {complex(x, y): mark for y, row in enumerate(layout.split("|")) for x, mark in enumerate(row)}
    boxes, goals, (player,) = (
        frozenset(at for at in squares if squares[at] in marks) for marks in ("$*", ".*+", "@+")
    )
    waiting, seen = [(0, player, boxes)], set()
    while waiting:
        pushes, player, boxes = waiting.pop(0)
        if boxes == goals:
            return pushes
        for way in (1, -1, 1j, -1j) if (player, boxes) not in seen else ():
            there, beyond = player + way, player + 2 * way
            if there not in boxes and squares[there] != "#":
                waiting.insert(0, (pushes, there, boxes))
            elif there in boxes and squares[beyond] != "#" and beyond not in boxes:
                waiting.append((pushes + 1, there, boxes ^ {there, beyond}))
        seen.add((player, boxes))
    return None


def test_it_plays_a_shortest_solution_of_sokoban(root):
    game = root / "games/sokoban/sokoban.toml"
    result = balance.sweep(game, {"layout": LAYOUTS}, agents="solver", episodes=1, workers=1).squeeze()
    assert result["won"].all() and result["steps"].values.tolist() == list(map(fewest_pushes, LAYOUTS))


def test_a_player_who_cannot_see_dead_ends_wins_as_often_as_chance_says_and_else_gives_up():
    # Two looks are one try at two rooms. A thousand are enough for anyone.
    params, options = {"player.patience": [2, 1000]}, {"rooms": 2, "player.search_budget": 1}
    result = balance.sweep(
        "puzzles.py:Doors", params, agents="solver", set=options, episodes=600, workers=1
    ).squeeze()
    # The first room has one right door and one cellar to choose between; in the last, the way out is seen.
    assert result["won"].mean("episode").values == pytest.approx([1 / 2, 1], abs=0.06)
    assert not (result["failed"] | result["capped"]).any()


def test_its_measures_of_a_level():
    with child.closing():
        setup = Setup(kinds.load("puzzles.py:Doors"), Agent("solver", "solver"), 100)
        (measures,), _ = general.inspect_episodes(
            setup, {"rooms": 4}, [0], lambda episode: episode.measured()
        )
    assert (measures["live_positions"], measures["hidden_dead_ends"], measures["unsolvable"]) == (5, 4, False)
    assert measures["risk"] == pytest.approx(4 * math.log(3))
    assert measures["luck_needed"] == pytest.approx(-4 * math.log(0.98 / 3))


def test_what_it_cannot_play_or_heed_is_refused(refused):
    sweep = ["sweep", "--game", "puzzles.py:Doors", "--param"]
    assert "chance or hidden state" in refused(*sweep, "slippery", "false,true", "--agent", "solver")
    assert "Add --agent solver" in refused(*sweep, "player.patience", "5", "--agent", "random")
    assert "an argument called limits" in refused(*sweep, "player.attention", "5", "--agent", "random")


def test_a_bot_is_told_how_far_it_may_plan():
    params = {"player.look_ahead_ms": [400, 600], "player.attention": [2, 3]}
    result = balance.sweep("puzzles.py:Catch", params, agents="puzzles.py:planner", episodes=1, workers=1)
    assert result["won"].squeeze().values.tolist() == [[False, False], [False, True]]


def test_asteroids_by_its_rules(root):
    game = runpy.run_path(root / "games/asteroids/asteroids.py")["Asteroids"]

    def drifts_through(layout):
        env, is_over = game(layout), False
        env.reset()
        while not is_over:
            seen, _, is_over, _, info = env.step(0)
        return info["is_success"], seen["ship"][0]

    # Locked for the drift's length and the ship's own, from x = 19.
    assert drifts_through("drift 50 15 1") == (True, 36)
    # A rock that is met two tiles off centre overlaps for five frames, and one tile off for eight.
    assert [drifts_through(f"drift 50 15 -1; rock {11 + off} 56")[0] for off in range(-2, 3)] == [
        1,
        0,
        0,
        0,
        1,
    ]
    assert not drifts_through("drift 50 20 -1")[0]
    result = balance.sweep(
        root / "games/asteroids/asteroids.toml",
        {"player.jitter_ms": [0, 300]},
        agents="scripted",
        episodes=80,  # shaky wins about 0.53, so 0.7 is three standard errors off
        workers=1,
    )
    perfect, shaky = np.ravel(result["won"].mean("episode"))
    assert perfect == 1 and shaky < 0.7
