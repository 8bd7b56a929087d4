"""The report on a tournament."""

from dataclasses import dataclass, field
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis import ratings, summary
from balance.analysis.brackets import Bout
from balance.analysis.table import Table
from balance.reports import grids, style
from balance.reports.page import Pairing, Picture, Section


@dataclass
class Outcome:
    title: str
    names: list[str]
    order: list[int]  # by place
    points: np.ndarray  # that each took from each other
    rated: ratings.Rated
    elo: list[float]
    bouts: list[tuple[Bout, np.ndarray]]  # with the first's points in each game
    warnings: list[str]
    facts: dict[str, str]
    clips: list[Picture] = field(default_factory=list)

    def standings(self) -> list[dict[str, Any]]:
        games = (self.points + self.points.T).sum(axis=1)
        return [
            {
                "name": self.names[at],
                "points": self.points[at].sum().item(),
                "games": round(games[at]),
                "elo": self.elo[at],
            }
            | {name: column[at].item() for name, column in self.rated._asdict().items()}
            for at in self.order
        ]


def section(found: Outcome) -> Section:
    table = pd.DataFrame(found.standings())
    names, points = list(table["name"]), found.points[np.ix_(found.order, found.order)]
    with np.errstate(invalid="ignore"):
        shares = pd.DataFrame(points / (points + points.T), names, names)
    note = "The share of the points that each row took from each column. A draw is half a win."
    rows = [
        [row["name"], f"{row['points']:g} of {row['games']:,}", _rating(row), f"{row['elo']:,.0f}"]
        for row in found.standings()
    ]
    return Section(
        title=found.title,
        warnings=found.warnings,
        findings=[_finding(names, points, bool(found.bouts))],
        bracket=_bracket(found),
        charts=[_ratings(table)] + [grids.shares(shares, "Match-ups", None, [note])] * bool(points.any()),
        pictures=found.clips,
        table=Table(["entrant", "points", "rating here (95% interval)", "ladder Elo"], rows),
        notes=[
            "The rating here comes from this event's games alone, in any order. The ladder's Elo carries "
            "over from earlier events, and leans on the latest games.",
            "One number cannot show that A beats B, B beats C and C beats A. The match-ups can.",
        ],
        facts=found.facts,
        data=table,
    )


def _rating(row: dict[str, Any]) -> str:
    return f"{row['rating']:,.0f} ({row['low']:,.0f} to {row['high']:,.0f})"


def _finding(names: list[str], points: np.ndarray, is_knockout: bool) -> str:
    won, lost = points[0, 1], points[1, 0]
    if not points.any():
        return "Every entrant forfeited, so no game was played."
    is_tie = not is_knockout and points[0].sum() == points[1].sum()
    text = (
        f"{names[0]} and {names[1]} tie for first place"
        if is_tie
        else f"{names[0]} wins, ahead of {names[1]}"
    )
    if not won + lost:
        return f"{text}."
    is_clear = abs(won - lost) > 1.96 * np.sqrt(won + lost)
    verdict = "" if is_clear else ", which luck could explain"
    return (
        f"{text}. Between the two, {names[0]} took {summary.share_text(won / (won + lost))} of "
        f"{won + lost:,.0f} games{verdict}."
    )


def _bracket(found: Outcome) -> dict[str, dict[str, list[Pairing]]]:
    parts: dict[str, dict[str, list[Pairing]]] = {}
    for bout, points in found.bouts:
        sides = zip((bout.first, bout.second), (points.sum(), (1 - points).sum()), strict=True)
        pairing = [(found.names[at], f"{own:g}", at == bout.winner) for at, own in sides]
        parts.setdefault(bout.part, {}).setdefault(f"Round {bout.round}", []).append(pairing)
    return parts


def _ratings(table: pd.DataFrame) -> Any:
    base = style.chart(table.assign(text=[_rating(row) for row in table.to_dict("records")])).encode(
        y=alt.Y("name:N", sort=None, title=None),
        tooltip=[alt.Tooltip("name:N", title="Entrant"), alt.Tooltip("text:N", title="Rating")],
    )
    x: dict[str, Any] = {"title": "rating", "scale": alt.Scale(zero=False, padding=12)}
    layers = alt.layer(
        base.mark_rule(strokeWidth=2, color=style.COLOURS[0]).encode(x=alt.X("low:Q", **x), x2="high:Q"),
        base.mark_point(filled=True, opacity=1, size=90, color=style.COLOURS[0]).encode(
            x=alt.X("rating:Q", **x)
        ),
    )
    note = "Lines are 95% intervals. The mean is 1,000, and 400 points ahead is ten wins to one."
    return style.finish(layers, "Ratings from this event", [note], 28 * len(table))
