"""Everything that is reported about a sweep, computed once from its result."""

from dataclasses import dataclass

import xarray as xr

from balance import results
from balance.analysis import findings, panel, summary
from balance.analysis.findings import Finding
from balance.analysis.panel import Consensus


@dataclass(frozen=True)
class SweepSummary:
    """A sweep's result with its statistics. The page, the terminal and the JSON are all drawn from this."""

    result: xr.Dataset
    cells: xr.Dataset  # each cell's mean and interval, by agent and player, and for the panel if there is one
    findings: list[Finding]
    panel: list[str]  # the agents that form the panel
    consensus: list[Consensus]
    casual: "SweepSummary | None"  # of the casual player, if one played beside the perfect one

    @property
    def own_cells(self) -> xr.Dataset:
        """The summary statistics of each real agent, without the "panel" entry that pools them."""
        return self.cells.sel(agent=self.result["agent"].values)


def summarise(result: xr.Dataset) -> SweepSummary:
    """Compute the statistics and findings of a sweep's result."""
    casual = None
    if (played := results.casual(result)) is not None:
        casual = SweepSummary(played, summary.summarise(played), findings.findings(played), [], [], None)
    cells, found = panel.summarise(result), findings.findings(result)
    return SweepSummary(result, cells, found, panel.members(result), panel.consensus(result), casual)
