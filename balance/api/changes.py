"""`diff` and `check`, which find what an edit did to a game."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from balance.api.arguments import PathLike
from balance.progress import warns_once

if TYPE_CHECKING:
    import xarray as xr

    from balance.reports.support import CannotTell
    from balance.reports.verdicts import Verdict

_MAX_PRINTED_ROWS = 60


class DiffResult(TypedDict):
    """What `diff` returns: whether two sweeps differ, per parameter combination (`cells`) and `overall`."""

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


class CheckResult(TypedDict):
    """What `check` returns: a verdict on each claim about the game's balance, and whether all passed."""

    passed: bool
    summary: str
    agents: list[str]  # the members of a panel, or the one agent
    checks: list[Verdict]
    warnings: list[str]


@warns_once
def diff(
    old: PathLike | xr.Dataset, new: PathLike | xr.Dataset, *, out: PathLike | None = None
) -> DiffResult:
    """Compare two sweeps of one game. The result's `changed` says if they differ beyond sampling error."""
    from balance.api import pages
    from balance.reports import changes as report
    from balance.studies.diff import diff

    if out:
        pages.require_output(Path(out))
    changes, result, warnings = diff(old, new)
    if out:
        section = report.section(changes, result, warnings)
        pages.write(section.title, [section], Path(out))
    return DiffResult(
        changed=changes.changed,
        edited=changes.is_edited,
        cannot_tell=report.cannot_tell(changes, result),
        paired=changes.paired,
        method=report.method(changes),
        findings=report.findings(changes, result),
        warnings=warnings,
        cells=changes.cells.to_dict("records"),
        overall=changes.shifts.to_dict("records"),
        panel=changes.panel_cells.to_dict("records"),
        _table=vars(report.table(changes, result, _MAX_PRINTED_ROWS)),
    )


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
    """Test the claims in the TOML file `spec`, such as "Hard is harder than Normal", and return verdicts."""
    arguments = dict(locals())
    from balance import files
    from balance.caveats.wording import sentences
    from balance.reports import verdicts
    from balance.studies.check import check

    run = check(Path(arguments.pop("spec")), **arguments)
    checks, warnings = list(map(verdicts.describe, run.checks)), sentences(run.caveats)
    if junit:
        files.write(Path(junit), verdicts.junit(run.game_title, checks, warnings, allow_inconclusive))
    if markdown:
        files.write(Path(markdown), verdicts.markdown(run.game_title, checks, warnings))
    summary = verdicts.tally(checks)
    return CheckResult(
        passed=run.passed, summary=summary, agents=run.agents, checks=checks, warnings=warnings
    )
