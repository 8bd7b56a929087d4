"""Every figure in docs/benchmarks.md. Speeds are ratios measured in one run.

python benchmarks/run.py            all parts
python benchmarks/run.py PART...    some of them
python benchmarks/run.py corpus FOLDER    real pygame games, against their labels
"""

import importlib
import os
import platform
import subprocess
import sys
import tempfile
import warnings

import psutil

# Each part runs in a process of its own. True: pinned to one core.
PARTS = {
    "flappy": True,
    "games": True,
    "players": True,
    "general": True,
    "scripts": True,
    "files": False,
    "programs": True,
    "search": True,
    "flappy_training": True,
    "training": False,
    "reflexes": False,
    "panel": False,
    "workers": False,
    "startup": False,
    "scale": False,
    "calibration": False,
    "solving": False,
    "patches": False,
    "verdicts": False,
    "review": False,
    "site": False,
    "recommendations": False,
}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def run_part(name: str) -> None:
    warnings.filterwarnings("ignore", "The player")  # presets are uncalibrated, as the docs say
    process = psutil.Process()
    if PARTS[name] and hasattr(process, "cpu_affinity"):  # macOS cannot pin; there, one thread must do
        process.cpu_affinity(process.cpu_affinity()[-1:])
    importlib.import_module(f"parts.{name}").main()


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PARTS):
        sys.exit(f"Unknown part {min(unknown)}. Choose from: {', '.join(PARTS)}.")
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python "
        f"{platform.python_version()}"
    )
    for name in names or PARTS:
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | (ONE_THREAD if PARTS[name] else {})
            subprocess.run([sys.executable, __file__, "--part", name], cwd=empty, env=environment, check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--part"]:
        run_part(sys.argv[2])
    elif sys.argv[1:2] == ["corpus"]:
        importlib.import_module("parts.corpus").main(*sys.argv[2:])
    else:
        main(sys.argv[1:])
