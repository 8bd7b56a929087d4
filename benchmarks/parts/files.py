"""What the private copy costs: the start of a script's episode against a release's, and a large project.

More scripts can be named in BENCHMARK_SCRIPTS.
"""

import io
import itertools
import os
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from parts.common import print_table, seconds_of
from parts.scripts import SCRIPTS

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "660d664"  # the last in which games ran in the user's own folder
ROUNDS, MEGABYTES, DOWNLOADS = 100, 500, 50_000
# An episode with no steps. It uses only names that the release has too.
STARTS = """
import statistics, sys, time, warnings
from balance import kinds
from balance.agents.agent import baseline
from balance.evaluation import general
from balance.evaluation.setup import Setup

def start(simulator):
    game, seconds = simulator.setup.game, []
    for seed in range(20):
        began = time.perf_counter()
        game.restore(seed)
        with game.make({}) as env:
            made = time.perf_counter()
            game.begin(env, seed, 1)
            started = time.perf_counter()
        seconds.append((started - made, time.perf_counter() - began))
    yield from map(statistics.median, zip(*seconds))

warnings.simplefilter("ignore")
setup = Setup(kinds.load(sys.argv[1]), baseline("random"), 1)
for _ in sys.stdin:
    print(*general.stream(setup, start), flush=True)
"""


def milliseconds(checkouts: list[str], script: str) -> np.ndarray:
    """By round and checkout. They take turns many times a second, so that a slow spell falls on both."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        command = [sys.executable, "-c", STARTS, script]
        players = [
            stack.enter_context(subprocess.Popen(command, env=os.environ | {"PYTHONPATH": at}, **pipes))
            for at in checkouts
        ]

        def turn(player: Any) -> list[str]:
            print(file=player.stdin, flush=True)
            return player.stdout.readline().split()

        return 1000 * np.array([list(map(turn, players)) for _ in range(ROUNDS + 1)], float)[1:]


def starts(release: str) -> None:
    rows = []
    for script in [*SCRIPTS, *filter(None, os.environ.get("BENCHMARK_SCRIPTS", "").split(os.pathsep))]:
        rounds = milliseconds([release, str(ROOT)], script)
        now, ratios = np.median(rounds[:, 1], axis=0), np.median(rounds[:, 1] / rounds[:, 0], axis=0)
        name = Path(script.removeprefix("pygame.examples.")).stem
        rows.append((name, *(f"{value:.2f}" for pair in zip(now, ratios, strict=True) for value in pair)))
    print_table(
        ["Script", "Start, in ms", f"÷ {RELEASE}'s", "With making and closing", f"÷ {RELEASE}'s"], rows
    )


def two_commands(game: Path) -> tuple[float, float]:
    words = ["-m", "balance", "games", str(game)]
    return seconds_of(*words), seconds_of(*words)


def beside(game: str, name: str, count: int, size: int) -> Path:
    """A copy of a game's folder, with that many other files in it."""
    folder = Path(shutil.copytree(ROOT / "games" / game, name))
    for at in range(count):
        path = folder / (f"assets/{at // 100}/{at}.bin" if size else f"{at}.pdf")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(size))
    if hasattr(os, "sync"):
        os.sync()
    time.sleep(2)  # a file that has just changed is read again whatever its date
    return folder


def large_projects() -> None:
    large = {
        f"{MEGABYTES} MB in {count:,} files": (count, MEGABYTES * 10**6 // count) for count in (2000, 20_000)
    }
    downloads = {f"{DOWNLOADS:,} empty files": (DOWNLOADS, 0)}
    games = {
        "pygame script": ("breakout", "breakout.py", large | downloads),
        "Node program": ("programs/javascript", "game.toml", large),
    }
    rows, names = [], (f"project{number}" for number in itertools.count())
    for kind, (game, entry, projects) in games.items():
        two_commands(beside(game, next(names), 0, 0) / entry)  # compiles the kernels
        for label, (count, size) in projects.items():
            rounds = []
            for _ in range(3):
                folders = beside(game, next(names), 0, 0), beside(game, next(names), count, size)
                rounds.append([two_commands(folder / entry) for folder in folders])
                shutil.rmtree(folders[1])
                shutil.rmtree("cache/workspaces")
            alone, among = np.moveaxis(rounds, 1, 0)
            figures = (*np.median(alone, axis=0), *np.median(among - alone, axis=0))
            rows.append((kind, label, *(f"{seconds:.1f}" for seconds in figures)))
    print_table(
        ["Game", "Beside it", "First, alone", "Next, alone", "Added to the first", "Added to the next"], rows
    )


def main() -> None:
    os.environ["BALANCE_CACHE"] = str(Path("cache").resolve())
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "balance"])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall("release", filter="data")
    starts(str(Path("release").resolve()))
    print()
    large_projects()
