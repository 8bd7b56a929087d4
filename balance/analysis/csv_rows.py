"""A CSV file's text as rows, and the check that no stray quote has swallowed any."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from balance.errors import InputError

MAX_LINES, MAX_COLUMNS = 2**20, 1000  # as many lines as a spreadsheet has
MAX_CELLS = 25_000_000
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*\s?%?")


class Row(NamedTuple):
    """A row that is not empty, without its last empty cells."""

    line: int  # where it starts
    cells: list[str]
    spare: int  # how many those were
    has_open_quote: bool


def rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    """Yield the rows. Raises InputError past the limits of their number and length."""
    if text.count("\n") > MAX_LINES:
        raise too_large(path)
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            written, line, start = lines[start : reader.line_num], start + 1, reader.line_num
            if not "".join(cells).strip():
                continue
            is_open = len(written) > 1 and _has_open_quote(written, cells, delimiter)
            yield row(path, line, [cell.strip() for cell in cells], is_open)
    except csv.Error as error:
        if reader.line_num > start + 1:
            raise open_quote(path, start + 1) from None
        raise InputError(f"{path}, line {start + 1} is not CSV: {error}. Save it as CSV again.") from None


def row(path: Path, line: int, cells: list[str], has_open_quote: bool = False) -> Row:
    """Return the row of these cells, of which some are not empty."""
    width = len(cells)
    while not cells[-1]:
        cells.pop()
    if len(cells) > MAX_COLUMNS:
        raise too_large(path)
    return Row(line, cells, width - len(cells), has_open_quote)


def too_large(path: Path) -> InputError:
    """Return the refusal of a table that is over the limits."""
    limits = f"{MAX_LINES:,} lines, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
    return InputError(f"{path} is over the limits of {limits}. Is it the right file?")


def open_quote(path: Path, line: int) -> InputError:
    """Return the refusal of a quote that opens on that line."""
    return InputError(
        f'{path}, line {line} opens a quote (") and does not close it, so the rows beneath would be read as '
        "a part of that cell. Close the quote, or remove it."
    )


def _has_open_quote(written: list[str], cells: list[str], delimiter: str) -> bool:
    """Whether a row of several lines is several rows, and not one with a long note."""
    if not "".join(written[1:]).strip():
        return False
    # Spaces after a closing quote are harmless, though the strict reader refuses them.
    tidy = [re.sub(rf'" ++(?={re.escape(delimiter)}|$)', '"', line) for line in written]
    try:
        list(csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # A second stray quote may have closed the first.
    return sum(_is_like(line.replace('"', "").split(delimiter), cells) for line in written) > 1


def _is_like(parts: list[str], cells: list[str]) -> bool:
    """Whether a line's parts have the shape of a row with these cells."""
    numbers = [at for at, cell in enumerate(cells) if _NUMBER.fullmatch(cell.strip())]
    if not numbers:  # prose has a space after its commas
        return len(parts) == len(cells) > 1 and not any(part.startswith(" ") for part in parts)
    found = [at for at, part in enumerate(parts) if _NUMBER.fullmatch(part.strip())]
    return found == numbers or (len(parts) == len(cells) and set(found) >= set(numbers))
