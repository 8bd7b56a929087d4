"""Charts of a level's map that show where players went."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import pandas as pd

from balance.reports import style

_SQUARE = 300  # fits a phone
_ROOM_ABOVE = 2  # rows, for a jump that leaves the drawing
_LINES = {"a win": style.COLOURS[0], "a failure": style.COLOURS[1], "the shortest solution": "#000000"}


def chart(trail: Mapping[str, Any]) -> Any:
    """Draw a level's map, with the time spent on each tile, example paths, and where players lost."""
    rows, tiles = trail["rows"], trail["tiles"]
    top = max(min(0, *(y for _, y, _ in trail["visits"])), -_ROOM_ABOVE)
    across, down = len(rows[0]), len(rows) - top
    x = alt.X("x:Q", scale=alt.Scale(domain=[0, across], nice=False), axis=None)
    y = alt.Y("y:Q", scale=alt.Scale(domain=[len(rows), top], nice=False), axis=None)
    squares = [
        (column, column + 1, row, row + 1, *tiles[mark][:2])
        for row, line in enumerate(rows)
        for column, mark in enumerate(line)
        if mark != next(iter(tiles))  # the first kind of tile is empty space
    ]
    ground = pd.DataFrame(squares, columns=["x", "x2", "y", "y2", "name", "fill"])
    key = ground.drop_duplicates("name")
    legend = alt.Legend(orient="bottom", columns=3, title=None, symbolType="square", symbolOpacity=1)
    fill = alt.Fill("name:N", scale=alt.Scale(domain=list(key["name"]), range=list(key.fill)), legend=legend)
    visits = pd.DataFrame(trail["visits"], columns=["column", "row", "visits"])
    visits = visits.assign(x=visits.column + 0.5, y=visits.row + 0.5)
    is_wide = across > 2 * down
    tile = style.WIDTH / across if is_wide else _SQUARE / max(across, down)
    dots = style.chart(visits).mark_circle(color=style.MUTED, opacity=0.35, clip=True)
    size = alt.Size("visits:Q", scale=alt.Scale(range=[0, tile**2 / (3 if is_wide else 1.5)]), legend=None)
    paths = pd.DataFrame(
        {"path": name, "step": step, "x": spot[0], "y": spot[1]}
        for name, spots in trail["paths"].items()
        for step, spot in enumerate(spots)
    )
    names = list(trail["paths"])
    stroke = alt.Stroke("path:N").scale(domain=names, range=[_LINES[name] for name in names])
    is_shortest = f"datum.path == '{list(_LINES)[-1]}'"
    lines = style.chart(paths).encode(
        order="step:Q",
        stroke=stroke.legend(orient="top", title=None, columns=2),
        strokeDash=alt.condition(is_shortest, alt.value([3, 3]), alt.value([1, 0])),
        strokeWidth=alt.condition(is_shortest, alt.value(1.2), alt.value(2.2)),
    )
    level = style.chart(ground).mark_rect(opacity=0.75)
    layers = level.encode(x=x, x2="x2:Q", y=y, y2="y2:Q", fill=fill, tooltip="name:N")
    layers += dots.encode(x=x, y=y, size=size, tooltip=["column:Q", "row:Q", "visits:Q"])
    layers += lines.mark_line(clip=True).encode(x=x, y=y)
    if trail["failures"]:
        ends = pd.DataFrame(trail["failures"], columns=["x", "y"])
        ends = ends.clip(upper=pd.Series({"x": across, "y": len(rows) - 0.3}), axis=1)
        layers += style.chart(ends).mark_text(text="×", fontSize=20).encode(x=x, y=y)
    note = f"{trail['wins']} of {trail['episodes']} games were won. A dot's area is the steps spent there"
    note += "; × is where a game was lost." if trail["failures"] else "."
    width = style.WIDTH if is_wide else round(tile * across)
    return style.finish(layers, f"{trail['who']} on {trail['level']}", [note], round(tile * down), width)
