"""Reading users' CSV files and workbooks, which may be cluttered with titles, comments and totals.

Clutter never changes a result silently: it is skipped, or else an error or warning names its line.

`playtests` reads scores from a `Sheet`, and `pass_rates` reads attempts and wins.
"""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from balance import files
from balance.caveats import Caveat
from balance.errors import InputError, shorten
from balance.sheets import csv_rows, recorded, totals, workbooks
from balance.sheets.csv_rows import Row
from balance.sheets.text import MAX_NUMBER, column_name, is_number, number_or_nan

MAX_BYTES = 50_000_000
_TITLE_ROWS = 20  # the header must be among this many first rows
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBERED_NAME = re.compile(r"# ?\d+\w?")
_FORMULA_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:")

Record = tuple[int, dict[str, str]]  # a line number, and that row's cells by column name


class Sheet:
    """A table's header and rows. It also collects caveats about the rows and columns that go unused."""

    def __init__(self, path: Path, delimiter: str, rows: list[Row], header: int) -> None:
        self.path, self.delimiter = path, delimiter
        self._above_header, self.rows = rows[:header], rows[header + 1 :]
        # A column may have no heading, but a spreadsheet also saves thousands of columns that hold nothing.
        width = min(rows[header].width, max(len(row.cells) for row in rows))
        if width * len(rows) > csv_rows.MAX_CELLS:
            raise csv_rows.too_large(path)
        self.headings = _padded(rows[header].cells, width)  # as written
        self.columns = [column_name(heading) for heading in self.headings]
        self.unused_columns: list[str] = []
        self._noted: dict[str, dict[int, str]] = defaultdict(dict)

    def heading(self, column: str) -> str:
        """Return a column's heading as it is written."""
        return self.headings[self.columns.index(column)]

    def cells(self, column: str) -> list[str]:
        """Return a column's cell in every row, including any comments and totals."""
        at = self.columns.index(column)
        return [row.cells[at] if at < len(row.cells) else "" for row in self.rows]

    def error(self, problem: object, line: int = 0) -> InputError:
        """Return an error that names the file, and the line if one is given."""
        return InputError(f"{self.path}, line {line}: {problem}" if line else f"{self.path}: {problem}")

    def note(self, kind: str, line: int, name: str = "") -> None:
        """Remember a line for a later warning of this `kind`, such as "total_rows".

        `name` is what the warning may call the row.
        """
        self._noted[kind][line] = name

    def caveats(self) -> list[Caveat]:
        """Return warnings about unused columns, and about rows that were skipped or may have been misread."""
        caveats = []
        if self.unused_columns:
            caveats.append(Caveat("unused_columns", path=self.path, columns=self.unused_columns))
        for kind, rows in self._noted.items():
            facts = {"rows": len(rows), "lines": sorted(rows), "names": sorted({*rows.values()})}
            caveats.append(Caveat(kind, path=self.path, **facts))
        return caveats

    def data(
        self,
        score: str = "",
        names: Sequence[str] = (),
        numbers: Sequence[str] = (),
        is_data: Callable[[list[str]], bool] = lambda _: False,
    ) -> list[tuple[int, list[str]]]:
        """Return (line number, cells) for each row of data.

        Totals, comments and repeated headers are skipped with a warning, but a row that passes `is_data` is
        kept. The other arguments help to recognise totals: they name the score column, the columns that say
        who or what was played, and the columns of numeric settings.
        """
        width, score_at = len(self.columns), self.columns.index(score) if score else None
        for line, cells, _ in self._above_header:
            if score_at is not None and self._looks_like_data(cells, score_at):
                self.note("rows_above_header", line)
        # Where the first column holds names, `#x` may be one, unless it is another row's name commented out.
        starts_with_name = not self.columns[0] or self.columns[0] not in (score, *numbers)
        first_cells = {row.cells[0].casefold() for row in self.rows} if starts_with_name else None
        lines, rows, certain = [], [], []
        for line, cells, _ in self.rows:
            padded = _padded(cells, width)
            is_certain = self._is_recorded(padded) or is_data(padded)
            if column_name(cells[0]) == self.columns[0] and list(map(column_name, padded)) == self.columns:
                self.note("repeated_headers", line)
            elif not is_certain and self._is_comment(cells, score_at, first_cells):
                self.note("remark_rows", line)
            elif len(cells) > width:
                raise self.error("it has more cells than the header. Is there a decimal comma?", line)
            else:
                lines.append(line)
                rows.append(padded)
                certain.append(is_certain)
        scores = np.array([math.nan if score_at is None else number_or_nan(row[score_at]) for row in rows])
        verdicts = totals.find(rows, scores, self._indexes(names), self._indexes(numbers), certain)
        for at, (line, row) in enumerate(zip(lines, rows, strict=True)):
            if at in verdicts:
                self.note(verdicts[at], line)
            elif row[0].startswith("#") and not (certain[at] or _NUMBERED_NAME.fullmatch(row[0])):
                self.note("possible_remarks", line, row[0])
        return [(line, rows[at]) for at, line in enumerate(lines) if verdicts.get(at) != "total_rows"]

    def _indexes(self, columns: Sequence[str]) -> list[int]:
        return [self.columns.index(column) for column in columns if column in self.columns]

    def _is_recorded(self, cells: list[str]) -> bool:
        """Return whether `balance play` wrote the row, so that it cannot be a total or a comment."""
        return "played" in self.columns and bool(_TIMESTAMP.match(cells[self.columns.index("played")]))

    def _looks_like_data(self, cells: list[str], score_at: int) -> bool:
        """Return whether a row resembles data: it has a score, and its numeric columns hold no text."""
        first = self.rows[0].cells if self.rows else []
        numeric = [cell for cell, usual in zip(cells, first, strict=False) if cell and is_number(usual)]
        return len(cells) > max(score_at, 1) and all(map(is_number, [*numeric, cells[score_at]]))

    def _is_comment(self, cells: list[str], score_at: int | None, first_cells: set[str] | None) -> bool:
        """Return whether a row is a comment, or is commented out. `#1` and `#ann` may be testers' names."""
        written = [cell for cell in cells if cell]
        if not written[0].startswith("#") or _FORMULA_ERROR.fullmatch(written[0]):
            return False
        if len(written) == 1 or not cells[0]:
            return len(written) == 1
        uncommented = cells[0].lstrip("#").strip().casefold()
        if first_cells is None or (uncommented and uncommented in first_cells):
            return True
        if _NUMBERED_NAME.fullmatch(cells[0]):
            return False
        has_score = score_at is None or re.search(r"\d", _padded(cells, score_at + 1)[score_at])
        return not cells[0][1:2].isalnum() or len(cells) > len(self.columns) or not has_score


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def read(path: Path, header_in: Callable[[list[list[str]]], int | None]) -> Sheet | None:
    """Read a file, trying each worksheet or separator. Returns None if none of them has a header.

    `header_in` is given the first rows, and returns the index of the header among them, or None.
    """

    def find_header(rows: Iterable[Row]) -> int | None:
        first = list(itertools.islice(rows, _TITLE_ROWS))
        # A comment may name the columns too, so a row that starts with # is the second choice.
        for tried in ([row for row in first if not row.cells[0].startswith("# ")], first):
            if (at := header_in([row.cells for row in tried])) is not None:
                return first.index(tried[at])
        return None

    if (is_recording := recorded.is_recording(path)) or workbooks.is_workbook(path):
        rows = (
            recorded.rows(path)
            if is_recording
            else workbooks.rows(path, lambda rows: find_header(rows) is not None)
        )
        header = find_header(rows)
        return None if header is None else Sheet(path, ",", rows, header)  # its numbers have decimal points
    text, errors = files.read_text(path, MAX_BYTES), []
    for delimiter in ",;\t|":
        try:
            header = find_header(csv_rows.rows(path, text, delimiter))
        except InputError as error:  # it may only come of trying the wrong separator
            errors.append(error)
            continue
        if header is not None:
            return Sheet(path, delimiter, list(csv_rows.rows(path, text, delimiter)), header)
    if errors:
        raise errors[0]
    return None


def read_under(path: Path, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """Read the table under the first row that passes `is_header`. Its columns must have distinct names."""
    if sheet := read(path, lambda rows: next((at for at, row in enumerate(rows) if is_header(row)), None)):
        require_distinct(sheet, sheet.columns)
    return sheet


def require_distinct(sheet: Sheet, names: list[str]) -> None:
    """Raise InputError if two of these column names are the same."""
    if twice := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise InputError(f"{sheet.path} has two columns called '{twice[0]}'. Rename or remove one.")


def number(sheet: Sheet, line: int, column: str, text: str) -> float:
    """Read a cell as a finite number, with a decimal point or comma. Refuses an ambiguous one, like 1,234."""
    plain = "".join(text.split()).replace("−", "-").replace("．", ".")
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        value = math.nan
    # A point in a comma-separated file is a decimal point. Anything else of this shape may be either.
    if _THOUSANDS_OR_DECIMALS.fullmatch(plain) and not (sheet.delimiter == "," and "." in plain):
        advice = "Write it with no separator, or with a fourth decimal."
        problem = f"'{text}' could have a thousands separator or three decimals. {advice}"
    elif not text:
        problem = "is empty. Correct it, or remove the row."
    elif not math.isfinite(value):
        problem = f"'{shorten(text)}' is not a plain number. Correct it, or remove the row."
    elif abs(value) > MAX_NUMBER:
        problem = f"'{shorten(text)}' is over the limit of {MAX_NUMBER:g}. Correct it."
    else:
        return value
    raise sheet.error(f"{column} {problem}", line)
