"""The former name of `balance.sheets.playtests`."""

from balance.sheets.playtests import FORMAT_VERSION, games, read_sheet

__all__ = ["FORMAT_VERSION", "games", "read_sheet"]
