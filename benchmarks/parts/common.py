import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from balance.agents.agent import Agent
from balance.builtin.definition import Definition
from balance.kinds.builtin import compiled

THESIS_GAMES = ("flappy", "pong", "snake")


def rates(contenders: Mapping[str, Callable[[], float]], rounds: int = 5) -> dict[str, float]:
    """The median of units per second. Each contender returns the units it did. They take turns, so that a
    slow spell of the machine falls on all alike; the first round warms up and is not counted."""
    measured: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, work in contenders.items():
            started = time.perf_counter()
            measured[name].append(work() / (time.perf_counter() - started))
    return {name: statistics.median(values[1:]) for name, values in measured.items()}


def play(
    game: Definition, agent: Agent, episodes: int, max_steps: int, first_seed: int = 0, **changes: float
) -> np.ndarray:
    seeds = first_seed + np.arange(episodes)
    return compiled.play(game, agent, [changes], seeds * 0, seeds, max_steps)


def seconds_of(*words: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *words], check=True, capture_output=True)
    return time.perf_counter() - started


def print_table(columns: list[str], rows: Iterable[Iterable[object]]) -> None:
    for cells in itertools.chain([columns, ["---"] * len(columns)], rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
