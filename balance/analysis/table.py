"""A summary as rows of text, for the terminal and the report alike."""

from dataclasses import dataclass, field

import xarray as xr

from balance import results
from balance.analysis import summary
from balance.params import show


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)


def cell_table(cells: xr.Dataset, max_rows: int) -> Table:
    names, score = results.swept(cells), cells["mean"].attrs
    whole = summary.as_table(cells)
    part = whole if len(whole) <= max_rows else whole.iloc[:: -(-len(whole) // max_rows)]
    rows = []
    for row in part.to_dict("records"):
        cell = {name: row[name] for name in names}
        rows.append(
            [
                results.series_name(cells, row["agent"], row["player"]),
                *map(show, cell.values()),
                summary.preset_at(cells, cell),
                summary.score_text(row["mean"], row["capped_share"], score.get("only_rises", 0)),
                summary.interval_text(row["low"], row["high"], row["capped_share"], row["episodes"]),
                summary.share_text(row["capped_share"]),
                summary.share_text(row["failed_share"]),
                summary.number(round(row["mean_steps"])) if row["mean_steps"] >= 0 else "n/a",
            ]
        )
    notes = []
    if (whole.capped_share > 0).any():
        notes.append(summary.cap_note(cells, ("≥", "*")))
    if len(part) < len(whole):
        notes.append(f"{len(part):,} of {len(whole):,} rows; a CSV report has all.")
    mean = f"mean {score.get('units') or 'score'}"
    columns = ["agent", *names, "preset", mean, "95% interval", "capped", "failed", "steps"]
    unused = {
        len(names) + 1: not any(row[len(names) + 1] for row in rows),
        len(columns) - 2: not whole.failed_share.any(),
    }
    kept = [index for index in range(len(columns)) if not unused.get(index)]
    return Table([columns[index] for index in kept], [[row[index] for index in kept] for row in rows], notes)
