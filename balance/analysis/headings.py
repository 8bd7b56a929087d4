"""The former name of `balance.sheets.headings`."""

from balance.sheets.headings import find

__all__ = ["find"]
