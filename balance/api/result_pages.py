"""Opening results and agent folders, and writing or showing one report on them."""

from collections.abc import Sequence
from pathlib import Path

import xarray as xr

from balance import files, results
from balance.analysis import sweep_playtests, sweep_summary
from balance.api import pages
from balance.caveats.wording import warn
from balance.errors import InputError
from balance.files import outputs
from balance.reports import inline, page, sweep, training
from balance.studies import training_logs

Sources = Sequence[files.PathLike | xr.Dataset]
_MAX_SHOWN_BYTES = 100_000_000


def report(sources: Sources, out: files.PathLike | None, playtests: list[Path], metric: str | None) -> Path:
    """Write one report on `sources`, which are sweep results or agent folders, and return its path."""
    folders, datasets = _folders_and_results(sources, playtests)
    if metric and (playtests or not datasets):
        raise InputError("--metric draws a result's episodes. Give a result file, and no playtest.")
    datasets = [results.scored_by(result, metric) for result in datasets] if metric else datasets
    wanted = Path(out) if out else _default_path(folders, datasets)
    if metric and not out:
        wanted = wanted.with_stem(f"{wanted.stem}-{files.safe_name(metric)}")
    owner = _owner(folders, datasets, wanted.parent)
    path = wanted if out else owner.place(wanted)
    if any(path.resolve() == read.resolve() for read in [*playtests, *(f / "log.csv" for f in folders)]):
        raise InputError(f"The report would overwrite its own input, {path}. Choose another --out.")
    pages.require_output(path)
    sections = _sections(folders, datasets, playtests)
    pages.write(sections[0].title if len(sections) == 1 else "Balance report", sections, path, owner)
    return path


def show(source: files.PathLike | xr.Dataset, playtests: list[Path]) -> inline.Shown:
    """Return a result, agent folder, page or GIF in a form that a notebook displays."""
    path = Path() if isinstance(source, xr.Dataset) else Path(source)
    if path.suffix.lower() == ".gif":
        return inline.of_gif(path, files.read_bytes(path, _MAX_SHOWN_BYTES))
    if path.suffix.lower() == ".html":
        return inline.of_page(path, files.read_text(path, _MAX_SHOWN_BYTES))
    return inline.of_sections(_sections(*_folders_and_results([source], playtests), playtests))


def sweep_section(result: xr.Dataset, playtests: Sequence[Path]) -> page.Section:
    """Return the report section for one sweep, with people's scores from any `playtests` drawn on it.

    Warns of playtest rows that cannot be used.
    """
    playtested = sweep_playtests.read(result, playtests)
    warn(*playtested.caveats)
    return sweep.section(sweep_summary.summarise(result), playtested)


def _folders_and_results(sources: Sources, playtests: Sequence[Path]) -> tuple[list[Path], list[xr.Dataset]]:
    folders: list[Path] = []
    datasets: list[xr.Dataset] = []
    for source in sources:
        if not isinstance(source, xr.Dataset) and Path(source).is_dir():
            folders.append(Path(source))
        else:
            datasets.append(results.given(source))
    if playtests and not datasets:
        raise InputError("Playtests are drawn over a sweep. Give a result file too.")
    return folders, datasets


def _sections(folders: list[Path], datasets: list[xr.Dataset], playtests: list[Path]) -> list[page.Section]:
    of_sweeps = [sweep_section(result, playtests) for result in datasets]
    return of_sweeps + training.sections(list(map(training_logs.read, folders)))


def _owner(folders: list[Path], datasets: list[xr.Dataset], beside: Path) -> outputs.Owner:
    """Identify a report by its sources, so that a later report on the same sources may overwrite it."""

    def named(source: Path) -> str:
        roots = [root for root in (beside.resolve(), Path.cwd()) if source.resolve().is_relative_to(root)]
        return (source.resolve().relative_to(roots[0]) if roots else source.resolve()).as_posix()

    names = list(map(named, folders))
    for result in datasets:
        source = result.encoding.get("source")
        names.append(named(Path(source)) if source else result.attrs["command"])
    return outputs.Owner(f"report on {sorted(names)}")


def _default_path(folders: list[Path], datasets: list[xr.Dataset]) -> Path:
    if len(datasets) == 1 and not folders and "source" in datasets[0].encoding:
        return Path(datasets[0].encoding["source"]).with_suffix(".html")
    if len(folders) == 1 and not datasets:
        return files.RUNS / f"training-{folders[0].resolve().name}.html"
    return files.RUNS / "report.html"
