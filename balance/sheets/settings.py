"""Which game a sheet's row is about, and which values it gives that game's parameters."""

import re
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from balance import sheets
from balance.errors import InputError, pick
from balance.params import Param, Value
from balance.sheets import Record, Sheet
from balance.sheets.text import words

PRESET_COLUMNS = ("preset", "difficulty", "mode")
# The columns of a playtest that are never parameters.
OWN_COLUMNS = {"score", "tester", "game", "cause", "episodes", "steps", "seconds", "seed", "played", "date"}
OWN_COLUMNS |= {"episode", "rules_version", "format_version"}
_NUMBER = re.compile(r"[-+−\d.,eE\s]*")
_GAME_NUMBER = re.compile(r"((game|g|no|round)?[\s.#]*\d+(\.0*)?)?", re.IGNORECASE)  # as in `Game 3`


class Settings:
    """The columns of a sheet that set parameters, either one by one or by naming a preset.

    `parameters` maps each of the game's parameters to an example value, which gives its type.
    """

    def __init__(self, sheet: Sheet, parameters: Mapping[str, Value], presets: Mapping[str, Mapping]) -> None:
        self._sheet, self.parameters, self._presets = sheet, parameters, presets
        self._by_column = {name.casefold(): name for name in parameters}
        free = [name for name in sheet.columns if name in PRESET_COLUMNS and name not in self._by_column]
        naming = (name for name in free if presets.keys() & map(str.casefold, sheet.cells(name)))
        self.preset_column = next(naming, "")
        in_presets = [name for preset in presets.values() for name in preset] if self.preset_column else []
        self._preset_defaults = {name: parameters.get(name) for name in in_presets}
        self._present = [name for name in parameters if name.casefold() in sheet.columns]
        self.names = list(dict.fromkeys([*self._present, *in_presets]))  # of the parameters that it sets
        self.columns = [name.casefold() for name in self._present]
        self.numbers = [name.casefold() for name in self._present if type(parameters[name]) in (int, float)]
        self.texts = [name for name in (self.preset_column, *self.columns) if name not in ("", *self.numbers)]

    def records(
        self,
        game: Sequence[str],
        score: str,
        names: Sequence[str],
        is_data: Callable[[list[str]], bool] = lambda _: False,
    ) -> list[Record]:
        """Return (line number, cells by column) for each data row about the game. `game` lists its names."""
        sheet = self._sheet

        def is_kept(cells: list[str]) -> bool:
            if cells[0].startswith("#"):  # a drawn level may start with a wall, which is no comment
                return sheet.columns[0] in self.texts and cells[0].startswith("##") and all(cells[:2])
            return is_data(cells)

        data = sheet.data(score, [*names, "game", *self.texts], self.numbers, is_kept)
        rows = [(line, dict(zip(sheet.columns, cells, strict=True))) for line, cells in data]
        return _of_game(sheet, rows, game) if "game" in sheet.columns else rows

    def preset_values(self, line: int, row: Mapping[str, str]) -> dict[str, Any]:
        """Return the values of the preset that a row names, or nothing if the sheet names no presets."""
        if not self._preset_defaults:
            return {}
        try:
            name = pick(self.preset_column, row[self.preset_column], self._presets)
        except InputError as error:
            raise self._sheet.error(error, line) from None
        return self._preset_defaults | dict(self._presets[name])

    def own_values(self, line: int, row: Mapping[str, str]) -> dict[str, Any]:
        """Return the values in a row's parameter columns. A cell such as `easy` gives that preset's value."""
        values: dict[str, Any] = {}
        for name, example in self.parameters.items():
            text = row.get(name.casefold())
            if text is None or (not text and name in self._preset_defaults):
                continue
            if name in self._presets.get(text.casefold(), {}):
                values[name] = self._presets[text.casefold()][name]
            elif isinstance(example, bool):
                try:
                    values[name] = Param(name, example).check(text)
                except InputError as error:
                    raise self._sheet.error(error, line) from None
            elif isinstance(example, str) or (example is None and not _NUMBER.fullmatch(text)):
                values[name] = text
            else:
                values[name] = sheets.number(self._sheet, line, name, text)
        return values

    def note_unused_columns(self, used: Sequence[str] = (), needs_values: bool = True) -> None:
        """Record the sheet's unused columns for a warning. `used` names those that the caller reads.

        Raises InputError if an unused column looks like a misspelt parameter. With `needs_values`, a sheet
        that sets no parameter is also refused if an unused column seems to hold parameter values.
        """
        sheet, known = self._sheet, self._by_column
        read = {"", self.preset_column, *known, *OWN_COLUMNS, *used}
        sheet.unused_columns = [name for name in sheet.columns if name not in read]
        absent = [name for name in known if name not in (*sheet.columns, *used)]
        lacks_values = needs_values and len(absent) == len(known) and not self.preset_column
        for name in sheet.unused_columns:
            cells = list(filter(None, sheet.cells(name)))
            is_setting = all(cell[-1].isdigit() for cell in cells) and 1 < len(set(cells)) <= len(cells) / 2
            contained = [key for key in absent if key in name.split("_")]
            near = get_close_matches(name, absent, 1, 0.8) or contained
            if near or (lacks_values and (is_setting or name in PRESET_COLUMNS)):
                guess = f" Did you mean '{known[near[0]]}'?" if near else ""
                raise sheet.error(
                    f"the column '{name}' is no parameter of the game.{guess} Rename or remove it."
                )


def _of_game(sheet: Sheet, rows: list[Record], game: Sequence[str]) -> list[Record]:
    """Return the rows whose `game` cell is a name in `game` or just a number, and warn of the others."""
    own = {_letters(spelling) for name in game for spelling in (name, re.sub(r"-v\d+$", "", name))}
    written = {row["game"] for _, row in rows}
    others = {text for text in written if _letters(text) not in own and not _GAME_NUMBER.fullmatch(text)}
    # `Flappy Bird` is taken to be Flappy, but not beside `Flappy Golf`, when either might be.
    longer = {text for text in others if _is_longer_name(text, own)}
    if len(set(map(_letters, longer))) > 1:
        longer = set()
    taken = "possibly_other_game" if own & set(map(_letters, written)) else "taken_as_this_game"
    for line, row in rows:
        if row["game"] in others:
            sheet.note(taken if row["game"] in longer else "rows_of_other_games", line, row["game"])
    return [(line, row) for line, row in rows if row["game"] not in others or row["game"] in longer]


def _letters(text: str) -> str:
    return "".join(words(text))


def _is_longer_name(text: str, names: set[str]) -> bool:
    """Return whether `text` is a longer form of a name in `names`, like "Flappy Bird" for "Flappy".

    A name with a version number does not count.
    """
    found = words(text)
    is_version = any(word == "pixels" or not word.isalpha() for word in found)
    return not is_version and any("".join(found).startswith(name) or name in found for name in names if name)
