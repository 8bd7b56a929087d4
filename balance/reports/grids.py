"""A table of shares as a shaded grid."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from balance.analysis import summary
from balance.reports import style

MAX_ROWS, MAX_COLUMNS = 120, 40
_MAX_LABELLED, _LONGEST_LEVEL_LABEL = 12, 26


def shares(table: pd.DataFrame, title: str, across: str | None, notes: Sequence[str] = ()) -> Any:
    drawn = table.iloc[:MAX_ROWS, :MAX_COLUMNS]
    rows, columns = list(map(str, drawn.index)), list(map(str, drawn.columns))
    cells = pd.DataFrame(
        {"row": row, "column": column, "share": share, "text": summary.share_text(share)}
        for row, own in zip(rows, drawn.to_numpy(float), strict=True)
        for column, share in zip(columns, own, strict=True)
        if share == share
    )
    angle = 0 if len("".join(columns)) <= _LONGEST_LEVEL_LABEL else -35
    base = style.chart(cells).encode(
        x=alt.X(
            "column:N",
            title=across,
            scale=alt.Scale(domain=columns),
            axis=alt.Axis(orient="top", labelAngle=angle),
        ),
        y=alt.Y("row:N", title=None, scale=alt.Scale(domain=rows), axis=alt.Axis(labelLimit=150)),
        tooltip=[
            alt.Tooltip("row:N", title="Row"),
            alt.Tooltip("column:N", title="Column"),
            alt.Tooltip("text:N", title="Share"),
        ],
    )
    is_labelled = len(columns) <= _MAX_LABELLED
    scale = alt.Scale(range=["#f6f8fa", style.COLOURS[0]], domain=[0, 1])
    legend = None if is_labelled else alt.Legend(format="%")
    layers = [
        base.mark_rect(stroke="white").encode(
            color=alt.Color("share:Q", title=None, scale=scale, legend=legend)
        )
    ]
    if is_labelled:
        ink = alt.condition("datum.share > 0.65", alt.value("white"), alt.value("black"))
        layers.append(base.mark_text(fontSize=10).encode(text="text:N", color=ink))
    cut = [f"Only the first {len(rows)} rows and {len(columns)} columns are drawn."] * (
        drawn.size < table.size
    )
    return style.finish(alt.layer(*layers), title, [*notes, *cut], (17 if len(rows) > 12 else 28) * len(rows))
