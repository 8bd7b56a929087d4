"""From 100,000 episodes to a million, by more episodes and by more cells. Whole commands are timed."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

import psutil
from parts.common import print_table

SWEEP = (sys.executable, "-m", "balance", "sweep", "--game", "flappy", "--max-steps", "200", "--workers", "1")
PAIRS = {
    "episodes": [("--param", "gap", "51:150:1", "--episodes", count) for count in ("1000", "10000")],
    "cells": [
        ("--param", "gap", "51:150:1", "--param", "gravity", f"0.4:{end}:0.001", "--episodes", "10")
        for end in (0.499, 1.399)
    ],
}


def measure(options: tuple[str, ...]) -> tuple[float, float, float]:
    """Seconds, the driver's peak megabytes, and the report's."""
    started, peak = time.perf_counter(), 0
    driver = psutil.Popen(
        [*SWEEP, *options, "--fresh", "--out", "r.nc"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while driver.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, driver.memory_info().rss)
        time.sleep(0.005)
    if driver.returncode:
        raise SystemExit(f"The sweep with {options} failed.")
    return time.perf_counter() - started, peak / 1e6, Path("r.html").stat().st_size / 1e6


def main() -> None:
    measure(("--param", "gap", "50"))  # compiles, if need be
    rows = []
    for name, pair in PAIRS.items():
        small, large = map(measure, pair)
        times = f"{small[0]:.1f} → {large[0]:.1f}", f"{large[0] / small[0]:.1f}"
        rows.append([name, *times, f"{small[1]:.0f} → {large[1]:.0f}", f"{large[2]:.1f}"])
    print_table(["Ten times the", "Seconds", "Ratio", "Peak memory (MB)", "Larger report (MB)"], rows)
