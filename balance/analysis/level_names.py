"""The former name of `balance.sheets.level_names`."""

from balance.sheets.level_names import Names, spelling

__all__ = ["Names", "spelling"]
