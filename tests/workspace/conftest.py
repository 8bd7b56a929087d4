import contextlib
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import shortcuts
import xarray as xr
from small_games import mean_scores, no_page

from balance import places
from balance.isolation import child


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder for the test's commands."""
    monkeypatch.setenv("BALANCE_CACHE", str(places.cache_folder()))
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def no_checks(monkeypatch):
    """These games pay every agent alike, and a thousand episodes would go on finding that out."""
    shortcuts.skip_checks(monkeypatch)


@pytest.fixture
def quick_load(monkeypatch):
    """Loads a program with three episodes, since one that writes is started again for each."""

    def in_the_child(source):
        from balance.kinds.program import load

        load._EPISODES = 3
        return load._load(source)

    monkeypatch.setattr("balance.kinds.program.load._load", in_the_child)


@pytest.fixture
def portably(monkeypatch):
    """Call this to deny the game's processes all help from Linux that other systems lack."""

    def start(command, **options):
        return subprocess.Popen(
            [sys.executable, "-S", Path(__file__).with_name("portably.py"), *command], **options
        )

    return lambda: monkeypatch.setattr(
        child, "subprocess", SimpleNamespace(**vars(subprocess) | {"Popen": start})
    )


@pytest.fixture
def command(cli, no_checks):
    """Runs a command in the folder `cwd`. It must succeed."""

    def run(*words, cwd="."):
        with contextlib.chdir(cwd):
            outcome = cli(*words)
        assert outcome.code == 0, outcome

    return run


@pytest.fixture
def means(command, tmp_path):
    """Sweeps with the random agent, and returns the mean scores and how many episodes were reused."""

    def sweep(*words, episodes=6, **options):
        flags = ["--agent", "random", "--episodes", episodes, "--out", tmp_path / "r.nc"]
        with no_page():
            command("sweep", *words, *flags, **options)
        result = xr.load_dataset(tmp_path / "r.nc")
        assert not result["failed"].any(), set(result["error"].values.flat)
        return mean_scores(result), result.attrs["reused_episodes"]

    return sweep
