"""The report on scenes that were dealt into levels."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis.scenes import Scenes
from balance.analysis.table import Table
from balance.errors import shorten
from balance.reports import style
from balance.reports.page import Section

_MAX_SIDE = 60


def section(name: str, scenes: Scenes, level: np.ndarray, cluster: np.ndarray, finding: str) -> Section:
    names = np.array(scenes.names, object)
    rows = [[str(at + 1), shorten(", ".join(names[level == at]), 2000)] for at in range(level.max() + 1)]
    data = pd.DataFrame({"scene": names, "level": level + 1, "cluster": cluster + 1})
    return Section(
        title=f"{name}: scenes in levels",
        findings=[finding],
        charts=[_patterns_by(scenes, level, "level"), _patterns_by(scenes, cluster, "cluster")],
        table=Table(["level", "scenes"], rows),
        notes=[
            "The distance between two scenes is Jaccard's: the share of their patterns that only one of "
            "them has."
        ],
        data=data.sort_values("level", kind="stable"),
    )


def _patterns_by(scenes: Scenes, labels: np.ndarray, what: str) -> Any:
    commonest = np.argsort(-scenes.holds.sum(axis=0), kind="stable")[:_MAX_SIDE]
    groups = np.unique(labels)
    table = pd.DataFrame(
        {
            "group": int(group) + 1,
            "pattern": scenes.patterns[at],
            "share": scenes.holds[labels == group, at].mean(),
        }
        for group in groups[:_MAX_SIDE]
        for at in commonest
    )
    tiles = (
        style.chart(table)
        .mark_rect(stroke="white")
        .encode(
            x=alt.X("group:O", title=what, axis=alt.Axis(labelAngle=0, labelOverlap=True)),
            y=alt.Y("pattern:N", sort=None, title=None),
            color=alt.Color(
                "share:Q",
                title=None,
                scale=alt.Scale(range=["#f6f8fa", style.COLOURS[0]], domain=[0, 1]),
                legend=alt.Legend(format="%"),
            ),
            tooltip=[alt.Tooltip("group:O", title=what), "pattern:N", alt.Tooltip("share:Q", format=".0%")],
        )
    )
    notes = [f"The share of each {what}'s scenes that hold a pattern."]
    notes += [f"Only {_MAX_SIDE} of each are drawn."] * (max(len(groups), len(scenes.patterns)) > _MAX_SIDE)
    return style.finish(tiles, f"Patterns by {what}", notes, 16 * len(commonest))
