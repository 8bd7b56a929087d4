import json
import shutil
import warnings
from pathlib import Path

import pytest

import balance

BOTS = ("greedy", "by_mask", "always_gold", "always_two")


@pytest.fixture
def game(toys):
    return lambda name: name if ":" in name or "." in name else f"{toys}/turns.py:{name}"


@pytest.fixture
def play(game, monkeypatch):
    """Sweeps with one agent, and returns the result and all its warnings. It writes no page."""
    monkeypatch.setattr("balance.api.sweeps.report", lambda _: Path("unwritten.html"))

    def run(name, params, agent="random", opponent=None, **options):
        agent, opponent = (game(who) if who in BOTS else who for who in (agent, opponent))
        with warnings.catch_warnings(action="ignore", category=balance.BalanceWarning):
            options = {"episodes": 200, "workers": 1} | options
            result = balance.sweep(game(name), params, agents=agent, opponent=opponent, **options)
        return result.isel(agent=0, player=0), " ".join(json.loads(result.attrs["warnings"]))

    return run


@pytest.fixture
def several(toys):
    return lambda name: f"{toys}/several.py:{name}"


@pytest.fixture
def case():
    """Copies a folder of tests/cases, and returns how to name something in its one file."""

    def copied(folder, name):
        (file,) = (Path(__file__).parents[1] / "cases" / folder).glob("*.py")
        return f"{shutil.copy(file, file.name)}:{name}"

    return copied
