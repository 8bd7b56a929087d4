"""The colours, fonts and altair building blocks that all charts share.

Text from users goes only into data or titles, never into field names, which Vega would interpret.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from balance.reports import words

# Okabe and Ito's palette, which colour-blind readers can tell apart; then Tol's muted one, for crowds.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#AA4499", "#117733", "#888888"),
)
MUTED = "#59636e"
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down")
_picks = itertools.count()  # charts that share a picture need names of their own
WIDTH, HEIGHT = 680, 320
PERCENT = alt.Axis(format="%")
UNIT_RANGE = alt.Scale(domain=[0, 1])
SHADES = alt.Scale(range=["#f6f8fa", COLOURS[0]], domain=[0, 1])
_GREYS = {"gridColor": "#eaeef2", "domainColor": "#afb8c1", "tickColor": "#afb8c1"}
_CONFIG = {
    "background": "white",
    "font": "Helvetica, Arial, sans-serif",
    "aria": False,
    "padding": 12,
    "axis": {"labelFontSize": 12, "titleFontSize": 12, **_GREYS},
    "title": {"fontSize": 15, "subtitleFontSize": 12},
    "legend": {"labelFontSize": 12},
}
_MAX_ROWS, _MAX_COLUMNS = 120, 40
_MAX_LABELLED, _LONGEST_LEVEL_LABEL = 12, 26


def chart(table: pd.DataFrame) -> alt.Chart:
    """Return an altair chart with the table's rows embedded as its data."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return alt.Chart({"values": rows})


def colour(names: Sequence[str], field: str = "series", grey: str = "") -> alt.Color:
    """Return a colour encoding of `field` that colours `names` in order. The name equal to `grey` is grey."""
    colours = [MUTED if name == grey else COLOURS[index % len(COLOURS)] for index, name in enumerate(names)]
    scale = alt.Scale(domain=list(names), range=colours)
    return alt.Color(f"{field}:N", title=None, scale=scale, legend=_legend(names))


def shape(names: Sequence[str]) -> alt.Shape:
    """Return an encoding that gives each series its own marker shape, so that colour is not the only cue."""
    scale = alt.Scale(domain=list(names), range=[_SHAPES[at % len(_SHAPES)] for at in range(len(names))])
    return alt.Shape("series:N", title=None, scale=scale, legend=_legend(names))


def _legend(names: Sequence[str]) -> alt.Legend:
    # As many columns as there is room for. A page knows a chart's width too late, so its holder's counts.
    entry = 8 * min(max(map(len, names), default=0), 32) + 20
    room = f"max(1, min(4, floor(((containerSize()[0] - 90) || width) / {entry})))"
    return alt.Legend(orient="top", offset=26, columns=alt.ExprRef(room), labelLimit=260, symbolOpacity=1)


def legend_pick() -> Any:
    """Return a selection that picks out a series when its legend entry is clicked."""
    return alt.selection_point(f"pick{next(_picks)}", fields=["series"], bind="legend")


def faded(picked: Any, opacity: float = 1.0) -> Any:
    """Return an Altair opacity encoding that dims a chart's series outside the selection `picked`."""
    return alt.when(picked).then(alt.value(opacity)).otherwise(alt.value(opacity * 0.12))


def tooltip(titles: Mapping[str, str], **formats: str) -> list[alt.Tooltip]:
    """Return altair tooltips from a mapping of fields to titles, such as {"mean:Q": "Mean score"}.

    An empty title keeps altair's default. `formats` gives number formats by field, such as mean=".0%".
    """
    return [
        alt.Tooltip(field, title=title or alt.Undefined, format=formats.get(field[:-2], alt.Undefined))
        for field, title in titles.items()
    ]


def rows(field: str) -> alt.Y:
    """Return a categorical y encoding with one row for each value of `field`, in the data's order."""
    return alt.Y(f"{field}:N", sort=None, title=None)


def scatter(
    table: pd.DataFrame,
    names: Sequence[str],
    opacity: float,
    size: int = 70,
    grey: str = "",
    **encodings: Any,
) -> Any:
    """Draw a scatter plot with a colour and shape for each series, which a legend click highlights."""
    picked, points = legend_pick(), chart(table).mark_point(filled=True, size=size)
    points = points.encode(color=colour(names, grey=grey), shape=shape(names), opacity=faded(picked, opacity))
    return points.encode(**encodings).add_params(picked)


def dots_with_intervals(
    base: Any, field: str, title: str, size: int = 90, width: int = 2, **extra: Any
) -> Any:
    """Draw a dot at each row's value of `field`, on a horizontal error bar from its `low` to its `high`."""
    x: dict[str, Any] = {"title": title, "scale": alt.Scale(zero=False, padding=12)}
    lines = base.mark_rule(strokeWidth=width, color=COLOURS[0]).encode(x=alt.X("low:Q", **x), x2="high:Q")
    dots = base.mark_point(filled=True, opacity=1, size=size, color=COLOURS[0])
    return lines + dots.encode(x=alt.X(f"{field}:Q", **x), **extra)


def lines_with_bands(
    base: Any, y: alt.Y, names: Sequence[str], tips: Any, size: int, **mark: Any
) -> list[Any]:
    """Return the layers of a line for each series, with its points and a band from `low` to `high`."""
    picked, low, base = legend_pick(), y.copy(), base.encode(color=colour(names))
    low.shorthand = "low:Q"
    points = base.mark_point(filled=True, size=size, **mark)
    return [
        base.mark_area(**mark).encode(y=low, y2="high:Q", opacity=faded(picked, 0.18)),
        base.mark_line(**mark).encode(y=y, opacity=faded(picked)).add_params(picked),
        points.encode(y=y, shape=shape(names), opacity=faded(picked), tooltip=tips),
    ]


def finish(
    layers: Any, title: str, notes: Sequence[str] = (), height: int = HEIGHT, width: int = WIDTH
) -> Any:
    """Give a chart its title, subtitle `notes` and size. At the default width, it resizes with the page."""
    heading = alt.Title(title, subtitle=list(notes), anchor="start", subtitleColor=MUTED, offset=10)
    return layers.properties(title=heading, width=width, height=height)


def configured(whole: Any) -> dict[str, Any]:
    """Return the Vega-Lite spec of a finished chart."""
    spec = whole.to_dict()  # each `configure` would copy the whole chart
    theme = spec.get("config", {})
    view = theme.get("view", {}) | {"stroke": None}
    return spec | {"config": theme | _CONFIG | {"view": view}}


def labelled(name: str, unit: object) -> str:
    """Return an axis title, with its unit if there is one."""
    return f"{name} ({unit})" if unit else name


def preset_marks(values: Mapping[str, float], field: str, x: alt.X) -> list[Any]:
    """Return chart layers with a labelled vertical line at the value of each preset, such as Easy or Hard."""
    marks = pd.DataFrame({"preset": list(values), field: list(values.values())})
    base = chart(marks.groupby(field, as_index=False).agg(" = ".join)).encode(x=x)
    text = alt.ExprRef("width > 0 && width < 400 ? replace(datum.preset, /[a-z ]/g, '') : datum.preset")
    return [
        base.mark_rule(strokeDash=[4, 4], color=MUTED),
        base.mark_text(text=text, y=0, dy=-13, color=MUTED, fontSize=12, fontWeight="bold"),
    ]


def share_grid(table: pd.DataFrame, title: str, across: str | None, notes: Sequence[str] = ()) -> Any:
    """Draw a table of proportions as a heat map. `across` is the title of its x axis."""
    drawn = table.iloc[:_MAX_ROWS, :_MAX_COLUMNS]
    rows, columns = list(map(str, drawn.index)), list(map(str, drawn.columns))
    cells = pd.DataFrame(
        {"row": row, "column": column, "share": share, "text": words.share_text(share)}
        for row, values in zip(rows, drawn.to_numpy(float), strict=True)
        for column, share in zip(columns, values, strict=True)
        if pd.notna(share)
    )
    angle = 0 if len("".join(columns)) <= _LONGEST_LEVEL_LABEL else -35
    base = chart(cells).encode(
        x=alt.X("column:N", title=across).scale(domain=columns).axis(orient="top", labelAngle=angle),
        y=alt.Y("row:N", title=None).scale(domain=rows).axis(labelLimit=150),
        tooltip=tooltip({"row:N": "Row", "column:N": "Column", "text:N": "Share"}),
    )
    is_labelled = len(columns) <= _MAX_LABELLED
    legend = None if is_labelled else alt.Legend(format="%")
    shade = alt.Color("share:Q", title=None, scale=SHADES, legend=legend)
    layers = [base.mark_rect(stroke="white").encode(color=shade)]
    if is_labelled:
        ink = alt.condition("datum.share > 0.65", alt.value("white"), alt.value("black"))
        layers.append(base.mark_text(fontSize=10).encode(text="text:N", color=ink))
    if drawn.size < table.size:
        notes = [*notes, f"Only the first {len(rows)} rows and {len(columns)} columns are drawn."]
    return finish(alt.layer(*layers), title, notes, (17 if len(rows) > 12 else 28) * len(rows))
