"""The `curriculum` command: arranging scenes (short pieces of a level) into a sequence of levels."""

import math
from pathlib import Path

import numpy as np

from balance import progress, results
from balance.analysis import levels as swept_levels
from balance.analysis import ordering, scenes
from balance.caveats.wording import warn
from balance.errors import InputError, pick, shorten
from balance.seeds import MAX_SEED

_SHUFFLES = 1000
_SHUFFLED_PAIRS = 10**9  # a very large table gets fewer shuffles


def curriculum(path: Path, levels: int, objective: str, clusters: int | None, seed: int) -> scenes.Curriculum:
    """Arrange scenes (short pieces of a level) into `levels` levels, and cluster the similar scenes.

    `path` is a CSV table of the design patterns in each scene, or a sweep's result. `objective` is what the
    order should achieve, such as "smooth" for little change from one level to the next.
    """
    objective = pick("objective", objective, ordering.OBJECTIVES)
    table = _of_result(path) if path.suffix.lower() == ".nc" else scenes.read(path)
    count = len(table.names)
    bounds = [("levels", levels, 2, count), ("clusters", clusters or 1, 1, count)]
    for name, number, low, high in [*bounds, ("seed", seed, 0, MAX_SEED)]:
        if not low <= number <= high:
            raise InputError(f"{name} must be from {low} to {high:,}, not {number}.")
    warn(*table.caveats)
    if unused := shorten(", ".join(table.unused), 200):
        progress.listener().say(f"These columns are not patterns, and are not used: {unused}.")

    random, orderings = np.random.default_rng(seed), ordering.Orderings(table.holds, levels)
    value, shuffled, shuffles = None, None, min(_SHUFFLES, _SHUFFLED_PAIRS // count**2)
    if objective != "pacing":
        level = orderings.best(objective, random)
        value = orderings.measure(objective, level)
        others = [orderings.measure(objective, orderings.at_random(random)) for _ in range(shuffles)]
        shuffled = min(others) if objective == "smooth" else max(others)
    elif table.difficulty is None:
        advice = f"Add a column 'difficulty' or 'success' to {path}."
        raise InputError(f"Pacing needs each scene's difficulty. {advice}")
    else:
        level = orderings.by_difficulty(table.difficulty)
    cluster = ordering.clusters(table.holds, clusters or round(math.sqrt(2 * count)))
    return scenes.Curriculum(table, objective, level, cluster, value, shuffled, shuffles)


def _of_result(path: Path) -> scenes.Scenes:
    result = results.load(path)
    if not swept_levels.is_swept(result) or not (table := swept_levels.scenes_of(result)).patterns:
        raise InputError(f"{path} is no sweep over levels that have patterns. Sweep --param level all.")
    return table
