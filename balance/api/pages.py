"""Writing a report to a file, in the format that the file's suffix names. `reports.page` renders it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from balance import files
from balance.errors import InputError, RunError
from balance.files import outputs
from balance.places import cache_folder

if TYPE_CHECKING:
    from balance.reports.page import Section

FORMATS = (".html", ".png", ".svg", ".csv")


def require_output(path: Path) -> None:
    """Raise InputError if the path cannot be written, or if its suffix is no report format."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell a report's format from '{path}'. End it in {', '.join(FORMATS)}.")
    files.require_writable(path)


def write(
    title: str,
    sections: Sequence[Section],
    path: Path,
    owner: outputs.Owner | None = None,
    findings: object = None,
) -> None:
    """Write a report's sections to `path`, as HTML, CSV, PNG or SVG according to its suffix.

    An HTML page records `owner` (the command that wrote it) and a hash of `findings`, so that a later run can
    tell whether to overwrite it.
    """
    from balance.reports import page  # late, so that `require_output` loads no chart library

    match path.suffix.lower():
        case ".html":
            outputs.write(path, page.html(title, sections, _vega_script()), owner, findings)
        case ".csv":
            files.write(path, _csv(sections))
        case ".png":
            files.write(path, page.png(page.charts_with_warnings(sections)))
        case _:
            files.write(path, page.svg(page.charts_with_warnings(sections)))


def _csv(sections: Sequence[Section]) -> str:
    """Return the sections' data as one CSV table, in which no spreadsheet takes a cell for a formula."""
    import pandas as pd

    def as_text(cell: Any) -> Any:
        return files.spreadsheet_text(cell) if isinstance(cell, str) else cell

    table = pd.concat([section.data for section in sections]).map(as_text).rename(columns=as_text)
    return table.to_csv(index=False, lineterminator="\n", float_format="%.10g")


@cache
def _vega_script() -> str:
    """Return the script that draws charts, from the user's cache folder if it has been built before."""
    from balance.reports import page

    path = cache_folder() / f"vega-{version('vl-convert-python')}-{page.VEGA_LITE}.js"
    with suppress(OSError):
        return path.read_text(encoding="utf-8")
    script = page.vega_script()
    with suppress(RunError):
        files.write(path, script)
    return script
