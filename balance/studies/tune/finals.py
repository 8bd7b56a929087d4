"""Naming a winner. The best of many trials is partly lucky, so only trainings on fresh seeds count."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from balance import files
from balance.agents import folder
from balance.analysis import summary
from balance.analysis.changes import Difference
from balance.params import Values
from balance.reports import page, tuning, words
from balance.reports.table import Table
from balance.studies.tune.ledger import FILE, Ledger
from balance.studies.tune.trials import Outcome
from balance.training.job import Job

SETTINGS, RECIPE, AGENT, REPORT = "settings.toml", "recipe.toml", "agent", "report.html"
_FALSE_WINNER = 0.05
_AS_GOOD, _CHEAPER = 0.05, 0.75  # shares of the best score, and of the default's time


@dataclass(frozen=True)
class Subject:
    default: Job
    objective: str
    home: Path
    profile: list[Values]
    train_command: str


@dataclass
class Entrant:
    trial: FrozenTrial | None  # none for the untuned default
    runs: dict[Path, tuple[float, float]] = field(default_factory=dict)  # each training's score and seconds
    errors: list[str] = field(default_factory=list)
    profile: np.ndarray | None = None

    @property
    def name(self) -> str:
        return "default" if self.trial is None else f"trial {self.trial.number}"

    @property
    def scores(self) -> np.ndarray:
        return np.array([score for _, (score, _) in sorted(self.runs.items())])

    @property
    def seconds(self) -> float:
        return float(np.mean([seconds for _, seconds in self.runs.values()] or [np.nan]))

    def add(self, job: Job, outcome: Outcome, cells: int) -> None:
        """Scores past the first `cells` are of the profile."""
        if outcome.scores is None:
            self.errors.append(outcome.error)
            return
        self.runs[job.folder] = float(np.nanmean(outcome.scores[:cells])), outcome.seconds
        self.profile = outcome.scores[cells:] if len(outcome.scores) > cells else self.profile


def best_of(book: Ledger, count: int) -> list[FrozenTrial]:
    """Where cost counts too: the best of the Pareto front, then the cheapest that are nearly as good."""
    done = sorted(book.trials(TrialState.COMPLETE), key=lambda one: -one.values[0])
    if len(book.study.directions) == 1:
        return done[:count]
    best, *rest = sorted(book.study.best_trials, key=lambda one: -one.values[0])
    enough = best.values[0] - _AS_GOOD * abs(best.values[0])
    return [
        best,
        *sorted(
            rest, key=lambda one: (one.values[0] < enough, one.values[1] if one.values[0] >= enough else 0)
        ),
    ][:count]


def winner(default: Entrant, others: list[Entrant], counts_cost: bool) -> tuple[Entrant | None, str]:
    """By a one-sided Welch test over training seeds, with the level shared among the finalists."""
    sound = [one for one in others if not one.errors]
    if len(default.runs) < 2:
        return None, f"The default could not be trained, so nothing can be set beside it: {default.errors[0]}"
    gains = [(one, Difference.of(default.scores, one.scores, False)) for one in sound]
    better = [one for one, gain in gains if gain.mean > gain.margin(2 * _FALSE_WINNER / len(others))]
    if better:
        return max(better, key=lambda one: one.scores.mean()), "scores more than the default"
    slack = _AS_GOOD * abs(default.scores.mean())
    as_good = [one for one, gain in gains if gain.mean - gain.margin(2 * _FALSE_WINNER) >= -slack]
    if counts_cost and (cheaper := [one for one in as_good if one.seconds < _CHEAPER * default.seconds]):
        return min(cheaper, key=lambda one: one.seconds), "scores as well as the default, and trains sooner"
    ahead = any(gain.mean > 0 for _, gain in gains)
    hint = " One is ahead, but by no more than the luck of training could give; more `repeats` may tell."
    return None, "The best trials are no better than the default, so keep the default." + hint * ahead


def conclude(
    subject: Subject, book: Ledger, entrants: list[Entrant], write: Callable[[dict[str, Any], Path], None]
) -> dict[str, Any]:
    home, game, (default, *others) = subject.home, subject.default.game, entrants
    won, verdict = winner(default, others, subject.objective == "cost")
    rows = [_row(one) for one in entrants]
    saved = _save(won, home, write)
    if won:
        scores = (
            f"{words.number(won.scores.mean())} against {words.number(default.scores.mean())} "
            f"{game.score.unit}"
        )
        verdict = (
            f"{won.name.capitalize()} {verdict}: {scores.strip()}, over {len(won.runs)} fresh trainings of "
            "each."
        )
    history = book.table()
    steps, budget = (int(history[key].sum()) if key in history else 0 for key in ("steps", "budget"))
    counts = {state: int((history.state == state).sum()) for state in ("complete", "pruned", "fail")}
    stopped = history[history.state == "pruned"]
    spared = float((stopped["budget"] - stopped["steps"]).sum() / budget) if len(stopped) else 0.0
    tally = (
        f"{len(history):,} trials: {counts['complete']:,} finished, {counts['pruned']:,} pruned and "
        f"{counts['fail']:,} failed. They took {steps:,} steps; pruning saved {spared:.0%}."
    )
    table = Table(
        ["settings", "in the study", "fresh seeds", "95% interval", "each seed", "seconds"],
        [
            [
                row["name"],
                "" if row["in_study"] is None else words.number(row["in_study"]),
                words.number(row["mean"]),
                words.interval_text(row["low"], row["high"], 0, len(row["scores"])),
                ", ".join([*map(words.number, row["scores"]), *["failed"] * len(row["errors"])]),
                words.number(round(row["seconds"], 0)),
            ]
            for row in rows
        ],
    )
    advice = (
        [
            f"To train with it: {subject.train_command}",
            f"To sweep with it, add: --agent {(home / AGENT).as_posix()}",
        ]
        if won
        else []
    )
    after = won or max(others, key=lambda one: one.scores.mean() if one.runs else -np.inf)
    lines = {"before": default.profile, f"after ({after.name})": after.profile}
    label = {"robustness": "mean score over the sweep"}.get(subject.objective, "score on Normal")
    charts = [
        tuning.finals(pd.DataFrame(rows), label),
        *tuning.search(
            history,
            book.importances(),
            _logarithmic(book),
            label,
            subject.objective == "cost",
            lower_is_better=False,
        ),
        *tuning.profiles(
            game, subject.profile, {name: own for name, own in lines.items() if own is not None}
        ),
    ]
    title = f"{game.title}: tuning {subject.default.algorithm}"
    notes = [
        "Trials are judged by the game's score, never by the reward that they learnt from.",
        "The best of many trials is partly lucky, so its score in the study is too high. Trust the fresh "
        "seeds.",
    ]
    facts = dict(line.split(": ", 1) for line in advice) | {
        "The default": subject.default.command,
        "The study": (home / FILE).as_posix(),
    }
    section = page.Section(
        title, lead=tally, findings=[verdict], charts=charts, table=table, notes=notes, facts=facts
    )
    page.write(title, [section], home / REPORT)
    return {
        "study": home / FILE,
        "report": home / REPORT,
        "winner": won.trial.number if won and won.trial else None,
        **saved,
        "finals": rows,
        "trials": counts,
        "steps_saved": spared,
        "findings": [tally, verdict, *advice],
        "warnings": [],
        "_table": vars(table),
    }


def _logarithmic(book: Ledger) -> list[str]:
    return [name for name, one in book.space.items() if getattr(one, "log", False)]


def _row(one: Entrant) -> dict[str, Any]:
    mean, low, high = (
        float(part) for part in summary.mean_interval(one.scores if one.runs else np.array([np.nan]))
    )
    return {
        "name": one.name,
        "in_study": one.trial.values[0] if one.trial else None,
        "mean": mean,
        "low": low,
        "high": high,
        "scores": one.scores.tolist(),
        "seconds": one.seconds,
        "errors": one.errors,
        "params": one.trial.params if one.trial else {},
    }


def _save(
    won: Entrant | None, home: Path, write: Callable[[dict[str, Any], Path], None]
) -> dict[str, Path | None]:
    """An earlier winner's files would pass for this run's. Its trainings stay under finals/."""
    for name in (SETTINGS, RECIPE):
        (home / name).unlink(missing_ok=True)
    shutil.rmtree(home / AGENT, ignore_errors=True)
    if won is None or won.trial is None:
        return {"settings": None, "agent": None}
    write(won.trial.params, home)
    best = max(won.runs, key=lambda path: won.runs[path][0])
    for name in (folder.WEIGHTS, folder.TRACE, folder.LOG, folder.MANIFEST):
        files.write(home / AGENT / name, (best / name).read_bytes())
    return {"settings": home / SETTINGS, "agent": home / AGENT}
