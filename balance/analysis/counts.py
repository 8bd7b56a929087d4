"""A column of counts or of shares. Which it holds is decided once, from its heading and all of its cells."""

import re
from collections.abc import Sequence

from balance.analysis import headings, sheets
from balance.analysis.sheets import Sheet
from balance.errors import InputError, shorten

_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,'’])\d{3}(\1\d{3})*")
_THREE_DECIMALS = re.compile(r"\d+[.,]\d{3}")

Cells = Sequence[tuple[int, str]]  # with their line numbers


def whole(sheet: Sheet, column: str, cells: Cells) -> list[float]:
    """Return a column of whole numbers."""
    values = _numbers(sheet, column, cells, may_be_grouped=True)
    for cell, value in zip(cells, values, strict=True):
        if value % 1 or value < 0 or cell[1].endswith("%"):
            raise _refusal(sheet, column, cell, "is not a count. Give a whole number, from 0.")
    return values


def out_of(sheet: Sheet, column: str, cells: Cells, attempts: Sequence[float]) -> list[float]:
    """Return how many of each row's attempts a column gives, as counts, shares or words."""
    heading = sheet.heading(column)
    is_share = headings.is_share(heading) or column == "score"
    values = _numbers(sheet, column, cells, may_be_grouped=not is_share)
    marked = [text.endswith("%") for _, text in cells]
    # Nought is the same in any unit.
    bare = [at for at, value in enumerate(values) if value and not marked[at]]
    small, large = [at for at in bare if values[at] <= 1], [at for at in bare if values[at] > 1]
    unit = None  # of the bare numbers, if they are shares
    if headings.is_percent(heading):
        unit, unclear = 100, [] if large else small
        doubt = "could be a share or a percentage. Write it with %, as in 40%."
    elif is_share:
        is_percent = column != "score" and (any(marked) or len(large) > len(small))
        unit, unclear = (100, small) if is_percent else (1, [])
        doubt = "could be a share or a percentage, as the others are. Write it with %, as in 40%."
    elif any(marked):
        unclear = [at for at in bare if values[at] != attempts[at]]
        doubt = "could be a count or a percentage, as others are. Write them all in one way."
    else:
        fractions = [at for at in bare if values[at] % 1]
        unit, unclear = (1, []) if fractions and not large else (None, fractions)
        doubt = "is no count, and others are no share. Write them all as counts, or all as in 40%."
    if unclear:
        raise _refusal(sheet, column, cells[unclear[0]], doubt)
    counts = []
    for cell, value, is_marked, most in zip(cells, values, marked, attempts, strict=True):
        scale = 100 if is_marked else unit
        counts.append(round(value * most / scale, 9) if scale else value)
        if not 0 <= counts[-1] <= most:
            advice = "Write a share as 0.4 or 40%, or wins beside a column of attempts."
            raise _refusal(sheet, column, cell, f"is not from none to all of {most:g} attempts. {advice}")
    return counts


def _numbers(sheet: Sheet, column: str, cells: Cells, may_be_grouped: bool) -> list[float]:
    """The column settles whether 1,250 has three decimals, where it can. A word is a 1 or a 0."""
    lines = {text: line for line, text in reversed(cells)}
    plain = {text: text.removesuffix("%").strip() for text in lines}
    shaped = [text for text in plain.values() if _THREE_DECIMALS.fullmatch(text)]
    has_decimals = any(not _THOUSANDS.fullmatch(text) for text in shaped)  # such as 0,900
    may_be_padded = len(shaped) == len(lines) and all(text.endswith("000") for text in shaped)
    values = {}
    for text in sorted(lines, key=lines.__getitem__):
        digits, kind = plain[text], headings.event(text)
        if kind in ("won", "lost"):
            digits = str(int(kind == "won"))
        elif has_decimals and _THREE_DECIMALS.fullmatch(digits):
            digits += "0"
        elif may_be_grouped and not may_be_padded and _THOUSANDS.fullmatch(digits):
            is_decimal = sheet.delimiter == "," and digits.count(".") == 1
            digits = digits if is_decimal else re.sub(r"\D", "", digits)
        values[text] = sheets.number(sheet, lines[text], column, digits)
    return [values[text] for _, text in cells]


def _refusal(sheet: Sheet, column: str, cell: tuple[int, str], problem: str) -> InputError:
    return InputError(f"{sheet.path}, line {cell[0]}: {column} '{shorten(cell[1])}' {problem}")
