"""Whole commands with a warm cache, beside importing NumPy."""

import statistics

from parts.common import print_table, seconds_of

SMALL_SWEEP = (
    "sweep",
    "--game",
    "flappy",
    "--param",
    "gap",
    "75,150",
    "--episodes",
    "10",
    "--max-steps",
    "1000",
)
COMMANDS = {
    "`import numpy`": ("-c", "import numpy"),
    "`balance --help`": ("-m", "balance", "--help"),
    "Importing the libraries that a sweep and its report need": (
        "-c",
        "import altair, gymnasium, h5py, numba, pydantic, scipy.special, xarray",
    ),
    "A sweep of 20 short episodes, with its report": ("-m", "balance", *SMALL_SWEEP, "--fresh"),
}


def main() -> None:
    rounds = [[seconds_of(*words) for words in COMMANDS.values()] for _ in range(6)]
    medians = [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
    rows = [
        (name, f"{seconds:.2f}", f"{seconds / medians[0]:.2f}")
        for name, seconds in zip(COMMANDS, medians, strict=True)
    ]
    print_table(["Command", "Seconds", "÷ importing NumPy"], rows)
