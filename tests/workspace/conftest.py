import os
import sys
from pathlib import Path

import pytest
import xarray as xr

from balance import places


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
def portably():
    """A command prefix under which Linux gives no help that other systems lack."""
    return [sys.executable, str(Path(__file__).with_name("portably.py"))]


@pytest.fixture
def command(spawn):
    """Runs a command, which must succeed, in a process of its own."""

    def run(*words, prefix=(), **options):
        unchecked = [sys.executable, "-P", Path(__file__).with_name("unchecked.py")]
        process = spawn(*words, prefix=[*prefix, *unchecked], **options)
        printed = process.communicate()
        assert process.returncode == 0, printed

    return run


@pytest.fixture
def means(command, tmp_path):
    """Sweeps in a process of its own, and returns the mean scores and how many episodes were reused."""

    def sweep(*words, **options):
        flags = ["--agent", "random"] * ("--agent" not in words) + ["--episodes", 6] * (
            "--episodes" not in words
        )
        command("sweep", *words, *flags, "--out", tmp_path / "r.nc", **options)
        result = xr.load_dataset(tmp_path / "r.nc")
        assert not result["failed"].any(), set(result["error"].values.flat)
        return result["score"].mean("episode").values.ravel().tolist(), result.attrs["reused_episodes"]

    return sweep
