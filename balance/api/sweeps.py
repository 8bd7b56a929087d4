"""Sweeping a game, and drawing stored results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from balance.api.arguments import PathLike, as_list
from balance.errors import InputError, RunError
from balance.progress import warns_once

if TYPE_CHECKING:
    import xarray as xr


@warns_once
def sweep(
    game: PathLike | None = None,
    params: Mapping[str, Any] | None = None,
    *,
    spec: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    agents: PathLike | Sequence[PathLike] | None = None,
    players: PathLike | Sequence[PathLike] | None = None,
    opponent: PathLike | None = None,
    episodes: int | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    actions: str | None = None,
    path: str | None = None,
    score: str | None = None,
    samples: int | None = None,
    sampler: str | None = None,
    timeout: float | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    fresh: bool = False,
    workers: int | None = None,
    ray_address: str | None = None,
    out: PathLike | None = None,
) -> xr.Dataset:
    """Play every combination of `params`, write the result and its report, and return the result.

    `params` maps names to lists, or to text such as "50:400:25". Arguments override those of a TOML
    `spec`. The result's file is `result.encoding["source"]`, and its report's `result.encoding["report"]`.
    """
    arguments = dict(locals())
    from balance.studies.sweep.request import SweepRequest
    from balance.studies.sweep.sweep import sweep

    request = SweepRequest.from_spec(**arguments)
    result = sweep(request, meanwhile=lambda: import_module("balance.api.result_pages"))  # a slow import
    page = report(result)
    result.encoding["report"] = str(page)
    if result["failed"].all():
        raise RunError(f"Every episode failed, the first with: {result['error'].values.flat[0]}. See {page}.")
    return result


@warns_once
def report(
    *sources: PathLike | xr.Dataset,
    out: PathLike | None = None,
    playtests: PathLike | Sequence[PathLike] = (),
    metric: str | None = None,
) -> Path:
    """Write a report on results or agent folders, as .html, .png, .svg or .csv, and return its path.

    `metric` names another of a result's numbers, such as "info.turns", to draw in place of its score.
    """
    from balance.api import result_pages

    if not sources:
        raise InputError("Nothing to report on. Give a result file or an agent folder.")
    return result_pages.report(sources, out, [Path(path) for path in as_list(playtests)], metric)


@warns_once
def show(source: PathLike | xr.Dataset, *, playtests: PathLike | Sequence[PathLike] = ()) -> object:
    """Return a result, agent folder, report page or GIF as an object that a notebook displays."""
    from balance.api import result_pages

    return result_pages.show(source, [Path(path) for path in as_list(playtests)])


def clean() -> int:
    """Delete cached episodes and the private copies of users' game folders. Return the bytes freed."""
    from balance.evaluation import store
    from balance.workspace import storage

    return store.clear() + storage.clear()
