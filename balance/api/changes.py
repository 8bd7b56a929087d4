"""Finding what an edit did to a game, by a comparison or by checks."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from balance.api.arguments import PathLike
from balance.progress import warns_once

if TYPE_CHECKING:
    import xarray as xr

    from balance.studies.check import CheckResult
    from balance.studies.diff import DiffResult


@warns_once
def diff(
    old: PathLike | xr.Dataset, new: PathLike | xr.Dataset, *, out: PathLike | None = None
) -> DiffResult:
    """Compare two results of one game. `changed` says whether they differ beyond luck."""
    from balance.studies import diff

    return diff.diff(old, new, out)


@warns_once
def check(
    spec: PathLike,
    *,
    junit: PathLike | None = None,
    markdown: PathLike | None = None,
    allow_inconclusive: bool = False,
    seed: int | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    fresh: bool = False,
    workers: int | None = None,
) -> CheckResult:
    """Test the assertions of a TOML `spec`. `passed` says whether all hold, and `checks` has each verdict."""
    from balance.studies.check import check

    return check(
        Path(spec), junit=junit, markdown=markdown, allow_inconclusive=allow_inconclusive, seed=seed,
        allow_pickle=allow_pickle, fresh=fresh, workers=workers,
        minutes=minutes,
    )  # fmt: skip
