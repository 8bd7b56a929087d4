"""Tables as people save them: any separator, a title above the header, empty rows, totals."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from balance import files
from balance.analysis import csv_rows, totals, workbooks
from balance.caveats import Caveat
from balance.errors import InputError, shorten

MAX_BYTES, MAX_NUMBER = 50_000_000, 1e15
_TITLE_ROWS = 20
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBERED = re.compile(r"# ?\d+\w?")
_FORMULA_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")

Rows = list[tuple[int, list[str]]]  # with their line numbers


@dataclass(frozen=True)
class Sheet:
    """The header of a table, the rows beneath it, and the account of those that are not read."""

    path: Path
    delimiter: str
    headings: list[str]  # as written
    rows: Rows
    above: Rows  # the header
    _noted: dict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))

    @cached_property
    def columns(self) -> list[str]:
        """The headings as `column_name` spells them."""
        return [column_name(heading) for heading in self.headings]

    def heading(self, column: str) -> str:
        """Return a column's heading as it is written."""
        return self.headings[self.columns.index(column)]

    def note(self, kind: str, line: int, name: str = "") -> None:
        """Add a row, and any name that it is known by, to the caveat of that kind."""
        self._noted[kind][line] = name

    def caveats(self) -> list[Caveat]:
        """Return a caveat for each reason that rows were left out, or were kept in doubt."""
        caveats = []
        for kind, rows in self._noted.items():
            facts = {"rows": len(rows), "lines": sorted(rows), "names": sorted({*rows.values()})}
            caveats.append(Caveat(kind, path=self.path, **facts))
        return caveats

    def data(
        self,
        score: str = "",
        names: Sequence[str] = (),
        numbers: Sequence[str] = (),
        is_certain: Callable[[list[str]], bool] = lambda _: False,
    ) -> Rows:
        """Return the rows that are no total, remark or repeated header, each as long as the header.

        The others are noted. `score` is the column that a total would sum up, `names` are those that say who
        or what played, and `numbers` at which values. A row that `is_certain` is always kept.
        """
        width, rows = len(self.headings), []
        at = self.columns.index(score) if score else None
        for line, cells in self.above:
            if at is not None and self._is_like_a_game(cells, at):
                self.note("rows_above_header", line)
        firsts = {cells[0].casefold() for _, cells in self.rows}
        takes_text = self.columns[0] not in (score, *numbers) or not self.columns[0]
        for line, cells in self.rows:
            whole = cells + [""] * (width - len(cells))
            if column_name(cells[0]) == self.columns[0] and list(map(column_name, whole)) == self.columns:
                self.note("repeated_headers", line)
            elif not is_certain(whole) and self._is_remark(cells, at, firsts, takes_text):
                self.note("remark_rows", line)
            elif len(cells) > width:
                raise InputError(
                    f"{self.path}, line {line} has more cells than the header. Is there a decimal comma?"
                )
            else:
                rows.append((line, whole))
        scores = np.array([math.nan if at is None else roughly(cells[at]) for _, cells in rows])
        certain = [is_certain(cells) for _, cells in rows]
        table = totals.Table(
            [cells for _, cells in rows], scores, self._places(names), self._places(numbers), certain
        )
        summing, doubtful = (set(), set()) if all(certain) else totals.find(table)
        for place, (line, cells) in enumerate(rows):
            if place in summing or place in doubtful:
                self.note("total_rows" if place in summing else "possible_totals", line)
            elif cells[0].startswith("#") and not (certain[place] or _NUMBERED.fullmatch(cells[0])):
                self.note("possible_remarks", line, cells[0])
        return [row for place, row in enumerate(rows) if place not in summing]

    def _is_like_a_game(self, cells: list[str], score: int) -> bool:
        """Whether a row has a score, and no text where the first row has a number, as a title would."""
        first = self.rows[0][1] if self.rows else []
        numbers = [cell for cell, usual in zip(cells, first, strict=False) if not math.isnan(roughly(usual))]
        scored = [*filter(None, numbers), *cells[score : score + 1]]
        return len(cells) > max(score, 1) and not any(math.isnan(roughly(cell)) for cell in scored)

    def _places(self, names: Sequence[str]) -> list[int]:
        return [self.columns.index(name) for name in names if name in self.columns]

    def _is_remark(self, cells: list[str], score: int | None, firsts: set[str], takes_text: bool) -> bool:
        """Whether a row is a comment, or is commented out. `#1` and `#ann` may be names."""
        written = [cell for cell in cells if cell]
        if not written[0].startswith("#") or _FORMULA_ERROR.fullmatch(written[0]):
            return False
        if len(written) == 1 or not cells[0]:
            return len(written) == 1
        rest = cells[0].lstrip("#").strip().casefold()
        if not takes_text or (rest and rest in firsts):
            return True
        if _NUMBERED.fullmatch(cells[0]):
            return False
        has_score = score is None or any(char.isdigit() for cell in cells[score : score + 1] for char in cell)
        return not cells[0][1:2].isalnum() or len(cells) > len(self.headings) or not has_score


def read(path: Path, header_in: Callable[[list[list[str]]], int | None]) -> Sheet | None:
    """Read a table, trying each worksheet or separator until `header_in` finds a header in the first rows."""

    def header_among(first: list[csv_rows.Row]) -> int | None:
        # A comment may name the columns too, so a header that starts with # comes second.
        for tried in ([row for row in first if not row.cells[0].startswith("# ")], first):
            if (at := header_in([row.cells for row in tried])) is not None:
                return first.index(tried[at])
        return None

    if workbooks.is_workbook(path):
        rows = workbooks.table(path, _TITLE_ROWS, lambda first: header_among(first) is not None)
        at = header_among(rows[:_TITLE_ROWS])
        return None if at is None else _sheet(path, ",", rows, at)  # its numbers have decimal points
    text, open_at = files.read_text(path, MAX_BYTES), 0
    for delimiter in ",;\t|":
        rest = csv_rows.rows(path, text, delimiter)
        first = list(itertools.islice(rest, _TITLE_ROWS))
        if (at := header_among(first)) is not None:
            return _sheet(path, delimiter, [*first, *rest], at)
        open_at = open_at or next((row.line for row in first if row.has_open_quote), 0)
    if open_at:
        raise csv_rows.open_quote(path, open_at)
    return None


def under(path: Path, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """Read the table under the first row that `is_header`. Its columns must have distinct names."""
    if sheet := read(path, lambda rows: next((at for at, row in enumerate(rows) if is_header(row)), None)):
        require_distinct(sheet, sheet.columns)
    return sheet


def _sheet(path: Path, delimiter: str, rows: list[csv_rows.Row], header: int) -> Sheet:
    if line := next((row.line for row in rows if row.has_open_quote), 0):
        raise csv_rows.open_quote(path, line)
    numbered = [(row.line, row.cells) for row in rows]
    # A column may have no heading, but a spreadsheet also saves thousands that hold nothing.
    headings, widest = rows[header].cells, max(len(row.cells) for row in rows)
    spare = widest if workbooks.is_workbook(path) else rows[header].spare
    headings = headings + [""] * min(spare, widest - len(headings))
    if len(headings) * len(rows) > csv_rows.MAX_CELLS:
        raise csv_rows.too_large(path)
    return Sheet(path, delimiter, headings, numbered[header + 1 :], numbered[:header])


def require_distinct(sheet: Sheet, names: list[str]) -> None:
    """Refuse a sheet in which two of these column names are the same."""
    if twice := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise InputError(f"{sheet.path} has two columns called '{twice[0]}'. Rename or remove one.")


def column_name(cell: str) -> str:
    """Simplify a heading: `Pipe width (px)` becomes `pipe_width`."""
    return re.sub(r"[\s-]+", "_", cell.split("(")[0].split("[")[0].removeprefix("# ").strip().casefold())


def roughly(text: str) -> float:
    """Return a cell's number, or NaN, with none of the refusals of `number`."""
    try:
        value = float("".join(text.split()).replace("−", "-").replace(",", ".").removesuffix("%"))
    except ValueError:
        return math.nan
    return value if abs(value) <= MAX_NUMBER else math.nan


def number(sheet: Sheet, line: int, column: str, text: str) -> float:
    """Read a cell as a finite number, with a decimal point or comma. An ambiguous one is refused."""
    where = f"{sheet.path}, line {line}"
    plain = "".join(text.split()).replace("−", "-").replace("．", ".")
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
    if abs(value) > MAX_NUMBER:
        raise InputError(
            f"{where}: {column} '{shorten(text)}' is over the limit of {MAX_NUMBER:g}. Correct it."
        )
    return value
