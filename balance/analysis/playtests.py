"""Playtest records: a CSV with a row per episode, from `balance play` or a designer's spreadsheet."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from balance import files
from balance.analysis import sheets
from balance.analysis.sheets import Sheet
from balance.errors import InputError, pick
from balance.params import Param, Value
from balance.seeds import MAX_EPISODES

FORMAT_VERSION = 1
UNFINISHED = ("capped", "quit")

_PRESET_COLUMNS = ("preset", "difficulty", "mode")
OWN_COLUMNS = {"score", "tester", "game", "cause", "episodes", "steps", "seconds", "seed", "played", "date"}
OWN_COLUMNS |= {"episode", "rules_version", "format_version"}


def read_sheet(path: Path) -> Sheet:
    """Read the table under the first row that has a `score` column."""

    def header_in(rows: list[list[str]]) -> int | None:
        headings = [list(map(sheets.column_name, cells)) for cells in rows]
        return next((at for at, names in enumerate(headings) if names[1:] and "score" in names), None)

    if (sheet := sheets.read(path, header_in)) is None:
        raise InputError(
            f"{path} has no header with a 'score' column. Give it one, and a column per parameter."
        )
    sheets.require_distinct(sheet, sheet.columns)
    return sheet


def read(
    path: Path, game: str, parameters: Mapping[str, Value], presets: Mapping[str, Mapping]
) -> pd.DataFrame:
    """Read one game's rows as `tester`, `score`, `episodes`, `finished` and the `parameters` that it has."""
    sheet = read_sheet(path)
    present = {name: name.casefold() for name in parameters if name.casefold() in sheet.columns}
    by_preset = _preset_column(sheet, parameters, presets)
    implied = {name: parameters.get(name) for row in presets.values() for name in row} if by_preset else {}
    records, columns = [], sheet.columns
    for line, cells in sheet.data():
        row = dict(zip(columns, cells, strict=True))
        if row.get("format_version", "").isdecimal():
            files.require_version(path, int(row["format_version"][:9]), FORMAT_VERSION)
        if row.get("game", "").casefold() not in ("", game.casefold()) and not row["game"].isdecimal():
            continue
        record: dict[str, Any] = {
            "tester": row.get("tester", "").removeprefix("'") or "playtest",
            "score": sheets.number(sheet, line, "score", row.get("score", "")),
            "finished": row.get("cause", "").casefold() not in UNFINISHED,
            "episodes": sheets.number(sheet, line, "episodes", row.get("episodes") or "1"),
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
                try:
                    record[name] = Param(name, example).check(text)
                except InputError as error:
                    raise InputError(f"{path}, line {line}: {error}") from None
            else:
                record[name] = text if isinstance(example, str) else sheets.number(sheet, line, name, text)
        records.append(record)
    return pd.DataFrame(records, columns=["tester", "score", "episodes", "finished", *{**present, **implied}])


def _preset_column(sheet: Sheet, parameters: Iterable[str], presets: Mapping[str, Mapping]) -> str:
    """The column that names each row's preset, if one does."""
    taken = {name.casefold() for name in parameters}
    for at, name in enumerate(sheet.columns):
        cells = (cell.casefold() for _, row in sheet.rows for cell in row[at : at + 1])
        if name in _PRESET_COLUMNS and name not in taken and any(cell in presets for cell in cells):
            return name
    return ""


def unused_columns(path: Path, parameters: Iterable[str], presets: Mapping[str, Mapping]) -> list[str]:
    """Return the columns that `read` passes over. One that may be a misnamed parameter is refused."""
    sheet, known = read_sheet(path), {name.casefold(): name for name in parameters}
    by_preset = _preset_column(sheet, known, presets)
    unused = [name for name in sheet.columns if name and name not in (*known, *OWN_COLUMNS, by_preset)]
    lacking = [name for name in known if name not in sheet.columns]
    has_values = len(lacking) < len(known) or by_preset
    for name in unused:
        at = sheet.columns.index(name)
        cells = [row[at] for _, row in sheet.rows if len(row) > at and row[at]]
        is_setting = all(cell[-1].isdigit() for cell in cells) and 1 < len(set(cells)) <= len(cells) / 2
        near = get_close_matches(name, lacking, 1, 0.8) or [key for key in lacking if key in name.split("_")]
        if near or ((is_setting or name in _PRESET_COLUMNS) and not has_values):
            guess = f" Did you mean '{known[near[0]]}'?" if near else ""
            raise InputError(
                f"{path}: the column '{name}' is no parameter of the game.{guess} Rename or remove it."
            )
    return unused
