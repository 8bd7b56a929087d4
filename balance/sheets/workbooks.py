"""Reading an Excel worksheet as rows of text. A formula gives its saved value, and is never run."""

import datetime
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from balance import files
from balance.errors import InputError, pick, shorten
from balance.sheets import csv_rows
from balance.sheets.csv_rows import Row

MAX_UNPACKED = 50_000_000  # bytes; about a million cells
_WORKBOOK = re.compile(r"(.*\.xls[xm])(?::(.+))?", re.IGNORECASE)
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a number format, where a literal % does not scale the number


def is_workbook(path: Path) -> bool:
    """Return whether the path is `book.xlsx` or `book.xlsx:Worksheet`. Refuses other kinds of workbook."""
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path} is in a format that cannot be read. Save it as .xlsx or .csv.")
    return bool(_WORKBOOK.fullmatch(path.name))


def file_of(path: Path) -> Path:
    """Return the path without any `:Worksheet` suffix."""
    return path.with_name(found[1]) if (found := _WORKBOOK.fullmatch(path.name)) else path


def rows(path: Path, is_wanted: Callable[[Iterator[Row]], bool]) -> list[Row]:
    """Return the rows of the one worksheet whose rows pass `is_wanted`, or an empty list if none does."""
    file = file_of(path)
    content, named = files.read_bytes(file, MAX_UNPACKED), path.name[len(file.name) + 1 :]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it does not support
            book = _open(file, content, data_only=True)
            titles = [sheet.title for sheet in book.worksheets if named or sheet.sheet_state == "visible"]
            titles = [pick("worksheet", named, titles)] if named else titles
            wanted = [title for title in titles if is_wanted(_rows(path, book[title], set()))]
            if len(wanted) > 1:
                raise InputError(
                    f"{file} has several worksheets that could be meant: {shorten(', '.join(wanted), 200)}. "
                    f'Name one, as in "{file}:{wanted[0]}".'
                )
            valueless: set[str] = set()
            found = list(_rows(path, book[wanted[0]], valueless)) if wanted else []
            if valueless:
                _refuse_formulas(path, _open(file, content, data_only=False)[wanted[0]], valueless)
            return found
    except InputError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each report damage in many ways
        raise InputError(
            f"{file} cannot be read as a workbook ({shorten(error)}). Save it again, with no password."
        ) from None


def _open(file: Path, content: bytes, data_only: bool) -> Any:
    import openpyxl  # late, since it is slow to import

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise InputError(
                f"{file} unpacks to over the limit of {MAX_UNPACKED:,} bytes. Save the worksheet as CSV."
            )
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
    return book


def _rows(path: Path, sheet: Any, valueless: set[str]) -> Iterator[Row]:
    """Yield a worksheet's rows. Cells that are stored with no value are added to `valueless`."""
    size = 0
    for line, cells in enumerate(sheet.iter_rows(), 1):
        size += len(cells)
        if line > csv_rows.MAX_LINES or size > csv_rows.MAX_CELLS:
            raise csv_rows.too_large(path)
        stored = [cell for cell in cells if hasattr(cell, "column")]
        valueless.update(cell.coordinate for cell in stored if cell.value is None and cell.data_type == "n")
        if any(texts := list(map(_text, cells))):
            yield Row(line, csv_rows.trimmed(path, texts), csv_rows.MAX_COLUMNS)


def _refuse_formulas(path: Path, sheet: Any, coordinates: set[str]) -> None:
    for cell in itertools.chain.from_iterable(sheet.iter_rows()):
        if cell.data_type == "f" and cell.coordinate in coordinates:
            raise InputError(
                f"{path}: the formula in {cell.coordinate} has no saved value, and formulas are not run. "
                "Open the workbook in a spreadsheet program and save it."
            )


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if type(value) in (int, float) and "%" in cell.number_format:
        scale = 100 if "%" in _LITERAL.sub("", cell.number_format) else 1
        return f"{scale * value:.15g}%"
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value).strip()
