"""The section on how long a game lasts, and why and where players fail."""

import math
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.reports import maps, style, words
from balance.reports.page import Picture, Question, Section
from balance.reports.review import phrases
from balance.reports.table import Table
from balance.studies.review.result import Clip, Difficulty

_CURVE_POINTS = 150
_CAPPED = "still going at the cap"


def in_brief(review: Difficulty) -> str:
    """Say how long a typical game lasts on Normal for the player under review, and how it most often ends."""
    if math.isinf(typical := review.endings.survival[review.main, "Normal"].typical):
        return f"On Normal the {review.main} player is mostly still going when the game is stopped."
    text = f"A typical game of the {review.main} player on Normal lasts {phrases.length(review, typical)}."
    return text + _commonest(review)


def _finding(review: Difficulty) -> str:
    games, who = review.endings.survival[review.main, "Normal"], f"the {review.main} player"
    short, typical, long = (phrases.length(review, x) for x in (games.short, games.typical, games.long))
    text = f"On Normal a typical game of {who} lasts {typical}"
    if math.isinf(games.typical):
        cap = phrases.length(review, games.lengths[-1])
        text = f"On Normal, most games of {who} are still going at the cap, after {cap}."
    elif games.short == games.long:
        text = f"On Normal, nearly every game of {who} lasts {typical}."
    elif games.typical == games.long:
        text += f", and few longer; one in ten is over within {short}."
    elif math.isinf(games.long):
        text += f"; one in ten is over within {short}, and more than one in ten reaches the cap."
    else:
        text += f"; one in ten is over within {short}, and one in ten lasts {long} or more."
    return text + _commonest(review)


def _commonest(review: Difficulty) -> str:
    cause, share = next(iter(review.endings.causes[review.main].items()))
    text = f" The commonest ending is '{_label(cause)}' ({words.share_text(share)} of games)."
    return "" if cause in ("ended", "capped") else text


def _label(cause: str) -> str:
    return _CAPPED if cause == "capped" else cause.replace("_", " ")


def _section(review: Difficulty) -> Section:
    replays = review.replays
    rows = [
        [*who, *(phrases.length(review, length) for length in (games.short, games.typical, games.long))]
        for who, games in review.endings.survival.items()
    ]
    places = list(map(maps.chart, replays.maps))
    if not places and len(review.endings.failures):
        places = [_failure_map(review)]
    notes = [f"There are no replays: {replays.drawing_error}"] if replays.drawing_error else []
    if not places and not review.game.endings.place:
        notes.append("For a map of where players fail, add `place` to the game's spec.")
    key = "One game in ten is shorter than a short one, and one in ten longer than a long one."
    return Section(
        title="How long does a game last, and how does it end?",
        lead=f"On Normal. The map and the replays are of the {review.main} player.",
        charts=[_survival_chart(review), _causes_chart(review), *places],
        pictures=[_picture(review, clip) for clip in replays.clips],
        table=Table(["player", "setting", "a short game", "a typical game", "a long game"], rows, [key]),
        notes=notes,
    )


def _picture(review: Difficulty, clip: Clip) -> Picture:
    title = "The worst game" if clip.is_worst else "A typical game"
    outcome = f"Score {words.number(clip.score)} after {phrases.length(review, clip.length)}."
    return Picture(clip.gif, f"{title}: the end of it. {outcome}", clip.command)


def _survival_chart(review: Difficulty) -> Any:
    curves = {name: games for (name, preset), games in review.endings.survival.items() if preset == "Normal"}
    rows = []
    for name, (lengths, shares, *_) in curves.items():
        kept = np.unique(np.linspace(0, len(lengths) - 1, _CURVE_POINTS).round().astype(int))
        rows += [(name, lengths[at], shares[at], phrases.length(review, float(lengths[at]))) for at in kept]
    table, scale = pd.DataFrame(rows, columns=["series", "x", "y", "text"]), alt.Scale()
    typical = [min(games.typical, games.lengths[-1]) for games in curves.values()]
    if max(typical) > 10 * min(typical):
        table["x"] = table.x.clip(lower=table.x[table.x > 0].min() / 2)
        scale = alt.Scale(type="log", nice=False)
    title, picked = "seconds played" if review.is_timed else "steps played", style.legend_pick()
    base = style.chart(table).encode(
        x=alt.X("x:Q", title=title, scale=scale).axis(format=",.4~g", grid=False, labelOverlap=True),
        y=alt.Y("y:Q", title="games still going", axis=style.PERCENT),
        color=style.colour(list(curves)),
    )
    tooltip = style.tooltip({"series:N": "Player", "text:N": "After", "y:Q": "Still going"}, y=".0%")
    layers = base.mark_line(interpolate="step-after").encode(opacity=style.faded(picked)).add_params(picked)
    layers += base.mark_point(size=90, opacity=0).encode(tooltip=tooltip)
    note = "A game that was stopped at the cap counts as still going, so a line may end above zero."
    return style.finish(layers, "How many games are still going", [note], 260)


def _causes_chart(review: Difficulty) -> Any:
    table = pd.DataFrame(
        {"player": name, "series": _label(cause), "share": share}
        for name, shares in review.endings.causes.items()
        for cause, share in shares.items()
    )
    picked, bars = style.legend_pick(), style.chart(table).mark_bar(stroke="white")
    bars = bars.encode(
        x=alt.X("share:Q", title="share of games", axis=style.PERCENT, scale=style.UNIT_RANGE),
        y=style.rows("player"),
        color=style.colour(_legend_order(review, table.series), grey=_CAPPED),
        opacity=style.faded(picked),
        tooltip=style.tooltip({"player:N": "Player", "series:N": "Ending", "share:Q": "Share"}, share=".0%"),
    )
    return style.finish(bars.add_params(picked), "How games end", [], 30 * len(review.endings.causes))


def _legend_order(review: Difficulty, labels: pd.Series) -> list[str]:
    """Return the ways a game can end in a fixed legend order, so that each has one colour in all charts."""
    causes = list(review.game.endings.causes)
    if review.game.endings.score is not None or "won" in causes:
        causes = ["won", *("lost" if cause == "ended" else cause for cause in causes)]
    unused = {"ended", "lost"} - {*labels}
    return list(dict.fromkeys([*(_label(cause) for cause in causes if cause not in unused), *labels]))


def _failure_map(review: Difficulty) -> Any:
    game, failures = review.game, review.endings.failures
    table = failures[["x", "y", "score"]].assign(series=failures.cause.map(_label))
    titles = [game.metrics[name] if " " in game.metrics[name] else name for name in game.endings.place]
    across, down = titles or ("x", "y")
    x = alt.X("x:Q", title=across).scale(zero=False, nice=False, padding=12)
    y = alt.Y("y:Q", title=down).scale(zero=False, nice=False, padding=12, reverse=True)
    tooltip = style.tooltip({"series:N": "Ending", "score:Q": "Score"})
    names = _legend_order(review, table.series)
    points = style.scatter(table, names, 0.6, size=60, grey=_CAPPED, x=x, y=y, tooltip=tooltip)
    note = f"Each mark is the last failure of one of {len(table):,} games."
    return style.finish(points, "Where players fail", [note])


QUESTION = Question("Length", "endings", _finding, _section)
