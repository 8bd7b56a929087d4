"""Studies of agents and of level order."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from balance.api.arguments import PathLike
from balance.progress import warns_once

if TYPE_CHECKING:
    from balance.studies.curriculum import CurriculumResult
    from balance.studies.study import StudyResult


@warns_once
def study(
    spec: PathLike, *, shipped: bool = False, workers: int | None = None, out: PathLike | None = None
) -> StudyResult:
    """Run the benchmark, transfer or appearance study of a TOML `spec`.

    Returns its `kind`, the path of its `report`, and its measures.
    """
    from balance.studies.study import study

    return study(Path(spec), shipped, workers, out)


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
    """Divide the scenes of a scene-by-pattern CSV file among `levels`, and return each level's scenes."""
    from balance.studies import curriculum

    return curriculum.curriculum(Path(scenes), levels, objective, clusters, seed, out)
