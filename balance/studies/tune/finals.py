"""Choosing a tuning study's winner by retraining on new seeds, as the best trial's score is optimistic."""

import itertools
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from optuna.trial import FrozenTrial, TrialState
from scipy import stats

from balance import files, progress
from balance.agents import folder
from balance.analysis import intervals
from balance.seeds import sweep_seeds
from balance.studies.tune.results import FinalRow, TrainingStudy, Verdict, profile_table
from balance.studies.tune.store import StudyStore
from balance.studies.tune.training import RECIPE, SETTINGS, TrainingProblem
from balance.studies.tune.trials import Task, train_and_score

_FALSE_WINNER = 0.05  # the probability that sampling error alone gives a winner
_AS_GOOD, _CHEAPER = 0.05, 0.75  # shares of the best score, and of the default's time
_FRESH = 900_000  # training seeds from here on are for the finals


@dataclass
class Finalist:
    """The default training settings or those of a top trial, with the results of retraining on new seeds."""

    trial: FrozenTrial | None  # none for the untuned default
    runs: dict[Path, tuple[float, float]] = field(default_factory=dict)  # each training's score and seconds
    errors: list[str] = field(default_factory=list)
    profile: np.ndarray | None = None

    @property
    def name(self) -> str:
        """The finalist's name in the report."""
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
        """Return this candidate's mean score and details, with its confidence interval within `bounds`."""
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


def conclude(problem: TrainingProblem, store: StudyStore) -> TrainingStudy:
    """Retrain the best trials and the default on new seeds, save any winner, and return the results."""
    default, *others = finalists = _train_finalists(problem, store)
    winner, verdict = choose_winner(default, others, problem.objective == "cost")
    agent = _save_winner(problem, winner)
    best = winner or max(others, key=lambda other: other.scores.mean() if other.runs else -np.inf)
    history, bounds = store.history(), (problem.game.score.low, problem.game.score.high)
    trials, pruned = history.trials, history.trials[history.trials.state == "pruned"]
    lines = {"before": default.profile, f"after ({best.name})": best.profile}
    return TrainingStudy(
        game=problem.game,
        path=store.path,
        report=store.report,
        history=history,
        profiles=profile_table(problem.game, problem.profile, files.without_none(lines)),
        algorithm=problem.default.algorithm,
        objective=problem.objective,
        default_command=problem.default.command,
        tuned_command=problem.train_command(),
        counts={state: int((trials.state == state).sum()) for state in ("complete", "pruned", "fail")},
        steps_saved=float((pruned["budget"] - pruned["steps"]).sum() / trials["budget"].sum()),
        finals=[finalist.row(bounds) for finalist in finalists],
        best=best.row(bounds),
        verdict=verdict,
        winner=winner.trial.number if winner and winner.trial else None,
        settings=agent and problem.folder / SETTINGS,
        agent=agent,
    )


def _least_gain(default: Finalist, other: Finalist, risk: float) -> float:
    """Return the low end of Welch's one-sided interval for the gain of `other` over the default."""
    if not (np.ptp(default.scores) or np.ptp(other.scores)):
        return float(other.scores.mean() - default.scores.mean())
    test = stats.ttest_ind(other.scores, default.scores, equal_var=False, alternative="greater")
    return float(test.confidence_interval(1 - risk).low)


def choose_winner(
    default: Finalist, others: list[Finalist], counts_cost: bool
) -> tuple[Finalist | None, Verdict]:
    """Return the candidate that beats the `default` settings, if any, and a verdict such as "better".

    It uses one-sided Welch tests at 5%, Bonferroni-corrected. With `counts_cost`, a candidate that scores as
    well and trains faster can win too.
    """
    if len(default.runs) < 2:
        return None, "default_failed"
    if not (finished := [other for other in others if not other.errors]):
        return None, "finalists_failed"
    if better := [each for each in finished if _least_gain(default, each, _FALSE_WINNER / len(others)) > 0]:
        return max(better, key=lambda other: other.scores.mean()), "better"
    slack = _AS_GOOD * abs(default.scores.mean())
    as_good = [other for other in finished if _least_gain(default, other, _FALSE_WINNER) >= -slack]
    cheaper = [other for other in as_good if other.seconds < _CHEAPER * default.seconds]
    if counts_cost and cheaper:
        return min(cheaper, key=lambda other: other.seconds), "cheaper"
    is_ahead = any(other.scores.mean() > default.scores.mean() for other in finished)
    return None, "not_significant" if is_ahead else "no_better"


def _best_trials(store: StudyStore) -> list[FrozenTrial]:
    """Return the finished trials, highest score first.

    If training time is an objective too, the best is followed by the fastest that score nearly as well.
    """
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
    for name in folder.FILES:
        if (best / name).exists():
            files.write(agent / name, (best / name).read_bytes())
    return agent
