"""Playtest records: a sheet with a row per episode, from `balance play` or a designer's spreadsheet."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from balance import files
from balance.analysis import sheets, total_labels
from balance.analysis.sheets import Sheet
from balance.errors import InputError, pick
from balance.params import Param, Value
from balance.seeds import MAX_EPISODES

FORMAT_VERSION = 1
UNFINISHED = ("capped", "quit")

PRESET_COLUMNS = ("preset", "difficulty", "mode")
OWN_COLUMNS = {"score", "tester", "game", "cause", "episodes", "steps", "seconds", "seed", "played", "date"}
OWN_COLUMNS |= {"episode", "rules_version", "format_version"}
_NUMBER = re.compile(r"[-+−\d.,eE\s]*")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:")
_GAME_NUMBER = re.compile(
    r"((game|g|no|round)?[\s.#]*\d+(\.0*)?)?", re.IGNORECASE
)  # which of a tester's games


def read_sheet(path: Path) -> Sheet:
    """Read the table under the first row that has a `score` column."""
    sheet = sheets.under(path, lambda cells: len(cells) > 1 and "score" in map(sheets.column_name, cells))
    if sheet is None:
        raise InputError(
            f"{path} has no header with a 'score' column. Give it one, and a column per parameter. "
            "To calibrate on pass rates, give it 'attempts' and 'wins', or a 'status' of start, fail or "
            "complete."
        )
    return sheet


def games(
    playtests: Sequence[Sheet],
    game: Sequence[str],
    parameters: Mapping[str, Value],
    presets: Mapping[str, Mapping],
) -> list[pd.DataFrame]:
    """Return each sheet's rows as `tester`, `score`, `episodes`, `finished` and the `parameters` that it has.

    `game` is the game's name and title. The index is the line. Each sheet notes the rows left out.
    """
    spellings: dict[str, str] = {}
    return [_games(sheet, game, parameters, presets, spellings) for sheet in playtests]


def plain_name(name: str) -> str:
    """Return a tester's name without its letter case, spacing, invisible marks or choice of Unicode form."""
    letters = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).replace("’", "'")
    return "".join(mark for mark in letters if not mark.isspace() and unicodedata.category(mark) != "Cf")


def is_recorded(sheet: Sheet, cells: list[str]) -> bool:
    """Return whether `balance play` wrote this row, so that it is a game whatever its tester is called."""
    return "played" in sheet.columns and bool(_TIME.match(cells[sheet.columns.index("played")]))


def of_game(sheet: Sheet, rows: sheets.Rows, game: Sequence[str]) -> sheets.Rows:
    """Return the rows whose `game` is none but the one with these names, and note the others."""
    if "game" not in sheet.columns:
        return rows
    at, own = sheet.columns.index("game"), {_letters(name) for name in game}
    own |= {_letters(re.sub(r"-v\d+$", "", name)) for name in game}
    written = {cells[at] for _, cells in rows}
    others = {text for text in written if _letters(text) not in own and not _GAME_NUMBER.fullmatch(text)}
    # `Flappy Bird` is Flappy; but `Flappy 2` is not, and of `Flappy Bird` and `Flappy Golf`, who knows?
    longer = {text for text in others if _adds_words(text, own)}
    longer = longer if len(set(map(_letters, longer))) == 1 else set()
    is_mixed = any(_letters(text) in own for text in written)
    taken = "possibly_other_game" if is_mixed else "taken_as_this_game"
    for line, cells in rows:
        if cells[at] in others:
            sheet.note(taken if cells[at] in longer else "rows_of_other_games", line, cells[at])
    return [(line, cells) for line, cells in rows if cells[at] not in others or cells[at] in longer]


def _letters(text: str) -> str:
    return "".join(total_labels.words(text))


def _adds_words(text: str, names: set[str]) -> bool:
    """Whether a text is one of the names with more words, and none that tell of another version."""
    words = total_labels.words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
    is_version = any(word == "pixels" or not word.isalpha() for word in words)
    return not is_version and any("".join(words).startswith(name) or name in words for name in names if name)


class Settings:
    """The columns of a sheet that give parameters their values, one by one or by naming a preset."""

    def __init__(self, sheet: Sheet, parameters: Mapping[str, Value], presets: Mapping[str, Mapping]) -> None:
        self._sheet, self.parameters, self._presets = sheet, parameters, presets
        self._present = [name for name in parameters if name.casefold() in sheet.columns]
        self.by_preset = _preset_column(sheet, parameters, presets)
        in_presets = [name for row in presets.values() for name in row] if self.by_preset else []
        self._implied = {name: parameters.get(name) for name in in_presets}
        self.names = list(dict.fromkeys([*self._present, *self._implied]))  # of the parameters
        self.columns = [name.casefold() for name in self._present]
        self.numbers = [name.casefold() for name in self._present if type(parameters[name]) in (int, float)]
        self.words = [name for name in (self.by_preset, *self.columns) if name and name not in self.numbers]

    def without_presets(self) -> "Settings":
        """Return the settings of the parameters' own columns alone."""
        return Settings(self._sheet, self.parameters, {})

    def of_preset(self, line: int, row: Mapping[str, str]) -> dict[str, Any]:
        """Return the values of a row's preset."""
        if not self._implied:
            return {}
        with _at(self._sheet, line):
            return self._implied | dict(
                self._presets[pick(self.by_preset, row[self.by_preset], self._presets)]
            )

    def own(self, line: int, row: Mapping[str, str], more: Sequence[str] = ()) -> dict[str, Any]:
        """Return the values that a row gives one by one, with those of `more` parameters that it holds."""
        sheet, presets = self._sheet, self._presets
        values: dict[str, Any] = {}
        for name in (*self._present, *more):
            text, example = row[name.casefold()], self.parameters[name]
            if not text and name in self._implied:
                continue
            if name in presets.get(text.casefold(), {}):
                values[name] = presets[text.casefold()][name]
            elif isinstance(example, bool):
                with _at(sheet, line):
                    values[name] = Param(name, example).check(text)
            elif isinstance(example, str) or (example is None and not _NUMBER.fullmatch(text)):
                values[name] = text
            else:
                values[name] = sheets.number(sheet, line, name, text)
        return values


@contextmanager
def _at(sheet: Sheet, line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{sheet.path}, line {line}: {error}") from None


def _games(
    sheet: Sheet,
    game: Sequence[str],
    parameters: Mapping[str, Value],
    presets: Mapping[str, Mapping],
    spellings: dict[str, str],
) -> pd.DataFrame:
    path, settings = sheet.path, Settings(sheet, parameters, presets)
    rows = sheet.data(
        "score", ["tester", "game", *settings.words], settings.numbers, partial(is_recorded, sheet)
    )
    records, plain = {}, cache(plain_name)
    for line, cells in of_game(sheet, rows, game):
        row = dict(zip(sheet.columns, cells, strict=True))
        if row.get("format_version", "").isdecimal():
            files.require_version(path, int(row["format_version"][:9]), FORMAT_VERSION)
        tester = " ".join(row.get("tester", "").removeprefix("'").split()) or "playtest"
        record: dict[str, Any] = {
            "tester": spellings.setdefault(plain(tester), tester),
            "score": sheets.number(sheet, line, "score", row.get("score", "")),
            "finished": row.get("cause", "").casefold() not in UNFINISHED,
            "episodes": sheets.number(sheet, line, "episodes", row.get("episodes") or "1"),
        }
        if not 1 <= record["episodes"] <= MAX_EPISODES:
            raise InputError(
                f"{path}, line {line}: episodes is how many games the score is the mean of. Correct it."
            )
        records[line] = record | settings.of_preset(line, row) | settings.own(line, row)
    kept = ["tester", "score", "episodes", "finished", *settings.names]
    return pd.DataFrame(list(records.values()), list(records), kept)


def _preset_column(sheet: Sheet, parameters: Iterable[str], presets: Mapping[str, Mapping]) -> str:
    """The column that names each row's preset, if one does."""
    taken = {name.casefold() for name in parameters}
    for at, name in enumerate(sheet.columns):
        cells = (cell.casefold() for _, row in sheet.rows for cell in row[at : at + 1])
        if name in PRESET_COLUMNS and name not in taken and any(cell in presets for cell in cells):
            return name
    return ""


def unused_columns(
    sheet: Sheet, settings: Settings, own: Sequence[str] = (), needs_values: bool = True
) -> list[str]:
    """Return the columns that are passed over, but for `own`. What may be a misnamed parameter is refused."""
    path, by_preset = sheet.path, settings.by_preset
    known = {name.casefold(): name for name in settings.parameters}
    unused = [name for name in sheet.columns if name and name not in (*known, *OWN_COLUMNS, *own, by_preset)]
    lacking = [name for name in known if name not in (*sheet.columns, *own)]
    has_values = len(lacking) < len(known) or by_preset or not needs_values
    for name in unused:
        at = sheet.columns.index(name)
        cells = [row[at] for _, row in sheet.rows if len(row) > at and row[at]]
        is_setting = all(cell[-1].isdigit() for cell in cells) and 1 < len(set(cells)) <= len(cells) / 2
        near = get_close_matches(name, lacking, 1, 0.8) or [key for key in lacking if key in name.split("_")]
        if near or ((is_setting or name in PRESET_COLUMNS) and not has_values):
            guess = f" Did you mean '{known[near[0]]}'?" if near else ""
            raise InputError(
                f"{path}: the column '{name}' is no parameter of the game.{guess} Rename or remove it."
            )
    return unused
