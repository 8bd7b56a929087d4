"""A table of shares as a shaded grid."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from balance.reports import style, words

_MAX_ROWS, _MAX_COLUMNS = 120, 40
_MAX_LABELLED, _LONGEST_LEVEL_LABEL = 12, 26


def shares(table: pd.DataFrame, title: str, across: str | None, notes: Sequence[str] = ()) -> Any:
    """Draw a table of shares as a shaded grid. `across` is the title of its columns."""
    drawn = table.iloc[:_MAX_ROWS, :_MAX_COLUMNS]
    rows, columns = list(map(str, drawn.index)), list(map(str, drawn.columns))
    cells = pd.DataFrame(
        {"row": row, "column": column, "share": share, "text": words.share_text(share)}
        for row, values in zip(rows, drawn.to_numpy(float), strict=True)
        for column, share in zip(columns, values, strict=True)
        if pd.notna(share)
    )
    angle = 0 if len("".join(columns)) <= _LONGEST_LEVEL_LABEL else -35
    base = style.chart(cells).encode(
        x=alt.X("column:N", title=across).scale(domain=columns).axis(orient="top", labelAngle=angle),
        y=alt.Y("row:N", title=None).scale(domain=rows).axis(labelLimit=150),
        tooltip=style.tooltip({"row:N": "Row", "column:N": "Column", "text:N": "Share"}),
    )
    is_labelled = len(columns) <= _MAX_LABELLED
    legend = None if is_labelled else alt.Legend(format="%")
    shade = alt.Color("share:Q", title=None, scale=style.SHADES, legend=legend)
    layers = [base.mark_rect(stroke="white").encode(color=shade)]
    if is_labelled:
        ink = alt.condition("datum.share > 0.65", alt.value("white"), alt.value("black"))
        layers.append(base.mark_text(fontSize=10).encode(text="text:N", color=ink))
    if drawn.size < table.size:
        notes = [*notes, f"Only the first {len(rows)} rows and {len(columns)} columns are drawn."]
    return style.finish(alt.layer(*layers), title, notes, (17 if len(rows) > 12 else 28) * len(rows))
