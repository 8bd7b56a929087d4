"""Playtest records: a CSV with a row per episode, from `balance play` or a designer's spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from balance import files
from balance.errors import InputError, shorten
from balance.params import Value

FORMAT_VERSION = 1
MAX_BYTES = 50_000_000
UNFINISHED = ("capped", "quit")

_TITLE_ROWS = 20
_TOTALS = ("total", "totals", "sum", "mean", "average")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Sheet:
    path: Path
    delimiter: str
    columns: list[str]  # in lower case
    rows: list[tuple[int, list[str]]]  # with their line numbers


def read_sheet(path: Path) -> Sheet:
    """The table under the first row that has a `score` column."""
    text = files.read_text(path, MAX_BYTES)
    for delimiter in ",;\t|":
        rows = _rows(path, text, delimiter)
        for _, (_, cells) in zip(range(_TITLE_ROWS), rows, strict=False):
            columns = [_column_name(cell) for cell in cells]
            if "score" in columns and len(columns) > 1:
                named = [name for name in columns if name]
                if len(set(named)) < len(named):
                    twice = next(name for name in named if named.count(name) > 1)
                    raise InputError(f"{path} has two columns called '{twice}'. Rename or remove one.")
                return Sheet(path, delimiter, columns, list(rows))
    raise InputError(f"{path} has no header with a 'score' column. Give it one, and a column per parameter.")


def read(
    path: Path, game: str, parameters: Mapping[str, Value], presets: Mapping[str, Mapping]
) -> pd.DataFrame:
    """`tester`, `score`, `finished` and a column for each of the `parameters` that the file has."""
    sheet = read_sheet(path)
    present = {name: name.casefold() for name in parameters if name.casefold() in sheet.columns}
    records = []
    for line, cells in sheet.rows:
        if any(cells[len(sheet.columns) :]):
            raise InputError(f"{path}, line {line} has more cells than the header. Is there a decimal comma?")
        row = dict(zip(sheet.columns, cells, strict=False))
        first = next(cell for cell in cells if cell).casefold().rstrip(":")
        if first in _TOTALS or first.startswith("#") or [_column_name(c) for c in cells] == sheet.columns:
            continue
        if row.get("format_version", "").isdecimal():
            files.require_version(path, int(row["format_version"][:9]), FORMAT_VERSION)
        if (row.get("game") or game).casefold() != game.casefold():
            continue
        record: dict[str, object] = {
            "tester": row.get("tester", "").removeprefix("'") or "playtest",
            "score": _number(sheet, line, "score", row.get("score", "")),
            "finished": row.get("cause", "").casefold() not in UNFINISHED,
        }
        for name, column in present.items():
            text, example = row.get(column, ""), parameters[name]
            if name in presets.get(text.casefold(), {}):
                record[name] = presets[text.casefold()][name]
            elif isinstance(example, bool):
                record[name] = text.casefold() in ("true", "yes", "on", "1")
            else:
                record[name] = text if isinstance(example, str) else _number(sheet, line, name, text)
        records.append(record)
    return pd.DataFrame(records, columns=["tester", "score", "finished", *present])


def _column_name(cell: str) -> str:
    """`Pipe width (px)` is `pipe_width`."""
    return re.sub(r"[\s-]+", "_", cell.split("(")[0].split("[")[0].strip().casefold())


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num} is not CSV: {error}. Save it as CSV again."
        ) from None


def _number(sheet: Sheet, line: int, column: str, text: str) -> float:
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
        found = f"'{shorten(text)}' is not a plain number" if text else "is empty"
        raise InputError(f"{where}: {column} {found}. Correct it, or remove the row.")
    return value
