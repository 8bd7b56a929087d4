"""Playing episodes in this process, either in Numba ("compiled" path) or in Python ("general" path)."""

import math
import time
from collections.abc import Sequence

import numpy as np

from balance.evaluation import general
from balance.evaluation.setup import Played, Setup
from balance.game.protocol import Compiled
from balance.params import Values

PATHS = ("compiled", "general")
_TRIAL_LOSSES = 3  # of the child process, each of which costs seconds


def play(
    setup: Setup,
    path: str,
    cells: list[Values],
    cell_of: np.ndarray,
    seeds: np.ndarray,
    seconds: float = math.inf,
) -> Played:
    """Play one episode for each seed, where episode i uses the parameter values `cells[cell_of[i]]`.

    `path` is "compiled" to play in Numba, or "general" to play in Python, which stops early after `seconds`.
    """
    game = setup.game
    if path == "general" or not isinstance(game, Compiled):
        return general.play(setup, cells, cell_of, seeds, seconds)
    load_kernels(setup, cells)
    started = time.perf_counter()
    records = game.play_compiled(setup.agent, cells, cell_of, seeds, setup.max_steps, setup.opponent)
    return Played(records, time.perf_counter() - started)


def load_kernels(setup: Setup, cells: Sequence[Values]) -> None:
    """Compile or load the Numba code that plays this game, so that doing so is not timed as play."""
    assert isinstance(setup.game, Compiled)
    setup.game.play_compiled(setup.agent, [cells[0]], np.zeros(0, int), np.zeros(0, int), 1)


def trial(setup: Setup, cell: Values, seeds: np.ndarray) -> Played:
    """Play an episode for each seed at the parameter values in `cell`, for a quick check.

    It gives up after the third hang or crash. The scores are negated if lower is better.
    """
    whole = Played(np.zeros(0, setup.game.episode_dtype))
    for _ in range(_TRIAL_LOSSES):
        if len(left := seeds[len(whole.records) :]):
            part = play(setup, setup.fastest_path, [cell], np.zeros_like(left), left)
            whole.errors |= {len(whole.records) + at: error for at, error in part.errors.items()}
            whole.records = np.append(whole.records, setup.game.oriented(part.records))
    return whole
