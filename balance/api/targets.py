"""`solve` and `tune`, which find the values that meet targets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from balance.api.arguments import PathLike
from balance.progress import warns_once

if TYPE_CHECKING:
    from balance.reports.support import CannotTell
    from balance.studies.solve import Solution, SolvedTarget
    from balance.studies.tune.results import Design, DesignStudy, FinalRow, TrainingStudy


class _Found(TypedDict):
    status: str
    value: float | None  # given with its 95% interval if the status is "solved"
    low: float | None
    high: float | None
    best_guess: float | None  # the value if there is one; else the nearest that was found, if any
    cannot_tell: CannotTell | None


class TargetResult(_Found):
    """The value that meets one target, or why there is none."""

    name: str
    metric: str
    target: float
    confirmed: dict[str, float] | None  # the metric's `value`, `low` and `high` over fresh `episodes`
    text: str


class SolveResult(_Found):
    """What `solve` returns. `targets` has every answer; `value`, `low` and `high` are the first target's."""

    game: str
    parameter: str
    unit: str
    agent: str
    agents: list[str]  # the members of a panel, or the one agent
    player: str
    targets: list[TargetResult]
    episodes: int
    steps: int
    warnings: list[str]


class _TuneResult(TypedDict):
    study: Path
    report: Path
    findings: list[str]
    warnings: list[str]
    _table: dict[str, list[Any]]  # for the command line to print


class TrainingResult(_TuneResult):
    """What `tune` returns after tuning an agent's training. `winner` is the winning Optuna trial's number."""

    winner: int | None
    settings: Path | None
    agent: Path | None
    finals: list[FinalRow]
    trials: dict[str, int]
    steps_saved: float


class DesignResult(_TuneResult):
    """What `tune` returns after tuning a game: parameter values that meet the targets, or the nearest."""

    designs: list[Design]
    nearest: Design | None
    cannot_tell: CannotTell | None


@warns_once
def solve(
    game: PathLike,
    params: Mapping[str, Any],
    targets: str | Sequence[str] | Mapping[str, Any],
    *,
    player: PathLike | None = None,
    agent: PathLike | None = None,
    opponent: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    win_score: float | None = None,
    episodes: int = 2000,
    max_steps: int | None = None,
    seed: int | None = None,
    score: str | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    workers: int | None = None,
) -> SolveResult:
    """Find where one parameter meets each target: `solve("flappy", {"gap": (75, 300)}, "score=20")`.

    `value`, `low` and `high` are the first target's, or None if it has no answer. `targets` lists them all.
    """
    arguments = dict(locals())
    from balance.caveats.wording import sentences
    from balance.studies.solve import SolveRequest, solve

    solution = solve(SolveRequest.of(**arguments))
    return SolveResult(
        **_found(solution, solution.targets[0]),
        game=solution.game,
        parameter=solution.param.name,
        unit=solution.param.unit,
        agent=solution.agent,
        agents=solution.agents,
        player=solution.player,
        targets=[_target_result(solution, solved) for solved in solution.targets],
        episodes=solution.episodes,
        steps=solution.steps,
        warnings=sentences(solution.caveats),
    )


def _found(solution: Solution, solved: SolvedTarget) -> _Found:
    from balance.reports.support import cannot_tell

    if withheld := cannot_tell(solved.doubts, solution.command):
        return _Found(
            status="cannot_tell", value=None, low=None, high=None, best_guess=None, cannot_tell=withheld
        )
    answer, typed = solved.answer, int if solution.is_whole else float
    value, low, high = [None] * 3 if answer.value is None else map(typed, (answer.value, *answer.between))
    guess = value if answer.best_guess is None else typed(answer.best_guess)
    return _Found(status=answer.status, value=value, low=low, high=high, best_guess=guess, cannot_tell=None)


def _target_result(solution: Solution, solved: SolvedTarget) -> TargetResult:
    from balance.reports.solution import describe, measured
    from balance.reports.support import headline

    found, target, answer, confirmed = _found(solution, solved), solved.target, solved.answer, None
    if found["cannot_tell"]:
        text = f"{headline(found['cannot_tell'])}\n{measured(solved)}"
    else:
        text = describe(solution, solved)
        if answer.confirmed:
            value, low, high = answer.confirmed
            confirmed = {"value": value, "low": low, "high": high, "episodes": answer.episodes}
    return TargetResult(
        name=target.name,
        metric=target.metric.name,
        target=target.value,
        **found,
        confirmed=confirmed,
        text=text,
    )


@warns_once
def tune(
    game: PathLike | None = None,
    params: Mapping[str, Any] | None = None,
    targets: str | Sequence[str] | None = None,
    *,
    spec: PathLike | None = None,
    algo: str | None = None,
    trials: int | None = None,
    steps: int | None = None,
    vary: str | Sequence[str] | None = None,
    objective: str | None = None,
    settings: PathLike | None = None,
    recipe: PathLike | None = None,
    terms: PathLike | None = None,
    player: PathLike | None = None,
    agent: PathLike | None = None,
    win_score: float | None = None,
    set: Mapping[str, Any] | None = None,
    episodes: int | None = None,
    prune: bool | None = None,
    seed: int | None = None,
    score: str | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    workers: int | None = None,
    out: PathLike | None = None,
) -> TrainingResult | DesignResult:
    """Use Optuna to tune an agent's training or, given `targets`, the game parameters in `params`.

    Arguments override those in the TOML file `spec`. Returns the paths of the study and its report, with the
    best training settings and agent, or with the parameter values that meet the targets.
    """
    arguments = dict(locals())
    from balance.studies.tune.request import build_request
    from balance.studies.tune.results import DesignStudy
    from balance.studies.tune.tune import tune

    study = tune(build_request(arguments.pop("spec"), **arguments))
    return _design_result(study) if isinstance(study, DesignStudy) else _training_result(study)


def _training_result(study: TrainingStudy) -> TrainingResult:
    from balance.api import pages
    from balance.reports import tuning_pages
    from balance.studies.tune.store import OWNER

    section, findings = tuning_pages.training_section(study)
    pages.write(section.title, [section], study.report, OWNER)
    return TrainingResult(
        study=study.path,
        report=study.report,
        winner=study.winner,
        settings=study.settings,
        agent=study.agent,
        finals=study.finals,
        trials=study.counts,
        steps_saved=study.steps_saved,
        findings=findings,
        warnings=[],
        _table=vars(section.table),
    )


def _design_result(study: DesignStudy) -> DesignResult:
    from balance.api import pages
    from balance.reports import support, tuning_pages
    from balance.studies.tune.store import OWNER

    section, first = tuning_pages.design_section(study), study.designs[0]
    pages.write(section.title, [section], study.report, OWNER)
    return DesignResult(
        study=study.path,
        report=study.report,
        designs=study.designs if first["meets"] else [],
        nearest=None if first["meets"] else first,
        cannot_tell=support.cannot_tell(study.doubts, study.command),
        findings=list(section.findings),
        warnings=list(section.warnings),
        _table=vars(section.table),
    )
