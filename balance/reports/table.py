"""Tables of text, for the terminal and the report alike."""

from dataclasses import dataclass, field

import xarray as xr

from balance import results
from balance.analysis import summary
from balance.params import show
from balance.reports import words


@dataclass(frozen=True)
class Table:
    """Column headings, rows of text, and notes to print beneath them."""

    columns: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)


def cell_table(cells: xr.Dataset, max_rows: int, casual: xr.Dataset | None = None) -> Table:
    """Tabulate a sweep's summary, leaving out evenly spaced rows if there are over `max_rows`.

    `casual` is a result of the casual player along the same parameter, which gets columns of its own.
    """
    names, score = results.swept(cells), cells["mean"].attrs
    whole = summary.as_table(cells)
    shown = whole if len(whole) <= max_rows else whole.iloc[:: -(-len(whole) // max_rows)]
    rows = [
        [
            results.series_name(cells, row["agent"], row["player"]),
            *(show(row[name]) for name in names),
            summary.preset_at(cells, {name: row[name] for name in names}).capitalize(),
            words.score_text(row["mean"], row["capped_share"], score.get("only_rises", 0)),
            words.interval_text(row["low"], row["high"], row["capped_share"], row["episodes"]),
            words.share_text(row["capped_share"]),
            words.share_text(row["failed_share"]),
            words.number(round(row["mean_steps"], 0)),
        ]
        for row in shown.to_dict("records")
    ]
    notes = [words.cap_note(cells)] if (whole.capped_share > 0).any() else []
    if len(shown) < len(whole):
        notes.append(f"{len(shown):,} of {len(whole):,} rows; a CSV report has all.")
    mean = f"mean {score.get('units') or 'score'}"
    columns = ["agent", *names, "preset", mean, "95% interval", "capped", "failed", "steps"]
    preset, failed = len(names) + 1, len(columns) - 2
    is_used = {preset: any(row[preset] for row in rows), failed: whole.failed_share.any()}
    kept = [index for index in range(len(columns)) if is_used.get(index, True)]
    table = Table([columns[index] for index in kept], [[row[index] for index in kept] for row in rows], notes)
    if casual is not None:
        theirs = cell_table(summary.summarise(casual), len(whole))
        at = theirs.columns.index(mean)
        by_value = {row[1]: row[at : at + 2] for row in theirs.rows}
        table.columns.extend(["casual player", "95% interval"])
        for row, agent in zip(table.rows, shown.agent, strict=True):
            row.extend(by_value[row[1]] if agent == casual["agent"].item() else ["", ""])
    return table
