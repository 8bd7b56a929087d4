"""The report on a tournament."""

from typing import Any

import pandas as pd

from balance.analysis.standings import Clip, Tournament
from balance.caveats.wording import sentences
from balance.reports import style, words
from balance.reports.page import Pairing, Picture, Section
from balance.reports.standings import rating_text, standings_table


def section(played: Tournament) -> Section:
    """Return the section on a tournament: its winner, bracket, ratings, match-ups and clips."""
    table, charts = played.standings(), []
    if played.points.any():
        note = "The share of the points that each row took from each column. A draw is half a win."
        match_ups = style.share_grid(played.match_ups(), "Match-ups", None, [note])
        charts = [_ratings(table[table.games > 0]), match_ups]
    games = f"{played.games_per_match:,} in each match, with sides swapped; --seed {played.seed}"
    facts = {"Games": games, "Ladder": str(played.ladder)}
    return Section(
        title=f"{played.game_title}: {played.format.replace('-', ' ')}",
        warnings=sentences(played.caveats),
        findings=[_finding(played, table)],
        bracket=_bracket(played),
        charts=charts,
        pictures=list(map(_picture, played.clips)),
        table=standings_table(table.to_dict("records")),
        notes=[
            "The rating here comes from this event's distinct games alone, in any order. The ladder's Elo "
            "carries over from earlier events, and leans on the latest games.",
            "One number cannot show that A beats B, B beats C and C beats A. The match-ups can.",
        ],
        facts=facts | {f"Agent {name}": origin for name, origin in played.origins.items()},
        data=table,
    )


def _picture(clip: Clip) -> Picture:
    caption = f"{clip.first} (p1) against {clip.second}: the end of a game, {clip.cause}."
    return Picture(clip.gif, caption, clip.command)


def _finding(played: Tournament, standings: pd.DataFrame) -> str:
    first, second = standings["name"][:2]
    totals = standings.points + standings.won_by_forfeit
    if not totals.any():
        return "Every entrant forfeited, so no game was played."
    if not played.points.any():
        return f"{first} comes first by forfeit. No game was played out, so nobody is rated."
    is_tie = not played.bouts and totals[0] == totals[1]
    text = f"{first} and {second} tie for first place" if is_tie else f"{first} wins, ahead of {second}"
    if standings.won_by_forfeit[:2].nunique() > 1:
        text += ", counting forfeits"
    if (duel := played.top_two()) is None:
        return f"{text}."
    share = "{} ({} to {})".format(*map(words.share_text, (duel.share, duel.low, duel.high)))
    text += f". Between the two, {first} took {share} of {duel.distinct_games:,.0f}"
    is_clear = duel.low > 0.5 or duel.high < 0.5
    if duel.void and not is_clear:
        return f"{text} games, which luck or the {duel.void:,.0f} that failed could explain."
    if not duel.repeats:
        return f"{text} games." if is_clear else f"{text} games, which luck could explain."
    text += f" distinct games, since {duel.repeats:,.0f} more only repeat them."
    return text if is_clear else f"{text} That is too few to tell which is better."


def _bracket(played: Tournament) -> dict[str, dict[str, list[Pairing]]]:
    parts: dict[str, dict[str, list[Pairing]]] = {}
    for bout, match in zip(played.bouts, played.matches, strict=False):
        sides = zip(match.pair, match.points, strict=True)
        pairing = [(played.names[at], f"{total:g}", at == bout.winner) for at, total in sides]
        parts.setdefault(bout.part, {}).setdefault(f"Round {bout.round}", []).append(pairing)
    return parts


def _ratings(table: pd.DataFrame) -> Any:
    base = style.chart(table.assign(text=list(map(rating_text, table.to_dict("records")))))
    base = base.encode(y=style.rows("name"), tooltip=style.tooltip({"name:N": "Entrant", "text:N": "Rating"}))
    layers = style.dots_with_intervals(base, "rating", "rating")
    note = "Lines are 95% intervals. The mean is 1,000, and 400 points ahead is ten wins to one."
    return style.finish(layers, "Ratings from this event", [note], 28 * len(table))
