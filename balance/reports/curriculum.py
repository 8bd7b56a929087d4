"""The report on a curriculum: short pieces of a game ("scenes") grouped into a sequence of levels."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis.scenes import Curriculum, Scenes
from balance.errors import shorten
from balance.reports import style
from balance.reports.page import Section
from balance.reports.table import Table

_MAX_SIDE = 60
_DISTANCE = (
    "The distance between two scenes is Jaccard's: the share of their patterns that only one of them has."
)
_MEASURES = {
    "smooth": "The mean distance within and between neighbouring levels",
    "contrast": "The mean distance between neighbouring levels",
    "coverage": "The share of the patterns in use that a level shows",
}


def finding(divided: Curriculum) -> str:
    """Say how many scenes (short pieces of a game) were grouped into how many levels.

    Unless the objective is pacing, also say how the grouping compares with the best of many random ones.
    """
    scenes, levels = divided.scenes, divided.level.max() + 1
    size = f"{len(scenes.names):,} scenes with {len(scenes.patterns):,} patterns, in {levels:,} levels."
    if divided.objective == "pacing":
        return f"{size} No scene is easier than one in an earlier level."
    shuffled = f"the best of {divided.shuffles:,} shuffles has {divided.best_shuffle:.3f}"
    return f"{size} {_MEASURES[divided.objective]} is {divided.value:.3f}; {shuffled}."


def section(name: str, divided: Curriculum) -> Section:
    """Return the report section on how the scenes (short pieces of a game) in file `name` were grouped.

    Its charts show how often each design pattern, such as a gap, occurs in each level and in each cluster of
    similar scenes.
    """
    scenes, level, cluster = divided.scenes, divided.level, divided.cluster
    names = np.array(scenes.names, object)
    rows = [[str(at + 1), shorten(", ".join(names[level == at]), 2000)] for at in range(level.max() + 1)]
    data = pd.DataFrame({"scene": names, "level": level + 1, "cluster": cluster + 1})
    return Section(
        title=f"{name}: scenes in levels",
        findings=[finding(divided)],
        charts=[_patterns_by(scenes, level, "level"), _patterns_by(scenes, cluster, "cluster")],
        table=Table(["level", "scenes"], rows),
        notes=[_DISTANCE],
        data=data.sort_values("level", kind="stable"),
    )


def _patterns_by(scenes: Scenes, labels: np.ndarray, what: str) -> Any:
    commonest = np.argsort(-scenes.holds.sum(axis=0), kind="stable")[:_MAX_SIDE]
    groups = np.unique(labels)
    rows = [
        (int(group) + 1, scenes.patterns[at], scenes.holds[labels == group, at].mean())
        for group in groups[:_MAX_SIDE]
        for at in commonest
    ]
    tiles = style.chart(pd.DataFrame(rows, columns=["group", "pattern", "share"])).mark_rect(stroke="white")
    tiles = tiles.encode(
        x=alt.X("group:O", title=what).axis(labelAngle=0, labelOverlap=True),
        y=style.rows("pattern"),
        color=alt.Color("share:Q", title=None, scale=style.SHADES).legend(format="%"),
        tooltip=style.tooltip({"group:O": what, "pattern:N": "", "share:Q": ""}, share=".0%"),
    )
    notes = [f"The share of each {what}'s scenes that hold a pattern."]
    if max(len(groups), len(scenes.patterns)) > _MAX_SIDE:
        notes.append(f"Only {_MAX_SIDE} of each are drawn.")
    return style.finish(tiles, f"Patterns by {what}", notes, 16 * len(commonest))
