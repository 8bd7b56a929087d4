"""How long a game lasts, and when, why and where players fail."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from balance.analysis import hazard, summary
from balance.analysis.evidence import Evidence
from balance.analysis.table import Table
from balance.reports import maps, style
from balance.reports.page import Picture, Section
from balance.reports.review import words
from balance.schema import CAPPED

_CURVE_POINTS, _MAP_POINTS = 150, 400

Curve = tuple[np.ndarray, np.ndarray]


def section(found: Evidence) -> Section:
    normal = {name: own[found.normal] for name, own in found.at_presets.items()}
    normal = {
        name: own[np.isfinite(own["score"])]
        for name, own in normal.items()
        if np.isfinite(own["score"]).any()
    }
    curves = {name: _curve(found, records) for name, records in normal.items()}
    rows = [
        [
            name,
            preset,
            *(
                words.length(found, hazard.length_at(share, _curve(found, records)))
                for share in (0.9, 0.5, 0.1)
            ),
        ]
        for name, own in found.at_presets.items()
        for preset, records in zip(found.presets, own, strict=True)
        if np.isfinite(records["score"]).any()
    ]
    pictures = [
        Picture(
            clip.gif,
            f"{clip.title}: the end of it. Score {summary.number(clip.record['score'])} after "
            f"{words.length(found, float(words.lengths(found, np.array(clip.record))))}.",
            clip.command,
        )
        for clip in found.clips
    ]
    notes = [f"There are no replays: {found.no_clips}"] * bool(found.no_clips)
    if not found.game.place:
        notes.append("For a map of where players fail, add `place` to the game's spec.")
    return Section(
        title="How long does a game last, and how does it end?",
        anchor="endings",
        lead=f"On Normal. The map and the replays are of {words.player(found.main)}.",
        findings=[_text(found, normal[found.main], curves[found.main])],
        charts=[
            _survival(found, curves),
            _causes(found, normal),
            *(
                list(map(maps.chart, found.maps))
                or _map(found, found.attempts.get(found.main, normal[found.main]).ravel())
            ),
        ],
        pictures=pictures,
        table=Table(
            ["player", "setting", "a short game", "a typical game", "a long game"],
            rows,
            ["One game in ten is shorter than a short one, and one in ten longer than a long one."],
        ),
        notes=notes,
    )


def _curve(found: Evidence, records: np.ndarray) -> Curve:
    records = records[np.isfinite(records["score"])]
    return hazard.survival(words.lengths(found, records), records["cause"] != CAPPED)


def _endings(found: Evidence, records: np.ndarray) -> pd.Series:
    game = found.game
    names = np.array([words.cause(name) for name in game.cause_names], object)[records["cause"]]
    if game.win_score is not None:
        names = np.where(hazard.won(game, records), "won", np.where(names == "ended", "lost", names))
    return pd.Series(names)


def _text(found: Evidence, records: np.ndarray, curve: Curve) -> str:
    short, typical, long = (hazard.length_at(share, curve) for share in (0.9, 0.5, 0.1))
    who = words.player(found.main)
    if np.isinf(typical):
        text = (
            f"On Normal, most games of {who} are still going at the cap, after "
            f"{words.length(found, curve[0][-1])}."
        )
    elif short == long:
        text = f"On Normal, nearly every game of {who} lasts {words.length(found, typical)}."
    elif typical == long:
        text = (
            f"On Normal a typical game of {who} lasts {words.length(found, typical)}, and few longer; one in "
            f"ten is over within {words.length(found, short)}."
        )
    else:
        rest = f"lasts {words.length(found, long)} or more" if np.isfinite(long) else "reaches the cap"
        text = (
            f"On Normal a typical game of {who} lasts {words.length(found, typical)}; one in ten is over "
            f"within {words.length(found, short)}, and {'one' if np.isfinite(long) else 'more than one'} in "
            f"ten {rest}."
        )
    shares = _endings(found, records).value_counts(normalize=True)
    if shares.index[0] not in ("ended", words.cause("capped")):
        text += (
            f" The commonest ending is '{shares.index[0]}' ({summary.share_text(shares.iloc[0])} of games)."
        )
    return text


def _survival(found: Evidence, curves: dict[str, Curve]) -> Any:
    rows = []
    for name, (lengths, shares) in curves.items():
        kept = np.unique(np.linspace(0, len(lengths) - 1, _CURVE_POINTS).round().astype(int))
        rows += [
            {
                "series": name,
                "x": lengths[at],
                "y": shares[at],
                "text": words.length(found, float(lengths[at])),
            }
            for at in kept
        ]
    table = pd.DataFrame(rows)
    typical = [min(hazard.length_at(0.5, curve), curve[0][-1]) for curve in curves.values()]
    is_wide = max(typical) > 10 * min(typical)
    first = table.x[table.x > 0].min() / 2
    scale = alt.Scale(type="log", nice=False) if is_wide else alt.Scale()
    title = "seconds played" if words.has_time(found) else "steps played"
    picked, names = style.legend_pick(), list(curves)
    base = style.chart(table.assign(x=table.x.clip(lower=first * is_wide))).encode(
        x=alt.X(
            "x:Q", title=title, scale=scale, axis=alt.Axis(format=",.4~g", grid=False, labelOverlap=True)
        ),
        y=alt.Y("y:Q", title="games still going", axis=alt.Axis(format="%")),
        color=style.colour(names),
    )
    tooltip = [
        alt.Tooltip("series:N", title="Player"),
        alt.Tooltip("text:N", title="After"),
        alt.Tooltip("y:Q", title="Still going", format=".0%"),
    ]
    layers = alt.layer(
        base.mark_line(interpolate="step-after").encode(opacity=style.faded(picked)).add_params(picked),
        base.mark_point(size=90, opacity=0).encode(tooltip=tooltip),
    )
    note = "A game that was stopped at the cap counts as still going, so a line may end above zero."
    return style.finish(layers, "How many games are still going", [note], 260)


def _causes(found: Evidence, normal: dict[str, np.ndarray]) -> Any:
    table = pd.DataFrame(
        {"player": name, "series": cause, "share": share}
        for name, records in normal.items()
        for cause, share in _endings(found, records).value_counts(normalize=True).items()
    )
    picked = style.legend_pick()
    bars = (
        style.chart(table)
        .mark_bar(stroke="white")
        .encode(
            x=alt.X(
                "share:Q", title="share of games", axis=alt.Axis(format="%"), scale=alt.Scale(domain=[0, 1])
            ),
            y=alt.Y("player:N", sort=None, title=None),
            color=style.colour(_cause_order(found, table.series), grey=words.cause("capped")),
            opacity=style.faded(picked),
            tooltip=[
                alt.Tooltip("player:N", title="Player"),
                alt.Tooltip("series:N", title="Ending"),
                alt.Tooltip("share:Q", title="Share", format=".0%"),
            ],
        )
    )
    return style.finish(bars.add_params(picked), "How games end", [], 30 * len(normal))


def _cause_order(found: Evidence, seen: pd.Series) -> list[str]:
    """The game's own come first, so that each keeps its colour from chart to chart."""
    own = [words.cause(name) for name in found.game.causes]
    if found.game.win_score is not None:
        own = ["won", *("lost" if name == "ended" else name for name in own)]
    return list(dict.fromkeys([*own, *seen]))


def _map(found: Evidence, records: np.ndarray) -> list[Any]:
    game = found.game
    failed = records[hazard.failures(game, records) > 0][:_MAP_POINTS]
    if not game.place or not len(failed):
        return []
    across, down = game.place
    table = pd.DataFrame(
        {"x": failed[across], "y": failed[down], "score": failed["score"], "series": _endings(found, failed)}
    )
    names, picked = _cause_order(found, table.series), style.legend_pick()
    titles = [game.metrics[name] if " " in game.metrics[name] else name for name in game.place]
    points = (
        style.chart(table)
        .mark_point(filled=True, size=60)
        .encode(
            x=alt.X("x:Q", title=titles[0], scale=alt.Scale(zero=False, nice=False, padding=12)),
            y=alt.Y(
                "y:Q", title=titles[1], scale=alt.Scale(zero=False, nice=False, padding=12, reverse=True)
            ),
            color=style.colour(names, grey=words.cause("capped")),
            shape=style.shape(names),
            opacity=style.faded(picked, 0.6),
            tooltip=[alt.Tooltip("series:N", title="Ending"), alt.Tooltip("score:Q", title="Score")],
        )
    )
    note = f"Each mark is the last failure of one of {len(failed):,} games."
    return [style.finish(points.add_params(picked), "Where players fail", [note], 320)]
