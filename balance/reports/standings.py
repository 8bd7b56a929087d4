"""A tournament's standings as a table, for the terminal and the report alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from balance.reports.table import Table

_Row = Mapping[str, Any]


def rating_text(row: _Row) -> str:
    """Write an entrant's tournament rating with its interval, such as "1,050 (980 to 1,120)"."""
    return "{rating:,.0f} ({low:,.0f} to {high:,.0f})".format_map(row) if row["games"] else "not rated"


def standings_table(standings: Sequence[_Row]) -> Table:
    """Tabulate each entrant's points and ratings, and any games that were forfeits or exact repeats."""
    cells = {"entrant": "{name}", "points": "{points:g} of {games:,}"}
    notes = []
    if any(row["distinct_games"] < row["games"] for row in standings):
        cells["distinct games"] = "{distinct_games:,}"
        notes.append("A game that repeats another counts towards places, and not towards ratings.")
    if any(row["lost_by_forfeit"] for row in standings):
        cells["by forfeit"] = "{won_by_forfeit:,} won, {lost_by_forfeit:,} lost"
        notes.append("Forfeits count towards places, and not towards ratings.")
    cells |= {"rating here (95% interval)": "{rated}", "ladder Elo": "{elo:,.0f}"}
    rows = [[cell.format(**row, rated=rating_text(row)) for cell in cells.values()] for row in standings]
    return Table(list(cells), rows, notes)
