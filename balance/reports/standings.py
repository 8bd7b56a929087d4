"""A tournament's standings as a table, for the terminal and the report alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from balance.reports.table import Table

_Row = Mapping[str, Any]


def rating_text(row: _Row) -> str:
    """Write an entrant's rating from one event, with its interval."""
    return "{rating:,.0f} ({low:,.0f} to {high:,.0f})".format_map(row) if row["games"] else "not rated"


def standings_table(standings: Sequence[_Row]) -> Table:
    """Tabulate the standings, with a column of forfeits if there were any."""
    has_forfeits = any(row["lost_by_forfeit"] for row in standings)
    rows = [
        [
            row["name"],
            "{points:g} of {games:,}".format_map(row),
            *["{won_by_forfeit:,} won, {lost_by_forfeit:,} lost".format_map(row)] * has_forfeits,
            rating_text(row),
            f"{row['elo']:,.0f}",
        ]
        for row in standings
    ]
    columns = [
        "entrant",
        "points",
        *["by forfeit"] * has_forfeits,
        "rating here (95% interval)",
        "ladder Elo",
    ]
    return Table(columns, rows, ["Forfeits count towards places, and not towards ratings."] * has_forfeits)
