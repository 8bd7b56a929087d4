"""Whether what a review recommends holds on fresh seeds, for agents that it never met.

The other agents are those that the parts `panel` and `training` keep in BENCHMARK_KEEP; any that are missing
are trained. Each script in BENCHMARK_SCRIPTS is reviewed from nothing, training included.
"""

import json
import os
import shlex
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from parts.common import print_table
from parts.panel import NEW

import balance
from balance import kinds
from balance.command_line import flags
from balance.isolation import child

KEPT = Path(os.environ.get("BENCHMARK_KEEP", "kept"))
TARGETS = {
    "flappy": {"targets": ["Easy:score=90", "Normal:score=35", "Hard:score=8"]},
    "pong": {"targets": ["Easy:score=8", "Normal:score=6", "Hard:score=4"]},
    "snake": {
        "targets": ["Easy:score=30", "Normal:score=15", "Hard:score=6"],
        "params": {"start_speed": "4:24"},
    },
}


def reviewed(game: str, **options: Any) -> tuple[list[dict[str, Any]], float]:
    """The recommendations of a review, and its seconds from start to exit."""
    started, words = (
        time.monotonic(),
        shlex.split(flags(game=game, json=True, **options)),
    )
    done = subprocess.run(
        [sys.executable, "-m", "balance", "review", *words], stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)["recommendations"], time.monotonic() - started


def row(name: str, game: str, others: list[Path], **options: Any) -> list[object]:
    found, seconds = reviewed(game, **options)
    held, texts = [], []
    for seed, each in enumerate(found, 1):
        params = {key: [value] for key, value in each["values"].items()}
        fresh = balance.sweep(game, params, agents=others, players="casual", seed=seed)
        means = fresh["score"].mean("episode").values.ravel()
        held += [each["low"] <= mean <= each["high"] for mean in means]
        values = ", ".join(f"{value:g}" for value in each["values"].values())
        texts.append(f"{values}: {each['low']:.3g} to {each['high']:.3g}")
    narrow = sum(0 < each["high"] < 3 * each["low"] for each in found)
    ranges = f"{next(iter(found[0]['values']))} {'; '.join(texts)}" if found else "none"
    return [name, ranges, f"{sum(held)} of {len(held)}", f"{narrow} of {len(found)}", f"{seconds:.0f}"]


def other_agent(game: str, folder: Path, **options: Any) -> Path:
    return folder if folder.exists() else balance.train(game, out=folder, **options)[0]


def rows() -> Iterator[list[object]]:
    for game, options in TARGETS.items():
        others = [
            other_agent(game, KEPT / f"{game}-{algo}-{seed}", algo=algo, seed=seed) for algo, seed in NEW
        ]
        yield row(f"{game}, ladder", game, others)
        yield row(f"{game}, targets", game, others, **options)
    for script in filter(None, os.environ.get("BENCHMARK_SCRIPTS", "").split(os.pathsep)):
        with child.closing():
            name = kinds.load(script).name
        yield row(f"{name}, ladder", script, [other_agent(script, KEPT / f"{name}-1", seed=1)])


def main() -> None:
    warnings.filterwarnings("ignore", category=balance.BalanceWarning)
    print_table(["Review", "Values: their range", "Fresh runs held", "High under 3 × low", "Seconds"], rows())
