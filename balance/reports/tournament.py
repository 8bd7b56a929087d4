"""The report on a tournament."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from balance.analysis import intervals, ratings
from balance.analysis.brackets import Bout
from balance.reports import grids, style, words
from balance.reports.page import Pairing, Picture, Section
from balance.reports.standings import rating_text, standings_table


@dataclass
class Outcome:
    """All that a tournament's report is written from. Entrants are numbered as in `names`."""

    title: str
    names: list[str]
    order: list[int]  # by place
    points: np.ndarray  # that each took from each other, in games that were played out
    awarded: np.ndarray  # and by forfeit
    evidence: np.ndarray  # the `points` of distinct games
    void: np.ndarray  # how many of each pair's games failed through no fault of theirs
    rated: ratings.Rated
    elo: list[float]
    bouts: list[tuple[Bout, np.ndarray]]  # with the first's points in each game
    warnings: list[str]
    facts: dict[str, str]
    clips: list[Picture] = field(default_factory=list)

    def standings(self) -> pd.DataFrame:
        """Return a row for each entrant, by place. `rating`, from `low` to `high`, is from this event."""
        games, distinct = (np.rint(x + x.T).sum(axis=1).astype(int) for x in (self.points, self.evidence))
        columns = {"name": self.names, "points": self.points.sum(axis=1), "games": games, "elo": self.elo}
        won, lost = (self.awarded.sum(axis=axis).astype(int) for axis in (1, 0))
        forfeits = {"won_by_forfeit": won, "lost_by_forfeit": lost}
        columns |= self.rated._asdict() | forfeits | {"distinct_games": distinct}
        return pd.DataFrame(columns).iloc[self.order].reset_index(drop=True)


def section(outcome: Outcome) -> Section:
    """Return the page's one section."""
    table = outcome.standings()
    names, by_place = list(table["name"]), np.ix_(outcome.order, outcome.order)
    points = outcome.points[by_place]
    with np.errstate(invalid="ignore"):
        shares = pd.DataFrame(points / (points + points.T), names, names)
    note = "The share of the points that each row took from each column. A draw is half a win."
    charts = (
        [_ratings(table[table.games > 0]), grids.shares(shares, "Match-ups", None, [note])]
        if points.any()
        else []
    )
    return Section(
        title=outcome.title,
        warnings=outcome.warnings,
        findings=[_finding(outcome, table)],
        bracket=_bracket(outcome),
        charts=charts,
        pictures=outcome.clips,
        table=standings_table(table.to_dict("records")),
        notes=[
            "The rating here comes from this event's distinct games alone, in any order. The ladder's Elo "
            "carries over from earlier events, and leans on the latest games.",
            "One number cannot show that A beats B, B beats C and C beats A. The match-ups can.",
        ],
        facts=outcome.facts,
        data=table,
    )


def facts(games: int, seed: int, ladder: Path, origins: dict[str, str]) -> dict[str, str]:
    """Return how the tournament was played, by label. `origins` says where each agent came from."""
    played = {"Games": f"{games:,} in each match, with sides swapped; --seed {seed}", "Ladder": str(ladder)}
    return played | {f"Agent {name}": origin for name, origin in origins.items()}


def caption(first: str, second: str, cause: str) -> str:
    """Return the caption of a clip."""
    return f"{first} (p1) against {second}: the end of a game, {cause}."


def _finding(outcome: Outcome, standings: pd.DataFrame) -> str:
    by_place, is_knockout = np.ix_(outcome.order, outcome.order), bool(outcome.bouts)
    points, evidence, void = (
        outcome.points[by_place],
        outcome.evidence[by_place],
        outcome.void[by_place][0, 1],
    )
    first, second = standings["name"][:2]
    totals = standings.points + standings.won_by_forfeit
    if not totals.any():
        return "Every entrant forfeited, so no game was played."
    if not points.any():
        return f"{first} comes first by forfeit. No game was played out, so nobody is rated."
    is_tie = not is_knockout and totals[0] == totals[1]
    text = f"{first} and {second} tie for first place" if is_tie else f"{first} wins, ahead of {second}"
    text += ", counting forfeits" if standings.won_by_forfeit[:2].nunique() > 1 else ""
    won, lost, played = evidence[0, 1], evidence[1, 0], points[0, 1] + points[1, 0]
    if not (games := won + lost):
        return f"{text}."
    # Clopper and Pearson's interval, in the form that takes the halves from draws.
    # It holds whoever would have won the void games.
    tail = (1 - intervals.CONFIDENCE) / 2
    low = special.betaincinv(won, lost + void + 1, tail) if won else 0.0
    high = special.betaincinv(won + void + 1, lost, 1 - tail) if lost else 1.0
    share = "{} ({} to {})".format(*map(words.share_text, (won / games, low, high)))
    text += f". Between the two, {first} took {share} of {games:,.0f}"
    is_clear = low > 0.5 or high < 0.5
    if void and not is_clear:
        return f"{text} games, which luck or the {void:,.0f} that failed could explain."
    if games == played:
        return f"{text} games." if is_clear else f"{text} games, which luck could explain."
    text += f" distinct games, since {played - games:,.0f} more only repeat them."
    return text if is_clear else f"{text} That is too few to tell which is better."


def _bracket(outcome: Outcome) -> dict[str, dict[str, list[Pairing]]]:
    parts: dict[str, dict[str, list[Pairing]]] = {}
    for bout, points in outcome.bouts:
        sides = zip((bout.first, bout.second), (points.sum(), (1 - points).sum()), strict=True)
        pairing = [(outcome.names[at], f"{total:g}", at == bout.winner) for at, total in sides]
        parts.setdefault(bout.part, {}).setdefault(f"Round {bout.round}", []).append(pairing)
    return parts


def _ratings(table: pd.DataFrame) -> Any:
    base = style.chart(table.assign(text=list(map(rating_text, table.to_dict("records")))))
    base = base.encode(y=style.rows("name"), tooltip=style.tooltip({"name:N": "Entrant", "text:N": "Rating"}))
    layers = style.dots_with_intervals(base, "rating", "rating")
    note = "Lines are 95% intervals. The mean is 1,000, and 400 points ahead is ten wins to one."
    return style.finish(layers, "Ratings from this event", [note], 28 * len(table))
