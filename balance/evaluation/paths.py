"""Both evaluation paths behind one call."""

import math
import time

import numpy as np

from balance.builtin.definition import Definition
from balance.evaluation import compiled, general
from balance.evaluation.general import Played, Setup
from balance.params import Values


def compiles(setup: Setup) -> bool:
    return isinstance(setup.game, Definition) and all(agent.compiles for agent in setup.agents)


def play(
    setup: Setup,
    path: str,
    cells: list[Values],
    cell_of: np.ndarray,
    seeds: np.ndarray,
    seconds: float = math.inf,
) -> Played:
    """The ith episode plays `seeds[i]` under `cells[cell_of[i]]`. The general path may stop early."""
    if path == "general" or not isinstance(setup.game, Definition):
        return general.play(setup, cells, cell_of, seeds, seconds)
    compiled.play(setup.game, setup.agent, cells[:1], cell_of[:0], seeds[:0], 1)  # loads the kernels, untimed
    started = time.perf_counter()
    records = compiled.play(setup.game, setup.agent, cells, cell_of, seeds, setup.max_steps, setup.opponent)
    return Played(records, time.perf_counter() - started)


def trial(setup: Setup, changes: Values, seeds: np.ndarray) -> Played:
    """Episodes of one cell, by the quickest path."""
    if compiles(setup):
        return play(setup, "compiled", [changes], np.zeros_like(seeds), seeds)
    return general.trial(setup, changes, seeds)
