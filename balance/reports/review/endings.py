"""How long a game lasts, and when, why and where players fail."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis import hazard
from balance.analysis.hazard import Curve
from balance.analysis.review import Clip, ReviewData
from balance.reports import maps, style, words
from balance.reports.page import Picture, Section
from balance.reports.review import phrases
from balance.reports.table import Table
from balance.schema import CAPPED

_CURVE_POINTS, _MAP_POINTS = 150, 400


def section(review: ReviewData) -> Section:
    """Return the section on the length of games and how they end, with maps and replays."""
    main, normal, rows = review.main, {}, []
    for name, by_preset in review.at_presets.items():
        for preset, records in zip(review.presets, by_preset, strict=True):
            if len(scored := records[np.isfinite(records["score"])]):
                lengths = _short_typical_long(_curve(review, scored))
                rows.append([name, preset, *(phrases.length(review, length) for length in lengths)])
                if preset == "Normal":
                    normal[name] = scored
    curves = {name: _curve(review, records) for name, records in normal.items()}
    places = list(map(maps.chart, review.maps))
    told = _told_endings(review)
    places = places or _failure_map(review, told, review.attempts.get(main, normal[main]).ravel())
    causes = (
        {name: _endings(review, records) for name, records in normal.items()}
        if told is None
        else {main: told.series}
    )
    notes = [f"There are no replays: {review.drawing_error}"] if review.drawing_error else []
    if not places and not review.game.place:
        notes.append("For a map of where players fail, add `place` to the game's spec.")
    key = "One game in ten is shorter than a short one, and one in ten longer than a long one."
    return Section(
        title="How long does a game last, and how does it end?",
        anchor="endings",
        lead=f"On Normal. The map and the replays are of the {main} player.",
        findings=[_headline(review, causes[main], curves[main])],
        charts=[_survival_chart(review, curves), _endings_chart(review, causes), *places],
        pictures=[_picture(review, clip) for clip in review.clips],
        table=Table(["player", "setting", "a short game", "a typical game", "a long game"], rows, [key]),
        notes=notes,
    )


def _curve(review: ReviewData, records: np.ndarray) -> Curve:
    return hazard.survival(review.lengths(records), records["cause"] != CAPPED)


def _short_typical_long(curve: Curve) -> list[float]:
    return [hazard.length_at(share, curve) for share in (0.9, 0.5, 0.1)]


def _picture(review: ReviewData, clip: Clip) -> Picture:
    score = words.number(review.game.score.sign * clip.record["score"])
    length = phrases.length(review, float(review.lengths(np.array(clip.record))))
    title = "The worst game" if clip.is_worst else "A typical game"
    return Picture(clip.gif, f"{title}: the end of it. Score {score} after {length}.", clip.command)


def _endings(review: ReviewData, records: np.ndarray) -> pd.Series:
    """Each episode's cause. In a game with a winning score, a plain ending is `won` or `lost`."""
    causes = pd.Series(np.array(review.game.cause_names, object)[records["cause"]])
    if review.game.win_score is None and "won" not in review.game.wins:
        return causes
    return causes.replace("ended", "lost").mask(hazard.won(review.game, records), "won")


def _label(cause: str) -> str:
    return "still going at the cap" if cause == "capped" else cause.replace("_", " ")


def _told_endings(review: ReviewData) -> pd.DataFrame | None:
    """The cause and place of the episodes that were played again, if that told anything."""
    if not any(cause or place for cause, place in review.last_moments.values()):
        return None
    records = review.at_presets[review.main][review.normal][list(review.last_moments)]
    known, (causes, places) = _endings(review, records), zip(*review.last_moments.values(), strict=True)
    series = known.mask(known.isin(["ended", "lost"]) & np.array(causes, object).astype(bool), list(causes))
    table = pd.DataFrame([place or (np.nan, np.nan) for place in places], columns=["x", "y"])
    return table.assign(
        series=series,
        score=review.scores(records),
        is_lost=hazard.lost(review.game, records) & (series != "won"),
    )


def in_brief(review: ReviewData) -> str:
    """Return the length of the main player's games on Normal, and their commonest ending, in few words."""
    records = review.at_presets[review.main][review.normal]
    if not len(records := records[np.isfinite(records["score"])]):
        return ""
    if np.isinf(typical := hazard.length_at(0.5, _curve(review, records))):
        return f"On Normal the {review.main} player is mostly still going when the game is stopped."
    told = _told_endings(review)
    text = f"A typical game of the {review.main} player on Normal lasts {phrases.length(review, typical)}."
    return text + _commonest(_endings(review, records) if told is None else told.series)


def _commonest(causes: pd.Series) -> str:
    commonest, share = next(causes.value_counts(normalize=True).items())
    text = f" The commonest ending is '{_label(commonest)}' ({words.share_text(share)} of games)."
    return "" if commonest in ("ended", "capped") else text


def _headline(review: ReviewData, causes: pd.Series, curve: Curve) -> str:
    short, typical, long = lengths = _short_typical_long(curve)
    short_text, typical_text, long_text = (phrases.length(review, length) for length in lengths)
    who = f"the {review.main} player"
    text = f"On Normal a typical game of {who} lasts {typical_text}"
    if np.isinf(typical):
        cap = phrases.length(review, curve[0][-1])
        text = f"On Normal, most games of {who} are still going at the cap, after {cap}."
    elif short == long:
        text = f"On Normal, nearly every game of {who} lasts {typical_text}."
    elif typical == long:
        text += f", and few longer; one in ten is over within {short_text}."
    elif np.isinf(long):
        text += f"; one in ten is over within {short_text}, and more than one in ten reaches the cap."
    else:
        text += f"; one in ten is over within {short_text}, and one in ten lasts {long_text} or more."
    return text + _commonest(causes)


def _survival_chart(review: ReviewData, curves: dict[str, Curve]) -> Any:
    rows = []
    for name, (lengths, shares) in curves.items():
        kept = np.unique(np.linspace(0, len(lengths) - 1, _CURVE_POINTS).round().astype(int))
        rows += [(name, lengths[at], shares[at], phrases.length(review, float(lengths[at]))) for at in kept]
    table, scale = pd.DataFrame(rows, columns=["series", "x", "y", "text"]), alt.Scale()
    typical = [min(hazard.length_at(0.5, curve), curve[0][-1]) for curve in curves.values()]
    if max(typical) > 10 * min(typical):
        table["x"], scale = (
            table.x.clip(lower=table.x[table.x > 0].min() / 2),
            alt.Scale(type="log", nice=False),
        )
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


def _endings_chart(review: ReviewData, causes: dict[str, pd.Series]) -> Any:
    table = pd.DataFrame(
        {"player": name, "series": _label(cause), "share": share}
        for name, endings in causes.items()
        for cause, share in endings.value_counts(normalize=True).items()
    )
    picked, bars = style.legend_pick(), style.chart(table).mark_bar(stroke="white")
    bars = bars.encode(
        x=alt.X("share:Q", title="share of games", axis=style.PERCENT, scale=style.UNIT_RANGE),
        y=style.rows("player"),
        color=style.colour(_legend_order(review, table.series), grey=_label("capped")),
        opacity=style.faded(picked),
        tooltip=style.tooltip({"player:N": "Player", "series:N": "Ending", "share:Q": "Share"}, share=".0%"),
    )
    return style.finish(bars.add_params(picked), "How games end", [], 30 * len(causes))


def _legend_order(review: ReviewData, labels: pd.Series) -> list[str]:
    """The game's own causes come first, so that each keeps its colour from chart to chart."""
    causes = list(review.game.causes)
    if review.game.win_score is not None or "won" in causes:
        causes = ["won", *("lost" if cause == "ended" else cause for cause in causes)]
    unused = {"ended", "lost"} - {*labels}
    return list(dict.fromkeys([*(_label(cause) for cause in causes if cause not in unused), *labels]))


def _failure_map(review: ReviewData, told: pd.DataFrame | None, records: np.ndarray) -> list[Any]:
    game, titles = review.game, ["x", "y"]
    if game.place:
        failed = records[hazard.failures(game, records) > 0][:_MAP_POINTS]
        places = dict(zip(titles, (failed[name] for name in game.place), strict=True))
        table = pd.DataFrame({**places, "score": review.scores(failed), "series": _endings(review, failed)})
        titles = [game.metrics[name] if " " in game.metrics[name] else name for name in game.place]
    else:
        table = pd.DataFrame() if told is None else told[told.is_lost].dropna()
    if not len(table):
        return []
    table = table.assign(series=table.series.map(_label))
    x = alt.X("x:Q", title=titles[0]).scale(zero=False, nice=False, padding=12)
    y = alt.Y("y:Q", title=titles[1]).scale(zero=False, nice=False, padding=12, reverse=True)
    names, tooltip = (
        _legend_order(review, table.series),
        style.tooltip({"series:N": "Ending", "score:Q": "Score"}),
    )
    points = style.scatter(table, names, 0.6, size=60, grey=_label("capped"), x=x, y=y, tooltip=tooltip)
    note = f"Each mark is the last failure of one of {len(table):,} games."
    return [style.finish(points, "Where players fail", [note])]
