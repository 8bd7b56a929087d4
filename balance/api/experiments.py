"""Studies of agents and of level order."""

from pathlib import Path
from typing import Any, TypedDict

from balance.api.arguments import PathLike
from balance.errors import InputError
from balance.progress import warns_once


class CurriculumResult(TypedDict):
    """What `curriculum` returns: the scenes (short pieces of a level) assigned to each level, in order.

    `value` measures how well the order meets the objective. It is None for the objective "pacing".
    """

    levels: list[list[str]]
    scenes: int
    patterns: int
    objective: str
    value: float | None
    best_shuffle: float | None
    clusters: list[list[str]]
    finding: str


@warns_once
def study(
    spec: PathLike, *, shipped: bool = False, workers: int | None = None, out: PathLike | None = None
) -> dict[str, Any]:
    """Run the experiment in the TOML file `spec`, and return its `kind`, its `report` path and its results.

    It compares algorithms, measures transfer between levels, or tests agents on changed art.
    """
    from balance.api import study_pages

    return study_pages.run(Path(spec), shipped, workers, out)


@warns_once
def curriculum(
    scenes: PathLike,
    levels: int,
    objective: str = "smooth",
    *,
    clusters: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
) -> CurriculumResult:
    """Arrange scenes (short pieces of a level) into `levels` levels, and return each level's scenes.

    `scenes` is a CSV file with a row per scene, and a 0/1 column for each design pattern that a scene may
    contain.
    """
    from balance.api import pages
    from balance.reports import curriculum as report
    from balance.studies.curriculum import curriculum

    path = Path(scenes)
    if out:
        if Path(out).resolve() == path.resolve():
            raise InputError(f"The report would overwrite its own input, {path}. Choose another --out.")
        pages.require_output(Path(out))
    divided = curriculum(path, levels, objective, clusters, seed)
    if out:
        section = report.section(path.stem, divided)
        pages.write(section.title, [section], Path(out))
    return {
        "levels": divided.names_by(divided.level),
        "scenes": len(divided.scenes.names),
        "patterns": len(divided.scenes.patterns),
        "objective": divided.objective,
        "value": divided.value,
        "best_shuffle": divided.best_shuffle,
        "clusters": divided.names_by(divided.cluster),
        "finding": report.finding(divided),
    }
