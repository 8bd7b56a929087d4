"""Fitting simulated players to playtests, and predicting people's results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from balance.api.arguments import PathLike, as_list
from balance.progress import warns_once

if TYPE_CHECKING:
    from balance.reports.support import CannotTell
    from balance.studies.population.fitted_player import FittedPlayer
    from balance.studies.population.predict import Prediction


class CalibrateResult(TypedDict):
    """What `calibrate` returns: the player's file, its fitted reflexes, and how well they match people."""

    player: Path
    game: str
    agent: str
    fits: bool
    cannot_tell: CannotTell | None
    limits: dict[str, dict[str, float]]  # each limit's value, low, high, and whether the playtest informed it
    cells: list[dict[str, Any]]
    left_out_error: float | None
    flags: str
    warnings: list[str]
    report: NotRequired[Path]  # only a population has a report and a validation
    validation: NotRequired[dict[str, Any]]


class PredictResult(TypedDict):
    """What `predict` returns: each level's predicted pass rate, and the levels where difficulty spikes."""

    levels: list[Prediction]
    spikes: list[str]
    cannot_tell: CannotTell | None
    attempts: int
    left_out_error: float | None
    report: Path
    warnings: list[str]


@warns_once
def calibrate(
    game: PathLike,
    playtests: PathLike | Sequence[PathLike],
    *,
    level_file: PathLike | None = None,
    win_score: float | None = None,
    episodes: int | None = None,
    tester: str | None = None,
    agent: PathLike | None = None,
    opponent: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    score: str | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    workers: int | None = None,
    out: PathLike | None = None,
) -> CalibrateResult:
    """Fit a simulated player to real people's results in the CSV files `playtests`, and return the fit.

    If the files hold scores, one player is fitted. If they hold attempts and wins, a population of players of
    varying skill is fitted. The result's `player` is the path of the saved fit. If the playtests list levels
    by name only, `level_file` is a CSV file of each level's parameter values.
    """
    arguments = dict(locals(), playtests=as_list(playtests))
    from balance.studies.calibrate import calibrate
    from balance.studies.population.fitted_player import CalibrateRequest

    return _report_fit(calibrate(CalibrateRequest.of(**arguments)))


def _report_fit(fit: FittedPlayer) -> CalibrateResult:
    """Return the fit as a dict. For a fit to attempts and wins, also write its HTML report."""
    from balance.analysis.left_out import FIT
    from balance.api import pages
    from balance.caveats.wording import sentences
    from balance.command_line import flags
    from balance.players.player import short_names
    from balance.reports.support import cannot_tell

    limits = {
        name: {"value": fit.limits[name], "low": low, "high": high, "informed": name in fit.informed}
        for name, (low, high) in fit.intervals.items()
    }
    result = CalibrateResult(
        player=fit.path,
        game=fit.game.name,
        agent=fit.agent.name,
        fits=not fit.doubts,
        cannot_tell=cannot_tell(fit.doubts, fit.request.full_command()),
        limits=short_names(limits),
        cells=fit.cells,
        left_out_error=fit.left_out_error,
        flags=flags(**fit.game.arguments, agent=fit.agent.source, player=fit.path.as_posix()),
        warnings=sentences(fit.caveats),
    )
    if population := fit.population:
        from balance.reports import pass_rates

        section, test = pass_rates.of_fit(fit, population), population.validation
        pages.write(section.title, [section], population.report, fit.request.owner())
        result["report"] = population.report
        result["validation"] = {
            "verdict": "\n".join(section.findings),
            "spearman": test.methods[FIT]["spearman"],
            "coverage": test.coverage,
            "noise_floor": test.noise_floor,
            "methods": list(test.methods.values()),
        }
    return result


@warns_once
def predict(
    game: PathLike,
    population: PathLike,
    levels: PathLike | Sequence[Mapping[str, Any]] | None = None,
    params: Mapping[str, Any] | None = None,
    *,
    agent: PathLike | None = None,
    opponent: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    attempts: int | None = None,
    allow_pickle: bool = False,
    workers: int | None = None,
    out: PathLike | None = None,
) -> PredictResult:
    """Predict people's pass rate on each level, and write a report that marks spikes in difficulty.

    `population` is a file that `calibrate` fitted to attempts and wins. The levels are the rows of a CSV
    file, or dicts of parameter values (with an optional name under "level"), or every combination of
    `params`.
    """
    arguments = dict(locals())
    from balance.api import pages
    from balance.caveats.wording import sentences
    from balance.files.outputs import Owner
    from balance.reports import pass_rates
    from balance.reports.support import cannot_tell
    from balance.studies.population.predict import predict

    if out:
        pages.require_output(Path(out))
    found = predict(Path(arguments.pop("population")), arguments.pop("levels"), **arguments)
    section = pass_rates.of_predictions(found)
    pages.write(section.title, [section], found.report, Owner(found.command))
    return PredictResult(
        levels=found.levels,
        spikes=[level["level"] for level in found.levels if level["is_spike"]],
        cannot_tell=cannot_tell(found.doubts, found.command),
        attempts=found.attempts,
        left_out_error=found.calibration.left_out_error,
        report=found.report,
        warnings=sentences(found.caveats),
    )
