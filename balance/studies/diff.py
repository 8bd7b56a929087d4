"""Two results side by side."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

import xarray as xr

from balance import files, progress, results
from balance.analysis import changes
from balance.caveats.wording import sentences
from balance.reports import changes as report
from balance.reports import page
from balance.reports.support import CannotTell

_MAX_ROWS = 60
_Source = files.PathLike | xr.Dataset


class DiffResult(TypedDict):
    """What `diff` returns. `cells` and `overall` are the rows of its tables."""

    changed: bool
    edited: bool  # the game or its values differ between the two
    cannot_tell: CannotTell | None
    paired: bool
    method: str
    findings: list[str]
    warnings: list[str]
    cells: list[dict[str, Any]]
    overall: list[dict[str, Any]]
    panel: list[dict[str, Any]]  # the change in each cell for several competent agents together
    _table: dict[str, list]  # for the command line to print


def diff(old: _Source, new: _Source, out: files.PathLike | None) -> DiffResult:
    """Compare two results, and write the report if `out` is given."""
    if out:
        page.require_output(Path(out))
    before, after = results.given(old), results.given(new)
    compared = changes.compare(before, after)
    of_results = [warning for result in (before, after) for warning in results.stored(result, "warnings")]
    warnings = list(dict.fromkeys([*sentences(compared.caveats), *of_results]))
    for warning in warnings:
        progress.listener().warn(warning)
    shown = before.assign_attrs(command=after.attrs["command"])  # a cure is for the new version
    if out:
        section = report.section(compared, shown, warnings)
        page.write(section.title, [section], Path(out))
    return {
        "changed": compared.changed,
        "edited": compared.is_edited,
        "cannot_tell": report.cannot_tell(compared, shown),
        "paired": compared.paired,
        "method": report.method(compared),
        "findings": report.findings(compared, shown),
        "warnings": warnings,
        "cells": compared.cells.to_dict("records"),
        "overall": compared.shifts.to_dict("records"),
        "panel": compared.panel_cells.to_dict("records"),
        "_table": asdict(report.table(compared, shown, _MAX_ROWS)),
    }
