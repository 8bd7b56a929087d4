"""Two results side by side."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

import xarray as xr

from balance import files, progress, results
from balance.analysis import changes
from balance.reports import changes as report
from balance.reports import page

_MAX_ROWS = 60
_Source = files.PathLike | xr.Dataset


class DiffResult(TypedDict):
    """What `diff` returns. `cells` and `overall` are the rows of its tables."""

    changed: bool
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
    before = results.given(old)
    compared = changes.compare(before, results.given(new))
    warnings = list(map(report.warning, compared.mismatches))
    for warning in warnings:
        progress.listener().warn(warning)
    if out:
        section = report.section(compared, before)
        page.write(section.title, [section], Path(out))
    return {
        "changed": compared.changed,
        "paired": compared.paired,
        "method": report.method(compared),
        "findings": report.findings(compared, before),
        "warnings": warnings,
        "cells": compared.cells.to_dict("records"),
        "overall": compared.shifts.to_dict("records"),
        "panel": compared.panel_cells.to_dict("records"),
        "_table": asdict(report.table(compared, before, _MAX_ROWS)),
    }
