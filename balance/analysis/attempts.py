"""The former name of `balance.sheets.attempts`."""

from balance.sheets.attempts import read_sheet, records, tallies, tells_wins

__all__ = ["read_sheet", "records", "tallies", "tells_wins"]
