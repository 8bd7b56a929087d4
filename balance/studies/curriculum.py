"""From a table of scenes to levels, set beside what shuffling them would give."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from balance import files, progress, results
from balance.analysis import levels as swept_levels
from balance.analysis import ordering, scenes
from balance.errors import InputError, pick, shorten
from balance.reports import curriculum as report
from balance.reports import page
from balance.seeds import MAX_SEED

SHUFFLES = 1000
_SHUFFLED_PAIRS = 10**9  # a very large table gets fewer shuffles
_MEASURES = {
    "smooth": "The mean distance within and between neighbouring levels",
    "contrast": "The mean distance between neighbouring levels",
    "coverage": "The share of the patterns in use that a level shows",
}


def curriculum(
    path: Path, levels: int, objective: str, clusters: int | None, seed: int, out: files.PathLike | None
) -> dict[str, Any]:
    objective = pick("objective", objective, ordering.OBJECTIVES)
    if out and Path(out).resolve() == path.resolve():
        raise InputError(f"The report would overwrite its own input, {path}. Choose another --out.")
    if out:
        page.require_output(Path(out))
    table = _of_result(path) if path.suffix.lower() == ".nc" else scenes.read(path)
    count = len(table.names)
    for name, given, low, high in (
        ("levels", levels, 2, count),
        ("clusters", clusters or 1, 1, count),
        ("seed", seed, 0, MAX_SEED),
    ):
        if not low <= given <= high:
            raise InputError(f"{name} must be from {low} to {high:,}, not {given}.")
    if table.unused:
        progress.listener().say(
            f"These columns are not patterns, and are not used: {shorten(', '.join(table.unused), 200)}."
        )

    random, orderings = np.random.default_rng(seed), ordering.Orderings(table.holds, levels)
    value = shuffled = None
    if objective != "pacing":
        level, shuffles = orderings.best(objective, random), min(SHUFFLES, _SHUFFLED_PAIRS // count**2)
        value, others = (
            orderings.measure(objective, level),
            [orderings.measure(objective, orderings.at_random(random)) for _ in range(shuffles)],
        )
        shuffled = min(others) if objective == "smooth" else max(others)
        finding = (
            f"{_MEASURES[objective]} is {value:.3f}; the best of {shuffles:,} shuffles has {shuffled:.3f}."
        )
    elif table.difficulty is None:
        raise InputError(
            f"Pacing needs each scene's difficulty. Add a column 'difficulty' or 'success' to {path}."
        )
    else:
        level, finding = (
            orderings.by_difficulty(table.difficulty),
            "No scene is easier than one in an earlier level.",
        )
    cluster = ordering.clusters(table.holds, clusters or round(math.sqrt(2 * count)))
    order = np.arange(count) if table.difficulty is None else np.argsort(table.difficulty, kind="stable")

    def groups(labels: np.ndarray) -> list[list[str]]:
        return [[table.names[at] for at in order[labels[order] == label]] for label in np.unique(labels)]

    summary = f"{count:,} scenes with {len(table.patterns):,} patterns, in {levels:,} levels. {finding}"
    if out:
        section = report.section(path.stem, table, level, cluster, summary)
        page.write(section.title, [section], Path(out))
    return {
        "levels": groups(level),
        "scenes": count,
        "patterns": len(table.patterns),
        "objective": objective,
        "value": value,
        "best_shuffle": shuffled,
        "clusters": groups(cluster),
        "finding": summary,
    }


def _of_result(path: Path) -> scenes.Scenes:
    result = results.load(path)
    if not swept_levels.is_swept(result) or not (table := swept_levels.scenes_of(result)).patterns:
        raise InputError(f"{path} is no sweep over levels that have patterns. Sweep --param level all.")
    return table
