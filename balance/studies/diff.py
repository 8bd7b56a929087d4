"""The `diff` study: what changed between two stored results."""

from typing import NamedTuple

import xarray as xr

from balance import files, progress, results
from balance.analysis import changes
from balance.caveats.wording import sentences


class Comparison(NamedTuple):
    """What `diff` found between two sweep results, with the names, units and warnings for its report."""

    changes: changes.Changes
    result: xr.Dataset  # the old result, for names and units, with the new one's command for a cure
    warnings: list[str]  # on the comparison, and those stored in either result


def diff(old: files.PathLike | xr.Dataset, new: files.PathLike | xr.Dataset) -> Comparison:
    """Compare two sweep results, given as files or datasets, and repeat the warnings stored in each."""
    before, after = results.given(old), results.given(new)
    compared = changes.compare(before, after)
    stored = [warning for result in (before, after) for warning in results.stored(result, "warnings")]
    warnings = list(dict.fromkeys([*sentences(compared.caveats), *stored]))
    for warning in warnings:
        progress.listener().warn(warning)
    return Comparison(compared, before.assign_attrs(command=after.attrs["command"]), warnings)
