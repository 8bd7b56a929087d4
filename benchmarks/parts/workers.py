"""The main job as it stands, then ten times over on one worker and on two. Whole commands are timed."""

import xarray as xr
from parts.common import print_table, seconds_of

MAIN_JOB = (
    "-m",
    "balance",
    "sweep",
    "--game",
    "flappy",
    "--param",
    "gap",
    "50:400:25",
    "--fresh",
    "--out",
    "r.nc",
)


def main() -> None:
    seconds_of(*MAIN_JOB, "--max-steps", "1", "--workers", "1")  # compiles, if need be
    runs = {
        "The main job": (),
        "1,000 episodes, 1 worker": ("--episodes", "1000", "--workers", "1"),
        "1,000 episodes, 2 workers": ("--episodes", "1000", "--workers", "2"),
    }
    rows = []
    for name, options in runs.items():
        seconds = seconds_of(*MAIN_JOB, *options)
        result = xr.load_dataset("r.nc")
        rows.append([name, result.attrs["engine"], int(result["steps"].sum()), seconds])
    one_worker = rows[1][2] / rows[1][3]
    print_table(
        ["Sweep", "Engine", "Steps", "Seconds", "Steps/s ÷ 1 worker's"],
        [
            (name, engine, f"{steps:,}", f"{s:.1f}", f"{steps / s / one_worker:.2f}")
            for name, engine, steps, s in rows
        ],
    )
