"""The findings and pages of `tune`."""

import pandas as pd

from balance.caveats.wording import sentences
from balance.params import show, show_all
from balance.reports import page, support, tuning
from balance.reports.table import Table
from balance.reports.words import interval_text, number
from balance.studies.tune.results import DesignStudy, FinalRow, TrainingStudy, Verdict

_KEEP_DEFAULT = "The best trials are no better than the default, so keep the default."
_VERDICTS: dict[Verdict, str] = {
    "better": "{name} scores more than the default: {scores}.",
    "cheaper": "{name} scores as well as the default, and trains sooner: {scores}.",
    "no_better": _KEEP_DEFAULT,
    "not_significant": f"{_KEEP_DEFAULT} One is ahead, but by no more than trainings vary by seed; "
    "more `repeats` may tell.",
    "default_failed": "The default could not be trained, so nothing can be compared with it: {error}",
    "finalists_failed": "The best trials failed on fresh seeds, so keep the default: {error}",
}


def training_section(study: TrainingStudy) -> tuple[page.Section, list[str]]:
    """Return the page of a study of training, and its findings for the terminal."""
    game, history, counts, rows = study.game, study.history, study.counts, study.finals
    steps = int(history.trials["steps"].sum())
    tally = (
        f"{len(history.trials):,} trials: {counts['complete']:,} finished, {counts['pruned']:,} pruned and "
        f"{counts['fail']:,} failed. They took {steps:,} steps; pruning saved {study.steps_saved:.0%}."
    )
    default, best = rows[0], study.best
    scores = f"{number(best['mean'])} against {number(default['mean'])} {game.score.unit}".strip()
    verdict = _VERDICTS[study.verdict].format(
        name=best["name"].capitalize(),
        scores=f"{scores}, over {len(best['scores'])} fresh trainings of each",
        error=next(iter((default if study.verdict == "default_failed" else best)["errors"]), ""),
    )
    advice = {}
    if study.agent:
        advice["To train with it"] = study.tuned_command
        advice["To sweep with it, add"] = f"--agent {study.agent.as_posix()}"
    label = "mean score over the sweep" if study.objective == "robustness" else "score on Normal"
    charts = [tuning.finals(pd.DataFrame(rows), label)]
    charts += tuning.search(*history, label, with_cost=study.objective == "cost", lower_is_better=False)
    charts += tuning.profiles(game, study.profiles)
    columns = ["settings", "in the study", "fresh seeds", "95% interval", "each seed", "seconds"]
    section = page.Section(
        f"{game.title}: tuning {study.algorithm}", lead=tally, findings=[verdict], charts=charts
    )
    section.table = Table(columns, list(map(_final_cells, rows)))
    section.notes = [
        "Trials are judged by the game's score, never by the reward that they learnt from.",
        "The best of many trials owes something to chance, so its score in the study is too high. "
        "Trust the fresh seeds.",
    ]
    section.facts = advice | {"The default": study.default_command, "The study": study.path.as_posix()}
    return section, [tally, verdict, *(f"{purpose}: {command}" for purpose, command in advice.items())]


def _final_cells(row: FinalRow) -> list[str]:
    in_study = "" if row["in_study"] is None else number(row["in_study"])
    interval = interval_text(row["low"], row["high"], 0, len(row["scores"]))
    seeds = ", ".join([*map(number, row["scores"]), *["failed"] * len(row["errors"])])
    return [row["name"], in_study, number(row["mean"]), interval, seeds, number(round(row["seconds"], 0))]


def design_section(study: DesignStudy) -> page.Section:
    """Return the page of a study of the game's values."""
    charts = tuning.profiles(study.game, study.profiles)
    charts += tuning.search(
        *study.history, "distance from the targets", with_cost=False, lower_is_better=True
    )
    return page.Section(
        f"{study.game.title}: designs that meet the targets",
        lead=f"{len(study.history.trials):,} trials.",
        warnings=sentences(study.caveats),
        findings=_design_findings(study),
        charts=charts,
        table=_design_table(study),
        notes=[
            "The agent was not retrained, so a design far from Normal may be easier for people than it is "
            "for the agent."
        ],
    )


def _design_table(study: DesignStudy) -> Table:
    first, rows = study.designs[0], []
    columns = ["design", *first["values"]]
    for metric, aim in zip(study.metrics, first["measured"], strict=True):
        columns.append(f"{aim['player']}: {metric.name} {metric.show(aim['target'], False)}")
    for rank, design in enumerate(study.designs, 1):
        row = [str(rank) if design["meets"] else "nearest", *map(show, design["values"].values())]
        for metric, measured in zip(study.metrics, design["measured"], strict=True):
            row.append(f"{metric.show(measured['value'], False)} ({measured['miss']:+.0%})")
        rows.append(row)
    return Table(columns, rows)


def _design_findings(study: DesignStudy) -> list[str]:
    if withheld := support.cannot_tell(study.doubts, study.command):
        return [support.headline(withheld)]
    designs, first = study.designs, study.designs[0]
    goal = f"every target within {study.tolerance:.0%}"
    fresh = f"over {first['episodes']:,} episodes on fresh seeds"
    if not first["meets"]:
        return [
            f"No design was found that meets {goal}. The nearest, {show_all(first['values'])}, misses one by "
            f"{first['worst_miss']:.0%} {fresh}. Widen the ranges, add a parameter, or change a target."
        ]
    if any(design["worst_miss"] > study.tolerance for design in designs):
        goal += " or within sampling error"
    count = "One design meets" if len(designs) == 1 else f"{len(designs)} distinct designs meet"
    return [f"{count} {goal}, {fresh}.", f"To play the first: balance sweep {first['spec'].as_posix()}"]
