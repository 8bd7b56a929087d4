"""CSV files as spreadsheets save them: any separator, a title above the header, empty rows, totals."""

import csv
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from balance import files
from balance.errors import InputError, shorten

MAX_BYTES = 50_000_000
_TITLE_ROWS = 20
_TOTALS = ("total", "totals", "sum", "mean", "average")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Sheet:
    """The header of a CSV file and the rows beneath it."""

    path: Path
    delimiter: str
    headings: list[str]  # as written
    rows: list[tuple[int, list[str]]]  # with their line numbers

    @property
    def columns(self) -> list[str]:
        """The headings as `column_name` spells them."""
        return [column_name(heading) for heading in self.headings]

    def first_of(self, names: Iterable[str]) -> str:
        """Return the first of `names` that is a column, or an empty string."""
        return next((name for name in names if name in self.columns), "")

    def data(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the rows that are no total, remark or repeated header, each as long as the header."""
        for line, cells in self.rows:
            if any(cells[len(self.headings) :]):
                raise InputError(
                    f"{self.path}, line {line} has more cells than the header. Is there a decimal comma?"
                )
            first = next(cell for cell in cells if cell).casefold().rstrip(":")
            is_header = list(map(str.casefold, cells)) == list(map(str.casefold, self.headings))
            if not (first in _TOTALS or first.startswith("#") or is_header):
                yield line, (cells + [""] * len(self.headings))[: len(self.headings)]


def read(path: Path, header_in: Callable[[list[list[str]]], int | None]) -> Sheet | None:
    """Read a CSV file, trying each separator until `header_in` finds the header among the first rows."""
    text = files.read_text(path, MAX_BYTES)
    for delimiter in ",;\t|":
        rows = _rows(path, text, delimiter)
        first = list(itertools.islice(rows, _TITLE_ROWS))
        if (at := header_in([cells for _, cells in first])) is not None:
            return Sheet(path, delimiter, first[at][1], [*first[at + 1 :], *rows])
    return None


def require_distinct(sheet: Sheet, names: list[str]) -> None:
    """Refuse a sheet in which two of these column names are the same."""
    if twice := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise InputError(f"{sheet.path} has two columns called '{twice[0]}'. Rename or remove one.")


def column_name(cell: str) -> str:
    """Simplify a heading: `Pipe width (px)` becomes `pipe_width`."""
    return re.sub(r"[\s-]+", "_", cell.split("(")[0].split("[")[0].strip().casefold())


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        where = f"{path}, line {reader.line_num}"
        raise InputError(f"{where} is not CSV: {error}. Save it as CSV again.") from None


def number(sheet: Sheet, line: int, column: str, text: str) -> float:
    """Read a cell as a finite number, with a decimal point or comma. An ambiguous one is refused."""
    where = f"{sheet.path}, line {line}"
    plain = "".join(text.split()).replace("−", "-")
    # A point in a comma-separated file is a decimal point. Anything else of this shape may be either.
    if _THOUSANDS_OR_DECIMALS.fullmatch(plain) and not (sheet.delimiter == "," and "." in plain):
        raise InputError(
            f"{where}: {column} '{text}' could have a thousands separator or three decimals. "
            "Write it with no separator, or with a fourth decimal."
        )
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        problem = f"'{shorten(text)}' is not a plain number" if text else "is empty"
        raise InputError(f"{where}: {column} {problem}. Correct it, or remove the row.")
    return value
