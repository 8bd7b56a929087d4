"""Reading a column of counts or shares. Its heading and all of its cells decide together which it holds.

A column is a Series of cell texts, named after the column and indexed by line.
"""

import re

import pandas as pd

from balance import sheets
from balance.errors import shorten
from balance.sheets import Sheet, headings

_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,'’])\d{3}(\1\d{3})*")
_THREE_DECIMALS = re.compile(r"\d+[.,]\d{3}")


def refuse_any(sheet: Sheet, cells: pd.Series, is_wrong: pd.Series, problem: str) -> None:
    """Raise InputError if the mask `is_wrong` marks any cell. The message quotes the first such cell."""
    for line, text in cells[is_wrong].items():
        raise sheet.error(f"{cells.name} '{shorten(text)}' {problem}", line)


def whole(sheet: Sheet, cells: pd.Series) -> pd.Series:
    """Read a column of whole numbers from 0."""
    values = _numbers(sheet, cells, may_have_thousands=True)
    is_wrong = (values % 1 > 0) | (values < 0) | cells.str.endswith("%")
    refuse_any(sheet, cells, is_wrong, "is not a count. Give a whole number, from 0.")
    return values


def out_of(sheet: Sheet, cells: pd.Series, attempts: pd.Series) -> pd.Series:
    """Read a column of counts, shares, or yes and no, as counts: 40% of a row's 10 `attempts` gives 4."""
    heading, is_score = sheet.heading(cells.name), cells.name == "score"
    is_share = is_score or headings.is_share(heading)
    values, has_sign = _numbers(sheet, cells, may_have_thousands=not is_share), cells.str.endswith("%")
    is_bare = (values != 0) & ~has_sign  # zero is the same in any unit
    small, large = is_bare & (values <= 1), is_bare & (values > 1)
    unit, advice = None, "Write it with %, as in 40%."  # `unit` is the bare number that means all attempts
    if headings.is_percent(heading):
        unit = 100
        if not large.any():
            refuse_any(sheet, cells, small, f"could be a share or a percentage. {advice}")
    elif is_share and not is_score and (has_sign.any() or large.sum() > small.sum()):
        unit = 100
        refuse_any(sheet, cells, small, f"could be a share or a percentage, as the others are. {advice}")
    elif is_share:
        unit = 1
    elif has_sign.any():
        problem = "could be a count or a percentage, as others are. Write them all in one way."
        refuse_any(sheet, cells, is_bare & (values != attempts), problem)
    elif large.any():
        problem = "is no count, and others are no share. Write them all as counts, or all as in 40%."
        refuse_any(sheet, cells, values % 1 > 0, problem)
    elif (values % 1).any():
        unit = 1
    counts = (values * attempts / unit if unit else values).mask(has_sign, values * attempts / 100).round(9)
    if (is_wrong := ~counts.between(0, attempts)).any():
        advice = "Write a share as 0.4 or 40%, or wins beside a column of attempts."
        most = attempts[is_wrong].iloc[0]
        refuse_any(sheet, cells, is_wrong, f"is not from none to all of {most:g} attempts. {advice}")
    return counts


def _numbers(sheet: Sheet, cells: pd.Series, may_have_thousands: bool) -> pd.Series:
    """Parse cells as numbers, with words such as "won" and "lost" as 1 and 0.

    Whether `1,250` has a thousands separator or a decimal comma is judged from the rest of the column.
    """
    distinct = cells.drop_duplicates()
    plain = distinct.str.removesuffix("%").str.strip()
    unclear = [text for text in plain if _THREE_DECIMALS.fullmatch(text)]
    has_decimals = any(not _THOUSANDS.fullmatch(text) for text in unclear)  # such as 0,900
    may_be_padded = len(unclear) == len(plain) and all(text.endswith("000") for text in unclear)
    values = {}
    for (line, text), digits in zip(distinct.items(), plain, strict=True):
        if (kind := headings.event(text)) in ("won", "lost"):
            digits = str(int(kind == "won"))
        elif has_decimals and _THREE_DECIMALS.fullmatch(digits):
            digits += "0"
        elif may_have_thousands and not may_be_padded and _THOUSANDS.fullmatch(digits):
            is_decimal = sheet.delimiter == "," and digits.count(".") == 1
            digits = digits if is_decimal else re.sub(r"\D", "", digits)
        values[text] = sheets.number(sheet, line, cells.name, digits)
    return cells.map(values).astype(float)
