"""The worksheets of an Excel workbook, as rows of text. A formula gives its saved value, and is never run."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from balance import files
from balance.analysis import csv_rows
from balance.analysis.csv_rows import Row
from balance.errors import InputError, pick, shorten

MAX_UNPACKED = 50_000_000  # bytes; about a million cells
_WORKBOOK = re.compile(r"(.*\.xls[xm])(?::(.+))?", re.IGNORECASE)
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a number format; such a % does not scale the number


def is_workbook(path: Path) -> bool:
    """Return whether the path is `book.xlsx` or `book.xlsx:Worksheet`. Refuses other kinds of workbook."""
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path} is in a format that cannot be read. Save it as .xlsx or .csv.")
    return bool(_WORKBOOK.fullmatch(path.name))


def file_of(path: Path) -> Path:
    """Return the path without the name of any worksheet."""
    return path.with_name(found[1]) if (found := _WORKBOOK.fullmatch(path.name)) else path


def table(path: Path, first: int, is_wanted: Callable[[list[Row]], bool]) -> list[Row]:
    """Return the rows of the one worksheet that `is_wanted` by its `first` rows; none if there is none."""
    file = file_of(path)
    content, named = files.read_bytes(file, MAX_UNPACKED), path.name[len(file.name) + 1 :]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles and the like that it passes over
            book = _open(file, content, has_formulas=False)
            titles = [sheet.title for sheet in book.worksheets if named or sheet.sheet_state == "visible"]
            titles = [pick("worksheet", named, titles)] if named else titles
            wanted = [title for title in titles if is_wanted(_first(_rows(path, book[title]), first))]
            if len(wanted) > 1:
                raise InputError(
                    f"{file} has several worksheets that could be meant: {shorten(', '.join(wanted), 200)}. "
                    f'Name one, as in "{file}:{wanted[0]}".'
                )
            if not wanted:
                return []
            return list(_rows(path, book[wanted[0]], lambda: _open(file, content, True)[wanted[0]]))
    except InputError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each report damage in many ways
        raise InputError(
            f"{file} cannot be read as a workbook ({shorten(error)}). Save it again, with no password."
        ) from None


def _open(file: Path, content: bytes, has_formulas: bool) -> Any:
    import openpyxl  # late, since it is slow to import

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise InputError(
                f"{file} unpacks to over the limit of {MAX_UNPACKED:,} bytes. Save the worksheet as CSV."
            )
    return openpyxl.load_workbook(
        io.BytesIO(content), read_only=True, data_only=not has_formulas, keep_links=False
    )


def _first(rows: Iterator[Row], count: int) -> list[Row]:
    return [row for _, row in zip(range(count), rows, strict=False)]


def _rows(path: Path, sheet: Any, formulas: Callable[[], Any] | None = None) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    size, valueless = 0, set[tuple[int, int]]()
    for line, cells in enumerate(sheet.iter_rows(), 1):
        size += len(cells)
        if line > csv_rows.MAX_LINES or size > csv_rows.MAX_CELLS:
            raise csv_rows.too_large(path)
        valueless |= {(line, cell.column) for cell in cells if _is_valueless(cell)}
        if any(texts := list(map(_text, cells))):
            yield csv_rows.row(path, line, texts)
    if valueless and formulas:
        _require_no_formula(path, formulas(), valueless)


def _is_valueless(cell: Any) -> bool:
    """Whether a cell is in the file with no value, as a formula is that was never worked out."""
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "column")


def _require_no_formula(path: Path, sheet: Any, places: set[tuple[int, int]]) -> None:
    sheet.reset_dimensions()
    for cells in sheet.iter_rows():
        for cell in cells:
            if cell.data_type == "f" and (cell.row, cell.column) in places:
                raise InputError(
                    f"{path}: the formula in {cell.coordinate} has no saved value, and formulas are not run. "
                    "Open the workbook in a spreadsheet program and save it."
                )


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str | bool):
        return "" if value is None else str(value).strip()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return str(value)
    if "%" in cell.number_format:
        scale = 100 if "%" in _LITERAL.sub("", cell.number_format) else 1
        return f"{scale * value:.15g}%"
    return str(value) if isinstance(value, int) else f"{value:.15g}"
