"""The report on a transfer study, in which an agent is trained on a sequence of levels, one after another."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis import transfer
from balance.analysis.transfer import TransferScores
from balance.reports import style
from balance.reports.page import Section
from balance.reports.table import Table

_AFTER = "after training on level"


def section(study: TransferScores) -> Section:
    """Return the report on training on levels in sequence: final success, forgetting and forward transfer."""
    means, seeds = study.means(), len(study.performance)
    numbers = [str(number) for number in range(1, len(study.levels) + 1)]
    final, forgotten, carried = study.by_seed()
    findings = [
        f"After the last level, the agent clears {_figure(final, 0)} of its tries, over all levels.",
        f"Forgetting is {_figure(forgotten, -1)}: the success lost "
        "on a level between the end of its training and the very end. Below zero, later levels helped.",
        f"Forward transfer after the first level is {_figure(carried, -np.inf)}: the share of a fresh "
        "agent's failures, while it learns a level, that the earlier levels spare.",
    ]
    measures = zip(means["overall"], means["forgetting"], means["forward_transfer"], strict=True)
    rows = [
        [number, *(f"{value:.2f}" for value in values), ", ".join(names)]
        for number, values, names in zip(numbers, measures, study.levels, strict=True)
    ]
    levels = pd.DataFrame(means["performance"], [f"level {number}" for number in numbers], numbers)
    patterns = pd.DataFrame(means["patterns"], numbers).T
    note = "Each row is a level that is played; each column, the last level trained on."
    charts = [style.share_grid(levels, "Success on each level", _AFTER, [note]), _curves(study)]
    if len(patterns):
        charts.append(style.share_grid(patterns.sort_values(numbers[-1]), "Progress by pattern", _AFTER))
    vary = "Ranges are 95% intervals over them." if seeds > 1 else "One cannot show how much trainings vary."
    training = f"{study.steps:,} steps on each of {len(numbers)} levels in turn."
    return Section(
        title=study.title,
        lead=f"{training} Training seeds: {seeds}. {vary}",
        findings=findings,
        charts=charts,
        table=Table(["level", "overall", "forgetting", "forward transfer", "scenes"], rows),
    )


def _figure(by_seed: np.ndarray, least: float) -> str:
    """Write a measure's mean over training seeds, with its interval. Its range is `least` to 1."""
    mean, low, high = transfer.mean_over_seeds(by_seed, least)
    interval = f" ({low:.2f} to {high:.2f})" if low < high else ""
    return "not measurable" if np.isnan(mean) else f"{mean:.2f}{interval}"


def _curves(study: TransferScores) -> Any:
    names, points = ["through the ordering", "a fresh agent"], study.curves.shape[-1]
    table = pd.DataFrame(
        {"series": name, "level": level + 1, "x": level + (point + 1) / points, "y": value}
        for name, curves in zip(names, (study.curves, study.fresh), strict=True)
        for (level, point), value in np.ndenumerate(curves.mean(axis=0))
    )
    base = style.chart(table).encode(
        x=alt.X("x:Q", title="levels trained", axis=alt.Axis(tickMinStep=1, format="d")),
        y=alt.Y("y:Q", title="success", axis=style.PERCENT),
        color=style.colour(names),
        detail="level:N",
        tooltip=["series:N", "level:N", alt.Tooltip("y:Q", title="success", format=".0%")],
    )
    layers = alt.layer(base.mark_line(), base.mark_point(filled=True).encode(shape=style.shape(names)))
    return style.finish(layers, "Success on the level being learnt", [], 220)
