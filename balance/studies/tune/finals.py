"""Naming a winner. The best of many trials is partly lucky, so only trainings on fresh seeds count."""

import itertools
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from optuna.trial import FrozenTrial, TrialState
from scipy import stats

from balance import files, progress
from balance.agents import folder
from balance.analysis import intervals
from balance.reports import page, tuning_pages
from balance.reports.tuning_pages import FinalRow, TrainingSummary, Verdict
from balance.seeds import sweep_seeds
from balance.studies.tune.store import OWNER, StudyStore
from balance.studies.tune.training import RECIPE, SETTINGS, TrainingProblem
from balance.studies.tune.trials import Task, train_and_score

_FALSE_WINNER = 0.05  # the chance that luck alone makes one
_AS_GOOD, _CHEAPER = 0.05, 0.75  # shares of the best score, and of the default's time
_FRESH = 900_000  # training seeds from here on are for the finals


class TrainingResult(TypedDict):
    """What `tune` returns for a study of training. The winner is a trial's number."""

    study: Path
    report: Path
    winner: int | None
    settings: Path | None
    agent: Path | None
    finals: list[FinalRow]
    trials: dict[str, int]
    steps_saved: float
    findings: list[str]
    warnings: list[str]
    _table: dict[str, list[Any]]


@dataclass
class Finalist:
    """The default or one of the best trials, with its trainings on fresh seeds."""

    trial: FrozenTrial | None  # none for the untuned default
    runs: dict[Path, tuple[float, float]] = field(default_factory=dict)  # each training's score and seconds
    errors: list[str] = field(default_factory=list)
    profile: np.ndarray | None = None

    @property
    def name(self) -> str:
        """Its name in the report."""
        return "default" if self.trial is None else f"trial {self.trial.number}"

    @property
    def scores(self) -> np.ndarray:
        """The mean score of each training."""
        return np.array([score for _, (score, _) in sorted(self.runs.items())])

    @property
    def seconds(self) -> float:
        """The mean time of a training."""
        return float(np.mean([seconds for _, seconds in self.runs.values()] or [np.nan]))

    def row(self, bounds: intervals.Bounds) -> FinalRow:
        """Return its row of the result. `bounds` are the game's score's."""
        mean, *ends = intervals.mean_interval(self.scores if self.runs else np.array([np.nan]))
        low, high = np.clip(ends, *bounds).tolist()
        return FinalRow(
            name=self.name,
            in_study=self.trial.values[0] if self.trial else None,
            mean=float(mean),
            low=low,
            high=high,
            scores=self.scores.tolist(),
            seconds=self.seconds,
            errors=self.errors,
            params=self.trial.params if self.trial else {},
        )


def conclude(problem: TrainingProblem, store: StudyStore) -> TrainingResult:
    """Train the finalists, save the winner if there is one, and write the report."""
    default, *others = finalists = _train_finalists(problem, store)
    winner, verdict = choose_winner(default, others, problem.objective == "cost")
    agent = _save_winner(problem, winner)
    best = winner or max(others, key=lambda other: other.scores.mean() if other.runs else -np.inf)
    history = store.history()
    trials, pruned = history.trials, history.trials[history.trials.state == "pruned"]
    outcome = TrainingSummary(
        default_command=problem.default.command,
        tuned_command=problem.train_command(),
        study=store.path,
        agent=agent,
        counts={state: int((trials.state == state).sum()) for state in ("complete", "pruned", "fail")},
        steps_saved=float((pruned["budget"] - pruned["steps"]).sum() / trials["budget"].sum()),
        finals=[finalist.row((problem.game.score.low, problem.game.score.high)) for finalist in finalists],
        verdict=verdict,
        best=[finalist.name for finalist in finalists].index(best.name),
        profile_cells=problem.profile,
        profiles=[finalist.profile for finalist in finalists],
    )
    game, algorithm = problem.game, problem.default.algorithm
    section, findings = tuning_pages.training_section(game, algorithm, problem.objective, history, outcome)
    page.write(section.title, [section], store.report, OWNER)
    return TrainingResult(
        study=store.path,
        report=store.report,
        winner=winner.trial.number if winner and winner.trial else None,
        settings=agent and problem.folder / SETTINGS,
        agent=agent,
        finals=outcome.finals,
        trials=outcome.counts,
        steps_saved=outcome.steps_saved,
        findings=findings,
        warnings=[],
        _table=vars(section.table),
    )


def _least_gain(default: Finalist, other: Finalist, risk: float) -> float:
    """The low end of Welch's one-sided interval."""
    if not (np.ptp(default.scores) or np.ptp(other.scores)):
        return float(other.scores.mean() - default.scores.mean())
    test = stats.ttest_ind(other.scores, default.scores, equal_var=False, alternative="greater")
    return float(test.confidence_interval(1 - risk).low)


def choose_winner(
    default: Finalist, others: list[Finalist], counts_cost: bool
) -> tuple[Finalist | None, Verdict]:
    """Return the winner, if any, and why: by one-sided Welch tests, their level shared among finalists."""
    if len(default.runs) < 2:
        return None, "default_failed"
    if not (finished := [other for other in others if not other.errors]):
        return None, "finalists_failed"
    if better := [
        other for other in finished if _least_gain(default, other, _FALSE_WINNER / len(others)) > 0
    ]:
        return max(better, key=lambda other: other.scores.mean()), "better"
    slack = _AS_GOOD * abs(default.scores.mean())
    as_good = [other for other in finished if _least_gain(default, other, _FALSE_WINNER) >= -slack]
    if counts_cost and (
        cheaper := [other for other in as_good if other.seconds < _CHEAPER * default.seconds]
    ):
        return min(cheaper, key=lambda other: other.seconds), "cheaper"
    return None, "ahead_by_luck" if any(
        other.scores.mean() > default.scores.mean() for other in finished
    ) else "no_better"


def _best_trials(store: StudyStore) -> list[FrozenTrial]:
    """Best first. Where cost counts: the best of the Pareto front, then the cheapest nearly as good."""
    if len(store.study.directions) == 1:
        return sorted(store.trials(TrialState.COMPLETE), key=lambda trial: -trial.values[0])
    best, *rest = sorted(store.study.best_trials, key=lambda trial: -trial.values[0])
    enough = best.values[0] - _AS_GOOD * abs(best.values[0])
    return [best, *sorted(rest, key=lambda trial: trial.values[1] if trial.values[0] >= enough else np.inf)]


def _train_finalists(problem: TrainingProblem, store: StudyStore) -> list[Finalist]:
    """Train the default and the best trials on fresh seeds, and score them on fresh episodes."""
    request, cells = problem.request, len(problem.cells)
    finalists = [Finalist(trial) for trial in (None, *_best_trials(store)[: request.finalists])]
    seeds, tasks, owners = sweep_seeds(request.seed, 3 * problem.episodes)[problem.episodes :], [], {}
    for finalist, repeat in itertools.product(finalists, range(request.repeats)):
        path = problem.folder / "finals" / f"{finalist.name.replace(' ', '-')}-{repeat}"
        path.mkdir(parents=True, exist_ok=True)
        job = problem.job_for(finalist.trial.params if finalist.trial else None, _FRESH + repeat, path)
        tasks.append(Task(job, problem.cells + ([] if repeat else problem.profile), seeds))
        owners[path] = finalist
    progress.listener().update("finals", 0, len(tasks), None, "trainings")
    outcomes = problem.evaluator.run_tasks(train_and_score, tasks, lambda _: None, [problem.game])
    for done, (task, outcome) in enumerate(outcomes, 1):
        store.note_files(outcome.files)
        finalist = owners[task.job.folder]
        if outcome.scores is None:
            finalist.errors.append(outcome.error)
        else:
            finalist.runs[task.job.folder] = float(np.nanmean(outcome.scores[:cells])), outcome.seconds
            finalist.profile = outcome.scores[cells:] if len(outcome.scores) > cells else finalist.profile
        progress.listener().update("finals", done, len(tasks), None, "trainings")
    return finalists


def _save_winner(problem: TrainingProblem, winner: Finalist | None) -> Path | None:
    """Write the winner's settings and its best agent, and return that agent's folder."""
    agent = problem.folder / "agent"
    for name in (SETTINGS, RECIPE):  # an earlier winner's files would pass for this run's
        (problem.folder / name).unlink(missing_ok=True)
    shutil.rmtree(agent, ignore_errors=True)
    if winner is None or winner.trial is None:
        return None
    problem.write_settings(winner.trial.params, problem.folder)
    best = max(winner.runs, key=lambda path: winner.runs[path][0])
    for name in (folder.WEIGHTS, folder.TRACE, folder.LOG, folder.MANIFEST):
        files.write(agent / name, (best / name).read_bytes())
    return agent
