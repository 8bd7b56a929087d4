"""The reports of `balance tune`, which searches training settings or game parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from balance.caveats.wording import sentences
from balance.params import show, show_all
from balance.reports import page, style, support
from balance.reports.table import Table
from balance.reports.words import interval_text, number
from balance.schema import GameInfo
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
_STATES = {"complete": "finished", "pruned": "pruned"}
_MAX_TRIALS, _MAX_SLICES = 2000, 6


def training_section(study: TrainingStudy) -> tuple[page.Section, list[str]]:
    """Return the report on a hyperparameter search, and its findings as lines for the terminal."""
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
    charts = [_finals_chart(pd.DataFrame(rows), label)]
    charts += _search_charts(*history, label, with_cost=study.objective == "cost", lower_is_better=False)
    charts += _profile_charts(game, study.profiles)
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
    """Return the report on a search for game parameter values that meet the user's difficulty targets."""
    charts = _profile_charts(study.game, study.profiles)
    label = "distance from the targets"
    charts += _search_charts(*study.history, label, with_cost=False, lower_is_better=True)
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


def _finals_chart(rows: pd.DataFrame, label: str) -> Any:
    """Draw the scores of the best and the default hyperparameters after retraining on new seeds."""
    means = style.chart(rows[["name", "mean", "low", "high"]]).encode(y=style.rows("name"))
    tooltip = style.tooltip({"mean:Q": "Mean"}, mean=",.4~g")
    layers = style.dots_with_intervals(means, "mean", label, size=130, width=3, tooltip=tooltip)
    ticks = style.chart(rows[["name", "scores"]].explode("scores").dropna()).mark_tick(color="black", size=16)
    layers += ticks.encode(alt.X("scores:Q", title=label).scale(zero=False, padding=12), style.rows("name"))
    note = "Each tick is one training. The dot is their mean, with its 95% interval."
    return style.finish(layers, "The best trials and the default, on fresh seeds", [note], 36 * len(rows))


def _search_charts(
    history: pd.DataFrame,
    importances: Mapping[str, float],
    logarithmic: Sequence[str],
    label: str,
    with_cost: bool,
    lower_is_better: bool,
) -> list[Any]:
    """Chart a tuning search: its history, and each parameter's importance and effect on the objective.

    `with_cost` adds the Pareto front of score against training time.
    """
    table = history[history.state.isin(list(_STATES)) & history.value.notna()]
    texts = [", ".join(f"{name} {_short(value)}" for name, value in row.items()) for row in table.params]
    finished = table.value.where(table.state == "complete")
    best = (finished.cummin() if lower_is_better else finished.cummax()).ffill()
    table = table.assign(series=table.state.map(_STATES), text=texts, best=best)
    table = table.iloc[:: -(-len(table) // _MAX_TRIALS)]
    y = alt.Y("value:Q", title=label, scale=alt.Scale(zero=False, padding=8))
    drawn = table[["trial", "value", "series", "text", "best"]]
    line = style.chart(drawn).mark_line(interpolate="step-after", color=style.MUTED)
    layers = line.encode(x="trial:Q", y=alt.Y("best:Q", title=label))
    layers += _points(drawn, alt.X("trial:Q").axis(tickMinStep=1), y)
    note = "The line is the best so far. A pruned trial is drawn where it was stopped."
    charts = [style.finish(layers, "History", [note], 240)]
    if with_cost:
        charts.append(_front(table, y))
    if importances:
        charts.append(_importances(importances))
    for name in list(importances or table.params.iloc[0])[:_MAX_SLICES]:
        charts.append(_slice(drawn, name, [row[name] for row in table.params], name in logarithmic, y))
    return charts


def _short(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else show(value)


def _points(table: pd.DataFrame, x: alt.X, y: alt.Y) -> Any:
    tooltip = style.tooltip({"trial:Q": "Trial", "value:Q": "Value", "text:N": "With"}, value=",.4~g")
    return style.scatter(table, list(_STATES.values()), 0.8, grey="pruned", x=x, y=y, tooltip=tooltip)


def _front(table: pd.DataFrame, y: alt.Y) -> Any:
    ordered = table.sort_values("seconds")[["trial", "value", "series", "text", "seconds"]]
    x = alt.X("seconds:Q", title="seconds of training")
    front = style.chart(ordered[ordered.value == ordered.value.cummax()]).encode(x=x, y=y)
    layers = front.mark_line(interpolate="step-after", color=style.COLOURS[1]) + _points(ordered, x, y)
    note = "The line is the Pareto front: no trial was both better and quicker than one on it."
    return style.finish(layers, "Score against cost", [note], 240)


def _importances(importances: Mapping[str, float]) -> Any:
    bars = style.chart(pd.DataFrame(importances.items(), columns=["name", "share"]))
    x = alt.X("share:Q", title="importance", axis=style.PERCENT)
    tooltip = alt.Tooltip("share:Q", format=".0%")
    bars = bars.mark_bar(color=style.COLOURS[0]).encode(x=x, y=style.rows("name"), tooltip=tooltip)
    note = "How far the best quarter of trials favour some of its values. From few trials, this is rough."
    return style.finish(bars, "What mattered", [note], 22 * len(importances))


def _slice(table: pd.DataFrame, name: str, values: list[Any], is_log: bool, y: alt.Y) -> Any:
    if is_log or (len(set(values)) > 6 and all(type(value) in (int, float) for value in values)):
        scale = alt.Scale(type="log", padding=8, nice=False) if is_log else alt.Scale(zero=False, padding=8)
        x = alt.X("x:Q", title=name, scale=scale).axis(format=".3~g", grid=False, labelOverlap=True)
    else:
        order = sorted(set(values), key=lambda value: (isinstance(value, str), value))
        x = alt.X("x:N", title=name, sort=list(map(_short, order))).axis(labelAngle=0)
        values = list(map(_short, values))
    return style.finish(_points(table.assign(x=values), x, y), f"Along {name}", [], 160)


def _profile_charts(game: GameInfo, table: pd.DataFrame) -> list[Any]:
    """Return a list with one chart of score against a parameter, before and after tuning; [] if no data."""
    if table.empty:
        return []
    name, series = table.parameter.iloc[0], table.series.unique().tolist()
    table, unit = table.fillna({"low": table["mean"], "high": table["mean"]}), game.param(name).unit
    x = alt.X("x:Q", title=style.labelled(name, unit)).scale(zero=False, nice=False, padding=10)
    y = alt.Y("mean:Q", title=style.labelled("mean score", game.score.unit))
    tooltip = style.tooltip({"series:N": "Line", "x:Q": name, "mean:Q": "Mean score"}, mean=",.4~g")
    layers = style.lines_with_bands(style.chart(table).encode(x=x), y, series, tooltip, size=55)
    note = "With 95% intervals. An episode that reached the cap counts at its score there."
    return [style.finish(alt.layer(*layers), "Difficulty profiles, before and after", [note])]
