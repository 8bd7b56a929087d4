"""From a table of scenes to levels, set beside what shuffling them would give."""

import math
from pathlib import Path
from typing import TypedDict

import numpy as np

from balance import files, progress, results
from balance.analysis import levels as swept_levels
from balance.analysis import ordering, scenes
from balance.caveats.wording import warn
from balance.errors import InputError, pick, shorten
from balance.reports import curriculum as report
from balance.reports import page
from balance.seeds import MAX_SEED

_SHUFFLES = 1000
_SHUFFLED_PAIRS = 10**9  # a very large table gets fewer shuffles


class CurriculumResult(TypedDict):
    """What `curriculum` returns. `value` is the objective's measure, which pacing does not have."""

    levels: list[list[str]]
    scenes: int
    patterns: int
    objective: str
    value: float | None
    best_shuffle: float | None
    clusters: list[list[str]]
    finding: str


def curriculum(
    path: Path, levels: int, objective: str, clusters: int | None, seed: int, out: files.PathLike | None
) -> CurriculumResult:
    """Divide the scenes of a table or a sweep into levels, and write the report if `out` is given."""
    objective = pick("objective", objective, ordering.OBJECTIVES)
    if out and Path(out).resolve() == path.resolve():
        raise InputError(f"The report would overwrite its own input, {path}. Choose another --out.")
    if out:
        page.require_output(Path(out))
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
    order = np.arange(count) if table.difficulty is None else np.argsort(table.difficulty, kind="stable")

    def groups(labels: np.ndarray) -> list[list[str]]:
        return [[table.names[at] for at in order[labels[order] == label]] for label in np.unique(labels)]

    finding = report.finding(table, levels, objective, value, shuffled, shuffles)
    if out:
        section = report.section(path.stem, table, level, cluster, finding)
        page.write(section.title, [section], Path(out))
    return {
        "levels": groups(level),
        "scenes": count,
        "patterns": len(table.patterns),
        "objective": objective,
        "value": value,
        "best_shuffle": shuffled,
        "clusters": groups(cluster),
        "finding": finding,
    }


def _of_result(path: Path) -> scenes.Scenes:
    result = results.load(path)
    if not swept_levels.is_swept(result) or not (table := swept_levels.scenes_of(result)).patterns:
        raise InputError(f"{path} is no sweep over levels that have patterns. Sweep --param level all.")
    return table
