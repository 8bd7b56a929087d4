"""The former name of `balance.sheets`."""

from balance.sheets import Sheet, number, read, require_distinct

__all__ = ["Sheet", "number", "read", "require_distinct"]
