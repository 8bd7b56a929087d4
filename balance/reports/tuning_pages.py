"""The findings and pages of `tune`, and the records from which they are written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

import numpy as np
import pandas as pd

from balance.analysis.metrics import Metric
from balance.params import Values, show, show_all
from balance.reports import page, tuning
from balance.reports.table import Table
from balance.reports.words import interval_text, number
from balance.schema import GameInfo

Verdict = Literal["better", "cheaper", "no_better", "ahead_by_luck", "default_failed", "finalists_failed"]
_KEEP_DEFAULT = "The best trials are no better than the default, so keep the default."
_VERDICTS: dict[Verdict, str] = {
    "better": "{name} scores more than the default: {scores}.",
    "cheaper": "{name} scores as well as the default, and trains sooner: {scores}.",
    "no_better": _KEEP_DEFAULT,
    "ahead_by_luck": f"{_KEEP_DEFAULT} One is ahead, but by no more than the luck of training could give; "
    "more `repeats` may tell.",
    "default_failed": "The default could not be trained, so nothing can be compared with it: {error}",
    "finalists_failed": "The best trials failed on fresh seeds, so keep the default: {error}",
}


class History(NamedTuple):
    """All the trials of a study."""

    trials: pd.DataFrame  # `trial`, `state`, `value`, the user attributes, and `params`
    importances: Mapping[str, float]
    logarithmic: Sequence[str]  # the parameters that were sampled on that scale


class FinalRow(TypedDict):
    """How the default or one of the best trials scored when trained on fresh seeds."""

    name: str
    in_study: float | None
    mean: float
    low: float
    high: float
    scores: list[float]
    seconds: float
    errors: list[str]
    params: dict[str, Any]


@dataclass(frozen=True)
class TrainingSummary:
    """What a study of training found."""

    default_command: str
    tuned_command: str
    study: Path
    agent: Path | None
    counts: dict[str, int]  # of trials, by state
    steps_saved: float  # by pruning, as a share
    finals: list[FinalRow]  # the default first
    verdict: Verdict
    best: int  # in `finals`: the winner, or else the best of the trials
    profile_cells: Sequence[Values]
    profiles: Sequence[np.ndarray | None]  # for each of `finals`, scores as (cell, episode)


class Measurement(TypedDict):
    """A target, and the estimate of its metric at one design."""

    player: str
    metric: str
    target: float
    value: float
    low: float
    high: float
    miss: float  # as a share of the target


class Design(TypedDict):
    """Values of the game, and how near they came to each target on fresh seeds."""

    values: Values
    measured: list[Measurement]
    episodes: int
    worst_miss: float
    meets: bool
    spec: NotRequired[Path]  # of a sweep, if it meets the targets


def training_section(
    game: GameInfo, algorithm: str, objective: str, history: History, summary: TrainingSummary
) -> tuple[page.Section, list[str]]:
    """Return the page of a study of training, and its findings for the terminal."""
    counts, rows, steps = summary.counts, summary.finals, int(history.trials["steps"].sum())
    tally = (
        f"{len(history.trials):,} trials: {counts['complete']:,} finished, {counts['pruned']:,} pruned and "
        f"{counts['fail']:,} failed. They took {steps:,} steps; pruning saved {summary.steps_saved:.0%}."
    )
    default, best = rows[0], rows[summary.best]
    scores = f"{number(best['mean'])} against {number(default['mean'])} {game.score.unit}".strip()
    verdict = _VERDICTS[summary.verdict].format(
        name=best["name"].capitalize(),
        scores=f"{scores}, over {len(best['scores'])} fresh trainings of each",
        error=next(iter((default if summary.verdict == "default_failed" else best)["errors"]), ""),
    )
    advice = {}
    if summary.agent:
        advice["To train with it"] = summary.tuned_command
        advice["To sweep with it, add"] = f"--agent {summary.agent.as_posix()}"
    label = "mean score over the sweep" if objective == "robustness" else "score on Normal"
    lines = {"before": summary.profiles[0], f"after ({best['name']})": summary.profiles[summary.best]}
    played = {name: line for name, line in lines.items() if line is not None}
    charts = [tuning.finals(pd.DataFrame(rows), label)]
    charts += tuning.search(*history, label, with_cost=objective == "cost", lower_is_better=False)
    charts += tuning.profiles(game, summary.profile_cells, played)
    columns = ["settings", "in the study", "fresh seeds", "95% interval", "each seed", "seconds"]
    section = page.Section(f"{game.title}: tuning {algorithm}", lead=tally, findings=[verdict], charts=charts)
    section.table = Table(columns, list(map(_final_cells, rows)))
    section.notes = [
        "Trials are judged by the game's score, never by the reward that they learnt from.",
        "The best of many trials is partly lucky, so its score in the study is too high. Trust the fresh "
        "seeds.",
    ]
    section.facts = advice | {"The default": summary.default_command, "The study": summary.study.as_posix()}
    return section, [tally, verdict, *(f"{purpose}: {command}" for purpose, command in advice.items())]


def _final_cells(row: FinalRow) -> list[str]:
    in_study = "" if row["in_study"] is None else number(row["in_study"])
    interval = interval_text(row["low"], row["high"], 0, len(row["scores"]))
    seeds = ", ".join([*map(number, row["scores"]), *["failed"] * len(row["errors"])])
    return [row["name"], in_study, number(row["mean"]), interval, seeds, number(round(row["seconds"], 0))]


def design_section(
    game: GameInfo,
    metrics: Sequence[Metric],
    tolerance: float,
    history: History,
    designs: Sequence[Design],
    profile_cells: Sequence[Values],
    profiles: Mapping[tuple[str, str], np.ndarray],
) -> page.Section:
    """Return the page of a study of the game's values. `profiles` are by player and "before" or "after"."""
    first = designs[0]
    columns = ["design", *first["values"]]
    rows = [[str(rank) if first["meets"] else "nearest"] for rank in range(1, len(designs) + 1)]
    for metric, aim in zip(metrics, first["measured"], strict=True):
        columns.append(f"{aim['player']}: {metric.name} {metric.show(aim['target'], False)}")
    for row, design in zip(rows, designs, strict=True):
        row += map(show, design["values"].values())
        for metric, measured in zip(metrics, design["measured"], strict=True):
            row.append(f"{metric.show(measured['value'], False)} ({measured['miss']:+.0%})")
    goal, fresh = (
        f"every target within {tolerance:.0%}",
        f"over {first['episodes']:,} episodes on fresh seeds",
    )
    if first["meets"]:
        count = "One design meets" if len(designs) == 1 else f"{len(designs)} distinct designs meet"
        findings = [
            f"{count} {goal}, {fresh}.",
            f"To play the first: balance sweep {first['spec'].as_posix()}",
        ]
    else:
        findings = [
            f"No design was found that meets {goal}. The nearest, {show_all(first['values'])}, misses one by "
            f"{first['worst_miss']:.0%} {fresh}. Widen the ranges, add a parameter, or change a target."
        ]
    charts = tuning.profiles(game, profile_cells, {", ".join(key): line for key, line in profiles.items()})
    charts += tuning.search(*history, "distance from the targets", with_cost=False, lower_is_better=True)
    title, lead = f"{game.title}: designs that meet the targets", f"{len(history.trials):,} trials."
    note = "The agent was not retrained, so a design far from Normal may be easier for people than it is "
    note += "for the agent."
    return page.Section(
        title, lead=lead, findings=findings, charts=charts, table=Table(columns, rows), notes=[note]
    )
