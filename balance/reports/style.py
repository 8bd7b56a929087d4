"""The look that all charts share.

Charts name their fields themselves and pass users' text only as data or titles, where it stays text.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

# Okabe and Ito's palette, which colour-blind readers can tell apart; then Tol's muted one, for crowds.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#AA4499", "#117733", "#888888"),
)
MUTED = "#59636e"
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down")
_picks = itertools.count()  # charts that share a picture need names of their own
WIDTH, HEIGHT = 680, 320


def chart(table: pd.DataFrame) -> alt.Chart:
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return alt.Chart({"values": rows})


def colour(names: Sequence[str], field: str = "series", grey: str = "") -> alt.Color:
    colours = [MUTED if name == grey else COLOURS[index % len(COLOURS)] for index, name in enumerate(names)]
    scale = alt.Scale(domain=list(names), range=colours)
    return alt.Color(f"{field}:N", title=None, scale=scale, legend=_legend(names))


def shape(names: Sequence[str]) -> alt.Shape:
    """Beside `colour`, so that no series is told apart by colour alone."""
    scale = alt.Scale(
        domain=list(names), range=[_SHAPES[index % len(_SHAPES)] for index in range(len(names))]
    )
    return alt.Shape("series:N", title=None, scale=scale, legend=_legend(names))


def _legend(names: Sequence[str]) -> alt.Legend:
    # As many columns as there is room for. A page knows a chart's width too late, so its holder's counts.
    room = (
        "max(1, min(4, floor(((containerSize()[0] - 90) || width) / "
        f"{8 * min(max(map(len, names), default=0), 32) + 20})))"
    )
    return alt.Legend(orient="top", offset=26, columns=alt.ExprRef(room), labelLimit=260, symbolOpacity=1)


def legend_pick() -> Any:
    """A click on the legend picks a series out."""
    return alt.selection_point(f"pick{next(_picks)}", fields=["series"], bind="legend")


def faded(picked: Any, opacity: float = 1.0) -> Any:
    return alt.when(picked).then(alt.value(opacity)).otherwise(alt.value(opacity * 0.12))


def finish(
    layers: Any, title: str, subtitle: Sequence[str] = (), height: int = HEIGHT, width: int = WIDTH
) -> Any:
    """On a page, a chart of the usual width follows the window's."""
    heading = alt.Title(title, subtitle=list(subtitle), anchor="start", subtitleColor=MUTED, offset=10)
    return layers.properties(title=heading, width=width, height=height)


def configured(whole: Any) -> dict[str, Any]:
    """The Vega-Lite spec of a finished chart."""
    whole = whole.configure(background="white", font="Helvetica, Arial, sans-serif", aria=False, padding=12)
    whole = whole.configure_axis(
        gridColor="#eaeef2", domainColor="#afb8c1", tickColor="#afb8c1", labelFontSize=12, titleFontSize=12
    )
    whole = whole.configure_title(fontSize=15, subtitleFontSize=12).configure_view(stroke=None)
    spec: dict[str, Any] = whole.configure_legend(labelFontSize=12).to_dict()
    return spec


def labelled(name: str, unit: object) -> str:
    return f"{name} ({unit})" if unit else name


def preset_marks(values: Mapping[str, float], field: str, x: alt.X) -> list[Any]:
    """A line at each preset, under its name; in a narrow chart, its initial."""
    marks = pd.DataFrame({"preset": list(values), field: list(values.values())})
    base = chart(marks.groupby(field, as_index=False).agg(" = ".join)).encode(x=x)
    text = alt.ExprRef("width > 0 && width < 400 ? replace(datum.preset, /[a-z ]/g, '') : datum.preset")
    return [
        base.mark_rule(strokeDash=[4, 4], color=MUTED),
        base.mark_text(text=text, y=0, dy=-13, color=MUTED, fontSize=12, fontWeight="bold"),
    ]
