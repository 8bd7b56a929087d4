"""The main job beside the first release's, with and without Ray, and ten times over."""

import contextlib
import io
import os
import statistics
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import psutil
import xarray as xr
from parts import review
from parts.common import print_table

MAIN_JOB = (*review.MAIN_JOB, "--out", "r.nc")
FIRST_RELEASE, ROUNDS = "c551d70", 3
_SECONDS_BETWEEN_WEIGHINGS = 0.5


def measure(options: tuple[str, ...], environment: dict[str, str]) -> tuple[float, float]:
    """The seconds from start to exit, and the most megabytes that the command's processes held together."""
    started, peak, quiet = time.perf_counter(), 0, subprocess.DEVNULL
    command = [sys.executable, *MAIN_JOB, *options]
    driver = psutil.Popen(command, env=os.environ | environment, stdout=quiet, stderr=quiet)
    while driver.returncode is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (driver, *driver.children(True))))
        with contextlib.suppress(psutil.TimeoutExpired):
            driver.wait(_SECONDS_BETWEEN_WEIGHINGS)
    if driver.returncode:
        raise SystemExit(f"The main job with {options} failed.")
    return time.perf_counter() - started, peak / 1e6


def main() -> None:
    archive = ["git", "-C", Path(__file__).parents[2], "archive", FIRST_RELEASE, "balance"]
    with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(archive))) as source:
        source.extractall("first", filter="data")
    Path("first/balance-0.1.dist-info").mkdir()  # in which it looks up its version
    Path("first/balance-0.1.dist-info/METADATA").write_text("Name: balance\nVersion: 0.1\n", encoding="utf-8")
    first = {"PYTHONPATH": str(Path("first").resolve())}
    runs: dict[str, tuple[tuple[str, ...], dict[str, str]]] = {
        f"The first release, {FIRST_RELEASE}": ((), first),
        "The main job": ((), {}),
        "`--workers 2`": (("--workers", "2"), {}),
        "`--workers 1`": (("--workers", "1"), {}),
    }
    for environment in (first, {}):  # compiles, if need be
        measure(("--max-steps", "1", "--workers", "1"), environment)
    schedule = [*runs] * ROUNDS + ["`--episodes 1000`"]
    runs["`--episodes 1000`"] = (("--episodes", "1000"), {})
    measured: dict[str, list[tuple[float, float]]] = {name: [] for name in runs}
    facts = {}
    for name in schedule:
        measured[name].append(measure(*runs[name]))
        result = xr.load_dataset("r.nc")
        facts[name] = result.attrs["engine"], f"{int(result['steps'].sum()):,}"
    medians = {name: list(map(statistics.median, zip(*each, strict=True))) for name, each in measured.items()}
    released = next(iter(medians.values()))[0]
    print_table(
        ["Sweep", "Engine", "Steps", "Seconds", "÷ the first release's", "Peak MB, all processes"],
        [
            (name, *facts[name], f"{s:.1f}", f"{s / released:.2f}", f"{mb:.0f}")
            for name, (s, mb) in medians.items()
        ],
    )
