"""Splitting CSV text into rows, within the size limits that apply to every sheet."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from balance.errors import InputError
from balance.sheets.text import is_number

MAX_LINES, MAX_COLUMNS = 2**20, 1000  # as many lines as a spreadsheet has
MAX_CELLS = 25_000_000


class Row(NamedTuple):
    """A row that is not empty."""

    line: int  # where it starts
    cells: list[str]  # without the empty cells at its end
    width: int  # including those empty cells


def rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    """Yield the non-empty rows. Raises InputError for a quote that is left open, or past the size limits."""
    if text.count("\n") > MAX_LINES:
        raise too_large(path)
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            if _has_open_quote(lines[start : reader.line_num], cells, delimiter):
                raise _open_quote(path, start + 1)
            if "".join(cells).strip():
                yield Row(start + 1, trimmed(path, cells), len(cells))
            start = reader.line_num
    except csv.Error as error:
        if reader.line_num > start + 1:
            raise _open_quote(path, start + 1) from None
        raise InputError(f"{path}, line {start + 1} is not CSV: {error}. Save it as CSV again.") from None


def trimmed(path: Path, cells: list[str]) -> list[str]:
    """Return the cells stripped of spaces, up to the last that is not empty. Refuses too many columns."""
    cells = [cell.strip() for cell in cells]
    while not cells[-1]:
        cells.pop()
    if len(cells) > MAX_COLUMNS:
        raise too_large(path)
    return cells


def too_large(path: Path) -> InputError:
    """Return the error for a sheet that is over the size limits."""
    limits = f"{MAX_LINES:,} lines, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
    return InputError(f"{path} is over the limits of {limits}. Is it the right file?")


def _open_quote(path: Path, line: int) -> InputError:
    return InputError(
        f'{path}, line {line} opens a quote (") and does not close it, so the rows beneath would be read as '
        "a part of that cell. Close the quote, or remove it."
    )


def _has_open_quote(lines: list[str], cells: list[str], delimiter: str) -> bool:
    """Return whether lines that were parsed as one row are really several rows, joined by a stray quote."""
    if not "".join(lines[1:]).strip():
        return False
    # Spaces after a closing quote are harmless, though the strict reader refuses them.
    tidy = [re.sub(rf'" ++(?={re.escape(delimiter)}|$)', '"', line) for line in lines]
    try:
        list(csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # A second stray quote may have closed the first.
    return sum(_has_same_shape(line.replace('"', "").split(delimiter), cells) for line in lines) > 1


def _has_same_shape(parts: list[str], cells: list[str]) -> bool:
    """Return whether a line, split into `parts`, has numbers in the same columns as the row of `cells`."""
    expected, found = ({at for at, cell in enumerate(row) if is_number(cell)} for row in (cells, parts))
    if not expected:  # prose has a space after its commas
        return len(parts) == len(cells) > 1 and not any(part.startswith(" ") for part in parts)
    return found == expected or (len(parts) == len(cells) and found >= expected)
