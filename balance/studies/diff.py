"""Two results side by side."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import xarray as xr

from balance import files, progress, results
from balance.analysis import changes
from balance.reports import changes as report
from balance.reports import page

_MAX_ROWS = 60


def diff(
    old: files.PathLike | xr.Dataset, new: files.PathLike | xr.Dataset, out: files.PathLike | None
) -> dict[str, Any]:
    if out:
        page.require_output(Path(out))
    before, after = results.given(old), results.given(new)
    found = changes.compare(before, after)
    warnings = list(map(report.warning, found.mismatches))
    for warning in warnings:
        progress.listener().warn(warning)
    if out:
        section = report.section(found, before)
        page.write(section.title, [section], Path(out))
    return {
        "changed": found.changed,
        "paired": found.paired,
        "method": report.method(found),
        "findings": report.findings(found, before),
        "warnings": warnings,
        "cells": found.cells.to_dict("records"),
        "overall": found.shifts.to_dict("records"),
        "_table": asdict(report.table(found, before, _MAX_ROWS)),
    }
