"""Playtest records: a CSV with a row per episode, from `balance play` or a designer's spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from balance import files
from balance.errors import InputError, pick, shorten
from balance.params import Value
from balance.seeds import MAX_EPISODES

FORMAT_VERSION = 1
MAX_BYTES = 50_000_000
UNFINISHED = ("capped", "quit")

_PRESET_COLUMNS = ("preset", "difficulty", "mode")
OWN_COLUMNS = (
    *(
        "score",
        "tester",
        "game",
        "cause",
        "episodes",
        "steps",
        "seconds",
        "seed",
        "played",
        "date",
        "episode",
    ),
    *("rules_version", "format_version"),
)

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
    """`tester`, `score`, `episodes`, `finished` and a column for each of the `parameters` that it gives."""
    sheet = read_sheet(path)
    present = {name: name.casefold() for name in parameters if name.casefold() in sheet.columns}
    by_preset = _preset_column(sheet, parameters, presets)
    implied = {name: parameters.get(name) for row in presets.values() for name in row} if by_preset else {}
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
        if row.get("game", "").casefold() not in ("", game.casefold()) and not row["game"].isdecimal():
            continue
        record: dict[str, Any] = {
            "tester": row.get("tester", "").removeprefix("'") or "playtest",
            "score": _number(sheet, line, "score", row.get("score", "")),
            "finished": row.get("cause", "").casefold() not in UNFINISHED,
            "episodes": _number(sheet, line, "episodes", row.get("episodes") or "1"),
        }
        if not 1 <= record["episodes"] <= MAX_EPISODES:
            raise InputError(
                f"{path}, line {line}: episodes is how many games the score is the mean of. Correct it."
            )
        if implied:
            try:
                record |= {**implied, **presets[pick(by_preset, row.get(by_preset, ""), presets)]}
            except InputError as error:
                raise InputError(f"{path}, line {line}: {error}") from None
        for name, column in present.items():
            text, example = row.get(column, ""), parameters[name]
            if not text and name in implied:
                continue
            if name in presets.get(text.casefold(), {}):
                record[name] = presets[text.casefold()][name]
            elif isinstance(example, bool):
                record[name] = text.casefold() in ("true", "yes", "on", "1")
            else:
                record[name] = text if isinstance(example, str) else _number(sheet, line, name, text)
        records.append(record)
    return pd.DataFrame(records, columns=["tester", "score", "episodes", "finished", *{**present, **implied}])


def _preset_column(sheet: Sheet, parameters: Iterable[str], presets: Mapping[str, Mapping]) -> str:
    """The column that names each row's preset, if one does."""
    taken = {name.casefold() for name in parameters}
    for at, name in enumerate(sheet.columns):
        if (
            name in _PRESET_COLUMNS
            and name not in taken
            and any(cell.casefold() in presets for _, row in sheet.rows for cell in row[at : at + 1])
        ):
            return name
    return ""


def unused_columns(path: Path, parameters: Iterable[str], presets: Mapping[str, Mapping]) -> list[str]:
    """A warning of columns that are passed over. One that may be a misnamed parameter is refused."""
    sheet, known = read_sheet(path), {name.casefold(): name for name in parameters}
    by_preset = _preset_column(sheet, known, presets)
    unused = [name for name in sheet.columns if name and name not in (*known, *OWN_COLUMNS, by_preset)]
    lacking = [name for name in known if name not in sheet.columns]
    has_values = len(lacking) < len(known) or by_preset
    for name in unused:
        at = sheet.columns.index(name)
        cells = [row[at] for _, row in sheet.rows if len(row) > at and row[at]]
        is_setting = all(cell[-1].isdigit() for cell in cells) and 1 < len(set(cells)) <= len(cells) / 2
        near = get_close_matches(name, lacking, 1, 0.8) or [one for one in lacking if one in name.split("_")]
        if near or ((is_setting or name in _PRESET_COLUMNS) and not has_values):
            guess = f" Did you mean '{known[near[0]]}'?" if near else ""
            raise InputError(
                f"{path}: the column '{name}' is no parameter of the game.{guess} Rename or remove it."
            )
    return [f"These columns of {path} are not used: {shorten(', '.join(unused), 200)}."] if unused else []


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
