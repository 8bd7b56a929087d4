"""The chip puzzle and its exact search."""

import json
from collections import deque

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import balance
from balance import kinds
from balance.builtin.batch import Batch
from balance.builtin.chips import search
from balance.builtin.levels import Level, Levels

CHIPS = kinds.load("chips")


def fewest_moves(rows):
    """Breadth first through the real game's states."""
    batch = Batch(CHIPS, {"level": Levels("", [Level("", rows)]), "partner": "still", "step_limit": 5000})
    batch.begin(0, 0)
    waiting, seen = deque([batch.lanes.copy()]), set()
    while waiting:
        before = waiting.popleft()
        for move in range(1, 5):
            batch.lanes[:] = before
            batch.step([move])
            (state,) = batch.states
            key = (int(state["x"]), int(state["y"]), state["board"].tobytes())
            if state["score"]:
                return state["steps"]
            if not state["cause"] and key not in seen:
                seen.add(key)
                waiting.append(batch.lanes.copy())
    return None


@pytest.mark.long
@settings(max_examples=120)
@given(st.permutations("1ecccsss##fw........"))
def test_the_search_finds_what_trying_every_move_finds(tiles):
    rows = tuple("".join(tiles[at : at + 5]) for at in range(0, 20, 5))
    way = search.shortest(rows)
    assert (way and len(way) - 1) == fewest_moves(rows)


def test_each_solution_finishes_its_level(cli):
    outcome = cli("levels", "--game", "chips", "--json")
    found = {level["name"]: level for level in json.loads(outcome.out)}
    assert (outcome.code, found.pop("split")["solvable"]) == (1, False)
    assert (found["first"]["width"], found["first"]["height"], len(found["first"]["solution"])) == (
        13,
        13,
        51,
    )
    for name, level in found.items():
        batch = Batch(CHIPS, {"level": name, "partner": "still"})
        batch.begin(0, 0)
        for move in level["solution"]:
            batch.step([1 + "URDL".index(move)])
        assert batch.states["score"][0] == 1


@pytest.mark.long
def test_the_shipped_agent_finishes_the_first_level():
    result = balance.sweep("chips", {"level": "first"}, episodes=500, workers=1)
    assert result["won"].mean() >= 0.95


@pytest.mark.long
def test_a_scripted_partner_makes_a_level_for_two_solvable():
    with pytest.warns(balance.BalanceWarning, match="alone cannot solve: split"):
        result = balance.sweep("chips", {"partner": "scripted,still"}, set={"level": "split"}, episodes=4)
    assert result["won"].mean("episode").values.ravel().tolist() == [1, 0]


@given(st.sampled_from(["first", "river", "maze", "furnace"]), st.integers(1, 200), st.integers(0, 2**32 - 1))
def test_scattered_hazards_leave_a_level_solvable(level, hazards, seed):
    batch = Batch(CHIPS, {"level": level, "hazards": hazards, "step_limit": 5000, "partner": "still"})
    batch.begin(0, seed)
    added = (
        np.isin(batch.states["board"], (2, 3)).sum() - np.isin(batch.lanes["params"]["tiles"], (2, 3)).sum()
    )
    assert added <= hazards
    assert level != "first" or added >= min(hazards, 10)
    while not batch.states["cause"][0]:
        batch.step([batch.scripted_action(0)])
    assert batch.states["score"][0] == 1
