"""What a sweep over levels adds to its report."""

from typing import Any

import altair as alt
import pandas as pd

from balance.analysis import agreement
from balance.analysis.levels import PEOPLE, LevelSuccess
from balance.reports import grids, style, words


def charts(success: LevelSuccess) -> list[Any]:
    """Draw the share of games won by level and by pattern, and against any playtest."""
    drawn = [grids.shares(success.by_level, "Games won, by level", None, ["The hardest come first."])]
    if len(success.by_pattern):
        note = "The mean over the levels that hold a pattern. Most hold others too."
        drawn.append(grids.shares(success.by_pattern, "Games won, by pattern", None, [note]))
    if success.agreements and success.by_level[PEOPLE].notna().any():
        drawn.append(_against_people(success.by_level, list(success.agreements)))
    return drawn


def findings(success: LevelSuccess) -> list[str]:
    """Say whether each simulated player ranks the levels as the playtest does."""
    return [_agreement(who, ranks) for who, ranks in success.agreements.items()]


def _agreement(who: str, ranks: agreement.Agreement | None) -> str:
    if ranks is None:
        needs = f"{agreement.FEWEST_PAIRS} levels that both played, and differences in success on both sides"
        return f"{who} cannot be ranked against the playtest: that takes {needs}."
    doubt = "contradicts" if ranks.high < 0 else "is not shown to agree with"
    verdict = "agrees with" if ranks.low > 0 else doubt
    figures = f"over {ranks.pairs} levels, the rank correlation is {words.correlation(ranks)}"
    return f"{who} {verdict} the playtest on which levels are hard: {figures}."


def _against_people(table: pd.DataFrame, simulated: list[str]) -> Any:
    points = pd.DataFrame(
        {"series": who, "level": level, "x": row[PEOPLE], "y": row[who]}
        for level, row in table.dropna(subset=PEOPLE).iterrows()
        for who in simulated
    )
    x = alt.X("x:Q", title="won by people", axis=style.PERCENT, scale=style.UNIT_RANGE)
    y = alt.Y("y:Q", title="won in simulation", axis=style.PERCENT, scale=style.UNIT_RANGE)
    marks = style.scatter(points, simulated, 0.7, x=x, y=y, tooltip=["series:N", "level:N"])
    return style.finish(marks, "Simulated players against the playtest", ["Each mark is a level."])
