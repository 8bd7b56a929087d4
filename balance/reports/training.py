"""The report on training: agents' learning curves, and each reward term's share of their reward."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from balance.reports import style, words
from balance.reports.page import Section
from balance.reports.table import Table
from balance.studies.training_logs import TrainingLog

_AGAINST = {"steps": "training steps", "seconds": "wall time (s)"}


def sections(trainings: Sequence[TrainingLog]) -> list[Section]:
    """Return a section for each game that these agents were trained on."""
    by_game: dict[str, dict[str, TrainingLog]] = {}
    for training in trainings:
        agents = by_game.setdefault(training.manifest.game, {})
        name = f"{training.manifest.algorithm}, seed {training.manifest.seed}"
        agents[str(training.path) if name in agents else name] = training
    return [_section(game, agents) for game, agents in by_game.items()]


def _section(game: str, agents: dict[str, TrainingLog]) -> Section:
    logs = pd.concat([agent.rows.assign(series=name) for name, agent in agents.items()])
    manifests = {name: agent.manifest for name, agent in agents.items()}
    score_note = "On seeds set aside for this, with the likeliest action and the game's own cap. "
    score_note += "The best is kept."
    reward_note = "While exploring. Rewards of different recipes cannot be compared."
    charts = [_curve(logs, "validation_score", "score", against, score_note) for against in _AGAINST]
    charts += [_curve(logs, "reward", "reward per step", against, reward_note) for against in _AGAINST]
    rows = []
    for name, manifest in manifests.items():
        cost = f"{manifest.steps:,}", f"{manifest.seconds:,.0f}"
        best = words.number(manifest.validation_score)
        rows.append([name, manifest.recipe["name"], *cost, best, f"{manifest.best_step:,}"])
    return Section(
        title=f"Training on {game}",
        lead="How each agent learned. Difficulty is judged by the game's score, never by reward.",
        charts=[*charts, _shares({name: agent.rows for name, agent in agents.items()})],
        table=Table(["agent", "recipe", "steps", "seconds", "best score", "at step"], rows),
        facts={name: manifest.command for name, manifest in manifests.items()},
        data=logs.rename(columns={"series": "agent"}).assign(game=game),
    )


def _curve(logs: pd.DataFrame, column: str, label: str, against: str, note: str) -> Any:
    table = logs[["series", against, column]].dropna()
    lines = style.chart(table).mark_line(point=column == "validation_score", strokeWidth=1.5)
    lines = lines.encode(
        x=alt.X(f"{against}:Q", title=_AGAINST[against], axis=alt.Axis(format="~s", tickCount=8)),
        y=alt.Y(f"{column}:Q", title=label),
        color=style.colour(list(dict.fromkeys(logs.series))),
        tooltip=style.tooltip({"series:N": "agent", f"{against}:Q": "", f"{column}:Q": label}),
    )
    return style.finish(lines, f"{label.capitalize()} against {_AGAINST[against]}", [note], height=220)


def _shares(logs: dict[str, pd.DataFrame]) -> Any:
    parts = []
    for name, log in logs.items():
        terms = log.filter(regex="^term_").tail(max(len(log) // 10, 1)).mean()
        for term, mean in terms.items():
            parts.append((name, str(term).removeprefix("term_"), mean, mean / (terms.abs().sum() or 1.0)))
    table = pd.DataFrame(parts, columns=["series", "term", "mean", "share"])
    titles = {"series:N": "agent", "term:N": "", "share:Q": "", "mean:Q": "per step"}
    bars = style.chart(table).encode(
        x=alt.X("share:Q", title="share of all reward and penalty", axis=style.PERCENT),
        y=style.rows("term"),
        yOffset=alt.YOffset("series:N", sort=None),
        color=style.colour(list(logs)),
        tooltip=style.tooltip(titles, share=".1%", mean=".3g"),
    )
    note = "Over the last tenth of training. Penalties point left."
    height = table.term.nunique() * (14 + 9 * len(logs))
    return style.finish(bars.mark_bar(), "Each reward term's share", [note], height)
