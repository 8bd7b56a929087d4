"""Tables of text, for the terminal and the report alike."""

from dataclasses import dataclass, field

import xarray as xr

from balance import results
from balance.analysis import summary
from balance.analysis.sweep_summary import SweepSummary
from balance.params import show
from balance.reports import words


@dataclass(frozen=True)
class Table:
    """Column headings, rows of text, and notes to print beneath them."""

    columns: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)


def sweep_table(sweep: SweepSummary, max_rows: int) -> Table:
    """Tabulate a sweep's mean score for each agent, player and combination of parameter values.

    A table longer than `max_rows` is thinned evenly. If the sweep added a casual player, its scores get extra
    columns.
    """
    table = _cell_table(sweep.cells, max_rows)
    if not sweep.casual:
        return table
    casual = _cell_table(sweep.casual.cells, sweep.cells["mean"].size)
    at = casual.columns.index("95% interval")
    agent = results.series_name(sweep.result, sweep.casual.result["agent"].item())
    beside = {(agent, row[1]): row[at - 1 : at + 1] for row in casual.rows}
    rows = [row + beside.get((row[0], row[1]), ["", ""]) for row in table.rows]
    return Table([*table.columns, "casual player", "95% interval"], rows, table.notes)


def _cell_table(cells: xr.Dataset, max_rows: int) -> Table:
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
    return Table([columns[index] for index in kept], [[row[index] for index in kept] for row in rows], notes)
