"""Charts of a sweep's mean score against its parameters: curves, scatter plots and heat maps."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd
import xarray as xr

from balance import results
from balance.analysis import summary
from balance.errors import shorten
from balance.params import show, show_all
from balance.reports import style, words

_MAX_POINTS = 3000  # in one profile, over all its lines
_MAX_HEAT_SIDE = 60
_MAX_HEAT_MAPS = 6
_MAX_LABELLED_SIDE = 16
_WHO = style.tooltip({"series:N": "Played by", "where:N": "At"})
_SCORE = {"text:N": "Mean score", "interval:N": "95% interval", "capped_text:N": "Reached the cap"}
_TOOLTIP = _WHO + style.tooltip(_SCORE)


def _rows(cells: xr.Dataset) -> pd.DataFrame:
    """Return a sweep's summary as chart data, with the swept parameters renamed p0, p1 and so on."""
    names = results.swept(cells)
    table = summary.as_table(cells).rename(columns={name: f"p{index}" for index, name in enumerate(names)})
    only_rises = cells["mean"].attrs.get("only_rises", 0)
    values = zip(*(table[f"p{index}"] for index in range(len(names))), strict=True)
    scores = [words.score_text(row.mean, row.capped_share, only_rises) for row in table.itertuples()]
    intervals = table[["low", "high", "capped_share", "episodes"]].values
    return table.assign(
        series=[results.series_name(cells, *who) for who in zip(table.agent, table.player, strict=True)],
        where=[show_all(dict(zip(names, cell, strict=True))) for cell in values],
        text=np.where(table.failed_share < 1, scores, "failed"),
        interval=[words.interval_text(*cell) for cell in intervals],
        capped_text=[words.share_text(share) for share in table.capped_share],
        failed_text=[words.share_text(share) for share in table.failed_share],
    ).drop(columns=["agent", "player", "median", "best", "mean_steps", "episodes"])


def profile(cells: xr.Dataset, name: str, people: pd.DataFrame, casual: xr.Dataset | None) -> Any:
    """Draw mean score against the parameter `name`, from a sweep's summary statistics `cells`.

    Real playtesters' scores (`people`) and the casual player's (`casual`) are drawn on the same chart.
    """
    whole_line = summary.profile(cells, name)
    line = _thinned(whole_line, name, _MAX_POINTS // (cells.sizes["agent"] * cells.sizes["player"]))
    table, axis, score = _rows(line), cells[name], cells["mean"].attrs
    if casual is not None:
        table = pd.concat([table, _rows(casual)], ignore_index=True)
    is_numeric = axis.dtype.kind in "if"
    if not is_numeric:
        table, people = table.assign(p0=table.p0.map(show)), people.assign(p0=people.p0.map(show))

    x = _x_axis(axis, [*table.p0, *people.p0]) if is_numeric else alt.X("p0:N", sort=None, title=name)
    y_title = style.labelled("mean score", score.get("units"))
    colour = style.colour(list(dict.fromkeys([*table.series, *people.series])))
    base = style.chart(table).encode(x=x, color=colour)
    mean, low = alt.Y("mean:Q", title=y_title), alt.Y("low:Q", title=y_title)
    if is_numeric and len(axis) > 1:
        # Where there is no interval the band narrows to the line, so that its neighbours' stay visible.
        band = base.transform_calculate(
            low="isValid(datum.low) ? datum.low : datum.mean",
            high="isValid(datum.high) ? datum.high : datum.mean",
        )
        layers = [band.mark_area(opacity=0.2).encode(y=low, y2="high:Q"), base.mark_line().encode(y=mean)]
        layers[:0] = _preset_marks(axis, x)
    else:
        base = base if is_numeric else base.encode(xOffset="series:N")
        layers = [base.mark_rule(strokeWidth=2).encode(y=low, y2="high:Q")]

    points = base.encode(y=mean, tooltip=_TOOLTIP)
    size = 1.0 if line.sizes[name] <= 60 else 0.25
    shape = "triangle-up" if score.get("only_rises") else "square"
    if (table.capped_share == 0).any():
        whole = points.transform_filter("datum.capped_share == 0")
        layers.append(whole.mark_point(filled=True, opacity=1, size=55 * size))
    if (table.capped_share > 0).any():
        capped = points.transform_filter("datum.capped_share > 0")
        layers.append(capped.mark_point(filled=True, opacity=1, size=170 * size, shape=shape))
    if table.failed_share.any():
        failed = base.transform_filter("datum.failed_share > 0")
        crosses = failed.mark_text(text="×", y="height", dy=-10, fontSize=26)
        layers.append(crosses.encode(tooltip=_WHO + style.tooltip({"failed_text:N": "Failed"})))
    if len(people):
        played = style.chart(people).encode(x=x, color=colour)
        diamonds = played.mark_point(shape="diamond", filled=True, opacity=1, size=170)
        layers.append(played.mark_rule(strokeWidth=2).encode(y=low, y2="high:Q"))
        layers.append(diamonds.encode(y=mean, tooltip=_TOOLTIP))

    notes = [f"{int(cells['episodes'].max()):,} episodes per point, with the 95% interval of their mean."]
    if (table.capped_share > 0).any():
        notes.append(words.cap_note(line, "▲", "■"))
    notes += ["× episodes failed here."] if table.failed_share.any() else []
    notes += ["◆ playtest records."] if len(people) else []
    if held := summary.held_in(whole_line, cells):
        notes.append(f"With {show_all(held)}.")
    if line.sizes[name] < len(axis):
        notes.append(f"{line.sizes[name]:,} of {len(axis):,} values are drawn; a CSV report has all.")
    return style.finish(alt.layer(*layers), f"{cells.attrs['game_title']}: score against {name}", notes)


def scatter(cells: xr.Dataset, name: str) -> Any:
    """Plot mean score against the parameter `name`, for a sweep that sampled all its parameters at once."""
    most = max(_MAX_POINTS // (cells.sizes["agent"] * cells.sizes["player"] * len(results.swept(cells))), 8)
    drawn, axis = cells.isel({results.SAMPLE: slice(most)}), cells[name]
    table = _rows(drawn)
    table = table.assign(x=table[f"p{results.swept(cells).index(name)}"], where=table["where"].map(shorten))
    table = table[["x", "mean", "capped_share", "series", "where", "text", "interval", "capped_text"]]
    is_numeric = axis.dtype.kind in "if"
    x = alt.X("x:Q", scale=alt.Scale(zero=False)) if is_numeric else alt.X("x:N")
    capped = "triangle-up" if cells["mean"].attrs.get("only_rises") else "square"
    table = table if is_numeric else table.assign(x=table.x.map(show))
    points = style.chart(table).mark_point(filled=True, opacity=0.6, size=45)
    points = points.encode(
        x=x.title(_axis_title(axis)),
        y=alt.Y("mean:Q", title=style.labelled("mean score", cells["mean"].attrs.get("units"))),
        color=style.colour(list(dict.fromkeys(table.series))),
        shape=alt.condition("datum.capped_share > 0", alt.value(capped), alt.value("circle")),
        tooltip=_TOOLTIP,
    )
    count = f"{drawn.sizes[results.SAMPLE]:,} of {len(axis):,} samples"
    notes = [f"{count}. The other parameters vary from point to point."]
    notes += [words.cap_note(drawn, "▲", "■")] if (table.capped_share > 0).any() else []
    return style.finish(points, f"{cells.attrs['game_title']}: score against {name}", notes, height=240)


def heat_maps(cells: xr.Dataset) -> list[Any]:
    """Draw a heat map over the first two parameters that vary, for each agent and player."""
    varying = [name for name in results.swept(cells) if cells.sizes[name] > 1]
    if len(varying) < 2:
        return []
    across, up = varying[:2]
    others = {name: summary.nearest_normal(cells[name]) for name in {*results.swept(cells)} - {across, up}}
    plane = cells.isel(others)
    drawn = _thinned(_thinned(plane, across, _MAX_HEAT_SIDE), up, _MAX_HEAT_SIDE)
    table = _rows(drawn)
    table = table.assign(p0=table.p0.map(show), p1=table.p1.map(show)).drop(columns=["low", "high"])
    notes = [f"With {show_all(summary.held_in(plane, cells))}."] if others else []
    if drawn["mean"].size < plane["mean"].size:
        notes.append("Evenly spaced values are drawn; a CSV report has all.")
    groups = list(table.groupby("series", sort=False))
    if len(groups) > _MAX_HEAT_MAPS:
        notes.append(f"Only the first {_MAX_HEAT_MAPS} of {len(groups)} agents have a map.")
    domain = np.nan_to_num([table["mean"].min(), table["mean"].max()]).tolist()
    return [_heat_map(drawn, part, domain, notes) for _, part in groups[:_MAX_HEAT_MAPS]]


def _heat_map(plane: xr.Dataset, table: pd.DataFrame, domain: list[float], notes: list[str]) -> Any:
    across, up = (plane[name] for name in results.swept(plane))
    score = plane["mean"].attrs
    ticks = alt.Axis(labelAngle=0, labelOverlap=True)
    base = style.chart(table.assign(dark=table["mean"] < sum(domain) / 2)).encode(
        x=alt.X("p0:O", title=_axis_title(across), axis=ticks).scale(domain=list(map(show, across.values))),
        y=alt.Y("p1:O", title=_axis_title(up), axis=ticks).scale(domain=list(map(show, up.values[::-1]))),
    )
    shade = alt.Color("mean:Q", title=score.get("units"), scale=alt.Scale(scheme="viridis", domain=domain))
    ink = alt.condition("datum.dark", alt.value("white"), alt.value("black"))
    tiles = base.mark_rect().encode(color=shade, tooltip=_TOOLTIP)
    sign = "≥" if score.get("only_rises") else "*"
    if max(len(across), len(up)) <= _MAX_LABELLED_SIDE:
        labels = base.mark_text(fontSize=11 if len(across) <= 10 else 9).encode(text="text:N")
    else:
        labels = base.transform_filter("datum.capped_share > 0").mark_text(fontSize=8, text=sign)
    layers = [tiles, labels.encode(color=ink, tooltip=_TOOLTIP)]
    across_normal, up_normal = show(across.attrs.get("normal")), show(up.attrs.get("normal"))
    normal = table[(table.p0 == across_normal) & (table.p1 == up_normal)]
    if len(normal):
        outline = base.transform_filter(alt.FieldEqualPredicate(field="where", equal=normal["where"].iloc[0]))
        layers.append(outline.mark_rect(filled=False, stroke="#D55E00", strokeWidth=3))
        notes = [f"Outlined: Normal's {across.name} and {up.name}.", *notes]
    if (table.capped_share > 0).any():
        notes = [words.cap_note(plane), *notes]
    title = f"Mean score of {table.series.iloc[0]} over {across.name} and {up.name}"
    return style.finish(alt.layer(*layers), title, notes, height=min(max(36 * len(up), 140), 480))


def _axis_title(axis: xr.DataArray) -> str:
    return style.labelled(str(axis.name), axis.attrs.get("units"))


def _x_axis(axis: xr.DataArray, shown: list[float]) -> alt.X:
    values = axis.values.astype(float)
    may_multiply = len(values) > 3 and min(shown) > 0
    is_log = may_multiply and np.allclose(values[1:] / values[:-1], values[1] / values[0])
    kind: dict[str, Any] = {"type": "log"} if is_log else {"type": "linear", "zero": False}
    scale = alt.Scale(domain=[min(shown), max(shown)], nice=False, padding=14, **kind)
    ticks: dict[str, Any] = {"labelOverlap": "greedy", "values": values.tolist()}
    ticks = ticks if len(values) <= 16 else {"labelOverlap": True}
    return alt.X("p0:Q", title=_axis_title(axis), scale=scale).axis(grid=False, format=",.6~g", **ticks)


def _preset_marks(axis: xr.DataArray, x: alt.X) -> list[Any]:
    presets = [name for name in ("easy", "normal", "hard") if name in axis.attrs]
    marks = {name.capitalize(): float(axis.attrs[name]) for name in presets}
    shown = {name: value for name, value in marks.items() if axis.values.min() <= value <= axis.values.max()}
    return style.preset_marks(shown, "p0", x) if shown else []


def _thinned(cells: xr.Dataset, name: str, most: int) -> xr.Dataset:
    size = cells.sizes[name]
    return cells if size <= most else cells.isel({name: np.linspace(0, size - 1, most).round().astype(int)})
